"""Rectangles on a GPU: the launch of rectangle.c."""

import math

from glimt.image.morphology.programs import Offset
from glimt.primitives.pixels.border import CONSTANT
from glimt.primitives.pixels.keys import Keys, bytes_of, key_size
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up

_LENGTH, _MOST_TAPS = 32, 512
_RECTANGLE = Kernel(
    "image/morphology/rectangle.c",
    "rectangle",
    gpu={"LENGTH": _LENGTH, "BATCH": 8, "MOST_TAPS": _MOST_TAPS},
)
_TEAMS = 128, 64, 256, 32  # the quickest first
_SHORT_ROW = 256  # bytes; for such rows, 64 lanes are quicker than 128
_LONGEST_ROW = 1 << 21  # bytes; offsets within a tile then fit an int
_SECTOR = 32  # bytes that a GPU writes together


def rectangle_launch(
    size: Offset, anchor: Offset, keys: Keys, source: Array, target: Array
) -> Launch | None:
    """None if the kernel does not suit this rectangle, border or image."""
    (frames, height, _, channels), (_, pitch, pixel, item) = source.shape, source.strides
    if keys.mode != CONSTANT or size[0] > _MOST_TAPS:
        return None

    def widest_tile(lanes: int) -> int:
        """In bytes: what the lanes load, less the halo, or what they can take along the rows."""
        loaded = 4 * lanes - (size[1] - 1) * pixel - (-anchor[1] * pixel) % 4
        chains = 4 * lanes // item // _LENGTH // channels
        return min(loaded, chains * (_LENGTH - 1) * pixel) // _SECTOR * _SECTOR

    # Narrow frames lie side by side in a tile, and share the border between them.
    gap = max(anchor[1], size[1] - 1 - anchor[1]) * pixel
    period = round_up(pitch + gap, math.lcm(4, pixel))

    def tiles(lanes: int) -> tuple[int, int]:
        """Across a row, and through the frames."""
        together = max((widest_tile(lanes) - pitch) // period + 1, 1)
        apart = min(round_up(ceil_div(frames, together), 4), frames)
        return ceil_div(pitch, widest_tile(lanes)), apart

    most_lanes = (source.device.traits.team_memory - 8192) // (4 * _LENGTH)
    teams = _TEAMS if pitch > _SHORT_ROW else sorted(_TEAMS, key=lambda n: n != 64)
    costs = {n: n * math.prod(tiles(n)) for n in teams if n <= min(widest_tile(n), most_lanes)}
    if not costs or height < 2 or not 8 <= pitch <= _LONGEST_ROW:
        return None
    lanes = next(n for n, cost in costs.items() if cost <= 1.15 * min(costs.values()))
    across, frames_apart = tiles(lanes)
    run_y, run_x = (min(1 << (taps + 1).bit_length() - 1, _LENGTH) for taps in size)
    kernel = _RECTANGLE.on(
        source.device,
        **key_size(source.dtype),
        TEAM_X=lanes,
        CHANNELS=channels,
        RUN_Y=run_y,
        RUN_X=run_x,
        SIDE_BY_SIDE=frames_apart < frames,
    )
    return kernel(
        (across, ceil_div(height, _LENGTH), frames_apart),
        *bytes_of(source, target),
        *(pitch, height, frames, round_up(ceil_div(pitch, across), _SECTOR), period, frames_apart),
        *(*size[::-1], *anchor[::-1], keys.outside, keys.flip),
    )
