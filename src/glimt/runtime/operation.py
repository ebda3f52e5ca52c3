"""Running an operation that turns an image into one of the same shape.

Options are checked, and launches planned, once for each combination of options, shape and type.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.runtime.array import Array
from glimt.runtime.call import Call, takes_results_directly
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.kernel import Launch
from glimt.runtime.layout import PIXEL_TYPES, ChannelAxis, Layout, layout_of
from glimt.runtime.plan import Plan, Scratch
from glimt.runtime.staging import MOST_STAGED_BYTES, Band, bands_of, run_in_bands
from glimt.util import arguments

T = TypeVar("T")


class Operation(NamedTuple):
    """`launches` gets the source and the target shaped (frames, height, width, channels)."""

    launches: Callable[[Array, Array, Scratch], list[Launch]]
    reach: int | None  # rows on each side that a result depends on; None if on where it lies too
    types: tuple[np.dtype[Any], ...] = PIXEL_TYPES
    result_type: DTypeLike | None = None  # unless `dtype=` or `out=` says; by default the image's
    converts: bool = True  # may the result's type differ from the image's?


class Values(NamedTuple):
    """An array among the options, in a form that can be a cache's key."""

    data: bytes
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(np.frombuffer(self.data, self.dtype).reshape(self.shape), dtype)


MOST_VALUES = 1 << 22
_MOST_SMALL_BYTES = 1 << 16  # few jobs with larger options are remembered


def values_of(given: object, name: str) -> Values:
    view = view_of(given, name)
    if view.size > MOST_VALUES:
        raise ValueError(f"{name} has shape {view.shape}; the limit is {MOST_VALUES:,} values")
    return Values(np.asarray(view).tobytes(), view.shape, view.dtype)


def apply(
    describe: Callable[..., Operation],
    options: tuple[Any, ...],
    image: Any,
    dtype: DTypeLike | None,
    channel_axis: ChannelAxis,
    out: Any,
    device: Device | str | None,
    stream: object,
) -> Any:
    """Run `describe(*options)`, which also checks the options."""
    if device is None and type(image) is Array and image.is_plain and _suits(out, image):
        # Everything is where the kernels want it. This is the path of a loop over frames.
        out_type = None if out is None else out.dtype
        with image.device.scope(stream):
            job = _job(describe, options, image.shape, image.dtype, dtype, out_type, channel_axis)
            target = Array.empty(image.device, image.shape, job.result_type) if out is None else out
            job.plan(image.device, image.shape).run(image, target)
        return target

    with Call(device, stream, image, out=out) as call:
        view, out_view = view_of(image, "image"), call.out_view()
        out_type = None if out_view is None else out_view.dtype
        job = _job(describe, options, view.shape, view.dtype, dtype, out_type, channel_axis)
        if isinstance(view, np.ndarray) and job.bands and not call.device.traits.host_memory:
            result = np.empty(view.shape, job.result_type) if out_view is None else out_view
            if isinstance(result, np.ndarray) and _can_fill(result, view):
                run_in_bands(
                    call.device, functools.partial(job.plan, call.device), job.bands, view, result
                )
                return result if out is None else out
        source = call.input(view)
        target = call.output(view.shape, job.result_type)
        job.plan(call.device, view.shape).run(source, target)
        return call.result(target)


def _suits(out: object, image: Array) -> bool:
    return out is None or (
        type(out) is Array and out.shape == image.shape and takes_results_directly(out, image)
    )


def _can_fill(result: NDArray[Any], source: NDArray[Any]) -> bool:
    return result.shape == source.shape and not np.may_share_memory(result, source)


class _Job:
    """An operation on images of one shape and type."""

    def __init__(
        self,
        describe: Callable[..., Operation],
        shape: tuple[int, ...],
        image_type: np.dtype[Any],
        dtype: DTypeLike | None,
        out_type: np.dtype[Any] | None,
        channel_axis: ChannelAxis,
        zero_signs: tuple[bool, ...],  # only for the cache, to which -0.0 equals 0.0
        *options: Any,
    ) -> None:
        self._operation = operation = describe(*options)
        self._shape = shape
        self._layout: Layout = layout_of(shape, channel_axis)
        self._image_type = arguments.element_type("image", image_type, operation.types)
        wanted = (t for t in (dtype, out_type, operation.result_type) if t is not None)
        result_type = next(wanted, image_type) if operation.converts else image_type
        self.result_type = arguments.element_type(
            "the result's dtype", result_type, operation.types
        )
        if out_type is not None and out_type.newbyteorder("=") != self.result_type:
            raise ValueError(f"out has type {out_type}; it must have {self.result_type}")
        self._plans: dict[tuple[Device, int, tuple[int, ...]], Plan] = {}

    @functools.cached_property
    def bands(self) -> list[Band]:
        """Empty if the image is, or if it cannot be cut small enough to stage."""
        itemsize = max(self._image_type.itemsize, self.result_type.itemsize)
        row_axis = len(self._shape) - (
            3 if self._layout.channel_axis == len(self._shape) - 1 else 2
        )
        stand_in = np.broadcast_to(False, self._shape)
        bands = (
            bands_of(self._shape, itemsize, row_axis, self._operation.reach)
            if stand_in.size
            else []
        )
        fits = all(stand_in[band.read].size * itemsize <= MOST_STAGED_BYTES for band in bands)
        return bands if fits else []

    def plan(self, device: Device, shape: tuple[int, ...]) -> Plan:
        """For the whole image, or for a band of it."""
        key = device, device.queue_id(), shape
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) > 32:  # streams come and go
                self._plans.clear()
            frames = layout_of(shape, self._layout.channel_axis).as_interleaved()[:4]
            plan = Plan(
                device, self._operation.launches, frames, self._image_type, self.result_type
            )
            self._plans[key] = plan
        return plan


_FLOATS = frozenset((float, np.float16, np.float32, np.float64, np.longdouble))
_cached_job = functools.lru_cache(maxsize=128, typed=True)(_Job)
_cached_large_job = functools.lru_cache(maxsize=2, typed=True)(_Job)


def _job(describe: Callable[..., Operation], options: tuple[Any, ...], *image: Any) -> _Job:
    cache = _cached_job
    zero_signs: tuple[bool, ...] = ()
    for option in options:
        if (kind := type(option)) in _FLOATS and not option:
            zero_signs += (math.copysign(1, option) < 0,)
        elif kind is Values and len(option.data) > _MOST_SMALL_BYTES:
            cache = _cached_large_job
    return remembered(cache, (describe, *image, zero_signs, *options))


def remembered(cache: "functools._lru_cache_wrapper[T]", given: tuple[Any, ...]) -> T:
    """`cache(*given)`, though a list or an array among them cannot be a key."""
    try:
        return cache(*given)
    except TypeError:  # any other cause comes up again
        given = tuple(map(_hashable, given))
    try:
        return cache(*given)
    except TypeError:
        pass
    return cache.__wrapped__(*given)


def _hashable(option: Any) -> Any:
    option = option.tolist() if isinstance(option, np.ndarray) else option
    return tuple(map(_hashable, option)) if isinstance(option, list) else option
