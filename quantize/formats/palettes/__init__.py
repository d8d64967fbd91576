"""Palette files: nine formats of data, and two of swatch cards."""
