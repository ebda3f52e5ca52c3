"""Disks, diamonds and the like on a GPU: the launch of nested.c, which is compiled for each one."""

import numpy as np
from numpy.typing import NDArray

from glimt.image.morphology.compiled import may_compile
from glimt.image.morphology.programs import Offset
from glimt.primitives.pixels.keys import Keys, bytes_of, key_size
from glimt.primitives.pixels.tiles import fitting_width
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up

_NESTED = Kernel("image/morphology/nested.c", "nested_rows", gpu={"RUN": 16})
_MOST_TAPS = 81  # a side; each row takes up to two registers
_WIDEST = 384  # bytes
_TEAMS = 128, 64, 32


def nested_launch(
    mask: NDArray[np.bool_], anchor: Offset, keys: Keys, source: Array, target: Array
) -> Launch | None:
    """None if the footprint is too large, or its rows are not nested."""
    (frames, height, width, channels), (_, pitch, pixel, _) = source.shape, source.strides
    if max(mask.shape) > _MOST_TAPS or mask.shape[1] * pixel > _WIDEST:
        return None
    columns, lengths = np.argsort(-mask.sum(axis=0), kind="stable"), mask.sum(axis=1)
    is_nested = np.array_equal(mask[:, columns], np.arange(len(columns)) < lengths[:, None])
    if not is_nested or not may_compile(mask, anchor):
        return None
    lanes = fitting_width(ceil_div(pitch, 4), _TEAMS)
    kernel = _NESTED.on(
        source.device,
        **key_size(source.dtype),
        TEAM_X=lanes,
        CHANNELS=channels,
        TAPS_Y=mask.shape[0],
        TAPS_X=mask.shape[1],
        ANCHOR_X=anchor[1],
        LINKS=int(lengths.max()),
        COLUMNS=tuple(columns.tolist()),
        LENGTHS=tuple(lengths.tolist()),
    )
    # Short tiles keep every processor busy, but each starts with a footprint's height of rows.
    across = ceil_div(pitch, 4 * lanes)
    lanes_a_processor = 128 * min(max(256 // len(mask), 4), 24)
    teams = source.device.traits.processors * lanes_a_processor // lanes + 1
    rows = max(height * across * frames // teams, len(mask))
    tile_h = round_up(ceil_div(height, ceil_div(height, rows)), kernel["RUN"])
    return kernel(
        (across, ceil_div(height, tile_h), frames),
        *bytes_of(source, target),
        *(width, height, tile_h, anchor[0], *keys),
    )
