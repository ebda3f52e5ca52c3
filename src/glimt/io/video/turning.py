"""Turning a picture upright on its device."""

from typing import NamedTuple

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div

_TURN = Kernel(
    "io/video/turning.c", "turn", gpu={"TEAM_X": 32, "TEAM_Y": 8, "TILE": 32}, cpu={"TILE": 64}
)


class Turn(NamedTuple):
    """Any of the eight orientations: the axes are swapped first, then flipped."""

    swap: bool = False
    flip_x: bool = False
    flip_y: bool = False


# Counterclockwise.
QUARTER_TURNS = Turn(), Turn(True, False, True), Turn(False, True, True), Turn(True, True, False)


def turned(picture: Array, turn: Turn, *, planar: bool) -> Array:
    """`picture` is plain, and (H, W), (H, W, C) or, if planar, (C, H, W)."""
    if not any(turn):
        return picture
    planes = picture.shape[: planar and picture.ndim == 3]
    height, width, *channels = picture.shape[len(planes) :]
    step_x, step_y = 1, width
    if turn.swap:
        height, width, step_x, step_y = width, height, step_y, step_x
    start = turn.flip_x * (width - 1) * step_x + turn.flip_y * (height - 1) * step_y
    steps = -step_x if turn.flip_x else step_x, -step_y if turn.flip_y else step_y
    result = Array.empty(picture.device, (*planes, height, width, *channels), picture.dtype)
    unit = np.dtype(f"u{picture.dtype.itemsize}")
    kernel = _TURN.on(picture.device, UNIT=unit, CHANNELS=channels[0] if channels else 1)
    tiles = ceil_div(width, kernel["TILE"]), ceil_div(height, kernel["TILE"]), *planes
    arrays = (array.part(0, (), unit) for array in (picture, result))
    kernel(tiles, *arrays, start, *steps, width, height).run()
    return result
