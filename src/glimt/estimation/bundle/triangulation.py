"""`glimt.triangulate`, and its form for tracks of any length."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.bundle.schur.structure import REAL, Visibility
from glimt.estimation.bundle.views import view_records
from glimt.geometry.camera import Camera, checked_cameras
from glimt.geometry.checks import checked_indices, checked_poses, finite_rows
from glimt.geometry.poses import Floats
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import with_float64
from glimt.runtime.interchange import plain_host, uploaded, view_of
from glimt.runtime.kernel import Kernel, ceil_div
from glimt.runtime.signatures import like_input
from glimt.util import arguments

_TRIANGULATE = Kernel(
    "estimation/bundle/triangulate_tracks.c",
    "triangulate_tracks",
    gpu={"TEAM_X": 64, "TILE": 64},
    cpu={"TILE": 256},
)
_LEAST_SINE = 1e-7  # below it, an angle may be only rounding


@like_input
def triangulate(
    xy: Any,
    T_camera_world: Any,  # noqa: N803
    cameras: Camera | Sequence[Camera],
    *,
    max_error: float = 4.0,
    min_angle: float = 0.02,
    device: Device | str | None = None,
) -> Any:
    """The 3-D points that two or more posed views show.

    Each point has the least squared reprojection errors in the views that agree on it; a view that
    does not is passed over.

    Parameters
    ----------
    xy : (views, N, 2)
        Pixels, and NaN where a view does not show a point.
    T_camera_world : (views, 4, 4)
    cameras : Camera, or one for each view
    max_error : float
        A view agrees if the point is in front of it, and projects within this many pixels.
    min_angle : float
        Two views that agree must see the point from directions this far apart, in radians.
    device : Device or str, optional
        One without float64 hands the work to ``cpu``, and the result stays there.

    Returns
    -------
    (N, 3) float64
        NaN where there is no such point.

    Examples
    --------
    >>> right = np.eye(4)
    >>> right[0, 3] = -0.5
    >>> xy = [[[370, 240], [100, 100]], [[245, 240], [100, 100]]]
    >>> glimt.triangulate(xy, [np.eye(4), right], glimt.Camera(500, 500, 320, 240)).round(6) + 0
    array([[0.2, 0. , 2. ],
           [nan, nan, nan]])
    """
    call = Call(device, None, xy)
    with call:
        pixels = plain_host(view_of(xy, "xy")).astype(np.float64, copy=False)
    transforms = checked_poses("T_camera_world", T_camera_world)
    views, lenses = len(transforms), checked_cameras("cameras", cameras)
    if views < 2:
        raise ValueError(f"T_camera_world has {views} poses; a point needs at least 2 views")
    if pixels.ndim != 3 or pixels.shape[::2] != (views, 2):
        raise ValueError(
            f"xy has shape {pixels.shape}; for {views} poses it must be ({views}, N, 2)"
        )
    if len(lenses) not in (1, views):
        raise ValueError(
            f"cameras has {len(lenses)}; it must be one Camera, or {views}, one a view"
        )
    photo, point = np.nonzero(np.isfinite(pixels[..., 0]) & np.isfinite(pixels[..., 1]))
    chosen = with_float64(call.device)
    points, _ = triangulate_tracks(
        photo,
        point,
        pixels[photo, point],
        pixels.shape[1],
        transforms,
        lenses,
        np.arange(views) % len(lenses),
        max_error=max_error,
        min_angle=min_angle,
        device=chosen,
    )
    with chosen.scope():
        return points if call.returns_numpy else uploaded(chosen, points)


def triangulate_tracks(
    observed_photo: Any,
    observed_point: Any,
    observed_xy: Any,
    n_points: int,
    T_camera_world: Any,  # noqa: N803
    cameras: Sequence[Camera],
    camera_of: Any,
    *,
    max_error: float = 4.0,
    min_angle: float = 0.02,
    device: Device | str | None = None,
) -> tuple[Floats, NDArray[np.bool_]]:
    """`triangulate` for observations in any order, named as in `Reconstruction`.

    Returns the points, and for each observation whether it agrees with a point that was found.
    """
    transforms = checked_poses("T_camera_world", T_camera_world)
    camera_of = checked_indices("camera_of", camera_of, len(transforms), len(cameras))
    xy = finite_rows("observed_xy", observed_xy, 2)
    photo = checked_indices("observed_photo", observed_photo, len(xy), len(transforms))
    point = checked_indices("observed_point", observed_point, len(xy), n_points)
    max_error = arguments.positive("max_error", 1e9 if max_error == math.inf else max_error, 1e9)
    sine = max(math.sin(arguments.number("min_angle", min_angle, 0, 1)), _LEAST_SINE)
    chosen = with_float64(device)
    if not len(xy):
        return np.full((n_points, 3), np.nan), np.zeros(0, bool)
    with chosen.scope():
        seen = Visibility(
            uploaded(chosen, photo), uploaded(chosen, point), len(transforms), n_points
        )
        rays, points, is_inlier = Array.empty_together(
            chosen, ((len(xy), 3), REAL), ((n_points, 3), REAL), ((len(xy),), np.uint8)
        )
        kernel = _TRIANGULATE.on(chosen, REAL=REAL)
        kernel(
            (ceil_div(n_points, kernel["TILE"]),),
            uploaded(chosen, view_records(cameras, camera_of, transforms)),
            *(seen.tracks, seen.photo_of, seen.source, uploaded(chosen, xy)[seen.source]),
            *(rays, points, is_inlier, n_points, max_error, sine),
        ).run()
        return points.numpy(), is_inlier.numpy().view(bool)
