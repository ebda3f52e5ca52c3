"""COLMAP's database, through pycolmap, with glimt's record of what went into it."""
