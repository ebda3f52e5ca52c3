"""Copies within a device and out of it, between any strides and alignments."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.base_array import AnyArray, BaseArray
from glimt.runtime.kernel import Kernel, ceil_div

_COPY = Kernel(
    "runtime/copying.c", "copy_strided", gpu={"TEAM_X": 256, "TILE": 1024}, cpu={"TILE": 65536}
)
_KERNEL_AXES = 4


def plain(array: AnyArray) -> AnyArray:
    """The array itself if it is contiguous and aligned, else such a copy."""
    if array.is_plain:
        return array
    result = array.empty(array.device, array.shape, array.dtype)
    copy_into(result, array)
    return result


def downloaded(array: BaseArray) -> NDArray[Any]:
    values = np.empty(array.shape, array.dtype)
    if values.size:
        with array.device.scope():
            array.device.download(values, plain(array))
    return values


def copy_into(target: BaseArray, source: BaseArray) -> None:
    """Copy between arrays of one shape and type that do not overlap."""
    if not source.size:
        return
    *outer, (run, _, _) = _merged_axes(source, target)
    addresses = (array.buffer.address + array.offset for array in (source, target))
    unit = math.gcd(8, run, *addresses, *(step for axis in outer for step in axis[1:]))
    axes = [(1, 0, 0)] * _KERNEL_AXES + outer + [(run // unit, unit, unit)]
    outer, inner = axes[:-_KERNEL_AXES], axes[-_KERNEL_AXES:]
    lengths, source_steps, target_steps = zip(*inner, strict=True)
    count = math.prod(lengths)
    dtype = np.dtype(f"u{unit}")
    kernel = _COPY.on(source.device, UNIT=dtype)
    for index in itertools.product(*(range(axis[0]) for axis in outer)):
        source_at, target_at = (
            sum(i * axis[side] for i, axis in zip(index, outer, strict=True)) for side in (1, 2)
        )
        kernel(
            (ceil_div(count, kernel["TILE"]),),
            source.part(source_at, (), dtype),
            target.part(target_at, (), dtype),
            count,
            *lengths[1:],
            *(step // unit for step in source_steps + target_steps),
        ).run()


def _merged_axes(source: BaseArray, target: BaseArray) -> list[tuple[int, int, int]]:
    """The fewest (length, source step, target step) that cover both. The last is a run of bytes."""
    if source.is_plain and target.is_plain:
        return [(source.nbytes, 1, 1)]
    axes = [(source.dtype.itemsize, 1, 1)]
    for length, *steps in reversed(
        list(zip(source.shape, source.strides, target.strides, strict=True))
    ):
        inner_length, source_step, target_step = axes[0]
        if steps == [inner_length * source_step, inner_length * target_step]:
            axes[0] = (length * inner_length, source_step, target_step)
        elif length > 1:
            axes.insert(0, (length, steps[0], steps[1]))
    return axes
