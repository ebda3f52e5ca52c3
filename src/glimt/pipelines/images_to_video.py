"""Image files to a video, Y4M or raw YUV file."""

import warnings
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from glimt.io.images.files import read_image
from glimt.io.images.sequences import images_in
from glimt.io.video.clips import is_raw, suffix_of
from glimt.io.video.writing import Written, write_frames
from glimt.pipelines.monitor import Monitor
from glimt.runtime.device import Device
from glimt.runtime.interchange import asarray
from glimt.util.files import check_output


def images_to_video(
    sources: list[Path],
    out: Path,
    numbers: range,
    format: str | None,
    colors: dict[str, Any],
    rate: Fraction | None,
    device: Device,
    monitor: Monitor,
) -> Written:
    """`sources` are images, folders or patterns, and `colors` options of `rgb_to_yuv`."""
    paths = [path for source in sources for path in images_in(source)]
    check_output(out, paths)
    paths = paths[numbers.start : numbers.stop : numbers.step]
    if not paths:
        raise ValueError("--frames selects none of the images")
    is_bare, stage = is_raw(out, has_size=False), monitor.stopwatch.stage
    if rate is not None and is_bare:
        warnings.warn(f"{out} is raw YUV, which cannot state --fps; a .y4m file can", stacklevel=2)
    if is_bare or suffix_of(out) == ".y4m":
        colors = {"range": "limited", **colors}  # for grey too

    def frames() -> Iterator[tuple[str, Any]]:
        for path in monitor.progress(paths, "Converting"):
            with stage("reading"):
                image = _read_opaque(path)
            with stage("upload"):
                pixels = asarray(image, device=device)
            yield str(path), pixels

    return write_frames(out, frames(), rate or Fraction(25), format, colors, stage=stage)


def _read_opaque(path: Path) -> Any:
    image = read_image(path)
    image = image.astype(np.float32) if image.dtype.kind == "f" else image
    if image.dtype not in (np.uint8, np.uint16, np.float32):
        raise ValueError(f"{path} holds {image.dtype}; YUV is made from 8 or 16 bits, or floats")
    if image.dtype == np.float32 and (largest := image.max()) > 2:
        warnings.warn(
            f"{path} holds floats up to {largest:g}, which are clipped at 1", stacklevel=2
        )
    return image[..., 0] if image.shape[2:] == (2,) else image
