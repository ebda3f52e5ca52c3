"""Geometric verification of many pairs of photos."""
