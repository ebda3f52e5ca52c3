"""Compressed video: the choice of decoder, and FFmpeg's. Planes are handed on as they are."""

import os
import struct
from collections.abc import Generator
from fractions import Fraction
from typing import Any

import numpy as np

from glimt.image.color.formats import FORMATS
from glimt.io.images.files import is_heif
from glimt.io.video import nvdec
from glimt.io.video.clips import (
    MATRIX_CODES,
    NO_MATRIX,
    RANGE_CODES,
    Clip,
    Crop,
    Frame,
    VideoInfo,
    aspect_notes,
    before_any_cut,
    decoder_log,
)
from glimt.io.video.containers import Decode, crop_of, decoded, opened, planes_of
from glimt.io.video.raw_yuv import file_length
from glimt.io.video.truncation import is_cut_short
from glimt.io.video.turning import Turn
from glimt.runtime.device import Device
from glimt.util.files import PathLike

# By the code points of ITU-T H.273, which FFmpeg uses.
_MATRICES: dict[int, str | None] = {code: name for name, code in MATRIX_CODES.items()}
_MATRICES |= {0: None, 2: None, 5: "bt601"}  # RGB, unspecified, and BT.470, which equals BT.601
_HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
_RANGES = {code: name for name, code in RANGE_CODES.items()}


def open_compressed(path: PathLike, decoder: str, device: Device | None) -> Clip:
    """`device` is where NVDEC would put the frames."""
    name = os.fspath(path)
    file_length(path)  # refuses what is not a file
    with open(path, "rb") as file:
        start = file.read(64)
    if is_heif(start) or start[4:12] == b"ftypavif":  # FFmpeg would give one tile of it
        raise ValueError(f"{name} is a photo, not a video: read_image reads it")
    with opened(name) as (container, stream):
        stated, crop = stream.frames or None, crop_of(container, stream)
        aspect = Fraction(stream.sample_aspect_ratio or 1)
        may_use_nvdec = decoder == "auto" and stream.codec_context.name in nvdec.CODECS
    gpu = None
    if decoder == "nvdec" or (may_use_nvdec and nvdec.is_available(device)):
        gpu = nvdec.require(device)

    def in_software(numbers: range) -> Generator[Frame, None, None]:
        with opened(name) as (container, stream):
            stream.codec_context.thread_type = "AUTO"
            # The range comes first, so that nothing past its end is decoded.
            frames = decoded(name, container, stream, stream.decode)
            for number, frame in zip(range(numbers.stop), frames, strict=False):
                if number in numbers:
                    yield _as_stored(number, frame, crop, aspect)

    def read(numbers: range) -> Generator[Frame, None, None]:
        if gpu is not None and numbers and (first := _first_frame(name)) is not None:
            try:
                for frame in nvdec.read(
                    name, numbers, gpu, first, _as_stored(0, first, crop, aspect)
                ):
                    yield frame
                    numbers = numbers[1:]
                return
            except nvdec.UnsupportedError as reason:
                if decoder == "nvdec":
                    remedy = "use the software decoder"
                    raise ValueError(f"NVDEC cannot decode {name}: {reason}; {remedy}") from None
                decoder_log.info(f"NVDEC cannot decode {name}: {reason}")
        yield from in_software(numbers)

    return Clip(name, stated, read, lambda: _info(name, crop, aspect))


def _first_frame(name: str) -> Any:
    """Only a decoded frame tells the rotation and all of the colour tags."""
    with opened(name) as (container, stream):
        return next(decoded(name, container, stream, stream.decode), None)


def _info(name: str, crop: Crop, aspect: Fraction) -> VideoInfo:
    first = _first_frame(name)
    if first is None:
        raise ValueError(f"{name} has no frames")
    with opened(name) as (container, stream):
        codec = stream.codec_context.codec.canonical_name
        # A packet is a frame, except for fields, VP8's hidden frames, and the last before a cut.
        if first.interlaced_frame or codec == "vp8" or is_cut_short(name, container, stream):
            stream.codec_context.thread_type = "AUTO"
            frames = decoded(name, container, stream, stream.decode)
        else:
            frames = decoded(name, container, stream, _shown_packets(first.pts))
        times = before_any_cut(frame.pts for frame in frames)
        rate = Fraction(stream.average_rate or stream.guessed_rate or 25)
        if None in times:  # a bare stream has only a rate
            seconds = np.arange(len(times)) / float(rate)
        else:
            seconds = (np.sort(times) - min(times, default=0)) * float(stream.time_base)
            rate = _average_rate(rate, times, stream.time_base)
    shown = _as_stored(0, first, crop, aspect)
    size = shown.crop.size_within(*shown.size)
    if shown.turn.swap:
        size, aspect = size[::-1], 1 / aspect
    return VideoInfo(size, rate, len(times), seconds, codec, aspect)


def _average_rate(stated: Fraction, times: list[int], tick: Fraction) -> Fraction:
    """Where times are uneven, Matroska states a nominal rate and MPEG-TS's is FFmpeg's guess."""
    if len(times) < 2 or len(set(times)) < len(times):  # the clock restarts in joined files
        return stated
    steps, span = len(times) - 1, (max(times) - min(times)) * tick
    return stated if abs(span * stated - steps) <= 1 else steps / span


def _shown_packets(first_pts: int | None) -> Decode:
    """An edit list can hide frames, and those before the first key frame cannot be decoded."""
    is_leading = first_pts is not None

    def shown(packet: Any) -> list[Any]:
        nonlocal is_leading
        if packet is None or packet.is_discard:
            return []
        if is_leading and packet.pts is not None:
            if packet.pts < first_pts:
                return []
            is_leading = packet.pts == first_pts  # a key frame's leading frames follow it at once
        return [packet]

    return shown


def _as_stored(number: int, frame: Any, crop: Crop, aspect: Fraction) -> Frame:
    layout = frame.format
    is_rgb = layout.is_rgb or layout.has_palette
    matrix = _MATRICES.get(frame.colorspace, f"number {frame.colorspace} of H.273")
    levels = "full" if layout.name.startswith("yuvj") else _RANGES.get(frame.color_range)
    turn, notes = _orientation(frame)
    notes += aspect_notes(aspect)
    if transfer := _HDR_TRANSFERS.get(frame.color_trc):
        notes += (f"is HDR ({transfer}), which is not tone-mapped: it will look dull",)
    if frame.is_corrupt:
        notes += ("has damaged frames, which the decoder patched up",)

    name = layout.name.replace("yuvj", "yuv").replace("yuva", "yuv")
    byte_order = ">" if name.endswith("be") else "<"
    name = name[:-2] + "le" if byte_order == ">" else name
    if name not in FORMATS or frame.planes[0].line_size < 0:
        # FFmpeg rearranges the rare layouts into whole planes.
        depth = "16le" if max(component.bits for component in layout.components) > 8 else ""
        is_gray = name.startswith(("gray", "ya", "mono"))
        name, byte_order = f"gray{depth}" if is_gray else f"yuv444p{depth}", "<"
        code = RANGE_CODES["full" if is_gray or levels == "full" else "limited"]
        kept = {} if is_rgb else dict.fromkeys(("src_color_range", "dst_color_range"), code)
        frame = frame.reformat(format=f"gbrp{depth}" if is_rgb else name, **kept)
    if is_rgb:
        matrix, levels = NO_MATRIX, "full"
    format, size = FORMATS[name], (frame.height, frame.width)
    planes = planes_of(frame, format, byte_order)
    crop = crop if min(crop.size_within(*size)) > 0 else Crop()  # players ignore such a crop too
    # PyAV does not give the siting. JPEG's is the centre, and most codecs' the left.
    siting = "center" if layout.name.startswith("yuvj") else "left"
    return Frame(
        number, planes, format, size, matrix, levels, siting, turn, notes, crop, "software"
    )


def _orientation(frame: Any) -> tuple[Turn, tuple[str, ...]]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Turn(), ()
    # A pixel (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    notes = ("asks for a turn that is no right angle; making the nearest",) if a and b else ()
    return Turn(False, a < 0, d < 0) if abs(a) >= abs(b) else Turn(True, c < 0, b < 0), notes
