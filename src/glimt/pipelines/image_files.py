"""One operation, from an image file to an image file or from a folder to a folder."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.io.images.files import HEIF_SUFFIXES, image_format, read_image, write_image
from glimt.io.images.sequences import images_in
from glimt.pipelines.monitor import Monitor
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.interchange import asarray
from glimt.util.files import check_output

NAMED_WEIGHTS = {
    "sharpen": ((0, -1, 0), (-1, 5, -1), (0, -1, 0)),
    "edges": ((-1, -1, -1), (-1, 8, -1), (-1, -1, -1)),
    "emboss": ((-2, -1, 0), (-1, 1, 1), (0, 1, 2)),
}


@dataclass(frozen=True)
class Transform:
    apply: Callable[[Array], Any]
    description: str
    keeps_alpha: bool = True  # alpha bypasses `apply`, which then must keep the image's size


class Transformed(NamedTuple):
    target: Path  # the file or the folder
    done: int
    total: int


def transform_files(
    source: Path,
    target: Path,
    transform: Transform,
    device: Device,
    monitor: Monitor,
    *,
    quality: int = 95,
    show: Callable[[NDArray[Any], NDArray[Any]], None] | None = None,
) -> Transformed:
    """A folder's bad images are skipped. `show` gets the first image, before and after."""
    files, is_folder, done = _files(source, target), source.is_dir(), 0
    for image, result in monitor.progress(files, transform.description):
        try:
            with monitor.stopwatch.stage("reading"):
                before = read_image(image)
            after = _apply(transform, before, device, monitor, warm_up=monitor.timed and not done)
            with monitor.stopwatch.stage("writing"):
                write_image(result, after, quality=quality)
        except (ImportError, OSError, TypeError, ValueError) as error:
            # A disk that is full for this image will be so for the next.
            if not is_folder or getattr(error, "filename", None) == os.fspath(result):
                raise
            monitor.skipped(f"{image.name}: {error}")
            continue
        if show and not done:
            show(before, after)
        done += 1
    return Transformed(target if is_folder else files[0][1], done, len(files))


def _files(source: Path, target: Path) -> list[tuple[Path, Path]]:
    """Each input with its output, all checked before any is written."""
    source.stat()  # names a missing input, before anything is said about the output
    if not source.is_dir():
        target = target / _output_name(source) if target.is_dir() else target
        image_format(target)
        check_output(target, [source])
        return [(source, target)]
    images = images_in(source)
    if target.is_file():
        raise ValueError(f"{source} is a folder, so {target} must be one too")
    if target.exists() and os.path.samefile(source, target):
        raise ValueError(f"{target} is also the input: choose another folder for the output")
    files = {target / _output_name(image): image for image in images}
    if clashing := set(images) - set(files.values()):
        raise ValueError(f"{min(clashing)} and another input would write the same file")
    target.mkdir(parents=True, exist_ok=True)
    for result, image in files.items():
        check_output(result, [image])
    return [(image, result) for result, image in files.items()]


def _output_name(image: Path) -> str:
    """HEIC is read but not written."""
    return f"{image.name}.png" if image.suffix.lower() in HEIF_SUFFIXES else image.name


def _apply(
    transform: Transform, image: NDArray[Any], device: Device, monitor: Monitor, warm_up: bool
) -> NDArray[Any]:
    stage = monitor.stopwatch.stage
    if image.dtype == np.float64:
        warnings.warn("float64 images are processed and written as float32", stacklevel=3)
        image = image.astype(np.float32)
    has_alpha = transform.keeps_alpha and image.shape[2:] in ((2,), (4,))
    with stage("upload"):
        pixels = asarray(image[..., :-1] if has_alpha else image, device=device)
    if warm_up:
        with stage("first run"):
            transform.apply(pixels)
    with stage("kernel"):
        result = transform.apply(pixels)
    with stage("download"):
        after = result.numpy()
    if has_alpha and after.dtype == bool:  # beside alpha, it needs the image's own white
        white = 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
        after = after * image.dtype.type(white)
    return np.dstack([after, image[..., -1]]) if has_alpha else after
