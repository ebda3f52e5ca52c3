"""Pictures to a video file, converted to YUV on the device."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from fractions import Fraction
from typing import Any, BinaryIO, NamedTuple

from numpy.typing import NDArray

from glimt.image.color import standards
from glimt.image.color.decoding import Order, TensorLayout
from glimt.image.color.formats import FORMATS, Format, FormatName, format_named
from glimt.image.color.standards import Matrix, Range
from glimt.image.color.yuv import rgb_to_yuv
from glimt.io.video import y4m
from glimt.io.video.clips import is_raw, suffix_of, usual_range
from glimt.io.video.encoder import CONTAINERS, Encoder
from glimt.io.video.raw_yuv import implied_format
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.util import arguments
from glimt.util.files import PathLike, replacing
from glimt.util.sizes import width_by_height


def write_video(
    path: PathLike,
    frames: Iterable[Any],
    *,
    rate: float | Fraction = 30,
    timestamps: Any = None,
    codec: str | None = None,
    crf: int | None = None,
    format: FormatName | None = None,
    matrix: Matrix | None = None,
    range: Range | None = None,
    layout: TensorLayout = "hwc",
    order: Order = "rgb",
    device: Device | str | None = None,
) -> None:
    """Write pictures to a video file, whole or not at all.

    Each is converted to YUV on its device, and the file is tagged with the matrix and range used.
    Encoding is PyAV's (extra ``video``), on the CPU.

    Parameters
    ----------
    path : str or path
        ``.mp4``, ``.m4v``, ``.mov``, ``.mkv``, ``.webm``, ``.avi`` or ``.ts``; or, uncompressed,
        ``.y4m``, ``.yuv`` or a format such as ``.nv12``.
    frames : iterable of arrays, or a batch
        Of one size, on the host or a device, as `rgb_to_yuv` takes them. Alpha is dropped.
    rate : number or fractions.Fraction
        Frames a second.
    timestamps : sequence of float, optional
        Each frame's time in seconds, rising, for a rate that varies. They are kept to 1 ms.
    codec : str, optional
        One of FFmpeg's encoders, such as ``"libx265"`` or the lossless ``"ffv1"``. By default
        H.264, or VP9 for ``.webm``.
    crf : int, optional
        The constant rate factor of H.264, HEVC, VP9 or AV1: lower is better and larger. 18 by
        default.
    format : str, optional
        As in `rgb_to_yuv`; by default I420. H.264 and HEVC of an odd size get I444 and a warning.
    matrix, range : str, optional
        By default BT.709, or BT.601 where the file cannot state it; and limited, or full for grey.
    layout, order, device
        As in `rgb_to_yuv`.

    Examples
    --------
    >>> glimt.write_video("copy.mp4", glimt.read_video("clip.mov"), rate=25)  # doctest: +SKIP
    """
    shape, channels = getattr(frames, "shape", None), 0 if layout == "chw" else -1
    if shape is not None and (len(shape) < 3 or (len(shape) == 3 and shape[channels] <= 4)):
        raise ValueError(f"frames has shape {tuple(shape)}, which is one picture: pass [frames]")
    given = {"matrix": matrix, "range": range, "layout": layout, "order": order, "device": device}
    options = {key: value for key, value in given.items() if value is not None}
    named = ((f"frame {number}", frame) for number, frame in enumerate(frames))
    write_frames(path, named, rate, format, options, timestamps=timestamps, codec=codec, crf=crf)


class Written(NamedTuple):
    frames: int
    size: tuple[int, int]
    format: Format
    matrix: str
    range: str


def write_frames(
    path: PathLike,
    frames: Iterable[tuple[str, Any]],
    rate: float | Fraction,
    format_name: str | None,
    options: dict[str, Any],
    *,
    timestamps: Any = None,
    codec: str | None = None,
    crf: int | None = None,
    stage: Callable[[str], AbstractContextManager[Any]] = nullcontext,
) -> Written:
    """Each frame comes with the name that errors give it. `options` are `rgb_to_yuv`'s."""
    name, rate = os.fspath(path), _checked_rate(rate)
    format = format_named(format_name or implied_format(path) or "i420")
    if format != format_named(implied_format(path) or format.name):
        raise ValueError(f"the format {format_name} disagrees with the suffix of {name}")
    sink: Encoder | _Uncompressed
    if suffix_of(path) in CONTAINERS:
        sink = Encoder(name, rate, timestamps, codec, crf)
    elif timestamps is not None or codec is not None or crf is not None:
        raise ValueError(f"{name}: timestamps, codec and crf need one of {', '.join(CONTAINERS)}")
    else:
        sink = _Uncompressed(name, rate)
    options = sink.defaults(format, options.get("siting")) | options
    standards.check(options["matrix"], options["range"], options["siting"])

    count, first, size = 0, "", (0, 0)
    with replacing(path) as file, ExitStack() as stack:
        for count, (label, frame) in enumerate(frames, 1):
            found = _size_of(label, frame, options.get("layout") == "chw")
            if count == 1:
                first, size = label, found
                if format_name is None and sink.needs_even_size and (size[0] | size[1]) % 2:
                    format = FORMATS["yuv444p"]
                    reason = "since its size is odd; some players need an even one"
                    warnings.warn(f"{name} is written as 4:4:4, {reason}", stacklevel=3)
                write = stack.enter_context(sink.writing(file, size, format, options))
            elif found != size:
                now, before = width_by_height(found), width_by_height(size)
                raise ValueError(f"{label} is {now}, but {first} is {before}")
            with stage("conversion"):
                samples = rgb_to_yuv(frame, format.name, **options)
            with stage("download"):
                samples = samples.numpy() if isinstance(samples, Array) else samples
            with stage("writing"):
                write(samples.ravel())
        if not count:
            raise ValueError(f"there are no frames to write to {name}")
    return Written(count, size, format, options["matrix"], options["range"])


def _size_of(label: str, frame: Any, planar: bool) -> tuple[int, int]:
    shape = view_of(frame, label).shape
    if len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(f"{label} has shape {shape}; it must be one picture")
    height, width = shape[-2:] if planar else shape[:2]
    return height, width


def _checked_rate(rate: float | Fraction) -> Fraction:
    arguments.number("rate", rate, 0.001, 10_000)
    return Fraction(rate if isinstance(rate, Fraction) else float(rate)).limit_denominator(10_000)


class _Uncompressed:
    """Raw YUV or Y4M, neither of which can state a matrix."""

    needs_even_size = False

    def __init__(self, name: str, rate: Fraction) -> None:
        self._is_y4m, self._rate = suffix_of(name) == ".y4m", rate
        if not self._is_y4m and not is_raw(name, has_size=False):
            suffixes = ", ".join([*CONTAINERS, ".y4m", ".yuv"])
            raise ValueError(f"{name}: the suffix must be one of {suffixes}")

    def defaults(self, format: Format, siting: str | None) -> dict[str, Any]:
        siting = y4m.color_space(format, siting)[1] if self._is_y4m else "center"
        return {"matrix": "bt601", "range": usual_range(format), "siting": siting}

    @contextmanager
    def writing(
        self, file: BinaryIO, size: tuple[int, int], format: Format, colors: dict[str, Any]
    ) -> Iterator[Callable[[NDArray[Any]], None]]:
        def write(samples: NDArray[Any]) -> None:
            file.write(y4m.FRAME_LINE * self._is_y4m)
            file.write(samples.data)

        if self._is_y4m:
            space, _ = y4m.color_space(format, colors["siting"])
            file.write(y4m.header_line(size, space, colors["range"], self._rate))
        yield write
