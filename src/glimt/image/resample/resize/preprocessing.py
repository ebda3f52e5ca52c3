"""`glimt.preprocess`: frames, or boxes of them, to a network's input."""

import functools
import math
import struct
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glimt.image.color import standards
from glimt.image.color.decoding import Order, Picture, TensorLayout, picture_for
from glimt.image.color.formats import Format, FormatName, format_named
from glimt.image.color.frames import Geometry, Plane, frame_on_device, locate
from glimt.image.color.standards import Matrix, Range
from glimt.image.resample.options import (
    INTERPOLATIONS,
    Interpolation,
    Size,
    checked_fill,
    checked_size,
)
from glimt.image.resample.resize.fitting import FITS, Fit, checked_boxes, fitted
from glimt.image.resample.resize.launch import (
    ALIGNMENT,
    Result,
    Source,
    finish_record,
    plain_source,
    resize_launch,
    sums_bytes,
    yuv_source,
)
from glimt.image.resample.resize.taps import find_taps
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.kernel import Launch
from glimt.runtime.layout import layout_of
from glimt.runtime.operation import are_ready, remembered
from glimt.runtime.placement import is_open, quickest
from glimt.runtime.signatures import like_input
from glimt.util import arguments

LONGEST_RESULT_SIDE = 1 << 16
_RGB_FORMATS = ("rgb", "bgr", "rgba", "bgra")
_WHITE: dict[np.dtype[Any], int] = {
    np.dtype(np.uint8): 255,
    np.dtype(np.uint16): 65535,
    np.dtype(np.float32): 1,
}
_ADDRESSES = struct.Struct("4Q")


@like_input
def preprocess(
    frame: Any,
    size: tuple[int, int],
    *,
    format: Order | FormatName = "rgb",
    fit: Fit = "stretch",
    cval: Any = 0,
    boxes: Any = None,
    mean: Any = None,
    std: Any = None,
    layout: TensorLayout = "chw",
    order: Literal["rgb", "bgr"] = "rgb",
    dtype: DTypeLike = "float32",
    source_size: tuple[int, int] | None = None,
    matrix: Matrix = "bt601",
    range: Range = "limited",
    interpolation: Interpolation = "linear",
    antialias: bool = True,
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Convert, crop, resize, pad and normalise frames for a network, in one kernel.

    Parameters
    ----------
    frame : array, or a list of frames of any sizes
        (H, W, C) or (N, H, W, C), of uint8, uint16, or float32 from 0 to 1. Alpha is dropped. Or
        YUV as `yuv_to_rgb` takes it, with separate planes as a tuple.
    size : (height, width)
    format : str
        ``"rgb"``, ``"bgr"``, or any format of `yuv_to_rgb`.
    fit : {"stretch", "pad", "crop"}
        ``"pad"`` letterboxes the picture, and ``"crop"`` keeps its middle. Both keep its shape.
        `fit_matrix` says where each point went.
    cval : number or three numbers
        The padding, and what boxes show outside the frame. It is in the frame's levels (0 to 255
        for 8 bits, YUV too) and in the order of `order`.
    boxes : (K, 4) array_like, optional
        ``x0, y0, x1, y1``, each giving a result. Whole numbers take ``frame[y0:y1, x0:x1]``. For a
        batch or a list of frames, a list with the boxes of each.
    mean, std : number or three numbers, optional
        Gives ``(value - mean) / std``, on the 0..1 scale and in the order of `order`.
    layout : {"chw", "hwc"}
    order : {"rgb", "bgr"}
        Of the result.
    dtype : {float32, float16, uint8, uint16}
        White is 1, or the integer type's largest value.
    source_size : (height, width), optional
        The visible picture, where the frame is padded or is flat YUV.
    matrix, range : str
        As in `yuv_to_rgb`.
    interpolation, antialias
        As in `resize`.
    out, device, stream : optional
        As in `correlate`.

    Returns
    -------
    (3, height, width) array, or (height, width, 3). Several frames, or `boxes`, add a first axis.

    Examples
    --------
    >>> white = np.full((2, 4, 3), 255, np.uint8)
    >>> glimt.preprocess(white, (3, 2), fit="pad", cval=51)[0].round(6)
    array([[0.2, 0.2],
           [1. , 1. ],
           [0.2, 0.2]], dtype=float32)
    >>> glimt.preprocess(white, (8, 8), boxes=[[0, 0, 2, 2], [1, 0, 4, 1]]).shape
    (2, 3, 8, 8)
    """
    picture = order, layout, dtype, mean, std
    options = size, format, fit, cval, source_size, matrix, range, interpolation, antialias
    if type(frame) is Array and boxes is None and device is None and are_ready(frame, out):
        # Everything is where the kernel wants it. This is the path of a loop over frames.
        with frame.device.scope(stream):
            known = frame.device, frame.device.queue_id(), frame.shape, frame.dtype
            job = remembered(_direct_job, (*known, *options, *picture))
            if job and (out is None or (out.shape, out.dtype) == (job.shape, job.dtype)):
                target = Array.empty(frame.device, job.shape, job.dtype) if out is None else out
                job.run((frame,), target, 0)
                return target

    settings = remembered(_settings, (*options, *picture))
    is_list = isinstance(frame, list) or (isinstance(frame, tuple) and settings.format is None)
    frames = [f if isinstance(f, tuple) else (f,) for f in (frame if is_list else [frame])]
    parts = [part for f in frames for part in f]
    if boxes is None and is_open(device, stream, (*parts, out)):
        nbytes = sum(getattr(part, "nbytes", 0) for part in parts)
        nbytes += len(frames) * 3 * math.prod(settings.size) * settings.picture.dtype.itemsize
        device = quickest(nbytes * (0.3 if settings.format is None else 0.9), nbytes)
    with Call(device, stream, *parts, out=out) as call:
        inputs = [_on_device(call, planes, settings) for planes in frames]
        if is_list and any(given.geometry.batch for given in inputs):
            raise ValueError("frame is a list that holds a batch; a list must hold single frames")
        has_one = not is_list and not inputs[0].geometry.batch
        if boxes is None:
            queue = call.device.queue_id()
            jobs = [_whole_job(call.device, queue, settings, *given[1:]) for given in inputs]
        else:
            inputs = [single for given in inputs for single in _single_frames(given)]
            each = _boxes_of_each([boxes] if has_one else boxes, len(inputs), has_one)
            pairs = [pair for pair in zip(inputs, each, strict=True) if len(pair[1])]
            inputs = [given for given, _ in pairs]
            jobs = [_Job(call.device, settings, *given[1:], own) for given, own in pairs]

        shape, dtype = settings.picture.shape(*settings.size), settings.picture.dtype
        batch = () if has_one and boxes is None else (sum(job.count for job in jobs),)
        target, done = call.output((*batch, *shape), dtype), 0
        for job, given in zip(jobs, inputs, strict=True):
            job.run(given.arrays, target, done * math.prod(shape) * dtype.itemsize)
            done += job.count
        return call.result(target)


class _Settings(NamedTuple):
    """The options, checked."""

    size: Size
    format: Format | None  # None for RGB and BGR
    reverses: bool  # the frame's channels, to get the result's
    fit: int
    fill: tuple[float, ...]
    source_size: Size | None
    matrix: str
    range: str
    filter: int
    antialias: bool
    picture: Picture


@functools.lru_cache(maxsize=128, typed=True)
def _settings(
    size: Any,
    format: Any,
    fit: str,
    cval: Any,
    source_size: Any,
    matrix: str,
    range: str,
    interpolation: str,
    antialias: bool,
    order: str,
    *picture: Any,
) -> _Settings:
    is_rgb = isinstance(format, str) and format.lower() in _RGB_FORMATS
    try:
        yuv = None if is_rgb else format_named(format)
    except ValueError as error:
        raise ValueError(str(error).replace(" must be ", " must be rgb, bgr, ", 1)) from None
    standards.check(matrix, range, "left")
    wants_bgr = arguments.choice("order", order, _RGB_FORMATS[:2])
    fill = tuple(arguments.number("cval", value) for value in checked_fill(cval, 3))
    return _Settings(
        checked_size("size", size, LONGEST_RESULT_SIDE),
        yuv,
        format.lower().startswith("bgr") != bool(wants_bgr),
        arguments.choice("fit", fit, FITS),
        fill,
        None if source_size is None else checked_size("source_size", source_size),
        matrix,
        range,
        arguments.choice("interpolation", interpolation, INTERPOLATIONS),
        bool(antialias),
        picture_for(order, *picture),
    )


class _Input(NamedTuple):
    arrays: Sequence[Array]
    geometry: Geometry
    dtype: np.dtype[Any]
    channels: int


def _on_device(call: Call, parts: tuple[Any, ...], settings: _Settings) -> _Input:
    if settings.format is not None:
        arrays, geometry = frame_on_device(call, parts, settings.format, settings.source_size)
        return _Input(arrays, geometry, settings.format.dtype, 3)
    view = view_of(parts[0] if len(parts) == 1 else parts, "frame")
    described = _rgb_geometry(view.shape, view.dtype, settings.source_size)
    return _Input([call.input(view)], *described)


@functools.lru_cache(maxsize=256)
def _rgb_geometry(
    shape: tuple[int, ...], given_type: np.dtype[Any], visible: Size | None
) -> tuple[Geometry, np.dtype[Any], int]:
    if len(shape) not in (3, 4) or shape[-1] not in (3, 4):
        raise ValueError(
            f"frame has shape {shape}; RGB must be (H, W, C) or (N, H, W, C), with C 3 or 4. For "
            "YUV give its format=, and for a grey picture format='gray', range='full'"
        )
    dtype = arguments.element_type("frame", given_type, _WHITE)
    _, height, width, channels, *_ = layout_of(shape)
    if visible is not None and (visible[0] > height or visible[1] > width):
        raise ValueError(f"source_size={visible} exceeds the frame's {height, width}")
    pitch = width * channels * dtype.itemsize
    planes = (Plane(0, 0, pitch, pitch * height),)
    return Geometry(shape[:-3], *(visible or (height, width)), planes), dtype, channels


def _single_frames(given: _Input) -> list[_Input]:
    geometry = given.geometry

    def single(index: int) -> _Input:
        planes = tuple(p._replace(offset=p.offset + index * p.stride) for p in geometry.planes)
        return given._replace(geometry=geometry._replace(batch=(), planes=planes))

    return [single(index) for index in range(math.prod(geometry.batch))]


def _boxes_of_each(boxes: Any, frames: int, has_one: bool) -> list[NDArray[np.int64]]:
    if not hasattr(boxes, "__len__") or len(boxes) != frames:
        raise ValueError(f"boxes must be a list with a (K, 4) array for each of {frames} frames")
    names = ["boxes"] if has_one else [f"boxes[{index}]" for index in range(frames)]
    return list(map(checked_boxes, names, boxes))


class _Job:
    """The launch for frames of one geometry, with all but their addresses worked out."""

    def __init__(
        self,
        device: Device,
        settings: _Settings,
        geometry: Geometry,
        dtype: np.dtype[Any],
        channels: int,
        boxes: NDArray[np.int64] | None = None,
    ) -> None:
        visible = geometry.height, geometry.width
        if 0 in visible:
            raise ValueError(f"frame is {visible[0]} x {visible[1]}; it has no pixel to resample")
        source, result = _ends(settings, geometry, dtype, channels)
        stretches = fitted(visible, settings.size, settings.fit, boxes)
        taps = find_taps(
            device,
            stretches,
            visible,
            settings.size,
            settings.filter,
            settings.antialias,
            sums_bytes(source, result),
        )
        self.count = math.prod(geometry.batch) if boxes is None else len(boxes)
        self.shape = (*geometry.batch, *settings.picture.shape(*settings.size))  # without boxes
        self.dtype = result.dtype
        self._arrays, self._stored_type = source.arrays, result.stored_type
        planned = device, [None] * 3, None, source, result, taps, self.count, boxes is not None
        self._template = functools.cache(functools.partial(resize_launch, *planned))

    def run(self, arrays: Sequence[Array], target: Array, offset: int) -> None:
        """The results start `offset` bytes into `target`."""
        y, u, v = self._arrays
        pointers = arrays[y], arrays[u], arrays[v], target.part(offset, (), self._stored_type)
        addresses = [array.buffer.address + array.offset for array in pointers]
        template = self._template(not (addresses[0] | addresses[1] | addresses[2]) % ALIGNMENT)
        packed = _ADDRESSES.pack(*addresses) + template.packed[_ADDRESSES.size :]
        Launch(template.variant, template.tiles, (*pointers, *template.arguments[4:]), packed).run()


@functools.lru_cache(maxsize=128)
def _whole_job(device: Device, queue_id: int, settings: _Settings, *frames: Any) -> _Job:
    """One for each queue, since sharing its tables would make the queues wait for each other."""
    return _Job(device, settings, *frames)


@functools.lru_cache(maxsize=128, typed=True)
def _direct_job(
    device: Device, queue_id: int, shape: tuple[int, ...], dtype: np.dtype[Any], *options: Any
) -> _Job | None:
    """For frames in one plain array; None unless it holds samples of their own type."""
    settings = remembered(_settings, options)
    if settings.format is None:
        return _Job(device, settings, *_rgb_geometry(shape, dtype, settings.source_size))
    if dtype != settings.format.dtype:
        return None
    geometry = locate(settings.format, (shape,), (None,), settings.source_size)
    return _Job(device, settings, geometry, dtype, 3)


@functools.lru_cache(maxsize=128)
def _ends(
    settings: _Settings, geometry: Geometry, dtype: np.dtype[Any], channels: int
) -> tuple[Source, Result]:
    format, picture = settings.format, settings.picture
    if format is None:
        source = plain_source(geometry, channels, dtype)
        white = levels = _WHITE[dtype]
    else:  # the kernel has converted to 0..1
        source = yuv_source(format, geometry, settings.matrix, settings.range)
        white, levels = 1, 2**format.bits - 1
    mean = np.array([arguments.number("mean", v, -1e12, 1e12) for v in picture.mean or (0,) * 3])
    std = np.array([arguments.number("std", v, 1e-12, 1e12) for v in picture.std or (1,) * 3])
    gain = _WHITE.get(picture.dtype, 1) / std / white
    per_channel = np.array([gain, -mean / std, np.multiply(settings.fill, white / levels)])
    per_channel = per_channel[:, ::-1] if settings.reverses else per_channel
    finish = finish_record(white, per_channel, settings.reverses)
    return source, Result(picture.dtype, 3, picture.planar, finish)
