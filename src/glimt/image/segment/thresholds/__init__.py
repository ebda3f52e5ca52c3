"""Masks from images: fixed, Otsu's and adaptive thresholds."""
