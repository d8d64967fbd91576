"""Pixels, the spaces in which they are compared, and how visible a difference is."""
