"""Sparse models as files: COLMAP's binary and text ones, and transforms.json. Needs no pycolmap."""
