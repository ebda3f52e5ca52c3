"""A photo as COLMAP sees it: the pixels as stored, with no EXIF rotation, and what EXIF says."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from glimt.io.images.photo_tags import PhotoTags, tags_of

_TURN = Image.Transpose
_UNDO_ORIENTATION = {
    2: _TURN.FLIP_LEFT_RIGHT,
    3: _TURN.ROTATE_180,
    4: _TURN.FLIP_TOP_BOTTOM,
    5: _TURN.TRANSPOSE,
    6: _TURN.ROTATE_90,
    7: _TURN.TRANSVERSE,
    8: _TURN.ROTATE_270,
}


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
        with Image.open(path) as picture:  # refuses too many pixels from the header alone
            return _decode(picture, fingerprint_of(path), max_size)
    except UnidentifiedImageError:
        raise ValueError("it is not an image that Pillow can read") from None
    except MemoryError:
        raise
    except Exception as error:  # a damaged file makes Pillow's parsers raise all kinds
        raise ValueError(getattr(error, "strerror", None) or str(error)) from None


def _decode(picture: Any, fingerprint: Fingerprint, max_size: int) -> Photo:
    picture.decodermaxblock = 1 << 24  # few calls, during which other threads run
    tags = _tags(picture)
    orientation = tags.orientation
    width, height = picture.size
    reduction = 1
    if picture.format in ("JPEG", "MPO"):
        wanted = next((r for r in (1, 2, 4) if max(width, height) <= r * max_size), 8)
        # A JPEG's luma is its grey image, so its colour need not be worked out.
        _, box = picture.draft("L", (max(width // wanted, 1), max(height // wanted, 1)))
        reduction = round(width / box[2])
    elif picture.format == "TIFF" and orientation in _UNDO_ORIENTATION:  # Pillow always turns these
        picture = picture.transpose(_UNDO_ORIENTATION[orientation])
        width, height = picture.size
    gray, visible = _gray(picture), None
    if picture.has_transparency_data:
        gray, visible = _without_hidden_pixels(
            gray, np.asarray(picture.convert("LA"))[..., 1] / 255
        )
    return Photo(fingerprint, (height, width), tags, gray, reduction, visible)


def _without_hidden_pixels(
    gray: NDArray[Any], opacity: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """On a plain background of its own mean, since descriptors reach beyond a cut-out's edge."""
    if opacity.min() == 1:
        return gray, None
    visible = opacity >= 0.5
    background = gray[visible].mean() if visible.any() else 0
    blended = background + (gray - np.float32(background)) * opacity
    return (blended if gray.dtype.kind == "f" else blended.round()).astype(gray.dtype), visible


def _gray(picture: Image.Image) -> NDArray[Any]:
    if picture.mode == "F":
        return np.asarray(picture)
    if picture.mode.startswith("I"):
        return np.asarray(picture).clip(0, 65535).astype(np.uint16)
    # np.asarray would copy twice, and hold up every other thread meanwhile.
    pixels = np.empty(picture.size[::-1], np.uint8)
    target = Image.frombuffer("L", picture.size, pixels, "raw", "L", 0, 1)
    target.readonly = 0
    target.paste(picture)
    return pixels


def _tags(picture: Image.Image) -> PhotoTags:
    with suppress(Exception):
        return tags_of(picture.getexif(), picture.info.get("xmp", b""))
    return PhotoTags()


def thumbnail(path: Path, side: int) -> Image.Image | None:
    """As a viewer shows it; None if it cannot be read."""
    from PIL import ImageOps

    with suppress(Exception), Image.open(path) as picture:
        picture.thumbnail((side, side))
        return ImageOps.exif_transpose(picture).convert("RGB")
    return None
