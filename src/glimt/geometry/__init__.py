"""Cameras and rigid motions, in Python and as headers for kernels."""
