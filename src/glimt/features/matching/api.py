"""`glimt.match` and `glimt.match_pairs`: mutual nearest neighbours and Lowe's (2004) ratio test."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glimt.features.matching import pairs as batched
from glimt.features.matching.nearest import find_nearest
from glimt.features.matching.one_pair import are_ready, match_one_pair, match_ready_pair
from glimt.features.sift.results import Features
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.copying import copy_into, plain
from glimt.runtime.device import Device
from glimt.runtime.interchange import View, plain_host, view_of
from glimt.util import arguments
from glimt.util.public import public

_TYPES = (np.dtype(np.uint8), np.dtype(np.float32))
LONGEST_DESCRIPTOR = 32768  # a squared distance between bytes then fits an int32
MOST_DESCRIPTORS = 1 << 28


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
    a, b = _described(a, "a"), _described(b, "b")
    if device is None and type(a) is type(b) is Array and are_ready(a, b):
        with a.device.scope(stream):
            return Matches(*match_ready_pair(a, b, tests))
    with Call(device, stream, a, b) as call:
        first, second = _descriptors(a, "a"), _descriptors(b, "b")
        _require_alike(first, "a", second, "b")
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
    given = [_described(x, f"features[{i}]") for i, x in enumerate(features)]
    with Call(device, stream, *given) as call:
        if (sets := joined_descriptors(call.device, features, pairs)) is None:
            return []
        for ranges in batched.chunks_of(call.device, sets.ranges):
            nearest = find_nearest(sets.descriptors, sets.descriptors, ranges)
            *found, counts = batched.select(nearest, sets.descriptors.dtype, tests)
            results += _split(call, found, counts.numpy().tolist())
    return results


class JoinedSets(NamedTuple):
    descriptors: Array  # of the sets that some pair names, one after another
    ranges: np.ndarray  # (P, 4): the start and the count of each pair's two sets
    used: list[int]
    pairs: list[list[int]]


def joined_descriptors(device: Device, features: list[Any], pairs: Any) -> JoinedSets | None:
    """Checked, and on the device. None if there are no pairs."""
    given = [_described(x, f"features[{i}]") for i, x in enumerate(features)]
    pairs = _checked_pairs(pairs, len(given))
    if len(set(map(_normalization_of, features))) > 1:
        for i, j in pairs.tolist():
            require_one_normalization(features[i], f"features[{i}]", features[j], f"features[{j}]")
    used, places = np.unique(pairs, return_inverse=True)
    if not len(used):
        return None
    sets = {f"features[{i}]": _descriptors(given[i], f"features[{i}]") for i in used}
    descriptors, spans = joined(device, sets)
    return JoinedSets(
        descriptors, spans[places.ravel()].reshape(-1, 4), used.tolist(), pairs.tolist()
    )


def require_one_normalization(first: Any, first_name: str, second: Any, second_name: str) -> None:
    """Plain SIFT matched with RootSIFT gives fewer matches, which look sound."""
    kinds = _normalization_of(first), _normalization_of(second)
    if None not in kinds and kinds[0] != kinds[1]:
        raise ValueError(
            f"{first_name} has normalization={kinds[0]!r} and {second_name} has {kinds[1]!r}, "
            "whose descriptors cannot be compared: use one SIFT for both, or its describe for one"
        )


def _normalization_of(given: Any) -> str | None:
    return given.normalization if isinstance(given, Features) else None


def _checked_pairs(pairs: Any, count: int) -> np.ndarray:
    values = np.asarray(
        view_of(list(pairs) if isinstance(pairs, Iterator | Set) else pairs, "pairs")
    )
    if values.size and (values.shape[1:] != (2,) or values.dtype.kind not in "iu"):
        raise ValueError(f"pairs is {values.shape} {values.dtype}; it must be (P, 2) integers")
    if (strays := values[(values < 0) | (values >= count)]).size:
        raise ValueError(f"pairs holds {strays[0]}; with {count} sets, it must be 0 to {count - 1}")
    return values


def joined(device: Device, sets: dict[str, View]) -> tuple[Array, np.ndarray]:
    """All the sets in one array, and the start and the count of each."""
    first_name, first = next(iter(sets.items()))
    counts = np.array([len(view) for view in sets.values()])
    if counts.sum() > MOST_DESCRIPTORS:
        raise ValueError(
            f"features holds {counts.sum():,} descriptors; at most {MOST_DESCRIPTORS:,}"
        )
    whole = Array.empty(device, (int(counts.sum()), first.shape[1]), first.dtype.newbyteorder("="))
    starts = np.cumsum(counts) - counts
    for (name, view), start in zip(sets.items(), starts.tolist(), strict=True):
        _require_alike(first, first_name, view, name)
        place = whole.part(start * whole.strides[0], view.shape)
        if isinstance(view, Array) and view.device is device:
            copy_into(place, view)
        elif len(view):
            device.upload(place, plain_host(view))
    return whole, np.column_stack([starts, counts]).astype(np.int32)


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


def _require_alike(first: View, first_name: str, second: View, second_name: str) -> None:
    if first.shape[1] != second.shape[1] or first.dtype.kind != second.dtype.kind:
        raise ValueError(
            f"{first_name} has {first.shape[1]} {first.dtype} values a descriptor and "
            f"{second_name} has {second.shape[1]} {second.dtype}; they must agree"
        )


def _described(given: Any, name: str) -> Any:
    if not isinstance(given, Features):
        return given
    if given.descriptors is None:
        raise ValueError(f"{name} has no descriptors: SIFT.describe adds them")
    return given.descriptors


def _descriptors(given: Any, name: str) -> View:
    view = view_of(given, name)
    if (
        view.ndim != 2
        or not 1 <= view.shape[1] <= LONGEST_DESCRIPTOR
        or len(view) > MOST_DESCRIPTORS
    ):
        raise ValueError(
            f"{name} has shape {view.shape}; it must be Features, or (N, D) with N at most "
            f"{MOST_DESCRIPTORS:,} and D from 1 to {LONGEST_DESCRIPTOR:,}"
        )
    arguments.element_type(name, view.dtype, _TYPES)
    return view
