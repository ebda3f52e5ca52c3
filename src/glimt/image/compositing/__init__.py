"""Choosing between two images, and mixing them."""
