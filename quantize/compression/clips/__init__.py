"""Compressing to GIF, a frame at a time. A still picture is a clip of one frame."""
