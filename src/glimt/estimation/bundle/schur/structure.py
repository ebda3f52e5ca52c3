"""Which photo sees which point, and which of the photos' values are unknown."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.primitives.sort.radix_sort import sorted_by
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.interchange import uploaded
from glimt.runtime.kernel import Kernel, Launch, ceil_div

REAL = np.dtype(np.float64)

_SUM_MEMBERS = Kernel(
    "estimation/bundle/schur/sum_members.c",
    "sum_members",
    gpu={"TEAM_X": 128, "TILE": 128},
    cpu={"TILE": 32768},
)
_FIND_STARTS = Kernel(
    "estimation/bundle/schur/find_starts.c",
    "find_starts",
    gpu={"TEAM_X": 128, "TILE": 128},
    cpu={"TILE": 8192},
)


def running_sums(counts: NDArray[Any]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def _starts_of(keys: Array, order: Array, count: int) -> Array:
    """Where each key up to `count` starts in `order`, which sorts them."""
    kernel, starts = _FIND_STARTS.on(keys.device), Array.empty(keys.device, (count + 1,), np.int32)
    kernel((ceil_div(count + 1, kernel["TILE"]),), keys, order, starts, keys.size, count + 1).run()
    return starts


class Visibility:
    """At least one observation, sorted by point and within a point's track by photo.

    It takes their int32 photos and points in any order.

    Attributes
    ----------
    source : where each was in the caller's order
    photo_of, point_of
    tracks : where each point's observations start
    by_photo, photo_starts : the observations listed photo by photo, and where each photo's start
    """

    def __init__(self, photo_of: Array, point_of: Array, photos: int, points: int) -> None:
        self.device, self.count = photo_of.device, len(photo_of)
        self.photos, self.points = photos, points
        order = sorted_by(photo_of.astype(np.int32), photos)  # a copy, which the sort uses up
        self.photo_counts = np.diff(_starts_of(photo_of, order, photos).numpy())
        self.photo_starts = uploaded(self.device, running_sums(self.photo_counts))
        self.source = sorted_by(point_of[order], points, order)
        self.tracks = _starts_of(point_of, self.source, points)
        self.photo_of, self.point_of = photo_of[self.source], point_of[self.source]

    @functools.cached_property
    def track_lengths(self) -> NDArray[np.int64]:
        return np.diff(self.tracks.numpy()).astype(np.int64)

    @functools.cached_property
    def by_photo(self) -> Array:
        return sorted_by(self.photo_of.astype(np.int32), self.photos)


class Unknowns:
    """The unknowns of the reduced system. Each stands for one or more of the photos' values.

    Kernels give every photo a block of values of its own. Photos share a camera by having the same
    unknown for its terms, and a value is fixed by having none.

    Parameters
    ----------
    unknown_of : (photos, block) int
        -1 for a fixed value.
    groups : int
        Where each block of the preconditioner starts, and the last ends. The unknowns of one must
        belong to the same photos.
    """

    def __init__(self, device: Device, unknown_of: NDArray[Any], groups: NDArray[Any]) -> None:
        self.count, self.block = int(groups[-1]), unknown_of.shape[1]
        self.unknown_of = unknown_of
        self.groups = uploaded(device, groups, np.int32)
        is_free = unknown_of.ravel() >= 0
        unknowns = unknown_of.ravel()[is_free]
        members = np.flatnonzero(is_free)[np.argsort(unknowns, kind="stable")]
        starts = running_sums(np.bincount(unknowns, minlength=self.count))
        self.members, self.starts, *self._spread = (
            uploaded(device, values, np.int32)
            for values in (members, starts, unknowns, running_sums(is_free))
        )

    def folding(self, of_photos: Array, of_unknowns: Array) -> Launch:
        """Sums the rows of the photos' values into those of their unknowns."""
        return _summing(of_photos, self.members, self.starts, of_unknowns)

    def spreading(self, of_unknowns: Array, of_photos: Array) -> Launch:
        """Gives each of the photos' values its unknown's, or 0."""
        return _summing(of_unknowns, self._spread[0], self._spread[1], of_photos)


def _summing(values: Array, members: Array, starts: Array, sums: Array) -> Launch:
    kernel = _SUM_MEMBERS.on(values.device, REAL=REAL)
    columns = sums.shape[1] if sums.ndim == 2 else 1
    tiles = (ceil_div(sums.size, kernel["TILE"]),)
    return kernel(tiles, values, members, starts, sums, columns, sums.size)
