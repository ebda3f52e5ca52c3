"""Masks of any type and any channels, for kernels that take planes of bytes."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glimt.runtime.array import Array
from glimt.runtime.elementwise.operators import significant_bits
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.operation import Operation
from glimt.runtime.plan import Planner, Scratch

_SHAPES: dict[str, Any] = {"gpu": {"TEAM_X": 256, "TILE": 2048}, "cpu": {"TILE": 65536}}
_SPLIT = Kernel("image/segment/split_mask.c", "split_mask", **_SHAPES)
_INTERLEAVE = Kernel("image/segment/interleave.c", "interleave", **_SHAPES)

MASK_TYPES: tuple[np.dtype[Any], ...] = tuple(
    map(np.dtype, ("?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"))
)


def mask_operation(planner: Planner, result_type: DTypeLike, cost: float) -> Operation:
    """`planner` gets a uint8 source and its target, both shaped (planes, height, width)."""

    def launches(source: Array, target: Array, scratch: Scratch) -> list[Launch]:
        planes, splitting = byte_planes(source, scratch)
        channels = source.shape[3]
        if channels == 1:
            return [*splitting, *planner(planes, target.part(0, planes.shape), scratch)]
        results = scratch(planes.shape, target.dtype)
        joining = _plane_by_plane(_INTERLEAVE, results, target, planes.shape, channels)
        return [*splitting, *planner(planes, results, scratch), joining]

    return Operation(launches, None, MASK_TYPES, result_type, converts=False, cost=cost)


def byte_planes(source: Array, scratch: Scratch) -> tuple[Array, list[Launch]]:
    """(frames, height, width, channels) as planes whose bytes are 0 where the values are."""
    frames, height, width, channels = source.shape
    shape, size = (frames * channels, height, width), source.dtype.itemsize
    if channels == size == 1:
        return source.part(0, shape, np.uint8), []
    planes = scratch(shape, np.uint8)
    significant = significant_bits(source.dtype)
    return planes, [_plane_by_plane(_SPLIT, source, planes, shape, channels, significant)]


def _plane_by_plane(
    kernel: Kernel, source: Array, target: Array, shape: tuple[int, ...], *rest: int
) -> Launch:
    source, target = (array.part(0, (), f"u{array.dtype.itemsize}") for array in (source, target))
    variant, pixels = kernel.on(source.device, UNIT=source.dtype), shape[1] * shape[2]
    return variant((ceil_div(pixels, variant["TILE"]), shape[0]), source, target, pixels, *rest)
