"""A photo as COLMAP sees it: with no EXIF rotation, and with what its tags say."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.io.images.files import open_image
from glimt.io.images.photo_tags import PhotoTags, tags_of
from glimt.io.images.pillow import PillowImage
from glimt.io.images.stored import StoredImage, as_stored, upright
from glimt.util.sizes import width_by_height

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SENSOR_BITS = 8, 10, 12, 14, 16


class Photo(NamedTuple):
    size: tuple[int, int]  # (height, width)
    tags: PhotoTags
    gray: NDArray[Any]
    reduction: int  # the photo's pixels along one of `gray`'s
    visible: NDArray[np.bool_] | None  # where `gray` is half opaque and unmasked; None for all


class ColorPhoto(NamedTuple):
    size: tuple[int, int]
    tags: PhotoTags
    format: str
    pixels: NDArray[np.uint8]  # RGB or RGBA, perhaps smaller than `size`


def read_photo(path: Path, max_size: int, mask: Path | None = None) -> Photo:
    """A JPEG whose longer side exceeds `max_size` is decoded at a half, a quarter or an eighth.

    Raises ValueError with the bare reason if it cannot be read.
    """
    with _opened(path) as image:  # which refuses too many pixels from the header alone
        tags = tags_of(image.exif, image.xmp)
        if isinstance(image, PillowImage) and image.format == "JPEG":
            (gray, reduction), visible = image.jpeg_luma(max_size), None
        else:
            (gray, visible), reduction = _gray_and_visible(image.pixels()), 1
        if mask is not None:
            kept = read_mask(mask, image.size, tags.orientation, gray.shape)
            visible = kept if visible is None else visible & kept
    return Photo(image.size, tags, gray, reduction, visible)


def read_colors(path: Path, least_size: int | None = None) -> ColorPhoto:
    """A JPEG is decoded smaller, as long as its longer side stays at least `least_size`."""
    with _opened(path) as image:
        tags = tags_of(image.exif, image.xmp)
        if least_size and isinstance(image, PillowImage) and image.format == "JPEG":
            pixels = image.jpeg_colors(least_size)
        else:
            pixels = _eight_bit_colors(image.pixels())
    return ColorPhoto(image.size, tags, image.format, pixels)


def read_mask(
    path: Path, size: tuple[int, int], orientation: int | None, shape: tuple[int, ...]
) -> NDArray[np.bool_]:
    """Where a photo of this stored `size` is to be used, as it is stored, resampled to `shape`.

    A mask lies over its photo as a viewer shows both, unless only the stored photo has its shape.
    """
    try:
        with _opened(path) as image:
            pixels = upright(image.pixels(), image.orientation)
    except ValueError as error:
        raise ValueError(f"its mask {path}: {error}") from None
    if (opacity := _opacity(pixels)) is not None:  # a cut-out
        kept = opacity >= 0.5
    else:
        levels = np.atleast_3d(pixels)[..., : 3 if pixels.shape[2:] >= (3,) else 1].max(axis=2)
        kept = levels > (127 if image.format == "JPEG" else 0)  # JPEG's black is not quite 0
    for stored in as_stored(kept, orientation), kept:
        scale = max(stored.shape) / max(size)
        if all(abs(a - b * scale) <= 1 for a, b in zip(stored.shape, size, strict=True)):
            return np.asarray(
                Image.fromarray(stored).resize([*shape[::-1]], Image.Resampling.NEAREST)
            )
    raise ValueError(
        f"its mask {path} is {width_by_height(kept.shape)}, which is not the shape of "
        f"{width_by_height(size)}"
    )


@contextmanager
def _opened(path: Path) -> Iterator[StoredImage]:
    try:
        with path.open("rb") as file:
            yield open_image(file)
    except (OSError, ImportError) as error:
        raise ValueError(getattr(error, "strerror", None) or str(error)) from None


def _gray_and_visible(pixels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    gray, visible = _gray(pixels), None
    if (opacity := _opacity(pixels)) is not None:
        visible = opacity >= 0.5
        # Descriptors reach beyond a cut-out's edge. Its own mean adds the least contrast there.
        background = np.float32(gray[visible].mean() if visible.any() else 0)
        blended = np.where(opacity > 0, background + (gray - background) * opacity, background)
        gray = (blended if gray.dtype.kind == "f" else blended.round()).astype(gray.dtype)
    return gray, visible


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
    return _stretched(gray)


def _eight_bit_colors(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """RGB, or RGBA if any of it is transparent."""
    opacity = _opacity(pixels)
    colors = np.atleast_3d(pixels)[..., : 3 if pixels.shape[2:] >= (3,) else 1]
    if colors.dtype.kind == "f":
        colors = np.rint(np.nan_to_num(colors).clip(0, 1) * 255).astype(np.uint8)
    elif colors.dtype != np.uint8:
        colors = (_stretched(colors) >> 8).astype(np.uint8)
    colors = np.broadcast_to(colors, (*colors.shape[:2], 3))
    if opacity is None:
        return np.ascontiguousarray(colors)
    return np.dstack([colors, np.rint(opacity.clip(0, 1) * 255).astype(np.uint8)])


def _stretched(values: NDArray[Any]) -> NDArray[np.uint16]:
    levels = values.round().clip(0, 65535).astype(np.uint16)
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
    with suppress(ValueError), _opened(path) as image:
        step = max(max(image.size) // (4 * side), 1)
        return upright(image.pixels()[::step, ::step], image.orientation)
    return None
