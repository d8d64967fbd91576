"""Rebuilding an image from a palette, in as few bytes as its looks allow."""
