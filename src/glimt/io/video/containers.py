"""Container files through PyAV: opening one, its crop, and its frames up to where it is cut."""

import os
import re
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.image.color.formats import Format
from glimt.io.video.clips import Crop, is_video
from glimt.io.video.truncation import is_cut_short, lacks_its_index, sign_of_early_end
from glimt.util.extras import how_to_install

Decode = Callable[[Any], Iterable[Any]]  # from a packet, or None at the end, to frames with a `pts`

_READ_BY_LENGTH = "avi", "flv", "ivf"  # a packet is corrupt only if the file ends inside it
_log_lock = threading.Lock()


def import_av(purpose: str) -> Any:
    try:
        import av
    except ImportError:
        raise ImportError(f"{purpose} needs PyAV: {how_to_install('video')}") from None
    return av


@contextmanager
def opened(name: str, options: dict[str, str] | None = None) -> Iterator[tuple[Any, Any]]:
    """The container, and its main video stream. `options` are the demuxer's."""
    av = import_av(f"reading {name}")
    try:
        with _container(av, name, options or {}) as file:
            stream = file.streams.best("video")
            if stream is None:
                raise _unreadable(name, f"{name} holds no video")
            if stream.codec_context is None:
                raise _unreadable(name, f"{name} holds video that PyAV has no decoder for")
            # Without this, FFmpeg rounds a crop on the left down to its memory's alignment.
            stream.codec_context.flags |= av.codec.context.Flags.unaligned
            yield file, stream
    except av.FFmpegError as error:
        raise _unreadable(name, f"cannot read the video {name}: {error.strerror}") from None


def _container(av: Any, name: str, options: dict[str, str]) -> Any:
    """FFmpeg would take a name with a colon for a URL, and one with %d for a pattern."""
    # Before version 19, PyAV refuses a file whose tags are not UTF-8.
    lenient = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
    # A pattern also needs an image's suffix. Videos so avoid the filter, which is not thread-safe.
    if "%" not in name or is_video(name, has_size=False):
        return av.open(f"file:{name}", container_options=options, **lenient)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*pattern_type")  # only the images' demuxer knows it
        options = options | {"pattern_type": "none"}
        return av.open(f"file:{name}", container_options=options, **lenient)


def _unreadable(name: str, problem: str) -> ValueError:
    if os.path.isfile(name) and lacks_its_index(name):
        problem = f"cannot read the video {name}: it is cut short before the end of its index"
    return ValueError(problem)


def crop_of(container: Any, stream: Any) -> Crop:
    """MOV's and MP4's clean aperture, or Matroska's PixelCrop. PyAV gives them only as log text."""
    from av import logging

    if not container.format.name.startswith(("mov", "matroska")):
        return Crop()
    with _log_lock:
        level, skips_repeats = logging.get_level(), logging.get_skip_repeated()
        logging.set_level(logging.INFO)
        logging.set_skip_repeated(False)
        try:
            text = container.dumps_format()
        finally:
            logging.set_level(level)
            logging.set_skip_repeated(skips_repeats)
    own = rf"^ +Stream #0:{stream.index}\D.*\n(?: {{4}}.*\n)*?"
    found = re.search(own + r" {6}Frame [Cc]ropping: (\d+)/(\d+)/(\d+)/(\d+)$", text, re.MULTILINE)
    return Crop(*map(int, found.groups())) if found else Crop()


def decoded(name: str, container: Any, stream: Any, decode: Decode) -> Iterator[Any]:
    """The frames in order. FFmpeg ends a cut file without a word; this raises ValueError."""
    import av

    is_cut = is_cut_short(name, container, stream)
    count, times, end = 0, deque[int](maxlen=2), 0
    try:
        for packet in container.demux(stream):
            if not packet.size and packet.dts is not None:
                continue  # stands for a repeated frame; the empty one at the end has no time
            is_cut = is_cut or (packet.is_corrupt and container.format.name in _READ_BY_LENGTH)
            is_last = not packet.size or (is_cut and packet.is_corrupt)
            end = max(end, (packet.pts or 0) + (packet.duration or 0))
            for frame in decode(None if is_last else packet):
                # Frames are stored out of order, so the last may follow some that are lost.
                if is_last and is_cut and frame.pts is not None and _skips(times, frame.pts):
                    break
                times.extend(() if frame.pts is None else (frame.pts,))
                yield frame
                count += 1
            if is_last:
                break
    except av.FFmpegError as error:
        problem = f"{name} is damaged or cut short at frame {count}: {error.strerror}"
        raise ValueError(problem) from None
    lacks_only_its_index = container.format.name == "avi" and count == stream.frames
    if is_cut and not lacks_only_its_index:
        raise ValueError(f"{name} is cut short at frame {count} (counted from 0)")
    if sign := sign_of_early_end(name, container, float(end * stream.time_base)):
        warnings.warn(f"{name} may be cut short after {count} frames: {sign}", stacklevel=2)


def planes_of(frame: Any, format: Format, byte_order: str = "<") -> tuple[NDArray[Any], ...]:
    """Views of a PyAV frame's memory."""
    dtype = np.dtype(f"{byte_order}u{format.dtype.itemsize}")
    shapes = format.plane_shapes(frame.height, frame.width)
    return tuple(
        np.ndarray(shape, dtype, plane, strides=(plane.line_size, dtype.itemsize))
        for shape, plane in zip(shapes, frame.planes, strict=False)
    )


def _skips(before: deque[int], time: int) -> bool:
    return len(before) == 2 and time - before[1] > 1.5 * (before[1] - before[0])
