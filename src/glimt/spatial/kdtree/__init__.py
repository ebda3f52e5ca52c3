"""A kd-tree: building it, and nearest-neighbour search."""
