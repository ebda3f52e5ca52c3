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


class Copy:
    """The block's features, in memory for `total` that later frames leave alone, if they fit."""

    def __init__(
        self,
        block: FeatureBlock,
        status: Array,
        total: int,
        descriptor_type: str | None,
        has_depth: bool,
    ) -> None:
        self.total = total
        self._fields, words = _layout(descriptor_type, has_depth)
        self._words = Array.empty(status.device, (words * total,), np.uint32)
        first = block.descriptors if descriptor_type else block.keypoints["xy"]
        kernel, frames = _REPACK.on(status.device), status.shape[0]
        kernel(
            (ceil_div(total, frames * kernel["TILE"]), words, frames),
            *(first.part(0, (), np.uint32), status, self._words, total, block.room, frames),
            self._fields[0].nbytes // 4 if descriptor_type else 0,
        ).run()

    def frames(self, call: Call, counts: Sequence[int]) -> list[dict[str, Any]]:
        words, found, start = call.result(self._words), [], 0
        for count in counts:
            found.append(_views(words, self._fields, self.total, start, count))
            start += count
        return found
