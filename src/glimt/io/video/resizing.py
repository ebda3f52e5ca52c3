"""A video's frames at a network's size, by way of `preprocess`."""

from typing import Any

import numpy as np

from glimt.image.color.decoding import Picture, picture_for
from glimt.image.resample.options import checked_fill, checked_size
from glimt.image.resample.resize.fitting import FITS
from glimt.image.resample.resize.preprocessing import LONGEST_RESULT_SIDE, preprocess
from glimt.io.video.clips import Frame
from glimt.io.video.turning import Turn
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.util import arguments


class Resizer:
    def __init__(self, size: Any, fit: str, cval: Any, picture: Picture) -> None:
        if picture.order not in ("rgb", "bgr"):
            raise ValueError("resize= needs order='rgb' or 'bgr'; glimt.resize takes any other")
        arguments.choice("fit", fit, FITS)
        self._size, self._picture = checked_size("resize", size, LONGEST_RESULT_SIDE), picture
        self._fill = [arguments.number("cval", value) for value in checked_fill(cval, 3)]
        self._options: dict[str, Any] = {
            "fit": fit,
            "mean": picture.mean,
            "std": picture.std,
            "layout": "chw" if picture.planar else "hwc",
            "order": picture.order,
            "dtype": picture.dtype,
        }

    @staticmethod
    def takes_planes(frame: Frame, turn: Turn, chroma: str) -> bool:
        """`preprocess` cannot turn, and lacks the formats that hold RGB or NVDEC's deep 4:4:4."""
        return frame.format.half_x and chroma == "nearest" and not any((*turn, *frame.crop))

    def from_planes(self, call: Call, frame: Frame, matrix: str | None, levels: str) -> Array:
        """In one kernel, with no picture at the frame's size."""
        stored = {"format": frame.format.name, "source_size": frame.size}
        colors = {"matrix": matrix, "range": levels}
        return self._run(call, frame.planes, frame.format.bits, **stored, **colors)

    @staticmethod
    def full_size_picture(frame: Frame) -> Picture:
        """What `from_picture` takes."""
        return picture_for("rgb", "hwc", np.uint16 if frame.format.bits > 8 else None, None, None)

    def from_picture(self, call: Call, pixels: Array) -> Array:
        return self._run(call, pixels, 8 * pixels.dtype.itemsize)

    def _run(self, call: Call, source: Any, bits: int, **described: Any) -> Array:
        target = call.output(self._picture.shape(*self._size), self._picture.dtype)
        fill = tuple(value * (2**bits - 1) / 255 for value in self._fill)
        preprocess(source, self._size, cval=fill, out=target, **described, **self._options)
        return target
