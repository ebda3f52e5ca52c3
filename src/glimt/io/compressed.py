"""Compressed video, through PyAV. The decoder's planes are handed on as they are."""

import os
import struct
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from glimt.color.formats import FORMATS
from glimt.io.atomic import PathLike
from glimt.io.clips import NO_MATRIX, Clip, Frame
from glimt.io.raw_yuv import file_length
from glimt.io.turning import Turn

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
_MOST_SECONDS_MISSING = 0.5  # containers round their durations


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

    # FFmpeg ends a cut file without a word. MP4's index shows the cut, and Matroska's duration,
    # which is that of its longest stream.
    is_matroska = container.format.name.startswith("matroska")
    count, reached = 0, 0.0
    try:
        for packet in container.demux() if is_matroska else container.demux(stream):
            if packet.pts is not None:
                end = (packet.pts + (packet.duration or 0)) * packet.time_base
                reached = max(reached, float(end))
            if packet.stream is stream:
                for frame in packet.decode():
                    yield frame
                    count += 1
    except av.FFmpegError as error:
        problem = f"{name} is damaged or cut short at frame {count}: {error.strerror}"
        raise ValueError(problem) from None
    if is_matroska:
        slack = _MOST_SECONDS_MISSING + reached / max(count - 1, 1)  # the last frame's own length
        is_cut = reached + slack < (container.duration or 0) / av.time_base
    else:
        is_cut = any(entry.pos + entry.size > length for entry in stream.index_entries[-1:])
    if is_cut:
        raise ValueError(f"{name} is cut short at frame {count} (counted from 0)")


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
