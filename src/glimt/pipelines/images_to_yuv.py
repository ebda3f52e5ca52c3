"""Image files to a raw YUV or Y4M file."""

import warnings
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glimt.image.color.formats import format_named
from glimt.image.color.yuv import rgb_to_yuv
from glimt.io.images.files import read_image
from glimt.io.images.sequences import images_in
from glimt.io.video import y4m
from glimt.io.video.clips import is_video, suffix_of
from glimt.io.video.raw_yuv import implied_format
from glimt.pipelines.monitor import Monitor
from glimt.runtime.device import Device
from glimt.runtime.interchange import asarray
from glimt.util.files import check_output, replacing


class WrittenYuv(NamedTuple):
    frames: int
    sides: str  # WIDTHxHEIGHT
    format: str
    matrix: str
    range: str


def images_to_yuv(
    sources: list[Path],
    out: Path,
    numbers: range,
    format_name: str | None,
    colors: dict[str, Any],
    rate: Fraction | None,
    device: Device,
    monitor: Monitor,
) -> WrittenYuv:
    """`sources` are images, folders or patterns, and `colors` options of `rgb_to_yuv`."""
    paths = [path for source in sources for path in images_in(source)]
    check_output(out, paths)
    paths = paths[numbers.start : numbers.stop : numbers.step]
    if not paths:
        raise ValueError("--frames selects none of the images")
    format = format_named(format_name or implied_format(out) or "i420")
    if format != format_named(implied_format(out) or format.name):
        raise ValueError(f"--format {format_name} disagrees with the suffix of {out}")
    colors = {"matrix": "bt601", "range": "limited", **colors}
    is_y4m = suffix_of(out) == ".y4m"
    if rate is not None and not is_y4m:
        warnings.warn(f"{out} is raw YUV, which cannot state --fps; a .y4m file can", stacklevel=2)
    if is_y4m:
        space, colors["siting"] = y4m.color_space(format, colors.get("siting"))
    size, rate, stopwatch = None, rate or Fraction(25), monitor.stopwatch
    with replacing(out) as file:
        for path in monitor.progress(paths, "Converting"):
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
    return WrittenYuv(
        len(paths), _sides(image.shape), format.name, colors["matrix"], colors["range"]
    )


def _read_opaque(path: Path) -> Any:
    if is_video(path, has_size=False):
        raise ValueError(f"{path} is a video, which becomes images; YUV is made from images")
    image = read_image(path)
    image = image.astype(np.float32) if image.dtype.kind == "f" else image
    if image.dtype not in (np.uint8, np.uint16, np.float32):
        raise ValueError(f"{path} holds {image.dtype}; YUV is made from 8 or 16 bits, or floats")
    return image[..., 0] if image.shape[2:] == (2,) else image


def _sides(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"
