"""Tile shapes that follow small frames, on a GPU."""

from glimt.runtime.array import Array
from glimt.runtime.kernel import ceil_div, round_up

# With fewer values in a call, another kernel would save a microsecond and cost a compilation.
LEAST_VALUES = 1 << 20
_NARROW = 0.85  # of the usual width; a tile that is less narrow gains too little


def narrower(usual: int, source: Array, length: int) -> int | None:
    """A tile's width for rows of this length, if the `usual` one would be much too wide."""
    width = round_up(ceil_div(length, ceil_div(length, usual)), 32)
    return width if source.size >= LEAST_VALUES and width <= _NARROW * usual else None
