"""Separable correlation: down the columns, then along the rows. This plans the launches."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.image.filters import tiles
from glimt.image.filters.sliding import chunked, sums_on_cpu
from glimt.primitives.pixels.border import CONSTANT, Border
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div, constant, round_up, table
from glimt.runtime.plan import Scratch

_SEPARABLE = Kernel(
    "image/filters/separable.c",
    "separable",
    gpu={"TEAM_X": 64, "TEAM_Y": 4, "SPAN": 256, "TILE_H": 24},
    cpu={"SPAN": 1024, "TILE_H": 8},
)
# On a small image, large tiles would leave most of a GPU idle.
_SEPARABLE_SMALL = Kernel(
    "image/filters/separable.c",
    "separable",
    gpu={"TEAM_X": 32, "TEAM_Y": 4, "SPAN": 128, "TILE_H": 4},
)
_LONG_COLUMNS = Kernel(
    "image/filters/long_columns.c",
    "long_columns",
    gpu={"TEAM_X": 32, "TEAM_Y": 4, "TILE_W": 32, "RUN": 32, "CHUNK": 16},
    cpu={"TILE_W": 512, "RUN": 8, "CHUNK": 8},
)
_LONG_ROWS = Kernel("image/filters/long_rows.cpu.c", "long_rows", gpu={}, cpu={"ACROSS": 8})
_LONG_ROWS_SLIDING = Kernel(
    "image/filters/long_rows.c",
    "long_rows_sliding",
    gpu={"TEAM_X": 32, "TEAM_Y": 4, "RUN": 15, "CHUNK": 16},
)
_LONG_IN_TILE = Kernel(
    "image/filters/long_in_tile.cpu.c", "long_in_tile", gpu={}, cpu={"SPAN": 3072, "TALLEST": 2048}
)
_MOST_UNROLLED_TAPS = 65
_CPU_UNROLLS_UP_TO = 60  # taps of both axes together; past that, transposing the tile pays
_CHAIN = 128  # weights in one chain of fma; the chains' sums are then added, which bounds the error
_WIDEST_HALO = 128
_LANES = 256  # the most in a GPU's team
_SMALL_BELOW = 2048  # values for each of the device's processors
_MOST_UNEQUAL_LENGTHS = 6

_unequal_lengths: set[tuple[int, int]] = set()  # those that have a one-pass kernel


@dataclass(frozen=True)
class Weights:
    down: NDArray[np.float32]
    across: NDArray[np.float32]
    anchor: tuple[int, int]

    def fit_one_pass(self, channels: int) -> bool:
        longest = max(len(self.down), len(self.across))
        return longest <= _MOST_UNROLLED_TAPS and (len(self.across) - 1) * channels <= _WIDEST_HALO


def gaussian_weights(sigma: float, radius: int) -> NDArray[np.float32]:
    if sigma < 1e-3:  # every weight but the centre's would be 0
        return np.ones(1, np.float32)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(weights / weights.sum(), np.float32)


def image_launches(
    weights: Weights, border: Border, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    """For arrays shaped (frames, height, width, channels)."""
    frames, height, width, channels = source.shape
    source, target = (a.part(0, (frames, height, width * channels)) for a in (source, target))
    is_long = len(weights.down) + len(weights.across) > _CPU_UNROLLS_UP_TO
    if is_long and (launch := _in_tile(source, target, weights, border, width, channels)):
        return [launch]
    if weights.fit_one_pass(channels) and not _earns_a_kernel(weights):
        return _two_passes(source, target, scratch, weights, border, width, channels)
    if len(weights.across) <= max(_CHAIN, 4 * width):
        return separable_launches(
            source,
            target,
            scratch,
            weights,
            border,
            width=width,
            channels=channels,
            fits_tile=True,
        )
    # The weights are far wider than the image. Filtered together, the axes would spend most of
    # their work on the border's columns, so each is filtered alone.
    one, (anchor_y, anchor_x) = np.ones(1, np.float32), weights.anchor
    down = Weights(weights.down, one, (anchor_y, 0))
    across = Weights(one, weights.across, (0, anchor_x))
    summed = scratch(source.shape, np.float32)
    with np.errstate(over="ignore"):
        outside = Border(border.mode, float(np.float32(border.cval * math.fsum(weights.down))))
    return [
        *_two_passes(source, summed, scratch, down, border, width, channels),
        *_two_passes(summed, target, scratch, across, outside, width, channels),
    ]


def _earns_a_kernel(weights: Weights) -> bool:
    """The one-pass kernel compiles for each pair of lengths, and random sigmas give hundreds.

    So only the first few unequal pairs get one. Two passes give the same bytes for any lengths.
    """
    lengths = len(weights.down), len(weights.across)
    if lengths[0] == lengths[1] or 1 in lengths:
        return True
    if len(_unequal_lengths) < _MOST_UNEQUAL_LENGTHS:
        _unequal_lengths.add(lengths)
    return lengths in _unequal_lengths


def separable_launches(
    source: Array,
    target: Array | None,
    scratch: Scratch,
    weights: Weights,
    border: Border,
    *,
    width: int,
    upwards: bool = False,
    channels: int = 1,
    halved: Array | None = None,
    fits_tile: bool = False,
) -> list[Launch]:
    """Filter `width` pixels of each row of arrays shaped (frames, height, pitch).

    `halved` gets every second pixel of every second row, and needs weights that fit one pass.
    With it, `target` may be None. With `fits_tile`, the tile follows the frame and the weights.
    """
    if halved is None and target is not None and not weights.fit_one_pass(channels):
        return _two_passes(source, target, scratch, weights, border, width, channels)
    device = source.device
    frames, height, _ = source.shape
    result_type = source.dtype if target is None else target.dtype
    halo, length = (len(weights.across) - 1) * channels, width * channels
    separable, shape = _usual_tile(device, halo, frames * height * length)
    if fits_tile and separable is _SEPARABLE:
        shape |= _fitted_tile(source, result_type, halo, length, shape["TILE_W"])
    kernel = separable.on(
        device,
        **shape,
        IN=source.dtype,
        OUT=result_type,
        CHANNELS=channels,
        TAPS_Y=len(weights.down),
        TAPS_X=len(weights.across),
        USES_CVAL=border.mode == CONSTANT,
        HALVE=(halved is not None) + (target is None),
        UPWARDS=upwards,
    )
    teams = ceil_div(length, kernel["TILE_W"]), ceil_div(height, kernel["TILE_H"]), frames
    taps = table(weights.down, weights.across)
    pitches = (0 if array is None else array.shape[2] for array in (source, target, halved))
    anchor_y, anchor_x = weights.anchor
    sizes = width, height, *pitches, anchor_x, anchor_y
    return [kernel(teams, source, target, halved, taps, *sizes, *border)]


def _usual_tile(device: Device, halo: int, values: int) -> tuple[Kernel, dict[str, int]]:
    is_small = (
        device.traits.kind == "gpu"
        and values < _SMALL_BELOW * device.traits.processors
        and halo <= _SEPARABLE_SMALL.shape(device)["SPAN"] // 2
    )
    kernel = _SEPARABLE_SMALL if is_small else _SEPARABLE
    step = max(8, 4 * device.traits.vector)  # whole 32-byte sectors of float32 on a GPU
    return kernel, {"TILE_W": (kernel.shape(device)["SPAN"] - halo) // step * step, "FOURS": 1}


def _fitted_tile(
    source: Array, result_type: np.dtype[Any], halo: int, length: int, usual_width: int
) -> dict[str, int]:
    """What to change in the usual tile, for a wide halo or for small frames."""
    traits, height = source.device.traits, source.shape[1]
    if traits.kind == "cpu":
        half_run = 2 * traits.vector
        return {"TILE_W": half_run, "SPAN": 256, "TILE_H": 16} if length <= half_run else {}
    # A lane that makes 12 results reads a third as much halo for each, but its stores lie apart.
    # That costs more for wider results.
    run = 12 if halo >= 16 + 8 * result_type.itemsize else 4
    if narrow := tiles.narrower(usual_width, source, length):
        across = ceil_div(narrow, run)
        span = across * run + round_up(halo, 4)
        down = min(ceil_div(round_up(span, 32), across), _LANES // across)
        shape = {"TILE_H": min((32, 24, 16), key=lambda rows: round_up(height, rows))}
    elif run > 4:  # the widest tile that has a lane for each column
        across = max(n for n in range(1, _LANES // run) if n * run + halo <= _LANES // n * n)
        span, down, shape = across * run + round_up(halo, 32), _LANES // across, {}
    else:
        return {}
    team = {"TEAM_X": across, "TEAM_Y": down}
    return shape | team | {"FOURS": run // 4, "TILE_W": across * run, "SPAN": span}


def _in_tile(
    source: Array, target: Array, weights: Weights, border: Border, width: int, channels: int
) -> Launch | None:
    """The CPU's kernel for long weights, or None if it does not suit."""
    device, (frames, height, _) = source.device, source.shape
    taps_y, taps_x = len(weights.down), len(weights.across)
    if device.traits.kind != "cpu":
        return None
    shape, run = _LONG_IN_TILE.shape(device), sums_on_cpu(device)
    most_runs = (shape["SPAN"] // channels - (taps_x - 1)) // run
    # Each tile sums the columns of its halo again.
    if taps_y > shape["TALLEST"] or 3 * min(most_runs * run, width) < taps_x - 1 or most_runs < 1:
        return None
    kernel = _LONG_IN_TILE.on(
        device,
        IN=source.dtype,
        OUT=target.dtype,
        RUN=run,
        CHAIN=_CHAIN,
        USES_CVAL=border.mode == CONSTANT,
    )
    across = ceil_div(width, most_runs * run)
    return kernel(
        (across, ceil_div(height, run), frames),
        *(source, target, constant(device, np.concatenate([weights.down, weights.across]))),
        *(taps_x, taps_y, width, height, channels, ceil_div(width, across * run)),
        *(*weights.anchor[::-1], *border),
    )


def _two_passes(
    source: Array,
    target: Array,
    scratch: Scratch,
    weights: Weights,
    border: Border,
    width: int,
    channels: int,
) -> list[Launch]:
    device = source.device
    frames, height, source_pitch = source.shape
    anchor_y, anchor_x = weights.anchor
    length = width * channels
    if device.traits.kind == "gpu":
        rows = _LONG_ROWS_SLIDING.on(device, OUT=target.dtype, CHAIN=_CHAIN)
        across, read = ceil_div(width, rows["TEAM_X"] * rows["RUN"]), length
        down = ceil_div(height * channels, rows["TEAM_Y"])
        row_taps = chunked(rows, weights.across)
    else:
        rows = _LONG_ROWS.on(device, OUT=target.dtype, CHAIN=_CHAIN)
        step = rows["ACROSS"] * device.traits.vector
        across, read = ceil_div(length, step), round_up(length, step)
        down, row_taps = height, constant(device, weights.across)
    pitch = round_up(read + (len(weights.across) - 1) * channels, 32)
    mid = scratch((frames, height, pitch), np.float32)
    columns = _LONG_COLUMNS.on(
        device, IN=source.dtype, CHAIN=_CHAIN, USES_CVAL=border.mode == CONSTANT
    )
    return [
        columns(
            (
                ceil_div(pitch, columns["TILE_W"]),
                ceil_div(height, columns["TEAM_Y"] * columns["RUN"]),
                frames,
            ),
            *(source, mid, chunked(columns, weights.down), len(weights.down)),
            *(width, height, channels, source_pitch, pitch, anchor_x, anchor_y, *border),
        ),
        rows(
            (across, down, frames),
            *(mid, target, row_taps, len(weights.across)),
            *(width, height, channels, pitch, target.shape[2]),
        ),
    ]
