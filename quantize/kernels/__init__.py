"""The compiled loops.

A kernel is serial, releases the GIL, has one signature, and allocates and raises nothing: its
caller passes outputs and scratch.
"""
