"""Pixels whose colour does not belong."""
