"""Border modes, numbered as in border.h."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from glimt.util import arguments

Mode = Literal["nearest", "reflect", "mirror", "wrap", "constant"]
MODES = get_args(Mode)
NEAREST, REFLECT, MIRROR, WRAP, CONSTANT = range(5)


class Border(NamedTuple):
    mode: int
    cval: float = 0.0

    def reach(self, rows: int) -> int | None:
        """`Operation.reach` for a window of so many rows."""
        return None if self.mode == WRAP else rows - 1


def checked_border(mode: str, cval: Any) -> Border:
    """`cval` may be NaN or infinite, to mark the results that the border affects."""
    if not (isinstance(cval, float | np.floating) and not np.isfinite(cval)):
        largest = arguments.LARGEST_FLOAT32
        cval = arguments.number(
            "cval", int(cval) if isinstance(cval, bool | np.bool_) else cval, -largest, largest
        )
    return Border(arguments.choice("mode", mode, MODES), float(cval))


def checked_anchor(anchor: Any, shape: tuple[int, ...]) -> tuple[int, int]:
    if anchor is None:
        return shape[0] // 2, shape[1] // 2
    row, column = arguments.pair("anchor", anchor)
    return (
        arguments.integer("anchor's row", row, 0, shape[0] - 1),
        arguments.integer("anchor's column", column, 0, shape[1] - 1),
    )
