"""Filling view.h's struct."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import Camera, camera_records
from glimt.geometry.poses import Floats
from glimt.runtime.source import struct_type


def view_records(
    cameras: Sequence[Camera], camera_of: NDArray[Any], transforms: Floats
) -> NDArray[np.void]:
    """`transforms` take the world to each camera."""
    real = np.dtype(np.float64)
    views = np.zeros(len(camera_of), struct_type("estimation/bundle/view.h", "View", REAL=real))
    rotations, shifts = transforms[:, :3, :3], transforms[:, :3, 3:]
    views["rotation"] = rotations.reshape(-1, 9)
    # Rotations from text files are only roughly orthonormal, so transposing would move the centres.
    views["center"] = -np.linalg.solve(rotations, shifts)[..., 0]
    views["camera"] = camera_records(cameras, real)[camera_of]
    return views
