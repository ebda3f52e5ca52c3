"""`glimt.match`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glimt.features.nearest import find_nearest
from glimt.features.pairs import checked_tests, select
from glimt.features.results import Features
from glimt.primitives import arguments
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import View, view_of

_TYPES = (np.dtype(np.uint8), np.dtype(np.float32))
LONGEST_DESCRIPTOR = 32768  # a squared distance between bytes then fits an int32
MOST_DESCRIPTORS = 1 << 28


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
        Both uint8 or both float32. One that holds NaN or infinity matches nothing.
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
    tests = checked_tests(ratio, cross_check, max_distance)
    a, b = (x.descriptors if isinstance(x, Features) else x for x in (a, b))
    with Call(device, stream, a, b) as call:
        first, second = _descriptors(a, "a"), _descriptors(b, "b")
        if first.shape[1] != second.shape[1] or first.dtype.kind != second.dtype.kind:
            raise ValueError(
                f"a has {first.shape[1]} {first.dtype} values a descriptor and b has "
                f"{second.shape[1]} {second.dtype}; they must agree"
            )
        if len(first) and len(second):
            nearest = find_nearest(call.input(first), call.input(second))
            indices, distances, counts = select(nearest, first.dtype, tests)
            matched = int(counts.numpy()[0])
            found = [indices.part(0, (matched, 2)), distances.part(0, (matched,))]
        else:
            found = Array.empty_together(call.device, ((0, 2), np.int32), ((0,), np.float32))
        return Matches(*map(call.result, found))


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
