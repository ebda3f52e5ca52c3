"""Keypoint detection (Lowe 2004, sections 3 to 5): extrema, refinement, sort and orientation."""

import math
from typing import Any

import numpy as np

from glimt.features.sift.block import FeatureBlock
from glimt.features.sift.pyramid import MARGIN, Pyramid
from glimt.features.sift.settings import KEEP, SHIFTS
from glimt.primitives.sort.merge_sort import Sorter
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.plan import Scratch

_EXTREMA = Kernel(
    "features/sift/extrema.c",
    "find_extrema",
    gpu={"TEAM_X": 128, "TILE_W": 128, "RUN": 12},
    cpu={"TILE_W": 4096, "RUN": 4},
)
_REFINE = Kernel(
    "features/sift/refine.c", "refine_extrema", gpu={"TEAM_X": 64, "TILE": 64}, cpu={"TILE": 256}
)
_ORIENTATIONS = Kernel(
    "features/sift/orientation.c",
    "find_orientations",
    gpu={"TEAM_X": 4, "TEAM_Y": 16, "COPIES": 8},
    cpu={"COPIES": 4},
)
_UPRIGHT = Kernel("features/sift/upright.c", "set_upright", gpu={"TEAM_X": 256})
_KEYPOINTS = Kernel("features/sift/keypoints.c", "list_keypoints", gpu={"TEAM_X": 256})

# As in sift.h.
CANDIDATES, POINTS, FEATURES, BAD_FRAME, COUNTERS = range(5)
POINT_SCALE, POINT_FIELDS = 2, 5

BLOCK = 256  # points whose orientations are counted together
_TEAMS_PER_PROCESSOR = 96


def point_teams(device: Device, capacity: int, frames: int) -> tuple[int, int]:
    """The tiles of a kernel whose teams take one point at a time."""
    return min(capacity, ceil_div(device.traits.processors * _TEAMS_PER_PROCESSOR, frames)), frames


def orienting(
    space: tuple[Array, Array], points: tuple[Array, ...], status: Array, found: tuple[Array, ...]
) -> Launch:
    """The arrays are orientation.c's, in its order."""
    frames, capacity, most = found[0].shape
    kernel = _ORIENTATIONS.on(status.device, BLOCK=BLOCK)
    tiles, sizes = point_teams(status.device, capacity, frames), (capacity, found[2].shape[1], most)
    return kernel(tiles, *space, *points, status, *found, *sizes)


class Detector:
    """Buffers for up to `capacity` extrema a frame, and the launches that use them."""

    def __init__(self, take: Scratch, pyramid: Pyramid, capacity: int) -> None:
        self._pyramid, self._settings = pyramid, pyramid.settings
        self._device = pyramid.values.device
        self._frames, self._capacity = shape = pyramid.extent.frames, capacity
        self._blocks = ceil_div(capacity, BLOCK)
        self._candidates = take(shape, np.uint64)
        self._points = take((*shape, POINT_FIELDS), np.float32)
        self._places = take(shape, np.uint64)
        self._sorter = Sorter(take, shape)
        self._angles = take((*shape, self._settings.most_angles), np.float32)
        self._angle_counts = take(shape, np.int32)
        self._block_totals = take((self._frames, self._blocks), np.int32)

    def searching(self, group: range, table: Array, status: Array) -> Launch:
        """Appends some octaves' extrema."""
        settings, octave = self._settings, self._pyramid.octaves[group[0]]
        kernel = _EXTREMA.on(self._device, LAYERS=settings.layers)
        tiles = (
            ceil_div(octave.width - MARGIN, kernel["TILE_W"]),
            ceil_div(octave.height - 2 * MARGIN, kernel["TEAM_Y"] * kernel["RUN"]),
            self._frames * len(group),
        )
        threshold = math.floor(0.5 * settings.contrast_threshold / settings.layers * 255)
        arrays = self._pyramid.span(group), table, self._candidates, status
        return kernel(tiles, *arrays, group[0], self._frames, threshold, self._capacity)

    def refining(self, table: Array, status: Array, gate: tuple[Any, ...]) -> Launch:
        settings = self._settings
        kernel = _REFINE.on(self._device, LAYERS=settings.layers)
        return kernel(
            (ceil_div(self._capacity, kernel["TILE"]), self._frames),
            *(self._pyramid.values, table, self._candidates, self._points, self._places),
            *(self._sorter.keys, self._block_totals, status, self._capacity, self._blocks),
            *(self._pyramid.extent.first_octave, KEEP.index(settings.keep), settings.sigma),
            *(settings.contrast_threshold, settings.edge_threshold, *gate),
        )

    def listing(
        self, table: Array, status: Array, block: FeatureBlock
    ) -> tuple[list[Launch], list[Launch]]:
        """The launches that sort the refined points, and those that orient them into `block`."""
        device, settings, tiles = self._device, self._settings, (self._blocks, self._frames)
        sorting, keys, order = self._sorter.sorting(status[:, POINTS])
        found = self._angles, self._angle_counts, self._block_totals
        if settings.upright:
            orient = _UPRIGHT.on(device, BLOCK=BLOCK)(tiles, keys, status, *found, self._capacity)
        else:
            points = self._points, self._places, keys, order
            orient = orienting((self._pyramid.values, table), points, status, found)
        emit = _KEYPOINTS.on(device, BLOCK=BLOCK)(
            tiles,
            *(self._points, self._places, order, *found, status, *block.keypoints.values()),
            *(self._capacity, block.room, settings.most_angles),
            *(self._pyramid.extent.first_octave, SHIFTS[settings.origin]),
        )
        return sorting, [orient, emit]
