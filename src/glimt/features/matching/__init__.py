"""Brute-force matching of descriptors."""
