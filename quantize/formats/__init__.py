"""Reading and writing images and palette files."""
