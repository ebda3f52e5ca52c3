"""Files of bare YUV frames."""

import mmap
import os
import stat
from collections.abc import Generator
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from glimt.image.color.formats import Format, format_named, is_format
from glimt.image.color.frames import checked_size
from glimt.io.video.clips import Clip, Frame, VideoInfo, suffix_of
from glimt.util.files import PathLike


def open_raw(path: PathLike, size: tuple[int, int] | None, format_name: str | None) -> Clip:
    name, length = os.fspath(path), file_length(path)
    if size is None:
        raise ValueError(f"{name} is raw YUV, which has no header: give size=(height, width)")
    height, width = size = checked_size(size)
    implied = implied_format(path)
    format = format_named(format_name or implied or "i420")
    notes = () if format_name or implied else ("does not say its format; assuming i420",)
    nbytes = frame_bytes(format, size)
    if not length or not nbytes or length % nbytes:
        raise ValueError(
            f"{name} has {length:,} bytes, which is no whole number of frames: one of "
            f"{format.name}, {width} wide and {height} high, has {nbytes:,}"
        )

    def read(numbers: range) -> Generator[Frame, None, None]:
        with open(path, "rb") as file:
            for number in range(numbers.start, min(numbers.stop, length // nbytes), numbers.step):
                planes = (mapped(file, number * nbytes, nbytes),)
                yield Frame(number, planes, format, size, notes=notes)

    return Clip(name, length // nbytes, read, lambda: VideoInfo(size, None, length // nbytes, None))


def implied_format(path: PathLike) -> str | None:
    """The format that a suffix such as .nv12 names."""
    name = suffix_of(path)[1:]
    return name if is_format(name) else None


def frame_bytes(format: Format, size: tuple[int, int]) -> int:
    return format.samples(*size) * format.dtype.itemsize


def file_length(path: PathLike) -> int:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{os.fspath(path)} is not a regular file")
    return status.st_size


def mapped(file: BinaryIO, offset: int, nbytes: int) -> NDArray[np.uint8]:
    """One mapping a frame, so that its pages leave the process when the frame is dropped."""
    data = np.asarray(np.memmap(file, np.uint8, "r", offset, (nbytes,)))
    data[:: mmap.PAGESIZE].max()  # the disk is waited for here, on the reading thread
    return data
