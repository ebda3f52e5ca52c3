"""What every kind of video file yields, and which kind a file is."""

import logging
import os
import warnings
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from glimt.image.color.formats import Format, is_format
from glimt.io.images.files import HEIF_SUFFIXES
from glimt.io.video.turning import Turn
from glimt.util.files import PathLike
from glimt.util.public import public

Decoder = Literal["auto", "software", "nvdec"]
DECODERS = get_args(Decoder)
NO_MATRIX = "rgb"  # the planes are green, blue and red
# The code points of ITU-T H.273 for the matrix, and FFmpeg's for the range.
MATRIX_CODES = {"bt709": 1, "fcc": 4, "bt601": 6, "smpte240m": 7, "bt2020": 9}
RANGE_CODES = {"limited": 1, "full": 2}
decoder_log = logging.getLogger("glimt.video")  # says which decoder ran

_CONTAINERS = (
    *(".y4m", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg"),
    *(".mpeg", ".wmv", ".flv", ".ogv", ".3gp", ".mxf", ".ivf", ".nut", ".vob", ".h264", ".264"),
    *(".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
)


class Crop(NamedTuple):
    """The pixels that a player hides at each edge, before any turn."""

    left: int = 0
    right: int = 0
    top: int = 0
    bottom: int = 0

    def size_within(self, height: int, width: int) -> tuple[int, int]:
        return height - self.top - self.bottom, width - self.left - self.right


@public
@dataclass(frozen=True, eq=False)
class VideoInfo:
    """What `video_info` finds.

    Attributes
    ----------
    size : (height, width)
        Of the frames that `read_video` gives: cropped and turned upright.
    rate : fractions.Fraction or None
        Frames a second, on average. Raw YUV states none.
    count : int
        The number of frames.
    timestamps : (count,) float64 array or None
        Each frame's time in seconds, from the first one's. None for raw YUV.
    codec : str
        FFmpeg's name, such as ``"h264"``; ``"rawvideo"`` for raw YUV and Y4M.
    pixel_aspect : fractions.Fraction
        A pixel's width over its height, as a player shows it.
    """

    size: tuple[int, int]
    rate: Fraction | None
    count: int
    timestamps: NDArray[np.float64] | None
    codec: str = "rawvideo"
    pixel_aspect: Fraction = Fraction(1)


class Frame(NamedTuple):
    """A frame as stored, and what the file says of it. None means that it does not say."""

    number: int
    planes: tuple[Any, ...]  # or one flat array; on the host, or where NVDEC put it
    format: Format
    size: tuple[int, int]
    matrix: str | None = None
    range: str | None = None
    siting: str = "left"
    turn: Turn = Turn()
    notes: tuple[str, ...] = ()  # for the user
    crop: Crop = Crop()
    decoder: str | None = None  # of compressed video


class Clip(NamedTuple):
    name: str
    length: int | None  # in frames; perhaps an estimate
    read: Callable[[range], Generator[Frame, None, None]]  # those that exist, of these numbers
    info: Callable[[], VideoInfo]


def usual_range(format: Format) -> str:
    """What FFmpeg assumes of a file that does not say."""
    return "limited" if format.chroma_step else "full"


def aspect_notes(pixel_aspect: Fraction) -> tuple[str, ...]:
    if pixel_aspect == 1:
        return ()
    ratio = f"{pixel_aspect.numerator}:{pixel_aspect.denominator}"
    return (f"has pixels that are not square (aspect {ratio}); frames are not stretched to match",)


def before_any_cut(items: Iterable[Any]) -> list[Any]:
    """One item for each frame. The error at a cut or at damage becomes a warning."""
    found: list[Any] = []
    try:
        found.extend(items)
    except ValueError as error:
        warnings.warn(f"{error}; only the frames before are counted", stacklevel=4)
    return found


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
