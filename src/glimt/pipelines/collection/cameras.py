"""A photo's camera from its EXIF, and which photos share one."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from glimt.io.colmap.records import PANORAMA, CameraRecord, ExtractedPhoto
from glimt.io.images.photo_tags import PhotoTags
from glimt.pipelines.collection.extraction import PhotoFeatures
from glimt.pipelines.collection.settings import PhotoSettings
from glimt.util.sizes import Size

SensorTable = Callable[[str, str], float | None]  # a make and a model to millimetres of width

# By EXIF orientation.
_GRAVITY = {1: (0.0, 1.0, 0.0), 3: (0.0, -1.0, 0.0), 6: (1.0, 0.0, 0.0), 8: (-1.0, 0.0, 0.0)}
_GUESSED_FOCAL = 1.2  # times the longer side, as in COLMAP
_FILM_DIAGONAL_MM = 43.27
_NARROWEST_SENSOR_MM = 2.5
_NARROWEST_PANORAMA = 1000  # pixels; a smaller picture of that shape is more likely a crop
_TABLE_TOLERANCE = 1.3  # its widths are nominal


class CameraChooser:
    """Gives photos their cameras, and collects warnings about them."""

    def __init__(self, settings: PhotoSettings, sensor_table: SensorTable | None) -> None:
        self._settings, self._sensor_table = settings, sensor_table
        self._sizes: set[Size] = set()
        self._bodies: set[str] = set()
        self._examples: dict[str, str] = {}  # a doubt, and the first photo that raised it

    def with_camera(self, photo: PhotoFeatures) -> ExtractedPhoto:
        name, size, tags, model = photo.name, photo.size, photo.tags, self._settings.camera_model
        self._sizes.add(size)
        self._bodies.update([tags.serial] if tags.serial else [])
        if doubt := _doubt_about_projection(tags, size, model):
            self._examples.setdefault(doubt, name)
        return ExtractedPhoto(
            name=name,
            fingerprint=photo.fingerprint,
            camera=camera_of(tags, size, model, self._sensor_table),
            camera_key=camera_key(tags, size, self._settings.single_camera),
            gravity=_GRAVITY.get(tags.orientation or 0),
            position=tags.position if tags.position and math.isfinite(tags.position[2]) else None,
            keypoints=photo.keypoints,
            descriptors=photo.descriptors,
        )

    def doubts(self) -> Iterator[str]:
        if self._settings.single_camera and len(self._sizes) > 1:
            yield f"the photos have {len(self._sizes)} sizes, so each size has a camera"
        if self._settings.single_camera and len(self._bodies) > 1:
            yield (
                f"the photos are from {len(self._bodies)} camera bodies, which --single-camera "
                "gives one calibration"
            )
        yield from (f"{name} {doubt}" for doubt, name in self._examples.items())


def _doubt_about_projection(tags: PhotoTags, size: Size, model: str) -> str | None:
    if is_panorama(tags, size):
        if model == PANORAMA:
            return None
        return f"is a 360-degree panorama, so it and its like get the camera model {PANORAMA}"
    if tags.is_equirectangular:
        return "is part of a panorama, which no camera model fits: leave such photos out"
    if model == PANORAMA and not _is_twice_as_wide(size):
        return f"is not twice as wide as it is high, as a photo of the model {PANORAMA} must be"
    if model != PANORAMA and _is_twice_as_wide(size) and size[1] >= _NARROWEST_PANORAMA:
        return f"is shaped like a 360-degree panorama: if it is one, add --camera-model {PANORAMA}"
    return None


def _is_twice_as_wide(size: Size) -> bool:
    return abs(size[1] - 2 * size[0]) <= 2


def camera_of(
    tags: PhotoTags, size: Size, model: str, sensor_table: SensorTable | None = None
) -> CameraRecord:
    if model == PANORAMA or is_panorama(tags, size):
        return CameraRecord.centered(PANORAMA, size, 0, False)
    return CameraRecord.centered(model, size, *_focal_length(tags, size, sensor_table))


def camera_key(tags: PhotoTags, size: Size, single_camera: bool) -> str | None:
    """Photos share a camera if this is equal and not None. Databases store it."""
    shape = f"{size[1]}x{size[0]}" + "-panorama" * is_panorama(tags, size)
    if single_camera or is_panorama(tags, size):
        return shape
    focal = tags.focal_35mm or tags.focal_mm
    if not (tags.make and tags.model and focal):
        return None
    body = f"-{tags.serial}" if tags.serial else ""
    return f"{tags.make}-{tags.model}-{np.float32(focal):.6f}-{shape}{body}"


def is_panorama(tags: PhotoTags, size: Size) -> bool:
    """Of the whole sphere, which is the only kind that COLMAP has a model for."""
    return tags.is_equirectangular and _is_twice_as_wide(size)


def _focal_length(
    tags: PhotoTags, size: Size, sensor_table: SensorTable | None
) -> tuple[float, bool]:
    """In pixels, and whether it can be trusted.

    A photo with the shape that EXIF states was at most resized. One of another shape was cropped,
    and perhaps resized as well, so its focal length is only a start.
    """
    stated = tags.stated_size or size
    scale = max(size) / max(stated)
    is_whole = abs(min(stated) * scale - min(size)) <= 1 + 0.01 * min(size)
    is_whole &= not tags.is_equirectangular
    if tags.focal_35mm:
        return tags.focal_35mm / _FILM_DIAGONAL_MM * math.hypot(*size), is_whole
    if tags.focal_mm:
        width = max(stated) / tags.pixels_per_mm if tags.pixels_per_mm else None
        listed = sensor_table and tags.make and tags.model and sensor_table(tags.make, tags.model)
        # An editor may have rewritten the size, and left the sensor's resolution as it was.
        if width and tags.stated_size and width < _NARROWEST_SENSOR_MM:
            width = None
        if width and listed and listed > _TABLE_TOLERANCE * width:
            width, is_whole = listed, False
        if width := width or listed or None:
            return tags.focal_mm / width * max(size), is_whole
    return _GUESSED_FOCAL * max(size), False
