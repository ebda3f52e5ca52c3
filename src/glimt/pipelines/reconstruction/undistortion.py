"""The upright pinhole cameras that Gaussian splatting and NeRF programs want, and their model.

3D Gaussian Splatting never reads the principal point, so it is exactly in the middle. Sides are
multiples of 8, so the copies at a half, a quarter and an eighth are exact too.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glimt.geometry import poses
from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats
from glimt.geometry.reconstruction import Reconstruction
from glimt.image.resample.warp.undistortion import undistorted_camera
from glimt.util.groups import rows_of_groups
from glimt.util.sizes import Size

REDUCTIONS = (2, 4, 8)
_LEAST_ZOOM = 0.75  # a fisheye's whole view would leave few pixels for its middle
# Counterclockwise, by EXIF orientation. No pose fits a mirror image, so 2, 4, 5 and 7 only turn.
_QUARTER_TURNS = {3: 2, 4: 2, 5: 3, 6: 3, 7: 1, 8: 1}
_QUARTER_TURN = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])


class Pinhole(NamedTuple):
    camera: Camera
    size: Size

    @staticmethod
    def centered(fx: float, fy: float, size: Size) -> "Pinhole":
        return Pinhole(Camera(fx, fy, (size[1] - 1) / 2, (size[0] - 1) / 2), size)

    def turned(self, turns: int) -> "Pinhole":
        swapped = Pinhole.centered(self.camera.fy, self.camera.fx, self.size[::-1])
        return swapped if turns % 2 else self


def quarter_turns(orientation: int | None) -> int:
    """As `np.rot90` takes them, to set a stored photo upright."""
    return _QUARTER_TURNS.get(orientation or 1, 0)


def upright_rotation(orientation: int | None) -> Floats:
    """From the stored photo's camera frame to the upright one's."""
    return np.linalg.matrix_power(_QUARTER_TURN, quarter_turns(orientation))


def pinhole_for(camera: Camera, size: Size) -> Pinhole:
    """The widest view that has no pixel outside the photo, at nearly the photo's size."""
    unit = REDUCTIONS[-1]
    height, width = (max(side // unit * unit, unit) for side in size)
    widest = undistorted_camera(camera, size, size=(height, width), fit="crop", centered=True)
    zoom = max(widest.fx / camera.fx, widest.fy / camera.fy, _LEAST_ZOOM)
    return Pinhole.centered(zoom * camera.fx, zoom * camera.fy, (height, width))


def undistorted_model(
    model: Reconstruction,
    pinholes: Sequence[Pinhole],
    orientations: Sequence[int | None],
    names: Sequence[str],
) -> Reconstruction:
    """`pinholes` has one for each camera, and the others one for each photo. Observations outside
    the new pictures are dropped."""
    kinds, camera_of = np.unique(
        4 * model.camera_of + [*map(quarter_turns, orientations)], return_inverse=True
    )
    rotations = np.array([upright_rotation(orientation) for orientation in orientations])
    upright, xy = [], np.empty_like(model.observed_xy)
    is_inside = np.zeros(len(xy), bool)
    groups = rows_of_groups(camera_of[model.observed_photo], len(kinds))
    for kind, rows in zip(kinds.tolist(), groups, strict=True):
        camera, turns = divmod(kind, 4)
        upright.append(pinhole := pinholes[camera].turned(turns))
        rays = model.cameras[camera].rays(model.observed_xy[rows])
        xy[rows] = pinhole.camera.project(rays @ np.linalg.matrix_power(_QUARTER_TURN, turns).T)
        extent = np.array(pinhole.size[::-1])
        is_inside[rows] = (abs(xy[rows] - (extent - 1) / 2) <= extent / 2).all(axis=1)
    xy[~is_inside] = 0
    return dataclasses.replace(
        model,
        cameras=[pinhole.camera for pinhole in upright],
        sizes=[pinhole.size for pinhole in upright],
        camera_of=camera_of.astype(np.int32),
        T_camera_world=poses.from_parts(rotations, np.zeros((len(names), 3)))
        @ model.T_camera_world,
        observed_xy=xy,
        names=names,
    ).select(observations=is_inside, min_track_length=2)
