"""The sets of descriptors that a caller gives: checked, and joined into one device array."""

from collections.abc import Iterator, Set
from typing import Any, NamedTuple

import numpy as np

from glimt.features.sift.results import Features
from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into
from glimt.runtime.device import Device
from glimt.runtime.interchange import View, plain_host, view_of
from glimt.util import arguments
from glimt.util.groups import spans_of

_TYPES = (np.dtype(np.uint8), np.dtype(np.float32))
LONGEST_DESCRIPTOR = 32768  # a squared distance between bytes then fits an int32
MOST_DESCRIPTORS = 1 << 28


class JoinedSets(NamedTuple):
    descriptors: Array  # of the sets that some pair names, one after another
    ranges: np.ndarray  # (P, 4): the start and the count of each pair's two sets
    used: list[int]
    pairs: list[list[int]]


def joined_descriptors(device: Device, features: list[Any], pairs: Any) -> JoinedSets | None:
    """Checked, and on the device. None if there are no pairs."""
    given = [descriptors_of(x, f"features[{i}]") for i, x in enumerate(features)]
    pairs = _checked_pairs(pairs, len(given))
    if len(set(map(_normalization_of, features))) > 1:
        for i, j in pairs.tolist():
            require_one_normalization(features[i], f"features[{i}]", features[j], f"features[{j}]")
    used, places = np.unique(pairs, return_inverse=True)
    if not len(used):
        return None
    sets = {f"features[{i}]": checked_descriptors(given[i], f"features[{i}]") for i in used}
    descriptors, spans = joined(device, sets)
    return JoinedSets(
        descriptors, spans[places.ravel()].reshape(-1, 4), used.tolist(), pairs.tolist()
    )


def joined(device: Device, sets: dict[str, View]) -> tuple[Array, np.ndarray]:
    """All the sets in one array, and the start and the count of each."""
    first_name, first = next(iter(sets.items()))
    counts = [len(view) for view in sets.values()]
    if (total := sum(counts)) > MOST_DESCRIPTORS:
        raise ValueError(f"features holds {total:,} descriptors; at most {MOST_DESCRIPTORS:,}")
    whole = Array.empty(device, (total, first.shape[1]), first.dtype.newbyteorder("="))
    spans = spans_of(counts)
    for (name, view), start in zip(sets.items(), spans[:, 0].tolist(), strict=True):
        require_alike(first, first_name, view, name)
        place = whole.part(start * whole.strides[0], view.shape)
        if isinstance(view, Array) and view.device is device:
            copy_into(place, view)
        elif len(view):
            device.upload(place, plain_host(view))
    return whole, spans


def require_one_normalization(first: Any, first_name: str, second: Any, second_name: str) -> None:
    """Plain SIFT matched with RootSIFT gives fewer matches, which look sound."""
    kinds = _normalization_of(first), _normalization_of(second)
    if None not in kinds and kinds[0] != kinds[1]:
        raise ValueError(
            f"{first_name} has normalization={kinds[0]!r} and {second_name} has {kinds[1]!r}, "
            "whose descriptors cannot be compared: use one SIFT for both, or its describe for one"
        )


def require_alike(first: View, first_name: str, second: View, second_name: str) -> None:
    if first.shape[1] != second.shape[1] or first.dtype.kind != second.dtype.kind:
        raise ValueError(
            f"{first_name} has {first.shape[1]} {first.dtype} values a descriptor and "
            f"{second_name} has {second.shape[1]} {second.dtype}; they must agree"
        )


def descriptors_of(given: Any, name: str) -> Any:
    if not isinstance(given, Features):
        return given
    if given.descriptors is None:
        raise ValueError(f"{name} has no descriptors: SIFT.describe adds them")
    return given.descriptors


def checked_descriptors(given: Any, name: str) -> View:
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
