"""Undistorted, upright copies of the photos and their masks, at four sizes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera
from glimt.image.resample.options import WarpInterpolation
from glimt.image.resample.resize.api import resize
from glimt.image.resample.warp.undistortion import undistort
from glimt.io.images.files import write_image
from glimt.io.images.photos import ColorPhoto
from glimt.pipelines.reconstruction.names import IMAGES, MASKS, mask_name
from glimt.pipelines.reconstruction.undistortion import REDUCTIONS, Pinhole, quarter_turns
from glimt.runtime.device import Device
from glimt.runtime.interchange import asarray

_SUFFIXES = ("", *(f"_{reduction}" for reduction in REDUCTIONS))  # of the folders


def undistorted_copies(
    photo: ColorPhoto,
    mask: NDArray[np.bool_] | None,
    name: str,
    camera: Camera,
    pinhole: Pinhole,
    device: Device,
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each file's path within the scene's folder, and its pixels."""
    turns, has_alpha = quarter_turns(photo.tags.orientation), photo.pixels.shape[2] == 4
    sizes = [(pinhole.size[0] // r, pinhole.size[1] // r) for r in REDUCTIONS]

    def pyramid(
        pixels: NDArray[np.uint8], interpolation: WarpInterpolation, **options: Any
    ) -> list[Any]:
        full = undistort(
            asarray(pixels, device=device),
            camera,
            target=pinhole.camera,
            size=pinhole.size,
            interpolation=interpolation,
            mode="nearest",
            **options,
        )
        levels = full, *(resize(full, size, interpolation="area", **options) for size in sizes)
        return [np.rot90(level.numpy(), turns) for level in levels]

    for suffix, level in zip(
        _SUFFIXES, pyramid(photo.pixels, "cubic", alpha=has_alpha), strict=True
    ):
        yield f"{IMAGES}{suffix}/{name}", level
    if mask is not None:
        for suffix, level in zip(_SUFFIXES, pyramid(mask * np.uint8(255), "linear"), strict=True):
            yield f"{MASKS}{suffix}/{mask_name(name)}", level > 127


def save_copies(folder: Path, copies: Iterable[tuple[str, NDArray[Any]]]) -> None:
    for path, pixels in copies:
        (folder / path).parent.mkdir(exist_ok=True)
        write_image(folder / path, pixels)
