"""A collection of photos, or a video, to a COLMAP database."""
