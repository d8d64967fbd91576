"""From pixels to palette indices."""
