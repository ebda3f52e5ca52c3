"""Small footprints on a GPU: the launch of small.c, which is compiled for each one."""

import numpy as np
from numpy.typing import NDArray

from glimt.image.morphology.compiled import may_compile
from glimt.image.morphology.programs import Offset
from glimt.primitives.pixels.border import CONSTANT
from glimt.primitives.pixels.keys import Keys, bytes_of, key_size
from glimt.primitives.pixels.tiles import fitting_width
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div

_SMALL = Kernel("image/morphology/small.c", "small_footprint", gpu={})
MOST_TAPS = 7
_WIDEST_REACH = 12  # bytes to either side
_LANES_ACROSS = 32, 16, 12, 8, 4, 2


def small_launch(
    mask: NDArray[np.bool_], anchor: Offset, keys: Keys, source: Array, target: Array
) -> Launch | None:
    """None if the kernel does not suit this footprint or border."""
    (frames, height, *_), (_, pitch, pixel, _) = source.shape, source.strides
    reach = max(anchor[1], mask.shape[1] - 1 - anchor[1]) * pixel
    if max(mask.shape) > MOST_TAPS or reach > _WIDEST_REACH or keys.mode != CONSTANT or pitch < 4:
        return None
    if not may_compile(mask, anchor):
        return None
    columns = (1 << np.arange(len(mask))) @ mask
    members = sum(int(column) << MOST_TAPS * x for x, column in enumerate(columns))
    across, down, run = _team_shape(pitch, len(mask))
    kernel = _SMALL.on(
        source.device,
        **key_size(source.dtype),
        TEAM_X=across,
        TEAM_Y=down,
        RUN=run,
        IN_VECTORS=pitch % 16 == 0,
        TAPS_Y=mask.shape[0],
        TAPS_X=mask.shape[1],
        LEFT_COLUMNS=members % (1 << 4 * MOST_TAPS),
        RIGHT_COLUMNS=members >> 4 * MOST_TAPS,
        ANCHOR_X=anchor[1],
        PIXEL_BYTES=pixel,
    )
    runs = frames * ceil_div(height, kernel["RUN"])
    return kernel(
        (ceil_div(pitch, 16 * across), ceil_div(runs, kernel["TEAM_Y"])),
        *bytes_of(source, target),
        *(pitch, height, frames, anchor[0], keys.outside, keys.flip),
    )


def _team_shape(pitch: int, taps_y: int) -> tuple[int, int, int]:
    """Its lanes across and down, and a lane's rows, as measured on an H100."""
    across = fitting_width(ceil_div(pitch, 16), _LANES_ACROSS)
    is_light_and_shifted = pitch % 16 > 0 and taps_y <= 3
    if across == 12:
        return across, 8, 6 if is_light_and_shifted else 8  # three whole warps
    if is_light_and_shifted:
        return across, 1 if across == 32 else 64 // across, 4
    return across, 64 // across, 8
