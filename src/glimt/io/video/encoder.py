"""YUV frames to a compressed file, through PyAV."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from glimt.image.color.formats import Format
from glimt.io.video.clips import MATRIX_CODES, RANGE_CODES, suffix_of, usual_range
from glimt.io.video.containers import import_av, planes_of
from glimt.util import arguments
from glimt.util.files import PathLike
from glimt.util.sizes import width_by_height

CONTAINERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".ts": "mpegts",
}
# These take a constant rate factor, and keep the colour tags in any container.
_MODERN_CODECS = ("h264", "hevc", "vp9", "av1")
# x265 is talkative, and the older codecs would aim at 200 kbit/s whatever the frames' size.
_OPTIONS = {
    "libx265": {"x265-params": "log-level=none"},
    **{name: {"qmin": "2", "qmax": "3"} for name in ("mjpeg", "mpeg4", "mpeg2video")},
}
# FFmpeg would put any other into MPEG-TS as data that no player recognises.
_TRANSPORT_CODECS = ("h264", "hevc", "vvc", "mpeg1video", "mpeg2video", "mpeg4")
_DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO
_USUAL_CRF = 18
_TICK = Fraction(1, 1000)  # of timestamps, in seconds; Matroska's is the same


def holds_timestamps(path: PathLike) -> bool:
    """Whether such a file keeps each frame's time. AVI, Y4M and raw YUV have at most a rate."""
    return CONTAINERS.get(suffix_of(path)) not in (None, "avi")


class Encoder:
    def __init__(
        self, name: str, rate: Fraction, timestamps: Any, codec: str | None, crf: int | None
    ) -> None:
        self._av = av = import_av(f"writing {name}")
        self._name, self._rate, self._container = name, rate, CONTAINERS[suffix_of(name)]
        codec = codec or ("libvpx-vp9" if self._container == "webm" else "libx264")
        try:
            self._codec = av.Codec(codec, "w")
        except ValueError:
            self._codec = None
        if self._codec is None or self._codec.type != "video":
            raise ValueError(f"codec={codec!r} must be a video encoder of PyAV, such as 'libx264'")
        self._kind = self._codec.canonical_name
        if self._container == "mpegts" and self._kind not in _TRANSPORT_CODECS:
            raise ValueError(f"{name} is MPEG-TS, which cannot hold {codec}: write .mkv")
        self._options = dict(_OPTIONS.get(self._codec.name, {}))
        if self._kind in _MODERN_CODECS:
            crf = _USUAL_CRF if crf is None else arguments.integer("crf", crf, 0, 63)
            self._options["crf"] = str(crf)
        elif crf is not None:
            raise ValueError(f"crf={crf!r} is for H.264, HEVC, VP9 and AV1, not {codec}")
        if timestamps is not None and not holds_timestamps(name):
            raise ValueError(f"{name} is AVI, which holds no timestamps: write .mkv or .mp4")
        self._ticks = None if timestamps is None else _ticks(timestamps)
        self.needs_even_size = self._kind in ("h264", "hevc")

    def defaults(self, format: Format, siting: str | None) -> dict[str, Any]:
        if self._kind == "mjpeg":
            return {"matrix": "bt601", "range": "full", "siting": "center"}
        keeps_tags = self._kind in _MODERN_CODECS or self._container == "matroska"
        matrix = "bt709" if keeps_tags else "bt601"
        return {"matrix": matrix, "range": usual_range(format), "siting": "left"}

    @contextmanager
    def writing(
        self, file: BinaryIO, size: tuple[int, int], format: Format, colors: dict[str, Any]
    ) -> Iterator[Callable[[NDArray[Any]], None]]:
        """A function that takes each frame's samples, flat."""
        formats = [each.name for each in self._codec.video_formats or ()]
        if formats and format.name not in formats:
            raise ValueError(f"{self._codec.name} takes {', '.join(formats)}; not {format.name}")
        tags = MATRIX_CODES[colors["matrix"]], RANGE_CODES[colors["range"]]
        tick, count = 1 / self._rate if self._ticks is None else _TICK, 0
        failure = f"cannot write {width_by_height(size)} {format.name} {self._kind} to {self._name}"
        is_split = (format.half_y and size[0] % 2) or (format.half_x and size[1] % 2)
        if self.needs_even_size and is_split:
            raise ValueError(f"{failure}: it needs an even size, or format='i444'")

        def write(samples: NDArray[Any]) -> None:
            nonlocal count
            if self._ticks is not None and count == len(self._ticks):
                raise ValueError(f"there are {count} timestamps, and more frames")
            frame = self._av.VideoFrame(size[1], size[0], format.name)
            for plane in planes_of(frame, format):
                plane[...], samples = (
                    samples[: plane.size].reshape(plane.shape),
                    samples[plane.size :],
                )
            frame.colorspace, frame.color_range = tags
            frame.time_base, frame.pts = tick, count if self._ticks is None else self._ticks[count]
            container.mux(stream.encode(frame))
            count += 1

        is_quicktime = self._container in ("mp4", "mov")
        index_first = {"movflags": "faststart"} if is_quicktime else {}
        # By name, since PyAV prints and drops the errors of a Python file.
        container = self._av.open(
            f"file:{file.name}", "w", self._container, container_options=index_first
        )
        try:
            stream = container.add_stream(self._codec.name, self._rate, self._options)
            context = stream.codec_context
            context.height, context.width, context.pix_fmt = *size, format.name
            context.colorspace, context.color_range = tags
            context.time_base, context.thread_type = tick, "AUTO"
            if self._ticks is not None:
                # MP4's length comes from the decoding times, which B-frames delay.
                context.max_b_frames = 0
            if is_quicktime and self._kind == "hevc":
                context.codec_tag = "hvc1"  # Apple's players refuse the default
            yield write
            if self._ticks is not None and count < len(self._ticks):
                raise ValueError(f"there are {len(self._ticks)} timestamps for {count} frames")
            container.mux(stream.encode())
            container.close()
        except self._av.FFmpegError as error:
            if error.errno in _DISK_ERRORS:
                raise OSError(error.errno, error.strerror) from None
            raise ValueError(f"{failure}: {error.strerror}") from None
        finally:
            with suppress(Exception):  # after a failure, whose error says more
                container.close()


def _ticks(timestamps: Any) -> list[int]:
    seconds = np.asarray(timestamps, np.float64)
    if seconds.ndim == 1 and np.isfinite(seconds).all():
        ticks = np.rint((seconds - seconds[:1]) / float(_TICK))
        if (np.diff(ticks) > 0).all():
            return [int(tick) for tick in ticks]
    raise ValueError(
        "timestamps must be one time for each frame, in seconds, rising by 1 ms or more"
    )
