"""The Gaussian scale space (Lowe 2004, section 3) of a batch: its layout and its launches."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.features.sift.settings import Settings
from glimt.image.filters.separable import Weights, gaussian_weights, separable_launches
from glimt.primitives.pixels.border import MIRROR, Border
from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up
from glimt.runtime.plan import Scratch

_BASE_IMAGE = Kernel(
    "features/sift/base_image.c",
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
LEVEL_WHITE = 256.0  # levels may hold from -1 to 2 times this; rounding can take them past 255's
_INPUT_BLUR = 0.5
_HALVED_BLUR = 0.8  # of a frame shrunk for a first octave above 0; less would alias


class Extent(NamedTuple):
    """What a pyramid covers."""

    frames: int
    height: int
    width: int
    first_octave: int
    octaves: int

    @staticmethod
    @functools.lru_cache(maxsize=64)
    def of_frame(height: int, width: int, first_octave: int, most: int | None) -> "Extent":
        """With every octave that is large enough to hold an extremum, up to `most`."""
        extent = Extent(1, height, width, first_octave, 0)
        count = (min(extent.size_of(first_octave)) // (2 * MARGIN + 1)).bit_length()
        return extent._replace(octaves=min(count, most or count))

    def size_of(self, octave: int) -> tuple[int, int]:
        if octave < 0:
            return self.height << -octave, self.width << -octave
        return self.height >> octave, self.width >> octave

    def without_finest(self) -> "Extent":
        return self._replace(first_octave=self.first_octave + 1, octaves=self.octaves - 1)


class Octave(NamedTuple):
    """A row of the kernels' `octaves` table."""

    start: int
    plane: int
    width: int
    height: int
    pitch: int


class Pyramid:
    def __init__(self, take: Scratch, extent: Extent, settings: Settings) -> None:
        self.extent, self.settings = extent, settings
        first, frames = extent.first_octave, extent.frames
        self.octaves: list[Octave] = []
        start = 0
        for number in range(first, first + extent.octaves):
            rows, columns = extent.size_of(number)
            plane = frames * rows * _pitch(columns)
            self.octaves.append(Octave(start, plane, columns, rows, _pitch(columns)))
            start += (settings.layers + 3) * plane
        self.values = take((start,), np.float32)

        # The frame at each size on its way to the first octave's, with its width. The last level is
        # free until the last blur, so it holds the frame before the first.
        on_the_way = map(extent.size_of, range(-1, first, -1) if first < 0 else range(first))
        self._resized = [
            *((take((frames, rows, _pitch(n)), np.float32), n) for rows, n in on_the_way),
            (self._level(0, settings.layers + 2), self.octaves[0].width),
        ]
        # A blur too wide for one pass needs a level, in rows padded by at most this on any device.
        finest, widest = self.octaves[0], self.weights(settings.layers + 2)
        padded = frames * finest.height * (finest.width + len(widest.across) + 288)
        self._between_passes = take((0 if widest.fit_one_pass(1) else padded,), np.float32)

    def table(self) -> NDArray[np.int64]:
        return np.array(self.octaves, np.int64)

    def levels_of(self, index: int) -> Array:
        octave = self.octaves[index]
        shape = (self.settings.layers + 3, self.extent.frames, octave.height, octave.pitch)
        return self.values.part(4 * octave.start, shape)

    def span(self, group: range) -> Array:
        """Every level of some octaves."""
        first, last = self.octaves[group[0]], self.octaves[group[-1]]
        end = last.start + (self.settings.layers + 3) * last.plane
        return self.values.part(4 * first.start, (end - first.start,))

    def _level(self, index: int, level: int) -> Array:
        levels = self.levels_of(index)
        return levels.part(4 * level * self.octaves[index].plane, levels.shape[1:])

    def loading(self, gray: Array, status: Array, stamp: int) -> list[Launch]:
        """From grey frames to the first level. Only the first launch reads them and the stamp."""
        entry, base = self._resized[0][0], self._resized[-1][0]
        gain, weights = GAINS[gray.dtype], self.weights(0)
        if gray.dtype == np.uint8 and self.extent.first_octave == -1:  # see base_image.c
            entry = base = base.part(0, base.shape, np.uint16)
            gain, weights = 16, dataclasses.replace(weights, down=np.ldexp(weights.down, -4))
        return [
            _loading(gray, gray.shape[2], entry, status, gain, 1, stamp),
            *self._resizing(status),
            *self._blur(base, self._level(0, 0), weights, self.octaves[0].width, upwards=True),
        ]

    def load_levels(self, octaves: Sequence[Array], status: Array, stamp: int) -> None:
        """In place of `loading` and `blurring`, for one frame."""
        for index, levels in enumerate(octaves):
            count, height, width = levels.shape
            source = levels.part(0, (1, count * height, width))
            target = self.levels_of(index).part(0, (1, count * height, self.octaves[index].pitch))
            _loading(source, width, target, status, 1, LEVEL_WHITE, stamp).run()

    def copy_of_levels(self, index: int) -> Array:
        """The first frame's, dense."""
        levels = self.levels_of(index)[:, 0, :, : self.octaves[index].width]
        copy = Array.empty(levels.device, levels.shape, np.float32)
        copy_into(copy, levels)
        return copy

    def blurring(self, index: int) -> list[Launch]:
        """Fills an octave's levels from its first, and the first of the next octave."""
        launches = []
        for level in range(1, self.settings.layers + 3):
            starts_next = level == self.settings.layers and index + 1 < len(self.octaves)
            launches += self._blur(
                self._level(index, level - 1),
                self._level(index, level),
                self.weights(level),
                self.octaves[index].width,
                self._level(index + 1, 0) if starts_next else None,
                upwards=level % 2 == 0,
            )
        return launches

    def _resizing(self, status: Array) -> list[Launch]:
        launches, present = [], _INPUT_BLUR
        for (source, width), (target, _) in zip(self._resized, self._resized[1:], strict=False):
            if self.extent.first_octave < 0:
                launches.append(_loading(source, width, target, status, 1, LEVEL_WHITE, 0))
            else:
                added = math.sqrt((2 * _HALVED_BLUR) ** 2 - present**2)
                launches += self._blur(source, None, _weights(added), width, target)
                present = _HALVED_BLUR
        return launches

    def _blur(
        self,
        source: Array,
        target: Array | None,
        weights: Weights,
        width: int,
        halved: Array | None = None,
        upwards: bool = False,
    ) -> list[Launch]:
        how = self._scratch, weights, Border(MIRROR)
        return separable_launches(source, target, *how, width=width, halved=halved, upwards=upwards)

    def _scratch(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        assert math.prod(shape) <= self._between_passes.size
        return self._between_passes.part(0, shape, dtype)

    def weights(self, level: int) -> Weights:
        """Those that make a level from the one before."""
        return _weights(self._added_blur(level))

    def _added_blur(self, level: int) -> float:
        sigma, step = self.settings.sigma, 2 ** (1 / self.settings.layers)
        if level == 0:
            first = self.extent.first_octave
            present = _HALVED_BLUR if first > 0 else _INPUT_BLUR * 2**-first
            return math.sqrt(max(sigma**2 - present**2, 0.01))
        return float(sigma * step ** (level - 1) * math.sqrt(step**2 - 1))


def _pitch(columns: int) -> int:
    pitch = round_up(columns, 32)
    return pitch if pitch % 256 else pitch + 32  # or a column would fall into few cache sets


def _loading(
    source: Array, width: int, target: Array, status: Array, gain: float, white: float, stamp: int
) -> Launch:
    frames, height, pitch = source.shape
    kernel = _BASE_IMAGE.on(
        source.device,
        PIXEL=source.dtype,
        OUT=target.dtype,
        IS_FLOAT=source.dtype.kind == "f",
        DOUBLE=target.shape[1] > height,
    )
    tiles = ceil_div(width, kernel["TILE_W"]), ceil_div(height, kernel["TILE_H"]), frames
    sizes = width, height, pitch, target.shape[2]
    return kernel(tiles, source, target, status, *sizes, gain, white, stamp)


@functools.lru_cache(maxsize=64)
def _weights(sigma: float) -> Weights:
    radius = round(8 * sigma + 1) // 2
    taps = gaussian_weights(sigma, radius)
    return Weights(taps, taps, (radius, radius))
