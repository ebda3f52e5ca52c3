"""`glimt.Reconstruction`: the result of structure from motion."""

import copy
import dataclasses
import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.camera import Camera, camera_records, checked_cameras
from glimt.geometry.checks import (
    Indices,
    are_rigid,
    as_floats,
    checked_indices,
    checked_poses,
    finite_rows,
    mask_of,
)
from glimt.geometry.poses import Floats
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import with_float64
from glimt.runtime.interchange import plain_host, view_of
from glimt.runtime.kernel import Kernel, ceil_div
from glimt.util import arguments
from glimt.util.public import public

_ERRORS = Kernel(
    "geometry/reprojection.c",
    "reprojection_errors",
    gpu={"TEAM_X": 256, "TILE": 256},
    cpu={"TILE": 16384},
)


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reconstruction:
    """Posed photos, 3-D points, and the pixels at which the photos show the points.

    Arrays are NumPy's, and are not copied if their type is right. ``dataclasses.replace`` makes a
    changed reconstruction.

    Attributes
    ----------
    cameras : tuple of Camera
        Photos may share one.
    camera_of : (photos,) int32
    T_camera_world : (photos, 4, 4) float64
    points : (points, 3) float64
    observed_photo, observed_point : (observations,) int32
        In any order.
    observed_xy : (observations, 2) float64
    names : tuple of str, or None
        One for each photo.
    sizes : tuple of (height, width), or None
        One for each camera.
    colors : (points, 3) uint8 RGB, or None

    Examples
    --------
    >>> model = glimt.Reconstruction(
    ...     cameras=[glimt.Camera(500, 500, 320, 240)], camera_of=[0], T_camera_world=[np.eye(4)],
    ...     points=[[0, 0, 2]], observed_photo=[0], observed_point=[0], observed_xy=[[323, 244]],
    ... )
    >>> model.reprojection_errors().tolist()
    [5.0]
    """

    cameras: Sequence[Camera]
    camera_of: Indices
    T_camera_world: Floats
    points: Floats
    observed_photo: Indices
    observed_point: Indices
    observed_xy: Floats
    names: Sequence[str] | None = None
    sizes: Sequence[tuple[int, int]] | None = None
    colors: NDArray[np.uint8] | None = None

    def __post_init__(self) -> None:
        cameras = checked_cameras("cameras", self.cameras)
        transforms = checked_poses("T_camera_world", self.T_camera_world)
        points = finite_rows("points", self.points, 3)
        xy = finite_rows("observed_xy", self.observed_xy, 2)
        photos, seen = len(transforms), len(xy)
        vars(self).update(
            cameras=cameras,
            camera_of=checked_indices("camera_of", self.camera_of, photos, len(cameras)),
            T_camera_world=transforms,
            points=points,
            observed_photo=checked_indices("observed_photo", self.observed_photo, seen, photos),
            observed_point=checked_indices(
                "observed_point", self.observed_point, seen, len(points)
            ),
            observed_xy=xy,
            names=None if self.names is None else _names(self.names, photos),
            sizes=None if self.sizes is None else _sizes(self.sizes, len(cameras)),
            colors=None if self.colors is None else _colors(self.colors, len(points)),
        )

    def __repr__(self) -> str:
        return (
            f"<glimt.Reconstruction: {len(self.camera_of):,} photos, {len(self.points):,} points, "
            f"{len(self.observed_xy):,} observations>"
        )

    @property
    def T_world_camera(self) -> Floats:  # noqa: N802
        return poses.inverse(self.T_camera_world)

    @property
    def centers(self) -> Floats:
        """(photos, 3): where each photo was taken."""
        return self.T_world_camera[:, :3, 3].copy()

    @property
    def track_lengths(self) -> Indices:
        """(points,): the number of observations of each."""
        return np.bincount(self.observed_point, minlength=len(self.points)).astype(np.int32)

    def reprojection_errors(self, *, device: Device | str | None = None) -> Floats:
        """(observations,): each one's distance in pixels from where its point projects.

        It is infinite for a point behind the camera, or beyond what its lens can see.
        """
        model = checked_reconstruction("self", self)
        with Call(with_float64(device), None) as call:
            return call.to_host(errors_on_device(call, model, observations_on_device(call, model)))

    def transformed(self, matrix: Any) -> "Reconstruction":
        """The same scene in another world frame. No reprojection error changes.

        `matrix` is 4x4, from the old frame to the new: a rotation, a shift and one scale, as from
        ``find_rigid(..., scale=True)``.
        """
        given = as_floats("matrix", matrix)
        if given.shape != (4, 4) or not np.isfinite(given).all():
            raise ValueError(f"matrix has shape {given.shape}; it must be 4x4, and finite")
        scale = np.cbrt(np.linalg.det(given[:3, :3]))
        if scale <= 0 or not are_rigid(given / [scale, scale, scale, 1]):
            raise ValueError(
                f"matrix={given.tolist()} must be a rotation, a shift and one positive scale, with "
                "a last row of 0, 0, 0, 1"
            )
        motion = poses.orthonormalized(poses.orthonormalized(given / [scale, scale, scale, 1]))
        scaled = self.T_camera_world.copy()
        scaled[:, :3, 3] *= scale
        return dataclasses.replace(
            self,
            T_camera_world=scaled @ poses.inverse(motion),
            points=poses.apply(motion, scale * self.points),
        )

    def select(
        self,
        *,
        photos: Any = None,
        points: Any = None,
        observations: Any = None,
        min_track_length: int = 0,
    ) -> "Reconstruction":
        """A part of the scene, numbered afresh in the same order.

        Parameters
        ----------
        photos, points, observations : indices or a boolean mask, optional
            Those to keep; by default all. Observations go with their photo or point, and a camera
            with its last photo.
        min_track_length : int
            Also drop the points that are left with fewer observations.
        """
        has_photo = mask_of("photos", photos, len(self.camera_of))
        has_point = mask_of("points", points, len(self.points))
        seen = mask_of("observations", observations, len(self.observed_xy))
        if photos is not None:
            seen = seen & has_photo[self.observed_photo]
        if arguments.integer("min_track_length", min_track_length, 0):
            lengths = np.bincount(self.observed_point[seen], minlength=len(has_point))
            has_point = has_point & (lengths >= min_track_length)
        rows = np.flatnonzero(seen & has_point[self.observed_point])
        cameras, camera_of = np.unique(self.camera_of[has_photo], return_inverse=True)
        return Reconstruction(
            cameras=[self.cameras[camera] for camera in cameras],
            camera_of=camera_of.astype(np.int32),
            T_camera_world=self.T_camera_world[has_photo],
            points=self.points[has_point],
            observed_photo=_ranks(has_photo)[self.observed_photo[rows]],
            observed_point=_ranks(has_point)[self.observed_point[rows]],
            observed_xy=self.observed_xy.take(rows, axis=0),
            names=self.names and list(itertools.compress(self.names, has_photo)),
            sizes=self.sizes and [self.sizes[camera] for camera in cameras],
            colors=None if self.colors is None else self.colors[has_point],
        )


def checked_reconstruction(name: str, given: object) -> Reconstruction:
    """Checked again, since its arrays can be written to and kernels trust the indices."""
    if not isinstance(given, Reconstruction):
        raise TypeError(
            f"{name} is a {type(given).__name__}; it must be a glimt.Reconstruction, such as from "
            "read_reconstruction"
        )
    return dataclasses.replace(given)


def with_geometry(
    model: Reconstruction, cameras: Sequence[Camera], transforms: Floats, points: Floats
) -> Reconstruction:
    """With new cameras, poses and points, as many as before. The observations are not rechecked."""
    moved = copy.copy(model)
    vars(moved).update(
        cameras=checked_cameras("cameras", cameras),
        T_camera_world=checked_poses("T_camera_world", transforms),
        points=finite_rows("points", points, 3),
    )
    return moved


class Observations(NamedTuple):
    photo: Array
    point: Array
    xy: Array


def observations_on_device(call: Call, model: Reconstruction) -> Observations:
    """They may share the model's memory, so do not write to them."""
    columns: list[NDArray[Any]] = [model.observed_photo, model.observed_point, model.observed_xy]
    return Observations._make(map(call.input, columns))


def errors_on_device(call: Call, model: Reconstruction, observed: Observations) -> Array:
    """`reprojection_errors`, of a model that has been checked."""
    kernel, count = _ERRORS.on(call.device, REAL=np.dtype(np.float64)), len(observed.xy)
    errors = Array.empty(call.device, (count,), np.float64)
    cameras = camera_records(model.cameras, np.float64)
    given: list[NDArray[Any]] = [cameras, model.camera_of, model.T_camera_world, model.points]
    scene = map(call.input, given)
    kernel((ceil_div(count, kernel["TILE"]),), *scene, *observed, errors, count).run()
    return errors


def _names(given: Any, photos: int) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else list(given)
    if len(names) != photos:
        raise ValueError(f"names has {len(names)} entries; it must have {photos}, one a photo")
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"names holds {name!r}; each must be a string")
    return tuple(str(os.fspath(name)) for name in names)


def _sizes(given: Any, cameras: int) -> tuple[tuple[int, int], ...]:
    values = plain_host(view_of(given, "sizes"))
    is_whole = (values >= 1) & (values < 1 << 31) & (np.floor(values) == values)
    if values.size != 2 * cameras or (cameras and values.shape[-1] != 2) or not is_whole.all():
        raise ValueError(f"sizes must be {cameras} (height, width) in whole pixels, one a camera")
    return tuple((int(height), int(width)) for height, width in values.reshape(-1, 2).tolist())


def _colors(given: Any, points: int) -> NDArray[np.uint8]:
    values = plain_host(view_of(given, "colors"))
    if values.shape != (points, 3):
        raise ValueError(f"colors has shape {values.shape}; it must be ({points}, 3)")
    levels = np.rint(values * 255) if values.dtype.kind == "f" else values
    if points and not 0 <= levels.min() <= levels.max() <= 255:
        raise ValueError("colors must be integers from 0 to 255, or floats from 0 to 1")
    return levels.astype(np.uint8, copy=False)


def _ranks(mask: NDArray[np.bool_]) -> Indices:
    return np.cumsum(mask, dtype=np.int32) - np.int32(1)
