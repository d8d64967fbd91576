"""From an `IndexedImage` to the bytes of a file."""
