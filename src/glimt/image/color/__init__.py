"""Colour conversion."""
