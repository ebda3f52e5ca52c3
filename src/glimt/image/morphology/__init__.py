"""Erosion, dilation, and what is made from them."""
