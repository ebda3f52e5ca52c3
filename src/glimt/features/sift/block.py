"""The block of device memory that features are made in, and copies out of it."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from glimt.features.sift.results import KEYPOINT_FIELDS
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.kernel import Kernel, ceil_div
from glimt.runtime.plan import Scratch

_REPACK = Kernel(
    "features/sift/repack.c",
    "repack_features",
    gpu={"TEAM_X": 256, "TILE": 512},
    cpu={"TILE": 1 << 20},
)


class _Field(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # for one feature
    nbytes: int
    before: int  # bytes of the feature's earlier fields


@functools.cache
def _layout(descriptor_type: str | None, has_depth: bool) -> tuple[list[_Field], int]:
    """The fields in the order that repack.c expects, and a feature's words."""
    kinds = {"descriptors": (descriptor_type, (128,)), **KEYPOINT_FIELDS}
    fields, end = [], 0
    for name, (element, shape) in kinds.items():
        if element and (has_depth or name != "depth"):
            dtype = np.dtype(element)
            fields.append(_Field(name, dtype, shape, dtype.itemsize * math.prod(shape), end))
            end += fields[-1].nbytes
    return fields, end // 4


def _views(words: Any, fields: list[_Field], total: int, first: int, count: int) -> dict[str, Any]:
    """Of `count` features in a block of `total`."""
    views: dict[str, Any] = {}
    for name, dtype, shape, nbytes, before in fields:
        offset = before * total + nbytes * first
        if type(words) is Array:
            offset += words.offset
            views[name] = Array(words.device, words.buffer, (count, *shape), dtype, offset)
        else:
            views[name] = np.ndarray((count, *shape), dtype, words, offset)
    return views


def no_features(call: Call, descriptor_type: str | None, has_depth: bool) -> dict[str, Any]:
    words = call.result(Array.empty(call.device, (0,), np.uint32))
    return _views(words, _layout(descriptor_type, has_depth)[0], 0, 0, 0)


class FeatureBlock:
    """`room` features for each frame, field after field."""

    def __init__(self, take: Scratch, frames: int, room: int, descriptor_type: str) -> None:
        self.room = room
        fields, words = _layout(descriptor_type, True)
        total = frames * room
        self.keypoints = _views(take((words * total,), np.uint32), fields, total, 0, total)
        self.descriptors: Array = self.keypoints.pop("descriptors")

    def copies(
        self,
        call: Call,
        status: Array,
        counts: Sequence[int],
        descriptor_type: str | None,
        has_depth: bool,
    ) -> list[dict[str, Any]]:
        """Each frame's fields, in one new allocation that later frames leave alone."""
        (fields, words), total = _layout(descriptor_type, has_depth), sum(counts)
        packed = Array.empty(status.device, (words * total,), np.uint32)
        first = self.descriptors if descriptor_type else self.keypoints["xy"]
        kernel, frames = _REPACK.on(status.device), len(counts)
        kernel(
            (ceil_div(total, frames * kernel["TILE"]), words, frames),
            *(first.part(0, (), np.uint32), status, packed, total, self.room, frames),
            fields[0].nbytes // 4 if descriptor_type else 0,
        ).run()
        result, found, start = call.result(packed), [], 0
        for count in counts:
            found.append(_views(result, fields, total, start, count))
            start += count
        return found
