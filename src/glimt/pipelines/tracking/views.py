"""What the device keeps of recent frames and keyframes: a slot each, in arrays that grow."""

import math

import numpy as np

from glimt.features.sift.pyramid import GAINS
from glimt.features.sift.results import Features
from glimt.geometry.camera import camera_record, check_fits_image
from glimt.pipelines.tracking.alignment import Alignment
from glimt.pipelines.tracking.settings import Settings
from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, ceil_div, round_up
from glimt.runtime.source import struct_type
from glimt.spatial.cloud import Cloud

_CALIBRATION = struct_type("pipelines/tracking/alignment.h", "Calibration")
_PER_PIXEL = {"gpu": {"TEAM_X": 64, "TEAM_Y": 4, "TILE_W": 64}, "cpu": {"TILE_W": 4096}}
_CLEAN = Kernel("pipelines/tracking/clean_depth.c", "clean_depth", **_PER_PIXEL)
_REGISTER = Kernel("pipelines/tracking/register_depth.c", "register_depth", **_PER_PIXEL)
_FEATURES = Kernel(
    "pipelines/tracking/keep_features.c",
    "keep_features",
    gpu={"TEAM_X": 128, "TILE": 16},
    cpu={"TILE": 16384},
)
_SURFACE = Kernel(
    "pipelines/tracking/keep_surface.c",
    "keep_surface",
    gpu={"TEAM_X": 64, "TILE": 64},
    cpu={"TILE": 512},
)
_FEATURE_FIELDS, _CELL_FIELDS = 4, 8  # as in view.h
_CELLS = 4800
_SAMPLES = 40_000
_FIRST_SLOTS = 16
# Depth that changes by more than this share within 3 x 3 pixels is an edge. With large pixels a
# slanted wall does so too, so the limit also allows for a slope of 6.
_EDGE, _STEEPEST_SLOPE = 0.04, 6

Size = tuple[int, int]


class Views:
    """Serves frames of one size. Use it inside the device's scope."""

    def __init__(self, device: Device, settings: Settings, size: Size, depth_size: Size) -> None:
        self.device, self.settings = device, settings
        self.size, self.depth_size = size, depth_size
        check_fits_image(settings.camera, *size)
        self._camera = camera_record(settings.camera, np.float32, size)
        self.align(Alignment())
        self.capacity = round_up(settings.max_features, 16)
        pixels = math.prod(depth_size)
        cell = max(math.sqrt(pixels / _CELLS), 2)
        self.grid = tuple(max(round(length / cell), 1) for length in reversed(depth_size))
        self._stride = math.ceil(math.sqrt(pixels / _SAMPLES))
        self._pixel = size[1] / (depth_size[1] * settings.camera.fx)  # a depth pixel's angle
        self.sample_spacing = self._stride * self._pixel
        sampled = tuple(ceil_div(length, self._stride) for length in depth_size)
        self._kinds = [
            ((self.capacity, 128), np.uint8),
            ((self.capacity, _FEATURE_FIELDS), np.float32),
            ((math.prod(self.grid), _CELL_FIELDS), np.float32),
            ((*sampled, 2), np.uint32),
        ]
        self._metres, self._registered = (Array.empty(device, depth_size, "f4") for _ in range(2))
        self._arrays: list[Array] = []
        self.slots = 0
        self.reserve(_FIRST_SLOTS)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays)

    def align(self, alignment: Alignment) -> None:
        self.alignment = alignment
        self.intrinsics = np.array((self._camera, tuple(alignment)), _CALIBRATION)

    def reserve(self, slots: int) -> None:
        if slots <= self.slots:
            return
        slots += slots // 2
        grown = [Array.empty(self.device, (slots, *shape), dtype) for shape, dtype in self._kinds]
        for old, new in zip(self._arrays, grown, strict=False):
            copy_into(new.part(0, old.shape), old)
        self._arrays, self.slots = grown, slots
        self._parts: dict[int, list[Array]] = {}
        descriptors, self.features, self.cells, _ = grown
        self.descriptors = descriptors.part(0, (slots * self.capacity, 128))

    def cleaned(self, depth: Array) -> Array:
        """In metres, with 0 for none. The next call reuses the array."""
        settings, (height, width) = self.settings, self.depth_size
        kernel = _CLEAN.on(self.device, DEPTH=depth.dtype)
        tiles = ceil_div(width, kernel["TILE_W"]), ceil_div(height, kernel["TEAM_Y"])
        steepest = max(_EDGE, 2 * _STEEPEST_SLOPE * self._pixel)
        limits = settings.depth_scale or 1, *settings.depth_range, steepest
        kernel(tiles, depth, self._metres, width, height, *limits).run()
        return self._metres

    def registered(self, metres: Array) -> Array:
        """The depth at the colour image's pixels."""
        if self.alignment == Alignment():
            return metres
        kernel, (height, width) = _REGISTER.on(self.device), self.depth_size
        tiles = ceil_div(width, kernel["TILE_W"]), ceil_div(height, kernel["TEAM_Y"])
        kernel(tiles, metres, self._registered, width, height, self.intrinsics).run()
        return self._registered

    def keep(self, slot: int, color: Array, metres: Array, features: Features) -> None:
        self.reserve(slot + 1)
        descriptors, points, cells, samples = self._slot(slot)
        count, kernel = len(features.xy), _FEATURES.on(self.device)
        kernel(
            (ceil_div(count, kernel["TILE"]),),
            *(features.descriptors.part(0, (), np.uint32), features.xy, features.scale),
            *(features.depth, descriptors.part(0, (), np.uint32), points, count, self.intrinsics),
        ).run()
        kernel = _SURFACE.on(self.device, PIXEL=color.dtype)
        kernel(
            (ceil_div(len(cells) + samples.size // 2, kernel["TILE"]),),
            *(color, metres, cells, samples, math.prod(color.shape[2:]), GAINS[color.dtype]),
            *(*self.depth_size[::-1], *self.grid, self._stride),
            *(self.settings.depth_noise, self.intrinsics),
        ).run()

    def surface(self, slot: int) -> Cloud:
        """A view's coloured points, in its camera's frame."""
        words = self._slot(slot)[3].numpy()
        depth = words[..., 0].view(np.float32)
        rows, columns = np.nonzero(depth)
        enlarged = np.divide(self.size, self.depth_size)[::-1]
        xy = (np.stack([columns, rows], axis=1) * self._stride + 0.5) * enlarged - 0.5
        colors = words[rows, columns, 1:] >> np.array([0, 8, 16], np.uint32)
        return Cloud(self.settings.camera.unproject(xy, depth[rows, columns]), colors.astype("u1"))

    def _slot(self, slot: int) -> list[Array]:
        if slot not in self._parts:
            parts = (a.part(slot * (a.nbytes // self.slots), a.shape[1:]) for a in self._arrays)
            self._parts[slot] = list(parts)
        return self._parts[slot]
