"""Flat footprints on the CPU, a few rows at a time: the launches of its two kernels."""

import numpy as np
from numpy.typing import NDArray

from glimt.image.morphology.programs import Offset
from glimt.primitives.pixels.border import CONSTANT, WRAP
from glimt.primitives.pixels.keys import Keys, bytes_of, key_size
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div, constant, round_up

MOST_TAPS = 255  # a side; a margin fits a byte
_COLUMNS = Kernel(
    "image/morphology/columns.cpu.c",
    "columns_then_rows",
    gpu={},
    cpu={"GROUP": 8, "PASS_ROWS": 15, "MOST_TAPS": MOST_TAPS, "ROOM": 196608},
)
_LARGE = Kernel(
    "image/morphology/large.cpu.c",
    "large_rectangle",
    gpu={},
    cpu={"GROUP": 4, "MOST_TAPS": 2048, "ROOM": 180224},
)
_LINE = 4096  # bytes of results at a time
_BLOCK = 131072  # bytes of a large rectangle's lines, for the second-level cache
_SHORT_ROW = 1024  # bytes; such rows are taken together
_TILE_READS = 1 << 21  # bytes that a team reads: less would not pay for waking a thread
_MOST_READS_A_COLUMN = 8  # beyond that, flat.c's growing windows are quicker


def columns_launch(
    mask: NDArray[np.bool_], anchor: Offset, keys: Keys, source: Array, target: Array
) -> Launch | None:
    """None if the footprint is too large, or its columns have too little in common."""
    if max(mask.shape) > MOST_TAPS:
        return None
    device, (frames, height, width, channels) = source.device, source.shape
    _, pitch, pixel, item = source.strides
    kernel = _COLUMNS.on(device, **key_size(source.dtype))
    lines, taps = _nested_columns(mask, anchor)
    reads = sum(len(line) - 1 for line in lines) + len(taps)
    if reads > _MOST_READS_A_COLUMN * sum(mask.shape):
        return None

    pack = 4 * device.traits.vector
    halo = round_up((mask.shape[1] - 1) * pixel, pack)
    spare = halo + (kernel["GROUP"] + 2) * pack
    room = (kernel["ROOM"] - spare) // len(lines) // pack * pack - spare
    if room < pack:
        return None
    longest = min(room, room if keys.mode == WRAP else max(_LINE, 8 * halo))
    piece_w = _piece_width(pitch, longest, pack)
    # A border is copied from the piece beside it.
    if piece_w < pitch and (keys.mode == WRAP or (pitch - 1) % piece_w < halo + pixel):
        return None
    together = longest // pitch if keys.mode == CONSTANT and pitch <= _SHORT_ROW else 1
    together = max(together, 1)
    line_bytes = round_up(together * piece_w, pack) + spare
    margins = None
    if together > 1:
        places = np.arange(line_bytes // item) // channels % width
        both = np.minimum([places, width - 1 - places], MOST_TAPS).astype(f"u{item}")
        margins = constant(device, both.view(np.uint8))
    tile_h = round_up(ceil_div(_TILE_READS, reads * pitch), together)
    return kernel(
        (ceil_div(frames * height, tile_h),),
        *bytes_of(source, target),
        *(constant(device, np.concatenate(part, dtype=np.int32)) for part in (lines, taps)),
        *(margins, len(lines), len(taps), line_bytes, width, height, channels, frames),
        *(piece_w, tile_h, together, anchor[0], mask.shape[0] - 1 - anchor[0]),
        *(anchor[1], mask.shape[1] - 1 - anchor[1], *keys),
    )


def _nested_columns(
    mask: NDArray[np.bool_], anchor: Offset
) -> tuple[list[list[int]], list[list[int]]]:
    """The lines and the taps of columns.cpu.c. A line starts from the longest one that it holds."""
    columns = {
        x: frozenset(np.flatnonzero(column).tolist())
        for x, column in enumerate(mask.T)
        if column.any()
    }
    distinct = sorted(dict.fromkeys(columns.values()), key=len)
    lines = []
    for number, column in enumerate(distinct):
        earlier = next((j for j in reversed(range(number)) if distinct[j] < column), -1)
        rows = sorted(column if earlier < 0 else column - distinct[earlier])
        lines.append([earlier, len(rows), *(row - anchor[0] for row in rows)])
    return lines, [[distinct.index(column), x - anchor[1]] for x, column in columns.items()]


def suits_columns(size: Offset, source: Array) -> bool:
    """Whether a rectangle is quicker by columns.cpu.c than by large.cpu.c."""
    return sum(size) <= (14 if source.strides[1] <= _SHORT_ROW // 4 else 10)


def large_launch(
    size: Offset, anchor: Offset, keys: Keys, source: Array, target: Array
) -> Launch | None:
    """None if the rectangle is too large."""
    device, (frames, height, width, channels) = source.device, source.shape
    _, pitch, pixel, _ = source.strides
    kernel, pack = _LARGE.on(device, **key_size(source.dtype)), 4 * device.traits.vector
    left, right = (round_up(n * pixel, pack) for n in (anchor[1], size[1] - 1 - anchor[1]))
    wanted = max(min(_BLOCK // size[0], _LINE), 8 * (left + right), _SHORT_ROW)
    piece_w = pitch if keys.mode == WRAP else _piece_width(pitch, wanted, pack)
    # Whole rows share the constant border between them.
    shares = keys.mode == CONSTANT and piece_w == pitch
    line_bytes = round_up(piece_w, pack) + (max(left, right) if shares else left + right)
    block_h = min(size[0], height, (kernel["ROOM"] - left - 4 * pack) // line_bytes)
    if size[0] > kernel["MOST_TAPS"] or block_h < min(size[0], height, 8):
        return None
    block_h = ceil_div(height, ceil_div(height, block_h))
    blocks = ceil_div(_TILE_READS, 16 * block_h * pitch)
    return kernel(
        (ceil_div(frames * ceil_div(height, block_h), blocks),),
        *bytes_of(source, target),
        *(width, height, channels, frames, blocks, block_h, piece_w, line_bytes),
        *(max(_LINE // line_bytes, 1), *size[::-1], *anchor[::-1], *keys),
    )


def _piece_width(pitch: int, most: int, pack: int) -> int:
    """Of nearly equal pieces of a row."""
    return min(round_up(ceil_div(pitch, ceil_div(pitch, most)), pack), pitch)
