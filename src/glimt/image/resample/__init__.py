"""Resizing, warping, undistorting and padding, and making the input of a network."""
