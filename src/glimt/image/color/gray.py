"""Colour to grey."""

from typing import Any

from glimt.image.color.decoding import Order
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.layout import PIXEL_TYPES, ChannelAxis, Layout, layout_of
from glimt.runtime.placement import for_conversion
from glimt.runtime.signatures import like_input
from glimt.util import arguments

_TO_GRAY = Kernel(
    "image/color/gray.c", "to_gray", gpu={"TEAM_X": 256, "TILE": 2048}, cpu={"TILE": 65536}
)


@like_input
def to_gray(
    image: Any,
    *,
    order: Order = "rgb",
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """``0.299 R + 0.587 G + 0.114 B``, in the image's own type. Alpha is ignored.

    Parameters
    ----------
    image : (H, W), (H, W, C) or (N, H, W, C) array
        Grey, grey and alpha, RGB or RGBA; uint8, uint16, int16 or float32.
    order : {"rgb", "bgr"}
        Of the colours. OpenCV's images are ``"bgr"``.
    channel_axis, out, device, stream : optional
        As in `correlate`.

    Returns
    -------
    The image without its channel axis.

    Examples
    --------
    >>> glimt.to_gray(np.array([[[255, 0, 0], [9, 9, 9]]], np.uint8))
    array([[76,  9]], dtype=uint8)
    """
    is_bgr = arguments.choice("order", order, ("rgb", "bgr", "rgba", "bgra")) % 2 == 1
    device = for_conversion(device, stream, (image, out))
    with Call(device, stream, image, out=out) as call:
        view = view_of(image, "image")
        layout = gray_layout(view.shape, channel_axis)
        dtype = arguments.element_type("image", view.dtype, PIXEL_TYPES)
        source = call.input(view)
        shape = tuple(n for axis, n in enumerate(view.shape) if axis != layout.channel_axis)
        target = call.output(shape, dtype)
        gray_launch(source, target, layout, is_bgr).run()
        return call.result(target)


def gray_layout(shape: tuple[int, ...], channel_axis: ChannelAxis) -> Layout:
    layout = layout_of(shape, channel_axis)
    if not 1 <= layout.channels <= 4:
        raise ValueError(f"image has {layout.channels} channels; grey is made from 1 to 4")
    return layout


def gray_launch(source: Array, target: Array, layout: Layout, is_bgr: bool = False) -> Launch:
    kernel = _TO_GRAY.on(
        source.device,
        PIXEL=source.dtype,
        IS_FLOAT=source.dtype.kind == "f",
        IS_BYTE=source.dtype.itemsize == 1,
        CHANNELS=layout.channels,
        PLANAR=layout.planar,
        BGR=is_bgr,
    )
    pixels = layout.height * layout.width
    frames = layout.frames
    if not layout.planar:  # as one frame, whose tiles all start on a word
        frames, pixels = 1, frames * pixels
    return kernel((ceil_div(pixels, kernel["TILE"]), frames), source, target, pixels)
