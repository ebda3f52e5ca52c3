"""SIFT, and the matching of descriptors."""
