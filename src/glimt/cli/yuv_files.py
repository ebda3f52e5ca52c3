"""The half of `glimt convert` that makes raw YUV and Y4M files from images."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from glimt.cli.common import (
    note,
    progress,
)
from glimt.image.color.formats import format_named
from glimt.image.color.yuv import rgb_to_yuv
from glimt.io.images.files import read_image
from glimt.io.video import y4m
from glimt.io.video.clips import is_video, suffix_of
from glimt.io.video.raw_yuv import implied_format
from glimt.runtime.device import Device
from glimt.runtime.interchange import asarray
from glimt.util.files import replacing
from glimt.util.stopwatch import Stopwatch


def write_yuv(
    paths: list[Path],
    out: Path,
    format_name: str | None,
    colors: dict[str, Any],
    fps: str | None,
    device: Device,
    stopwatch: Stopwatch,
) -> None:
    format = format_named(format_name or implied_format(out) or "i420")
    if format != format_named(implied_format(out) or format.name):
        raise ValueError(f"--format {format_name} disagrees with the suffix of {out}")
    colors = {"matrix": "bt601", "range": "limited", **colors}
    is_y4m = suffix_of(out) == ".y4m"
    rate = _rate("25" if fps is None else fps)
    if fps is not None and not is_y4m:
        note(f"glimt: note: {out} is raw YUV, which cannot state --fps; a .y4m file can")
    if is_y4m:
        space, colors["siting"] = y4m.color_space(format, colors.get("siting"))
    size = None
    with replacing(out) as file:
        for path in progress(paths, "Converting"):
            with stopwatch.stage("reading"):
                image = _read_opaque(path)
            if size is None and is_y4m:
                file.write(y4m.header_line(image.shape[:2], space, colors["range"], rate))
            size = size or image.shape[:2]
            if image.shape[:2] != size:
                raise ValueError(
                    f"{path} is {_sides(image.shape)}, but {paths[0]} is {_sides(size)}"
                )
            with stopwatch.stage("upload"):
                pixels = asarray(image, device=device)
            with stopwatch.stage("conversion"):
                frame = rgb_to_yuv(pixels, format.name, **colors)
            with stopwatch.stage("download"):
                samples = frame.numpy()
            with stopwatch.stage("writing"):
                file.write(y4m.FRAME_LINE * is_y4m)
                file.write(samples.data)
    count = "1 frame" if len(paths) == 1 else f"{len(paths):,} frames"
    note(
        f"Wrote {out}: {count} of {_sides(image.shape)} {format.name}, "
        f"{colors['matrix']}, {colors['range']} range"
    )


def _read_opaque(path: Path) -> Any:
    if is_video(path, has_size=False):
        raise ValueError(f"{path} is a video, which becomes images; YUV is made from images")
    try:
        image = read_image(path)
    except OSError as error:  # `replacing` would blame the output
        raise ValueError(f"{path}: {error.strerror}") from None
    if image.dtype not in (np.uint8, np.uint16, np.float32):
        raise ValueError(f"{path} holds {image.dtype}; YUV is made from 8 or 16 bits, or floats")
    return image[..., 0] if image.shape[2:] == (2,) else image


def _sides(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"


def _rate(text: str) -> Fraction:
    try:
        rate = Fraction(text)
    except (ValueError, ZeroDivisionError):
        rate = Fraction(0)
    if not Fraction(1, 1000) <= rate <= 10_000:
        raise ValueError(f"--fps {text} must be from 0.001 to 10000, such as 25 or 30000/1001")
    return rate.limit_denominator(10_000)
