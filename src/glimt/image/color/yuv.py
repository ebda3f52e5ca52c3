"""YUV frames to pictures, and back."""

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glimt.image.color import standards
from glimt.image.color.decoding import (
    CHROMA_FILTERS,
    ORDERS,
    Decoder,
    Job,
    Order,
    TensorLayout,
    Upsampling,
    decoder_for,
    job_for,
    picture_for,
)
from glimt.image.color.encoding import INPUT_TYPES, Downsampling, encoding_launch
from glimt.image.color.formats import FormatName, format_named
from glimt.image.color.frames import (
    Shape,
    Size,
    checked_size,
    frame_on_device,
    locate,
    stacked_shape,
)
from glimt.image.color.standards import Matrix, Range, Siting
from glimt.runtime.array import Array
from glimt.runtime.call import Call, takes_results_directly
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.layout import layout_of
from glimt.runtime.operation import remembered
from glimt.runtime.placement import for_conversion
from glimt.runtime.signatures import like_input
from glimt.util import arguments


@like_input
def yuv_to_rgb(
    frame: Any,
    format: FormatName,
    *,
    size: tuple[int, int] | None = None,
    matrix: Matrix = "bt601",
    range: Range = "limited",
    chroma: Upsampling = "nearest",
    siting: Siting = "left",
    layout: TensorLayout = "hwc",
    order: Order = "rgb",
    dtype: DTypeLike | None = None,
    mean: Any = None,
    std: Any = None,
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Convert YUV frames to RGB, in one pass, ready for a file or for a network.

    Parameters
    ----------
    frame : array, bytes or tuple of arrays
        The planes stacked in one array: (H * 3 // 2, W) for 4:2:0, (2 * H, W) for 4:2:2,
        (3, H, W) for 4:4:4, (H, W, 2) for YUYV. Or a flat buffer, with `size`. Or a tuple of 2-D
        planes, in the stored order, each with any pitch. A first axis more makes a batch.
        uint8, or uint16 above 8 bits.
    format : str
        ``"i420"``, ``"yv12"``, ``"nv12"``, ``"nv21"``, ``"p010"``, ``"yuyv"``, ``"uyvy"``, or
        FFmpeg's name, such as ``"yuv420p10le"`` or ``"yuv444p"``, in any case.
    size : (height, width), optional
        The visible picture, where the frame is flat or padded.
    matrix : {"bt601", "bt709", "bt2020", "smpte240m", "fcc"}
    range : {"limited", "full"}
    chroma : {"nearest", "bilinear"}
    siting : {"left", "center", "topleft"}
        Where chroma lies among its pixels. It matters only to ``"bilinear"``.
    layout : {"hwc", "chw"}
    order : {"rgb", "bgr", "rgba", "bgra"}
        Alpha is opaque.
    dtype : {uint8, uint16, float16, float32}, optional
        White is 255, 65535 or 1. By default `out`'s type, else float32 if `mean` or `std` is
        given, else uint8.
    mean, std : number or three numbers, optional
        Gives ``(value - mean) / std``, on the 0..1 scale and in the order of `order`.
    out, device, stream : optional
        As in `correlate`.

    Returns
    -------
    (H, W, C) or (C, H, W) array, or a batch of them.

    Examples
    --------
    >>> red = np.array([[81, 81], [81, 81], [90, 240]], np.uint8)
    >>> glimt.yuv_to_rgb(red, "nv12")[0]
    array([[254,   0,   0],
           [254,   0,   0]], dtype=uint8)
    >>> glimt.yuv_to_rgb(red, "nv12", layout="chw", mean=0.5, std=0.5)[:, 0, 0].round(1)
    array([ 1., -1., -1.], dtype=float32)
    """
    arguments.choice("order", order, ORDERS)
    options = format, size, matrix, range, chroma, siting, order, layout, dtype, mean, std
    return _decode(frame, options, out, device, stream)


@like_input
def yuv_to_gray(
    frame: Any,
    format: FormatName,
    *,
    size: tuple[int, int] | None = None,
    range: Range = "limited",
    dtype: DTypeLike | None = None,
    mean: Any = None,
    std: Any = None,
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """The luma of YUV frames, expanded so that black is 0 and white is 255, 65535 or 1.

    Parameters
    ----------
    frame, format, size, range, dtype, mean, std, out, device, stream
        As in `yuv_to_rgb`.

    Returns
    -------
    (H, W) or (N, H, W) array

    Examples
    --------
    >>> glimt.yuv_to_gray(bytes([16, 235, 128, 128]), "i420", size=(1, 2))
    array([[  0, 255]], dtype=uint8)
    """
    options = format, size, "bt601", range, "nearest", "left", "y", "hwc", dtype, mean, std
    return _decode(frame, options, out, device, stream)


def _decode(
    frame: Any, options: tuple[Any, ...], out: Any, device: Device | str | None, stream: object
) -> Any:
    if type(frame) is Array and device is None and (job := _direct_job(frame, options, out)):
        # Everything is where the kernel wants it. This is the path of a loop over frames.
        with frame.device.scope(stream):
            target = Array.empty(frame.device, job.shape, job.dtype) if out is None else out
            job.run((frame,), target)
        return target

    given = tuple(frame) if isinstance(frame, tuple | list) else (frame,)
    device = for_conversion(device, stream, (*given, out))
    with Call(device, stream, *given, out=out) as call:
        out_type = None if out is None else view_of(out, "out").dtype
        decoder, size = remembered(_checked, (call.device, out_type, *options))
        arrays, geometry = frame_on_device(call, given, decoder.format, size)
        job = job_for(decoder, geometry)
        target = call.output(job.shape, job.dtype)
        job.run(arrays, target)
        return call.result(target)


def _direct_job(frame: Array, options: tuple[Any, ...], out: Any) -> Job | None:
    """None unless the kernel can read `frame`, and write `out`, as they are."""
    if not frame.is_plain or not (out is None or type(out) is Array):
        return None
    out_type = None if out is None else out.dtype
    job = remembered(_plain_job, (frame.device, frame.shape, frame.dtype, out_type, *options))
    if job is None or out is None:
        return job
    fits = out.shape == job.shape and out_type == job.dtype
    return job if fits and takes_results_directly(out, frame) else None


@functools.lru_cache(maxsize=128)
def _plain_job(device: Device, shape: Shape, dtype: np.dtype[Any], *options: Any) -> Job | None:
    decoder, size = remembered(_checked, (device, *options))
    if dtype != decoder.format.dtype:
        return None
    return job_for(decoder, locate(decoder.format, (shape,), (None,), size))


@functools.lru_cache(maxsize=128)
def _checked(device: Device, out_type: Any, *options: Any) -> tuple[Decoder, Size | None]:
    format, size, matrix, range, chroma, siting, order, layout, dtype, mean, std = options
    standards.check(matrix, range, siting)
    arguments.choice("chroma", chroma, CHROMA_FILTERS)
    picture = picture_for(order, layout, out_type if dtype is None else dtype, mean, std)
    decoder = decoder_for(device, format_named(format), picture, matrix, range, chroma, siting)
    return decoder, None if size is None else checked_size(size)


@like_input
def rgb_to_yuv(
    image: Any,
    format: FormatName,
    *,
    matrix: Matrix = "bt601",
    range: Range = "limited",
    chroma: Downsampling = "average",
    siting: Siting = "center",
    layout: TensorLayout = "hwc",
    order: Order = "rgb",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Convert pictures to YUV frames.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        Grey, RGB or RGBA, whose alpha is ignored. uint8, uint16, or float32, which is clipped to
        0..1.
    format, matrix, range, out, device, stream
        As in `yuv_to_rgb`.
    chroma : {"average", "nearest"}
        ``"nearest"`` takes each block's first pixel, as OpenCV does for 4:2:0.
    siting : {"center", "left", "topleft"}
        The centre of the average. ``"center"`` gives the mean of each block.
    layout, order
        Those of `image`, named as in `yuv_to_rgb`.

    Returns
    -------
    The planes stacked in one array, as `yuv_to_rgb` takes them; ``tobytes()`` gives a raw file.
    Where chroma is halved and the width is odd, each frame is flat.

    Examples
    --------
    >>> glimt.rgb_to_yuv(np.full((2, 2, 3), (255, 0, 0), np.uint8), "nv12")
    array([[ 81,  81],
           [ 81,  81],
           [ 90, 240]], dtype=uint8)
    """
    stored = format_named(format)
    standards.check(matrix, range, siting)
    arguments.choice("order", order, ORDERS)
    planar = arguments.choice("layout", layout, ("hwc", "chw"))
    device = for_conversion(device, stream, (image, out))
    with Call(device, stream, image, out=out) as call:
        view = view_of(image, "image")
        if not planar and view.ndim > 2 and view.shape[-1] > 4:
            raise ValueError(
                f"image has shape {view.shape}; for channels first pass layout='chw', "
                "and for a grey batch image[..., None]"
            )
        axes = layout_of(view.shape, -3 if planar and view.ndim > 2 else "auto")
        if axes.channels not in (1, 3, 4):
            raise ValueError(f"image has {axes.channels} channels; it must have 1, 3 or 4")
        checked_size((axes.height, axes.width))
        arguments.element_type("image", view.dtype, INPUT_TYPES)
        source = call.input(view)
        shape = view.shape[:-3] + stacked_shape(stored, axes.height, axes.width)
        target = call.output(shape, stored.dtype)
        colors = {"matrix": matrix, "range": range, "chroma": chroma, "siting": siting}
        encoding_launch(source, target, axes, stored, bgr=order[0] == "b", **colors).run()
        return call.result(target)
