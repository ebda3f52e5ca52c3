"""What COLMAP keeps of cameras and photos, and its numbering of pairs.

Pixels are in COLMAP's convention throughout: the first pixel's centre is (0.5, 0.5).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera
from glimt.io.images.photo_tags import Position
from glimt.io.images.photos import Fingerprint

PAIR_BASE = 2147483647
PANORAMA = "EQUIRECTANGULAR"

# In the order of COLMAP's ids: how many focal lengths each has, and its lens terms at the start.
CAMERA_MODELS: dict[str, tuple[int, tuple[float, ...]]] = {
    "SIMPLE_PINHOLE": (1, ()),
    "PINHOLE": (2, ()),
    "SIMPLE_RADIAL": (1, (0,)),
    "RADIAL": (1, (0,) * 2),
    "OPENCV": (2, (0,) * 4),
    "OPENCV_FISHEYE": (2, (0,) * 4),
    "FULL_OPENCV": (2, (0,) * 8),
    "FOV": (2, (0.01,)),
    "SIMPLE_RADIAL_FISHEYE": (1, (0,)),
    "RADIAL_FISHEYE": (1, (0,) * 2),
    "THIN_PRISM_FISHEYE": (2, (0,) * 8),
    "RAD_TAN_THIN_PRISM_FISHEYE": (2, (0,) * 12),
    "SIMPLE_DIVISION": (1, (0,)),
    "DIVISION": (2, (0,)),
    "SIMPLE_FISHEYE": (1, ()),
    "FISHEYE": (2, ()),
    "EUCM": (2, (0, 1)),
    PANORAMA: (0, ()),
}


class CameraRecord(NamedTuple):
    model: str
    size: tuple[int, int]  # (height, width)
    params: tuple[float, ...]  # in COLMAP's order for the model
    has_prior_focal: bool  # the focal length is known, and no mere guess

    @staticmethod
    def centered(model: str, size: tuple[int, int], focal: float, known: bool) -> "CameraRecord":
        (focals, terms), (height, width) = CAMERA_MODELS[model], size
        params = (*[focal] * focals, width / 2, height / 2, *terms) if focals else (width, height)
        return CameraRecord(model, size, tuple(map(float, params)), known)

    def pinhole(self) -> Camera:
        """Without the lens terms. A panorama has none."""
        focals = CAMERA_MODELS[self.model][0]
        return Camera(self.params[0], *self.params[focals - 1 : focals + 2])


class PhotoRecord(NamedTuple):
    image_id: int
    camera_id: int
    gravity: tuple[float, float, float] | None  # down, in the camera's frame, by EXIF orientation
    position: Position | None


class ExtractedPhoto(NamedTuple):
    """A photo on its way into a store."""

    name: str
    fingerprint: Fingerprint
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
