"""From a file, a Pillow image or an array to a `Picture`."""
