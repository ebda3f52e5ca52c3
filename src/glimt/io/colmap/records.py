"""What COLMAP keeps of cameras and photos, and its numbering of pairs.

Pixels are in COLMAP's convention throughout: the first pixel's centre is (0.5, 0.5).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera
from glimt.io.colmap.model.cameras import MODELS, from_colmap
from glimt.io.fingerprints import Fingerprint
from glimt.io.images.photo_tags import Position

PAIR_BASE = 2147483647
PANORAMA = "EQUIRECTANGULAR"


class CameraRecord(NamedTuple):
    model: str
    size: tuple[int, int]  # (height, width)
    params: tuple[float, ...]  # in COLMAP's order for the model
    has_prior_focal: bool  # the focal length is known, and no mere guess

    @staticmethod
    def centered(model: str, size: tuple[int, int], focal: float, known: bool) -> "CameraRecord":
        """With no distortion, as COLMAP starts a camera."""
        height, width = size
        start = {"cx": width / 2, "cy": height / 2, "w": width, "h": height}
        start |= {"f": focal, "fx": focal, "fy": focal, "omega": 0.01, "beta": 1}
        params = tuple(float(start.get(name, 0)) for name in MODELS[model].split())
        return CameraRecord(model, size, params, known)

    def camera(self) -> Camera:
        """In glimt's convention, for pixels less a half. Raises for a model that glimt lacks."""
        return from_colmap(self.model, self.params)


class PhotoRecord(NamedTuple):
    image_id: int
    camera_id: int
    gravity: tuple[float, float, float] | None  # down, in the camera's frame, by EXIF orientation
    position: Position | None


class ExtractedPhoto(NamedTuple):
    """A photo on its way into a store."""

    name: str
    fingerprint: Fingerprint | None  # a database needs it
    camera: CameraRecord
    camera_key: str | None  # photos with one key share the camera of the first
    gravity: tuple[float, float, float] | None
    position: Position | None
    keypoints: NDArray[np.float32]  # (N, 6): x, y and a 2x2 frame
    descriptors: NDArray[np.uint8]  # (N, 128)


def pair_ids(pairs: NDArray[np.int64]) -> NDArray[np.int64]:
    """COLMAP's number for each of (P, 2) image ids, which may come in either order."""
    return np.asarray(pairs.min(axis=1) * PAIR_BASE + pairs.max(axis=1))


def image_ids(pair_ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """(P, 2), the lower first."""
    return np.column_stack(np.divmod(pair_ids, PAIR_BASE))
