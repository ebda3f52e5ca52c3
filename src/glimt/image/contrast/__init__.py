"""Histograms, and equalization by them."""
