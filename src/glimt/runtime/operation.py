"""Running an operation that turns an image into one array.

Options are checked, and launches planned, once for each combination of options, shape and type.
Parameters, such as a matrix or a threshold, go into the planned launches at each call.
"""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.runtime.array import Array
from glimt.runtime.call import Call, takes_results_directly
from glimt.runtime.device import Device
from glimt.runtime.interchange import plain_host, view_of, wrap_host
from glimt.runtime.kernel import Launch
from glimt.runtime.layout import PIXEL_TYPES, ChannelAxis, Layout, layout_of
from glimt.runtime.placement import is_open, quickest
from glimt.runtime.plan import Parameters, Plan, Scratch
from glimt.runtime.staging import MOST_STAGED_BYTES, Band, bands_of, run_in_bands
from glimt.util import arguments

T = TypeVar("T")


class Operation(NamedTuple):
    """`launches` gets the source and the target shaped (frames, height, width, channels).

    With `result_shape`, which is given the image's shape and layout, the target has that shape.
    """

    launches: Callable[[Array, Array, Scratch], list[Launch]]
    reach: int | None  # rows on each side that a result depends on; None if a frame cannot be cut
    types: tuple[np.dtype[Any], ...] = PIXEL_TYPES
    result_type: DTypeLike | None = None  # unless `dtype=` or `out=` says; by default the image's
    converts: bool = True  # may the caller choose the result's type?
    result_shape: Callable[[tuple[int, ...], Layout], tuple[int, ...]] | None = None
    # One CPU core's nanoseconds for each value of the image, or of the result if that is larger.
    # With it, a call on NumPy arrays may stay on the host; None is for heavy work.
    cost: float | None = None
    cost_is_per_byte: bool = False  # of the image, for work on packed values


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
    parameters: Parameters | None = None,
    arrays: Mapping[str, Any] | None = None,
) -> Any:
    """Run `describe(*options)`, which also checks the options.

    Every kernel parameter that is named in `parameters` gets that number or record, and every one
    named in `arrays` gets that array, moved to the device. The caller has checked their types.
    """
    if device is None and not arrays and type(image) is Array and are_ready(image, out):
        # Everything is where the kernels want it. This is the path of a loop over frames.
        out_type = None if out is None else out.dtype
        with image.device.scope(stream):
            job = _job(describe, options, image.shape, image.dtype, dtype, out_type, channel_axis)
            shape = job.result_shape
            target = Array.empty(image.device, shape, job.result_type) if out is None else out
            if target.shape == shape:  # otherwise `Call` below raises the error
                job.plan(image.device, image.shape).run(image, target, parameters)
                return target

    inputs = image, *(arrays or {}).values()
    if is_open(device, stream, (*inputs, out)):
        image = view_of(image, "image")
        out_type = out.dtype if isinstance(out, np.ndarray) else None
        job = _job(describe, options, image.shape, image.dtype, dtype, out_type, channel_axis)
        device = cpu = quickest(*job.load)
        if cpu is not None and out is None and not arrays:
            # The commonest call of all, which needs nothing that `Call` does.
            target = Array.empty(cpu, job.result_shape, job.result_type)
            job.plan(cpu, image.shape).run(wrap_host(cpu, plain_host(image)), target, parameters)
            return np.ndarray(target.shape, target.dtype, target.buffer.owner)

    with Call(device, stream, *inputs, out=out) as call:
        view, out_view = view_of(image, "image"), call.out_view()
        out_type = None if out_view is None else out_view.dtype
        job = _job(describe, options, view.shape, view.dtype, dtype, out_type, channel_axis)
        may_stage = not (arrays or call.device.traits.host_memory)
        if may_stage and isinstance(view, np.ndarray) and job.bands:
            result = np.empty(view.shape, job.result_type) if out_view is None else out_view
            if isinstance(result, np.ndarray) and _can_fill(result, view):
                plan_for = functools.partial(job.plan, call.device)
                run_in_bands(call.device, plan_for, job.bands, view, result, parameters)
                return result if out is None else out
        source = call.input(view)
        if arrays:
            moved = {name: call.input(view_of(array, name)) for name, array in arrays.items()}
            parameters = {**(parameters or {}), **moved}
        target = call.output(job.result_shape, job.result_type)
        job.plan(call.device, view.shape).run(source, target, parameters)
        return call.result(target)


def are_ready(image: Array, out: object) -> bool:
    return image.is_plain and (
        out is None or (type(out) is Array and takes_results_directly(out, image))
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
        usual = operation.result_type
        self.result_type = self._image_type if usual is None else np.dtype(usual)
        chosen = out_type if dtype is None else dtype
        if operation.converts and chosen is not None:
            self.result_type = arguments.element_type("the result's dtype", chosen, operation.types)
        reshape = operation.result_shape
        self.result_shape = shape if reshape is None else reshape(shape, self._layout)
        if out_type is not None and out_type.newbyteorder("=") != self.result_type:
            raise ValueError(f"out has type {out_type}; it must have {self.result_type}")
        self._plans: dict[tuple[Device, int, tuple[int, ...]], Plan] = {}

    @functools.cached_property
    def load(self) -> tuple[float, int]:
        """One CPU core's nanoseconds, and the bytes that a GPU would need copied."""
        read, written = math.prod(self._shape), math.prod(self.result_shape)
        cost = self._operation.cost
        size = self._image_type.itemsize if self._operation.cost_is_per_byte else 1
        nbytes = read * self._image_type.itemsize + written * self.result_type.itemsize
        return math.inf if cost is None else cost * size * max(read, written), nbytes

    @functools.cached_property
    def bands(self) -> list[Band]:
        """Empty if the image is, if it changes shape, or if it cannot be cut small enough."""
        if self._operation.result_shape is not None:
            return []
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
            if len(self._plans) > 32:  # or plans for streams that are gone would pile up
                self._plans.clear()
            frames = layout_of(shape, self._layout.channel_axis).as_interleaved()[:4]
            launches, reshape = self._operation.launches, self._operation.result_shape
            results = frames if reshape is None else self.result_shape
            plan = Plan(device, launches, frames, self._image_type, results, self.result_type)
            self._plans[key] = plan
        return plan


_FLOATS_AND_VALUES = frozenset((float, np.float16, np.float32, np.float64, np.longdouble, Values))
_cached_job = functools.lru_cache(maxsize=128, typed=True)(_Job)
_cached_large_job = functools.lru_cache(maxsize=2, typed=True)(_Job)


def _job(describe: Callable[..., Operation], options: tuple[Any, ...], *image: Any) -> _Job:
    cache = _cached_job
    zero_signs: tuple[bool, ...] = ()
    for option in options:
        if type(option) not in _FLOATS_AND_VALUES:
            continue
        if type(option) is not Values:
            zero_signs += () if option else (math.copysign(1, option) < 0,)
        elif len(option.data) > _MOST_SMALL_BYTES:
            cache = _cached_large_job
    return remembered(cache, (describe, *image, zero_signs, *options))


def remembered(cache: "functools._lru_cache_wrapper[T]", given: tuple[Any, ...]) -> T:
    """`cache(*given)`, though a list or an array among them cannot be a key."""
    try:
        return cache(*given)
    except TypeError:  # an unhashable option; a TypeError of another cause is raised again below
        given = tuple(map(_hashable, given))
    try:
        return cache(*given)
    except TypeError:
        pass
    return cache.__wrapped__(*given)


def _hashable(option: Any) -> Any:
    option = option.tolist() if isinstance(option, np.ndarray) else option
    return tuple(map(_hashable, option)) if isinstance(option, list) else option
