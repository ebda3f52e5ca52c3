"""A photo as COLMAP sees it: grey, with no EXIF rotation, and with what its tags say."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.io.images.files import open_image
from glimt.io.images.photo_tags import PhotoTags, tags_of
from glimt.io.images.pillow import PillowImage
from glimt.io.images.stored import upright

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SENSOR_BITS = 8, 10, 12, 14, 16


class Fingerprint(NamedTuple):
    """An equal stamp means equal content. A copy has another stamp, but the same digest."""

    stamp: str
    digest: str


class Photo(NamedTuple):
    fingerprint: Fingerprint
    size: tuple[int, int]  # (height, width)
    tags: PhotoTags
    gray: NDArray[Any]
    reduction: int  # the photo's pixels along one of `gray`'s
    visible: NDArray[np.bool_] | None  # where `gray` is at least half opaque; None for everywhere


def stamp_of(path: Path) -> str:
    status = path.stat()  # tools that edit photos often put the modification time back
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def fingerprint_of(path: Path, known: Fingerprint | None = None) -> Fingerprint:
    """Reads the file unless it still has `known`'s stamp."""
    stamp = stamp_of(path)
    if known is not None and known.stamp == stamp:
        return known
    with path.open("rb") as file:
        return Fingerprint(stamp, hashlib.file_digest(file, "sha256").hexdigest())


def read_photo(path: Path, max_size: int) -> Photo:
    """A JPEG whose longer side exceeds `max_size` is decoded at a half, a quarter or an eighth.

    Raises ValueError with the bare reason if it cannot be read.
    """
    try:
        with path.open("rb") as file:
            image = open_image(file)  # which refuses too many pixels from the header alone
            fingerprint, tags = fingerprint_of(path), tags_of(image.exif, image.xmp)
            if isinstance(image, PillowImage) and image.format == "JPEG":
                return Photo(fingerprint, image.size, tags, *image.jpeg_luma(max_size), None)
            pixels = image.pixels()
    except (OSError, ImportError) as error:
        raise ValueError(getattr(error, "strerror", None) or str(error)) from None
    gray, visible = _gray(pixels), None
    if (opacity := _opacity(pixels)) is not None:
        visible = opacity >= 0.5
        # Descriptors reach beyond a cut-out's edge. Its own mean adds the least contrast there.
        background = np.float32(gray[visible].mean() if visible.any() else 0)
        blended = np.where(opacity > 0, background + (gray - background) * opacity, background)
        gray = (blended if gray.dtype.kind == "f" else blended.round()).astype(gray.dtype)
    return Photo(fingerprint, image.size, tags, gray, 1, visible)


def _gray(pixels: NDArray[Any]) -> NDArray[Any]:
    """uint8, uint16 or float32. A sensor's 10 to 14 bits are stretched over the 16."""
    is_color = pixels.shape[2:] >= (3,)
    if is_color and pixels.dtype == np.uint8:
        return np.asarray(Image.fromarray(pixels).convert("L"))
    gray = np.atleast_3d(pixels)[..., 0]
    if is_color:
        gray = (pixels[..., :3] * _LUMA).sum(axis=2)
    if pixels.dtype.kind == "f":
        return np.ascontiguousarray(gray, np.float32)
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(gray)
    levels = gray.round().clip(0, 65535).astype(np.uint16)
    bits = next(bits for bits in _SENSOR_BITS if int(levels.max()) >> bits == 0)
    return np.asarray(levels << 16 - bits)


def _opacity(pixels: NDArray[Any]) -> NDArray[np.float32] | None:
    """From 0 to 1; None if all is opaque."""
    if pixels.shape[2:] not in ((2,), (4,)):
        return None
    alpha = pixels[..., -1]
    opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
    return None if alpha.min() >= opaque else alpha.astype(np.float32) / np.float32(opaque)


def thumbnail(path: Path, side: int) -> NDArray[Any] | None:
    """Upright, and from every few pixels if it is far larger. None if it cannot be read."""
    with suppress(OSError, ImportError, ValueError), path.open("rb") as file:
        image = open_image(file)
        step = max(max(image.size) // (4 * side), 1)
        return upright(image.pixels()[::step, ::step], image.orientation)
    return None
