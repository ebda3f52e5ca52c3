"""What every kind of video file yields, and which kind a file is."""

import os
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from glimt.image.color.formats import Format, is_format
from glimt.io.images.files import HEIF_SUFFIXES
from glimt.io.video.turning import Turn
from glimt.util.files import PathLike

NO_MATRIX = "rgb"  # the planes are green, blue and red

_CONTAINERS = (
    *(".y4m", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg"),
    *(".mpeg", ".wmv", ".flv", ".ogv", ".3gp", ".mxf", ".ivf", ".nut", ".vob", ".h264", ".264"),
    *(".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
)


class Frame(NamedTuple):
    """A frame as stored, and what the file says of it. None means that it does not say."""

    number: int
    planes: tuple[NDArray[Any], ...]  # or one flat array
    format: Format
    size: tuple[int, int]
    matrix: str | None = None
    range: str | None = None
    siting: str = "left"
    turn: Turn = Turn()
    notes: tuple[str, ...] = ()  # for the user


class Clip(NamedTuple):
    name: str
    length: int | None  # in frames; perhaps an estimate
    read: Callable[[range], Generator[Frame, None, None]]  # those that exist, of these numbers


def suffix_of(path: PathLike) -> str:
    return Path(os.fspath(path)).suffix.lower()


def is_raw(path: PathLike, *, has_size: bool) -> bool:
    """Whether the name says that the file is bare frames, or leaves that open to `size=`."""
    suffix = suffix_of(path)
    if suffix == ".yuv" or is_format(suffix[1:]):
        return True
    return has_size and suffix not in _CONTAINERS and not _is_image_suffix(suffix)


def is_video(path: PathLike, *, has_size: bool) -> bool:
    return suffix_of(path) in _CONTAINERS or is_raw(path, has_size=has_size)


def is_image_name(path: PathLike) -> bool:
    return suffix_of(path) not in _CONTAINERS and _is_image_suffix(suffix_of(path))


def _is_image_suffix(suffix: str) -> bool:
    from PIL import Image

    return suffix in Image.registered_extensions() or suffix in HEIF_SUFFIXES
