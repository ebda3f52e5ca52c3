"""Resizing image files and videos."""

import math
import warnings
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from glimt.image.color.decoding import picture_for
from glimt.image.color.formats import format_named
from glimt.image.resample.options import Size
from glimt.image.resample.resize.api import resize
from glimt.io.video.clips import VideoInfo, is_raw
from glimt.io.video.encoder import holds_timestamps
from glimt.io.video.raw_yuv import implied_format
from glimt.io.video.reading import Overrides, frame_numbers, open_clip, pictures
from glimt.io.video.writing import Written, write_frames
from glimt.pipelines.monitor import Monitor
from glimt.pipelines.video_inputs import VideoOptions
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.util.files import check_output

_USUAL_RATE = Fraction(25)  # for raw YUV, which states none
_LOWEST_RATE = Fraction(1, 1000)  # that a file is written with; timestamps carry a slower one
_STEADY = 0.002  # seconds by which a frame's time may differ from an even rate's


class WantedSize(NamedTuple):
    """Both sides, or any one of these, which keeps the picture's shape."""

    height: int | None = None
    width: int | None = None
    longer_side: int | None = None
    factor: float | None = None

    def for_picture(self, height: float, width: float, multiple: int = 1) -> Size:
        """A side that is not given is rounded to a `multiple`."""
        if self.longer_side:
            side = "height" if height > width else "width"
            return WantedSize(**{side: self.longer_side}).for_picture(height, width, multiple)
        factor = self.factor or (self.height / height if self.height else (self.width or 0) / width)
        rows, columns = (
            given or multiple * max(math.floor(side * factor / multiple + 0.5), 1)
            for given, side in ((self.height, height), (self.width, width))
        )
        if Image.MAX_IMAGE_PIXELS and rows * columns > (limit := 2 * Image.MAX_IMAGE_PIXELS):
            raise ValueError(f"{columns}x{rows} is over the limit of {limit:,} pixels")
        return rows, columns


def resized(image: Array, size: WantedSize, **options: Any) -> Array:
    """An image as `read_image` gives it, where a second or a fourth channel is alpha."""
    has_alpha = image.shape[2:] in ((2,), (4,)) and options.get("hole") is None
    result: Array = resize(image, size.for_picture(*image.shape[:2]), alpha=has_alpha, **options)
    return result


def resize_video(
    source: Path,
    target: Path,
    size: WantedSize,
    video: VideoOptions,
    overrides: Overrides,
    device: Device,
    monitor: Monitor,
    **options: Any,
) -> Written:
    """The result is upright, has square pixels, and keeps each frame's time if its format can.

    From raw YUV to raw YUV, neither of which states them, the format, matrix and range stay.
    """
    check_output(target, [source])
    clip = open_clip(source, *video.raw_layout(source), video.decoder, device)
    info, stage = clip.info(), monitor.stopwatch.stage
    height, width = info.size
    wanted = size.for_picture(height, float(width * info.pixel_aspect), 2)  # 4:2:0 needs even sides
    format, colors = implied_format(target), {}
    if video.is_raw(source) and is_raw(target, has_size=False):
        format = format or video.format or implied_format(source)
        given = {"matrix": overrides.matrix, "range": overrides.range}
        colors = {key: value for key, value in given.items() if value is not None}
    is_deep = format is not None and format_named(format).bits > 8

    def frames() -> Iterator[tuple[str, Any]]:
        rgb = picture_for("rgb", "hwc", np.uint16 if is_deep else None, None, None)
        numbers = frame_numbers(0, None, 1)
        found = pictures(clip, numbers, device, rgb, overrides, on_device=True, stage=stage)
        for frame, pixels in monitor.progress(found, "Resizing", info.count):
            if frame.number == 0 and frame.format.bits > 8 and not is_deep:
                loss = f"{source} has {frame.format.bits} bits a sample, and the result has 8"
                warnings.warn(loss, stacklevel=2)
            with stage("kernel"):
                result = resize(pixels, wanted, **options)
            yield f"frame {frame.number}", result

    rate = max(info.rate or _USUAL_RATE, _LOWEST_RATE)
    times = _uneven_times(info, rate) if holds_timestamps(target) else None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* has pixels that are not square")  # they are here
        return write_frames(target, frames(), rate, format, colors, timestamps=times, stage=stage)


def _uneven_times(info: VideoInfo, rate: Fraction) -> Any:
    if info.timestamps is None:
        return None
    is_steady = np.allclose(info.timestamps, np.arange(info.count) / float(rate), 0, _STEADY)
    return None if is_steady or (np.diff(info.timestamps) < _STEADY).any() else info.timestamps
