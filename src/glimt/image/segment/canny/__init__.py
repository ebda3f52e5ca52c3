"""Canny's edge detector."""
