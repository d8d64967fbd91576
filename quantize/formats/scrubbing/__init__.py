"""Taking metadata out of a file without touching its pixels.

Everything here lists what may stay. Whatever is not listed, or cannot be parsed, goes. With `strip`
only what a viewer needs stays. Without, so does what describes the work but not its place.
"""
