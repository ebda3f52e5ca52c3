"""Sparse models in files: COLMAP's, and nerfstudio's transforms.json."""
