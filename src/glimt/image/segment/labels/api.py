"""`label`, and the operations that keep or fill some of a mask's connected components."""

import functools
import math
from typing import Any

import numpy as np

from glimt.image.segment.labels import forest
from glimt.image.segment.labels.components import Components, Measures
from glimt.image.segment.labels.forest import Forest
from glimt.image.segment.planes import MASK_TYPES, byte_planes, mask_operation
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import View, view_of
from glimt.runtime.kernel import Launch
from glimt.runtime.layout import ChannelAxis, Layout, layout_of
from glimt.runtime.operation import Operation, apply, are_ready, remembered
from glimt.runtime.placement import is_open, quickest
from glimt.runtime.plan import Plan, Scratch, stand_in
from glimt.runtime.signatures import like_input
from glimt.util import arguments

_LABEL = np.dtype(np.int32)
_LABEL_COST, _REMOVING_COST, _FILLING_COST = 0.7, 0.8, 0.4  # as `Operation.cost`


def label(
    mask: Any,
    *,
    connectivity: int = 8,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Components:
    """Number a mask's connected components in the order of their first pixels, as SciPy does.

    Parameters
    ----------
    mask : (H, W) or (H, W, 1) array, or a batch of them
        bool, or any numbers, of which all but 0 are True. Each frame is numbered from 1.
    connectivity : {8, 4}
        With 4, pixels that touch only at a corner are apart. That is SciPy's default.
    out : int32 array, optional
        For the labels.
    channel_axis, device, stream : optional
        As in `correlate`.

    Returns
    -------
    Components

    Examples
    --------
    >>> glimt.label(np.array([[1, 0, 1], [0, 0, 1]])).labels.tolist()
    [[1, 0, 2], [0, 0, 2]]
    """
    if device is None and type(mask) is Array and are_ready(mask, out) and _can_hold(out, mask):
        # Everything is where the kernels want it. This is the path of a loop over frames.
        with mask.device.scope(stream):
            job = _job_for(mask.device, mask, channel_axis, connectivity)
            labels = Array.empty(mask.device, mask.shape, _LABEL) if out is None else out
            return Components(labels, job.run(mask, labels, False), job.frame)

    if is_open(device, stream, (mask, out)):
        mask = view_of(mask, "mask")
        device = quickest(_LABEL_COST * mask.size, mask.nbytes + _LABEL.itemsize * mask.size)
    with Call(device, stream, mask, out=out) as call:
        view = view_of(mask, "mask")
        job = _job_for(call.device, view, channel_axis, connectivity)
        source = call.input(view)
        labels = call.output(view.shape, _LABEL)
        measures = job.run(source, labels, call.returns_numpy)
        return Components(call.result(labels), measures, job.frame)


def _can_hold(out: Array | None, mask: Array) -> bool:
    return out is None or (out.shape == mask.shape and out.dtype == _LABEL)


def _job_for(device: Device, mask: View, *options: Any) -> "_LabelJob":
    return remembered(_label_job, (device, device.queue_id(), mask.shape, mask.dtype, *options))


class _LabelJob:
    """`label` for masks of one shape and type, on one queue."""

    def __init__(
        self,
        device: Device,
        queue: int,  # only for the cache
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        channel_axis: ChannelAxis,
        connectivity: int,
    ) -> None:
        self._connectivity = _checked_connectivity(connectivity)
        layout = layout_of(shape, channel_axis)
        if layout.channels != 1:
            raise ValueError(
                f"mask has shape {shape}, with {layout.channels} channels; label takes one, or a "
                "batch (N, H, W) with channel_axis=None"
            )
        forest.check_size(layout)
        is_batch = len(shape) - (layout.channel_axis is not None) == 3
        self.frame = None if is_batch else 0  # as `Components` takes it
        self._shape = layout[:3]
        self._layouts = Forest.layouts(device, self._shape)
        dtype = arguments.element_type("mask", dtype, MASK_TYPES)
        self._plan = Plan(device, self._launches, (*self._shape, 1), dtype, self._shape, _LABEL)

    def _launches(self, source: Array, target: Array, scratch: Scratch) -> list[Launch]:
        # The forest outlives the call, so `run` gives its arrays as parameters.
        arrays = (stand_in(source.device, *layout) for layout in self._layouts)
        runs = Forest(self._shape, *arrays)
        planes, launches = byte_planes(source, scratch)
        launches += runs.connect(planes, forest.MASK, self._connectivity, scratch, numbered=True)
        return [*launches, runs.paint_labels(target)]

    def run(self, source: Array, labels: Array, returns_numpy: bool) -> Measures:
        bits, parents, counts = Array.empty_together(source.device, *self._layouts)
        # The CPU's kernels keep their `memory` where a GPU's keep `parents`.
        arrays = {"bits": bits, "parents": parents, "memory": parents, "counts": counts}
        self._plan.run(source, labels, arrays)
        known = {} if math.prod(self._shape) else {"count": [0] * self._shape[0]}
        return Measures(Forest(self._shape, bits, parents, counts), returns_numpy, **known)


_label_job = functools.lru_cache(maxsize=64, typed=True)(_LabelJob)


@like_input
def remove_small(
    mask: Any,
    area: float,
    *,
    connectivity: int = 8,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Clear the connected components that have fewer than `area` pixels.

    Parameters
    ----------
    mask : (H, W), (H, W, C) or (N, H, W, C) array
        bool, or any numbers, of which all but 0 are True. Each channel is a mask of its own.
    area : number
        The least that is kept.
    connectivity : {8, 4}
        As in `label`.
    channel_axis, out, device, stream : optional
        As in `correlate`.

    Returns
    -------
    A bool array of the mask's shape.

    Examples
    --------
    >>> glimt.remove_small(np.array([[1, 0, 1, 1]]), 2).tolist()
    [[False, False, True, True]]
    """
    least = {"least_area": min(math.ceil(arguments.number("area", area, 0)), forest.MOST_PIXELS)}
    options = (connectivity,)
    return apply(_remove_small, options, mask, None, channel_axis, out, device, stream, least)


def _remove_small(connectivity: int) -> Operation:
    connectivity = _checked_connectivity(connectivity)

    def launches(source: Array, target: Array, scratch: Scratch) -> list[Launch]:
        runs = Forest.within(scratch, source.device, source.shape)
        areas = scratch((len(source), runs.most_runs), np.int32)
        return [
            *runs.connect(source, forest.MASK, connectivity, scratch, numbered=True, areas=areas),
            runs.add_up(np.arange(len(source)) * runs.most_runs, areas),
            runs.paint_mask(target, forest.LARGE_ONES, areas),
        ]

    return mask_operation(launches, bool, _REMOVING_COST)._replace(result_shape=_checked_shape)


@like_input
def fill_holes(
    mask: Any,
    *,
    connectivity: int = 8,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Set the False pixels from which no path of False pixels leads to the frame's edge.

    Parameters
    ----------
    mask : (H, W), (H, W, C) or (N, H, W, C) array
        bool, or any numbers, of which all but 0 are True. Each channel is a mask of its own.
    connectivity : {8, 4}
        Of the True pixels, as in `label`. With 8, those that touch at corners close a hole, as in
        SciPy's ``binary_fill_holes``. With 4, the path may slip between them.
    channel_axis, out, device, stream : optional
        As in `correlate`.

    Returns
    -------
    A bool array of the mask's shape.

    Examples
    --------
    >>> glimt.fill_holes(np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]))[1].tolist()
    [True, True, True]
    """
    return apply(_fill_holes, (connectivity,), mask, None, channel_axis, out, device, stream)


def _fill_holes(connectivity: int) -> Operation:
    of_background = 4 if _checked_connectivity(connectivity) == 8 else 8

    def launches(source: Array, target: Array, scratch: Scratch) -> list[Launch]:
        return forest.filling_launches(source, target, of_background, scratch)

    return mask_operation(launches, bool, _FILLING_COST)._replace(result_shape=_checked_shape)


def _checked_shape(shape: tuple[int, ...], layout: Layout) -> tuple[int, ...]:
    forest.check_size(layout)
    return shape


def _checked_connectivity(given: Any) -> int:
    if arguments.integer("connectivity", given) not in (4, 8):
        raise ValueError(
            f"connectivity={given!r} must be 8 or 4, the number of a pixel's neighbours "
            "(scikit-image's 2 and 1)"
        )
    return int(given)
