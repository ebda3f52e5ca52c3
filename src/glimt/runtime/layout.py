"""What the axes of an image array mean."""

from typing import Any, Literal, NamedTuple

import numpy as np

from glimt.util import arguments

ChannelAxis = int | Literal["auto"] | None
PIXEL_TYPES: tuple[np.dtype[Any], ...] = tuple(
    np.dtype(t) for t in (np.uint8, np.uint16, np.int16, np.float32)
)
LONGEST_AXIS = 1 << 28  # rows, or values in a row: byte counts and border periods fit 32 bits


class Layout(NamedTuple):
    frames: int
    height: int
    width: int
    channels: int
    planar: bool  # each channel is a plane of its own
    channel_axis: int | None

    def as_interleaved(self) -> "Layout":
        """For work that treats channels alike: planes become frames."""
        if not self.planar:
            return self
        return Layout(self.frames * self.channels, self.height, self.width, 1, False, None)


def layout_of(shape: tuple[int, ...], channel_axis: ChannelAxis = "auto") -> Layout:
    axis = _channel_axis(shape, channel_axis)
    *batch, height, width = shape if axis is None else shape[:axis] + shape[axis + 1 :]
    channels = 1 if axis is None else shape[axis]
    if max(height, width * channels) > LONGEST_AXIS:
        raise ValueError(
            f"image has shape {shape}; the limit is {LONGEST_AXIS:,} rows, or values in a row"
        )
    planar = axis == len(shape) - 3
    return Layout(batch[0] if batch else 1, height, width, channels, planar, axis)


def _channel_axis(shape: tuple[int, ...], given: ChannelAxis) -> int | None:
    count = len(shape)
    if given is None:
        if count not in (2, 3):
            raise ValueError(
                f"image has shape {shape}; channel_axis=None needs (H, W) or (N, H, W)"
            )
        return None
    if given == "auto":
        if count == 2:
            return None
        if count in (3, 4) and 1 <= shape[-1] <= 4:
            return count - 1
        raise ValueError(
            f"image has shape {shape}; it must be (H, W), (H, W, C) or (N, H, W, C) with C at "
            "most 4, unless channel_axis= names that axis, or is None for a grey batch (N, H, W)"
        )
    axis = arguments.integer("channel_axis", given)
    if count not in (3, 4) or axis not in (-1, -3, count - 1, count - 3):
        raise ValueError(
            f"channel_axis={given} does not fit shape {shape}: the channels must come just before "
            "or just after the rows and columns"
        )
    return axis % count
