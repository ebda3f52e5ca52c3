"""Point cloud files."""
