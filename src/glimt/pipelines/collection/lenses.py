"""The cameras through which a store's pairs are verified. Pixels are in COLMAP's convention."""

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera
from glimt.io.colmap.model.cameras import UNSUPPORTED_MODELS
from glimt.io.colmap.model.encoding import HALF_PIXEL
from glimt.io.colmap.records import PANORAMA, CameraRecord


def lens_for(record: CameraRecord) -> Camera | None:
    """None for a model that glimt lacks. A panorama's is the fisheye that `as_fisheye` draws."""
    if record.model == PANORAMA:
        focal = record.size[1] / math.tau
        return Camera(focal, focal, 0, 0, model="fisheye")
    if record.model in UNSUPPORTED_MODELS:
        return None
    camera = record.camera()
    return dataclasses.replace(camera, cx=camera.cx + HALF_PIXEL, cy=camera.cy + HALF_PIXEL)


def as_fisheye(xy: NDArray[np.float32], record: CameraRecord) -> NDArray[np.float32]:
    """A panorama's pixels in an equidistant fisheye, which can see the whole sphere too."""
    around, down = ((xy / record.size[::-1] - 0.5) * (math.tau, math.pi)).T
    rays = np.cos(down) * np.sin(around), np.sin(down), np.cos(down) * np.cos(around)
    lens = lens_for(record)
    assert lens is not None
    return np.nan_to_num(lens.project(np.column_stack(rays))).astype(np.float32)
