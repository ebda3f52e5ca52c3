"""From a scale space to sorted, oriented keypoints."""

import math

import numpy as np

from glimt.features.results import FeatureBlock
from glimt.features.scale_space import MARGIN, ScaleSpace
from glimt.primitives.sort import sorting
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div

_EXTREMA = Kernel(
    "features/extrema.c",
    "find_extrema",
    gpu={"TEAM_X": 64, "TEAM_Y": 2, "TILE_W": 64, "RUN": 12},
    cpu={"TILE_W": 4096, "RUN": 4},
)
_REFINE = Kernel(
    "features/refine.c", "refine_extrema", gpu={"TEAM_X": 64, "TILE": 64}, cpu={"TILE": 256}
)
_ORIENTATIONS = Kernel(
    "features/orientation.c",
    "find_orientations",
    gpu={"TEAM_X": 8, "TEAM_Y": 8, "COPIES": 8},
    cpu={"COPIES": 4},
)
_KEYPOINTS = Kernel("features/keypoints.c", "list_keypoints", gpu={"TEAM_X": 256})

# As in sift.h.
CANDIDATES, POINTS, FEATURES, BAD_FRAME = range(4)
_MOST_ORIENTATIONS = 18
_POINT_FIELDS = 4

_BLOCK = 256  # points whose orientations are counted together
TEAMS_PER_PROCESSOR = 96  # for kernels that take one point at a time


class Detector:
    """Buffers for up to `capacity` extrema, and the launches that use them."""

    def __init__(self, space: ScaleSpace, status: Array, capacity: int) -> None:
        self._space = space
        self._status = status
        self._capacity = capacity
        self._device = device = status.device
        self._candidates = Array.empty(device, (capacity,), np.uint64)
        self._points = Array.empty(device, (capacity, _POINT_FIELDS), np.float32)
        self._places = Array.empty(device, (capacity,), np.uint64)
        self._keys = Array.empty(device, (capacity,), np.uint64)
        self._angles = Array.empty(device, (capacity, _MOST_ORIENTATIONS), np.float32)
        self._angle_counts = Array.empty(device, (capacity,), np.int32)
        self._block_totals = Array.empty(device, (ceil_div(capacity, _BLOCK),), np.int32)

    def searching(self, index: int) -> Launch:
        """Appends one octave's extrema."""
        settings, octave = self._space.settings, self._space.octaves[index]
        kernel = _EXTREMA.on(self._device, LAYERS=settings.layers)
        tiles = (
            ceil_div(octave.width - MARGIN, kernel["TILE_W"]),
            ceil_div(octave.height - 2 * MARGIN, kernel["TEAM_Y"] * kernel["RUN"]),
        )
        threshold = math.floor(0.5 * settings.contrast_threshold / settings.layers * 255)
        return kernel(
            tiles,
            *(self._space.levels_of(index), self._candidates, self._status, index),
            *(octave.width, octave.height, octave.pitch, threshold, self._capacity),
        )

    def refining(self, mask: Array | None) -> Launch:
        settings = self._space.settings
        kernel = _REFINE.on(self._device, LAYERS=settings.layers)
        return kernel(
            (ceil_div(self._capacity, kernel["TILE"]),),
            *(self._space.values, self._space.table, self._candidates, mask),
            *(self._points, self._places, self._keys, self._block_totals, self._status),
            *(self._capacity, len(self._block_totals), 0 if mask is None else mask.shape[1]),
            *(settings.first_octave, settings.sigma),
            *(settings.contrast_threshold, settings.edge_threshold),
        )

    def listing(self, block: FeatureBlock) -> list[Launch]:
        """Sorts and orients the refined points, and writes all but their descriptors to `block`."""
        launches, keys, order = sorting(self._keys, self._status[POINTS:][:1])
        orientations = self._angles, self._angle_counts, self._block_totals
        orient = _ORIENTATIONS.on(self._device, BLOCK=_BLOCK)(
            (min(self._capacity, self._device.traits.processors * TEAMS_PER_PROCESSOR),),
            *(self._space.values, self._space.table, self._points, self._places, keys, order),
            *(self._status, *orientations),
        )
        emit = _KEYPOINTS.on(self._device, BLOCK=_BLOCK)(
            (len(self._block_totals),),
            *(self._points, self._places, order, *orientations, self._status),
            *(block.xy, block.scale, block.angle, block.response, block.octave, block.layer),
            *(block.capacity, self._space.settings.first_octave),
        )
        return [*launches, orient, emit]
