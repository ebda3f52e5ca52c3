"""Resampling along the axes, by tables of weights: `resize` and `preprocess`."""
