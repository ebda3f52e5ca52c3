"""What a photo's EXIF and XMP say of its camera and its place.

Whatever is missing, damaged or senseless is left out: the pixels are still of use.
"""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from PIL.ExifTags import GPS, IFD, Base
from PIL.Image import Exif

Position = tuple[float, float, float]  # latitude and longitude in degrees; metres up, or NaN

_MILLIMETRES_IN_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
# Google's photo sphere tag, as an attribute or as an element.
_EQUIRECTANGULAR = re.compile(rb"""ProjectionType\s*(=\s*["']|>)\s*equirectangular""", re.I)


class PhotoTags(NamedTuple):
    make: str | None = None
    model: str | None = None
    serial: str | None = None  # of the camera's body
    focal_mm: float | None = None
    focal_35mm: float | None = None
    pixels_per_mm: float | None = None  # on the sensor, for a picture of `stated_size`
    stated_size: tuple[int, int] | None = None  # (height, width); editors often leave it stale
    orientation: int | None = None
    position: Position | None = None
    is_equirectangular: bool = False


def tags_of(exif: Exif, xmp: bytes) -> PhotoTags:
    main, details, gps = (_directory(exif, ifd) for ifd in (None, IFD.Exif, IFD.GPSInfo))
    height, width, unit, resolution, orientation = (
        _positive(details.get(Base.ExifImageHeight)),
        _positive(details.get(Base.ExifImageWidth)),
        _positive(details.get(Base.FocalPlaneResolutionUnit)),
        _positive(details.get(Base.FocalPlaneXResolution)),
        _positive(main.get(Base.Orientation)),
    )
    xmp = xmp or main.get(Base.XMLPacket, b"")
    millimetres = _MILLIMETRES_IN_UNIT.get(int(unit or 0))
    return PhotoTags(
        make=_text(main.get(Base.Make)),
        model=_text(main.get(Base.Model)),
        serial=_text(details.get(Base.BodySerialNumber) or main.get(Base.CameraSerialNumber)),
        focal_mm=_positive(details.get(Base.FocalLength)),
        focal_35mm=_positive(details.get(Base.FocalLengthIn35mmFilm)),
        pixels_per_mm=resolution / millimetres if resolution and millimetres else None,
        stated_size=(math.ceil(height), math.ceil(width)) if height and width else None,
        orientation=int(orientation) if orientation and orientation in range(1, 9) else None,
        position=_position(gps),
        is_equirectangular=isinstance(xmp, bytes) and bool(_EQUIRECTANGULAR.search(xmp)),
    )


def _directory(exif: Exif, ifd: int | None) -> Mapping[int, Any]:
    with suppress(Exception):  # damage makes Pillow's parser raise all kinds
        return dict(exif if ifd is None else exif.get_ifd(ifd))
    return {}


def _text(value: Any) -> str | None:
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    return text.partition("\0")[0].strip() or None if isinstance(text, str) else None


def _positive(value: Any) -> float | None:
    with suppress(TypeError, ValueError, ZeroDivisionError):
        if 0 < float(value) < 1e9:
            return float(value)
    return None


def _position(gps: Mapping[int, Any]) -> Position | None:
    def degrees(tag: int, reference: int, negative: str) -> float:
        parts = gps[tag] if isinstance(gps[tag], tuple) else [gps[tag]]
        size = sum(float(part) / 60**place for place, part in enumerate(parts))
        return -size if (_text(gps.get(reference)) or "").upper().startswith(negative) else size

    try:
        latitude = degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef, "S")
        longitude = degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef, "W")
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    altitude = math.nan
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        altitude = float(gps[GPS.GPSAltitude])
    # A receiver with no fix says so, and may repeat an old position; or it writes zeros.
    is_void = _text(gps.get(GPS.GPSStatus)) in ("V", "v") or latitude == longitude == 0
    if is_void or not (abs(latitude) <= 90 and abs(longitude) <= 180):
        return None
    is_below_sea = gps.get(GPS.GPSAltitudeRef) in (1, b"\1")
    return latitude, longitude, -altitude if is_below_sea else altitude
