"""A photo as COLMAP sees it: the pixels as stored, with no EXIF rotation, and what EXIF says."""

import hashlib
import io
import math
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import GPS, IFD, Base

NAME_TAGS = (Base.Make, Base.Model)
# All that COLMAP works out a focal length from, with the type of each.
FOCAL_TAGS = {
    Base.FocalLength: float,
    Base.FocalLengthIn35mmFilm: int,
    Base.FocalPlaneXResolution: float,
    Base.FocalPlaneResolutionUnit: int,
    Base.ExifImageWidth: int,
}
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

Lens = tuple[tuple[int, str | int | float], ...]  # (EXIF tag, value)


class Fingerprint(NamedTuple):
    """An equal stamp means equal content. A copy has another stamp, but the same digest."""

    stamp: str
    digest: str


class PhotoFacts(NamedTuple):
    fingerprint: Fingerprint
    size: tuple[int, int]  # (height, width)
    lens: Lens
    orientation: int | None
    position: tuple[float, float, float] | None  # latitude, longitude, altitude


class Photo(NamedTuple):
    facts: PhotoFacts
    gray: NDArray[Any]
    reduction: int  # the photo's pixels along one of `gray`'s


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
        stamp, content = stamp_of(path), path.read_bytes()
        return _decode(content, Fingerprint(stamp, hashlib.sha256(content).hexdigest()), max_size)
    except UnidentifiedImageError:
        raise ValueError("it is not an image that Pillow can read") from None
    except MemoryError:
        raise
    except Exception as error:  # a damaged file makes Pillow's parsers raise all kinds
        raise ValueError(getattr(error, "strerror", None) or str(error)) from None


def _decode(content: bytes, fingerprint: Fingerprint, max_size: int) -> Photo:
    picture: Any = Image.open(io.BytesIO(content))
    picture.decodermaxblock = len(content)  # one call, during which other threads run
    lens, orientation, position = _exif(picture)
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
    facts = PhotoFacts(fingerprint, (height, width), lens, orientation, position)
    return Photo(facts, _gray(picture), reduction)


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


def _exif(picture: Image.Image) -> tuple[Lens, int | None, tuple[float, float, float] | None]:
    """Whatever is missing, damaged or senseless is left out: the pixels are still of use."""
    lens: list[tuple[int, str | int | float]] = []
    orientation = position = None
    with suppress(Exception):
        exif = picture.getexif()
        if exif.get(Base.Orientation) in range(1, 9):
            orientation = int(exif[Base.Orientation])
        lens += [(int(tag), exif[tag]) for tag in NAME_TAGS if isinstance(exif.get(tag), str)]
        details = exif.get_ifd(IFD.Exif)
        for tag, kind in FOCAL_TAGS.items():
            with suppress(KeyError, TypeError, ValueError):
                if 0 < details[tag] < (1 << 16 if kind is int else 1e9):
                    lens.append((int(tag), kind(details[tag])))
        position = _position(exif.get_ifd(IFD.GPSInfo))
    return tuple(lens), orientation, position


def _position(gps: dict[int, Any]) -> tuple[float, float, float] | None:
    def degrees(tag: int, reference: int, negative: str) -> float:
        size = sum(float(part) / 60**place for place, part in enumerate(gps[tag]))
        return -size if gps.get(reference) == negative else size

    if not {GPS.GPSLatitude, GPS.GPSLongitude, GPS.GPSAltitude} <= gps.keys():
        return None
    position = (
        degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef, "S"),
        degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef, "W"),
        float(gps[GPS.GPSAltitude]) * (-1 if gps.get(GPS.GPSAltitudeRef) in (1, b"\1") else 1),
    )
    return position if all(map(math.isfinite, position)) else None


def thumbnail(path: Path, side: int) -> Image.Image | None:
    """As a viewer shows it; None if it cannot be read."""
    from PIL import ImageOps

    with suppress(Exception), Image.open(path) as picture:
        picture.thumbnail((side, side))
        return ImageOps.exif_transpose(picture).convert("RGB")
    return None
