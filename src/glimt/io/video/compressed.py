"""Compressed video, through PyAV. The decoder's planes are handed on as they are."""

import os
import struct
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from glimt.image.color.formats import FORMATS
from glimt.io.video.clips import NO_MATRIX, Clip, Frame
from glimt.io.video.raw_yuv import file_length
from glimt.io.video.turning import Turn
from glimt.util.files import PathLike

# By the code points of ITU-T H.273, which FFmpeg uses.
_MATRICES = {
    0: None,
    1: "bt709",
    2: None,
    4: "fcc",
    5: "bt601",
    6: "bt601",
    7: "smpte240m",
    9: "bt2020",
}
_HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
_RANGES = {1: "limited", 2: "full"}


def open_compressed(path: PathLike) -> Clip:
    name, length = os.fspath(path), file_length(path)
    with _opened(name) as (_, stream):
        stated = stream.frames or None

    def read(numbers: range) -> Generator[Frame, None, None]:
        with _opened(name) as (container, stream):
            # The range comes first, so that nothing past its end is decoded.
            for number, frame in zip(
                range(numbers.stop), _decoded(name, length, container, stream), strict=False
            ):
                if number in numbers:
                    yield _as_stored(number, frame)

    return Clip(name, stated, read)


@contextmanager
def _opened(name: str) -> Iterator[tuple[Any, Any]]:
    try:
        import av
    except ImportError:
        raise ImportError(f"reading {name} needs PyAV: pip install 'glimt[video]'") from None
    try:
        # The prefix keeps FFmpeg from taking a name with a colon for a URL.
        with av.open(f"file:{name}", metadata_errors="ignore") as container:
            stream = container.streams.best("video")
            if stream is None:
                raise ValueError(f"{name} holds no video")
            if stream.codec_context is None:
                raise ValueError(f"{name} holds video that PyAV has no decoder for")
            stream.thread_type = "AUTO"
            yield container, stream
    except av.FFmpegError as error:
        raise ValueError(f"cannot read the video {name}: {error.strerror}") from None


def _decoded(name: str, length: int, container: Any, stream: Any) -> Iterator[Any]:
    import av

    # FFmpeg ends a cut file without a word, so the container's stated length is checked.
    if container.format.name.startswith("matroska"):
        is_cut = _matroska_length(name) > length
    else:
        is_cut = any(entry.pos + entry.size > length for entry in stream.index_entries[-1:])
    count, times = 0, deque[int](maxlen=2)
    try:
        for packet in container.demux(stream):
            is_end = is_cut and (not packet.size or packet.is_corrupt)
            for frame in stream.decode(None if is_end else packet):
                # Frames are stored out of order, so the last may follow some that are lost.
                if is_end and frame.pts is not None and _skips(times, frame.pts):
                    break
                times.extend(() if frame.pts is None else (frame.pts,))
                yield frame
                count += 1
            if is_end:
                break
    except av.FFmpegError as error:
        problem = f"{name} is damaged or cut short at frame {count}: {error.strerror}"
        raise ValueError(problem) from None
    if is_cut:
        raise ValueError(f"{name} is cut short at frame {count} (counted from 0)")


def _skips(before: deque[int], time: int) -> bool:
    return len(before) == 2 and time - before[1] > 1.5 * (before[1] - before[0])


def _matroska_length(name: str) -> int:
    """Where the header and then the segment say that they end; 0 for a live recording."""
    with open(name, "rb") as file:
        start = file.read(4096)
    end = 0
    for _ in range(2):
        size = start[end + 4 : end + 12]  # after a 4-byte name; its leading zeros give its width
        width = 9 - size[0].bit_length() if size else 9
        unknown = (1 << 7 * width) - 1
        value = int.from_bytes(size[:width]) & unknown
        if width > 8 or value == unknown:
            return 0
        end += 4 + width + value
    return end


def _as_stored(number: int, frame: Any) -> Frame:
    layout = frame.format
    is_rgb = layout.is_rgb or layout.has_palette
    matrix = _MATRICES.get(frame.colorspace, f"number {frame.colorspace} of H.273")
    levels = "full" if layout.name.startswith("yuvj") else _RANGES.get(frame.color_range)
    turn, notes = _orientation(frame)
    if transfer := _HDR_TRANSFERS.get(frame.color_trc):
        notes += (f"is HDR ({transfer}), which is not tone-mapped: it will look dull",)
    if frame.is_corrupt:
        notes += ("has damaged frames, which the decoder patched up",)

    name = layout.name.replace("yuvj", "yuv").replace("yuva", "yuv")
    if name not in FORMATS or frame.planes[0].line_size < 0:
        # FFmpeg rearranges the rare layouts into three whole planes.
        depth = "16le" if max(component.bits for component in layout.components) > 8 else ""
        name = f"yuv444p{depth}"
        kept = (
            {}
            if is_rgb
            else dict.fromkeys(("src_color_range", "dst_color_range"), 1 + (levels == "full"))
        )
        frame = frame.reformat(format=f"gbrp{depth}" if is_rgb else name, **kept)
    if is_rgb:
        matrix, levels = NO_MATRIX, "full"
    format, size = FORMATS[name], (frame.height, frame.width)
    planes = tuple(
        np.ndarray(shape, format.dtype, plane, strides=(plane.line_size, format.dtype.itemsize))
        for shape, plane in zip(format.plane_shapes(*size), frame.planes, strict=False)
    )
    # PyAV does not give the siting. JPEG's is the centre, and most codecs' the left.
    siting = "center" if layout.name.startswith("yuvj") else "left"
    return Frame(number, planes, format, size, matrix, levels, siting, turn, notes)


def _orientation(frame: Any) -> tuple[Turn, tuple[str, ...]]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Turn(), ()
    # A pixel (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    notes = ("asks for a turn that is no right angle; making the nearest",) if a and b else ()
    return Turn(False, a < 0, d < 0) if abs(a) >= abs(b) else Turn(True, c < 0, b < 0), notes
