"""The Gaussian scale space: its layout in memory, and the launches that fill it."""

import functools
import math
from typing import NamedTuple

import numpy as np

from glimt.features.settings import Settings
from glimt.filters.separable import Weights, gaussian_weights, separable_launches
from glimt.primitives.border import MIRROR, Border
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up

_BASE_IMAGE = Kernel(
    "features/base_image.c",
    "base_image",
    gpu={"TEAM_X": 128, "TILE_W": 128, "TILE_H": 4},
    cpu={"TILE_W": 4096, "TILE_H": 2},
)
MARGIN = 5  # as in sift.h
GAINS: dict[np.dtype, float] = {
    np.dtype(np.uint8): 1.0,
    np.dtype(np.uint16): 255 / 65535,
    np.dtype(np.float32): 255.0,
}
LONGEST_SIDE = 1 << 18  # float32 positions are still good to 1/32 of a pixel
MOST_VALUES = 1 << 33  # a sort key has that many places
_INPUT_BLUR = 0.5


class Octave(NamedTuple):
    """A row of the kernels' `octaves` table."""

    start: int
    width: int
    height: int
    pitch: int


def plan_octaves(height: int, width: int, settings: Settings) -> tuple[list[Octave], int]:
    """Every octave large enough to hold an extremum, and the floats that they take in all."""
    octaves, start = [], 0
    rows, columns = height << -settings.first_octave, width << -settings.first_octave
    while min(rows, columns) > 2 * MARGIN:
        pitch = round_up(columns, 32)
        pitch += 0 if pitch % 256 else 32  # or a column would fall into few of a CPU's cache sets
        octaves.append(Octave(start, columns, rows, pitch))
        start += (settings.layers + 3) * rows * pitch
        rows, columns = rows // 2, columns // 2
    if max(height, width) > LONGEST_SIDE or start > MOST_VALUES:
        raise ValueError(
            f"an image of {height} x {width} is past SIFT's limits of {LONGEST_SIDE:,} pixels "
            f"a side and {4 * MOST_VALUES >> 30} GiB of scale space: cut it up or shrink it"
        )
    return octaves, start


class ScaleSpace:
    """The levels for frames of one size."""

    def __init__(self, device: Device, height: int, width: int, settings: Settings) -> None:
        self.settings = settings
        self.octaves, size = plan_octaves(height, width, settings)
        self.values = Array.empty(device, (size,), np.float32)
        self.table = Array.from_host(device, np.array(self.octaves, np.int64))
        # The last level is free until the last blur, so it holds the frame before the first.
        self._unblurred = self._level(0, settings.layers + 2)

    def levels_of(self, index: int) -> Array:
        octave = self.octaves[index]
        shape = (self.settings.layers + 3, octave.height, octave.pitch)
        return self.values.part(4 * octave.start, shape)

    def _level(self, index: int, level: int) -> Array:
        levels = self.levels_of(index)
        return levels.part(level * levels.strides[0], (1, *levels.shape[1:]))

    def loading(self, gray: Array, status: Array, frame: int) -> Launch:
        """Puts a grey frame where `blurring` expects it."""
        kernel = _BASE_IMAGE.on(
            gray.device,
            PIXEL=gray.dtype,
            IS_FLOAT=gray.dtype.kind == "f",
            DOUBLE=self.settings.first_octave < 0,
        )
        height, width = gray.shape
        tiles = ceil_div(width, kernel["TILE_W"]), ceil_div(height, kernel["TILE_H"])
        pitch = self.octaves[0].pitch
        return kernel(
            tiles, gray, self._unblurred, status, width, height, pitch, GAINS[gray.dtype], frame
        )

    def blurring(self, index: int) -> list[Launch]:
        """Fills an octave, and the first level of the next."""
        launches = []
        for level in range(0 if index == 0 else 1, self.settings.layers + 3):
            starts_next = level == self.settings.layers and index + 1 < len(self.octaves)
            launches += separable_launches(
                self._level(index, level - 1) if level else self._unblurred,
                self._level(index, level),
                functools.partial(Array.empty, self.values.device),
                _weights(self._added_blur(level)),
                Border(MIRROR),
                width=self.octaves[index].width,
                halved=self._level(index + 1, 0) if starts_next else None,
            )
        return launches

    def _added_blur(self, level: int) -> float:
        sigma, step = self.settings.sigma, 2 ** (1 / self.settings.layers)
        if level == 0:
            present = _INPUT_BLUR * 2**-self.settings.first_octave
            return math.sqrt(max(sigma**2 - present**2, 0.01))
        return float(sigma * step ** (level - 1) * math.sqrt(step**2 - 1))


def _weights(sigma: float) -> Weights:
    radius = round(8 * sigma + 1) // 2
    taps = gaussian_weights(sigma, radius)
    return Weights(taps, taps, (radius, radius))
