"""`glimt.match` and `glimt.match_pairs`: mutual nearest neighbours and Lowe's (2004) ratio test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glimt.features.matching import pairs as batched
from glimt.features.matching.nearest import find_nearest
from glimt.features.matching.one_pair import are_ready, match_one_pair, match_ready_pair
from glimt.features.matching.sets import (
    checked_descriptors,
    descriptors_of,
    joined_descriptors,
    require_alike,
    require_one_normalization,
)
from glimt.features.sift.results import Features
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.copying import plain
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.util.public import public


@public
@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """Pairs of features, in the order of the first set. ``len`` counts them.

    Attributes
    ----------
    indices : (M, 2) int32
        Into the first set and into the second.
    distances : (M,) float32
        Euclidean, between the descriptors.
    """

    indices: Any
    distances: Any

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, which: Any) -> "Matches":
        """Those that a mask, some indices or a slice picks: ``matches[estimate.inliers]``."""
        if isinstance(which, int | np.integer | tuple):
            raise TypeError(f"{which!r} cannot pick matches: give a mask, indices or a slice")
        if isinstance(self.indices, np.ndarray) and isinstance(which, Array):
            which = which.numpy()
        return Matches(self.indices[which], self.distances[which])

    def __repr__(self) -> str:
        return f"<glimt.Matches: {len(self)}>"

    def points(self, a: Any, b: Any) -> tuple[Any, Any]:
        """The matched positions, (M, 2) each, from the two `Features` or arrays of positions."""
        first, second = (view_of(x.xy if isinstance(x, Features) else x, "points") for x in (a, b))
        return first[self.indices[:, 0]], second[self.indices[:, 1]]


def match(
    a: Any,
    b: Any,
    *,
    ratio: float | None = 0.8,
    cross_check: bool = True,
    max_distance: float | None = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Matches:
    """Pair each of `a`'s descriptors with its nearest in `b`, exactly. Ties go to the lower index.

    Parameters
    ----------
    a, b : Features, or (N, D) arrays
        Both uint8 or both float32, and of one `normalization`. A descriptor that holds NaN or
        infinity matches nothing.
    ratio : float or None
        Lowe's test: the distance must be under `ratio` times that of the second nearest. With only
        one candidate, nothing passes it. None turns it off.
    cross_check : bool
        Keep a pair only if, among all of `a`, the first is also the nearest to the second.
    max_distance : float, optional
        Keep a pair only if it is at most this far apart.
    device, stream : optional
        Where to run, as in `asarray`.

    Examples
    --------
    >>> a = np.array([[0, 0], [9, 9], [50, 0]], np.uint8)
    >>> b = np.array([[9, 8], [100, 0], [1, 0]], np.uint8)
    >>> glimt.match(a, b).indices.tolist()
    [[0, 2], [1, 0]]
    """
    tests = batched.checked_tests(ratio, cross_check, max_distance)
    require_one_normalization(a, "a", b, "b")
    a, b = descriptors_of(a, "a"), descriptors_of(b, "b")
    if device is None and type(a) is type(b) is Array and are_ready(a, b):
        with a.device.scope(stream):
            return Matches(*match_ready_pair(a, b, tests))
    with Call(device, stream, a, b) as call:
        first, second = checked_descriptors(a, "a"), checked_descriptors(b, "b")
        require_alike(first, "a", second, "b")
        if len(first) and len(second):
            found = match_one_pair(call.input(first), call.input(second), tests)
        else:
            found = Array.empty_together(call.device, ((0, 2), np.int32), ((0,), np.float32))
        return Matches(call.result(found[0]), call.result(found[1]))


def match_pairs(
    features: Sequence[Any],
    pairs: Any,
    *,
    ratio: float | None = 0.8,
    cross_check: bool = True,
    max_distance: float | None = None,
    device: Device | str | None = None,
    stream: object = None,
) -> list[Matches]:
    """`match` for many pairs of sets: the same results, with many pairs to a launch.

    Parameters
    ----------
    features : sequence of Features, or of (N, D) arrays
        Those that `pairs` names must fit on the device together.
    pairs : (P, 2) integers
        Indices into `features`: an array, or any iterable of pairs.
    ratio, cross_check, max_distance, device, stream : optional
        As in `match`.

    Examples
    --------
    >>> sets = [np.uint8([[0], [50], [99]]), np.uint8([[98], [1]]), np.uint8([[51], [200]])]
    >>> [m.indices.tolist() for m in glimt.match_pairs(sets, [(0, 1), (0, 2)])]
    [[[0, 1], [2, 0]], [[1, 0]]]
    """
    tests = batched.checked_tests(ratio, cross_check, max_distance)
    features, results = list(features), []
    given = [descriptors_of(x, f"features[{i}]") for i, x in enumerate(features)]
    with Call(device, stream, *given) as call:
        if (sets := joined_descriptors(call.device, features, pairs)) is None:
            return []
        for ranges in batched.chunks_of(call.device, sets.ranges):
            nearest = find_nearest(sets.descriptors, sets.descriptors, ranges)
            *found, counts = batched.select(nearest, sets.descriptors.dtype, tests)
            results += _split(call, found, counts.numpy().tolist())
    return results


def _split(call: Call, found: list[Array], counts: list[int]) -> list[Matches]:
    """Each pair's matches, without the room after the longest list."""
    indices, distances = (plain(array[:, : max(counts)]) for array in found)
    if call.returns_numpy:
        rows = zip(indices.numpy(), distances.numpy(), counts, strict=True)
        return [Matches(i[:count].copy(), d[:count].copy()) for i, d, count in rows]
    step = 4 * max(counts)
    return [
        Matches(indices.part(2 * step * pair, (count, 2)), distances.part(step * pair, (count,)))
        for pair, count in enumerate(counts)
    ]
