"""The colours of an image, or of many, and their shares."""
