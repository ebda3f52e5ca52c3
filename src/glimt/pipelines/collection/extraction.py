"""One photo's features: SIFT (Lowe 2004) as RootSIFT (Arandjelovic and Zisserman 2012).

The settings and the coordinates are COLMAP's. A result depends on its photo alone, wherever it is
computed.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.features.sift.api import SIFT
from glimt.features.sift.results import Features
from glimt.io.fingerprints import Fingerprint, fingerprint_of
from glimt.io.images.photo_tags import PhotoTags
from glimt.io.images.photos import Photo, read_photo
from glimt.pipelines.collection.folders import PhotoFile
from glimt.pipelines.collection.settings import PhotoSettings
from glimt.runtime.device import Device

_LARGEST_BATCH = 8


class Unreadable(NamedTuple):
    name: str
    reason: str


class Decoded(NamedTuple):
    name: str
    photo: Photo
    fingerprint: Fingerprint | None


class PhotoFeatures(NamedTuple):
    """Only a database needs the fingerprint, and more of a keypoint than its x and y."""

    name: str
    fingerprint: Fingerprint | None
    size: tuple[int, int]
    tags: PhotoTags
    keypoints: NDArray[np.float32]  # (N, 6): x, y and a 2x2 frame; or (N, 2)
    descriptors: NDArray[np.uint8]


def decode(
    file: PhotoFile, settings: PhotoSettings, for_database: bool = True
) -> Decoded | Unreadable:
    name = file.name
    if name != (spelled := name.encode(errors="backslashreplace").decode()):
        return Unreadable(spelled, "its name is not UTF-8")
    try:
        photo = read_photo(file.path, settings.max_size, file.mask)
        fingerprint = fingerprint_of(file.path, None, file.mask) if for_database else None
    except (OSError, ValueError) as error:
        return Unreadable(name, getattr(error, "strerror", None) or str(error))
    return Decoded(name, photo, fingerprint)


def sift_for(settings: PhotoSettings, device: Device) -> SIFT:
    return SIFT(
        max_features=settings.max_features,
        keep="coarse",  # as COLMAP does; retrieval counts on this order
        contrast_threshold=settings.contrast_threshold,
        max_orientations=2,
        normalization="root",
        origin="corner",
        max_size=settings.max_size,
        too_large="skip",
        device=device,
    )


def extract(decoded: Decoded | Unreadable, sift: SIFT) -> PhotoFeatures | Unreadable:
    if isinstance(decoded, Unreadable):
        return decoded
    try:
        return _features_of(decoded, sift(decoded.photo.gray, mask=decoded.photo.visible))
    except ValueError as error:
        return Unreadable(decoded.name, str(error))


def extract_together(
    batch: Sequence[Decoded | Unreadable], sift: SIFT
) -> list[PhotoFeatures | Unreadable]:
    """The same results. Small photos share their launches, and the waits for those."""
    plain = [each for each in batch if isinstance(each, Decoded) and each.photo.visible is None]
    if len(plain) == len(batch) > 1:
        with suppress(ValueError):  # one by one, the photo at fault is named
            return [*map(_features_of, plain, sift.batch([each.photo.gray for each in plain]))]
    return [extract(each, sift) for each in batch]


def batches_of(
    photos: Iterable[Decoded | Unreadable], most_pixels: int
) -> Iterator[list[Decoded | Unreadable]]:
    """Each ends with the photo that brings it to so many pixels."""
    batch, pixels = [], 0
    for each in photos:
        batch.append(each)
        pixels += each.photo.gray.size if isinstance(each, Decoded) else most_pixels
        if pixels >= most_pixels or len(batch) == _LARGEST_BATCH:
            yield batch
            batch, pixels = [], 0
    if batch:
        yield batch


def _features_of(decoded: Decoded, found: Features) -> PhotoFeatures:
    name, photo, fingerprint = decoded
    keypoints = found.xy
    if fingerprint is not None:
        angle = found.angle.astype(np.float64)  # so that rounding hides NumPy's choice of sine
        cos, sin = found.scale * np.cos(angle), found.scale * np.sin(angle)
        keypoints = np.column_stack([found.xy, cos, -sin, sin, cos])
    features = (keypoints * photo.reduction).astype(np.float32, copy=False), found.descriptors
    return PhotoFeatures(name, fingerprint, photo.size, photo.tags, *features)
