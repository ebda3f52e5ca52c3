"""Moved to `glimt.primitives.atomic`."""

from glimt.primitives.atomic import PathLike, replacing

__all__ = ["PathLike", "replacing"]
