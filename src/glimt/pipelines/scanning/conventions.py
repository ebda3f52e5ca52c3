"""Noticing poses in another convention, by how well they lay one depth image on another."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.recording.camera_pair import CameraPair
from glimt.pipelines.tracking.recording.feeding import FRAME_ERRORS, Feed

_FLIP = np.diag([1.0, -1, -1, 1])
_ROS_BODY = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_PAIRS = 6
_APART = 0.1  # radians, plus metres; nearer frames fit in any convention
_SAMPLED_ROWS = 30
_SAME_DEPTH = 0.02  # of the depth
_CLEAR_LEAD, _GOOD_FIT = 1.5, 0.3  # the second is a share of the points


def note_other_convention(
    feed: Feed,
    T_world_camera: Floats,  # noqa: N803
    placed: list[int],
    cameras: CameraPair,
) -> None:
    """`placed` has the numbers of the frames that the poses are for."""
    readings = {
        "": T_world_camera,
        "world-to-camera poses: invert them": poses.inverse(T_world_camera),
        "poses of a camera with y up and z backwards, as in OpenGL: negate those two columns": (
            T_world_camera @ _FLIP
        ),
        "poses of a body with x ahead and z up, as in ROS: give those of the optical frame": (
            T_world_camera @ _ROS_BODY
        ),
    }
    fits: dict[str, list[float]] = {name: [] for name in readings}
    for pair in _pairs(T_world_camera):
        with suppress(*FRAME_ERRORS):  # fusion will name it
            depths = [feed.recording.read(placed[n]).depth for n in pair]
            source, target = (d * np.float32(feed.recording.depth_scale or 1) for d in depths)
            for name, found in readings.items():
                first, second = found[list(pair)] @ cameras.T_camera_depth
                fits[name].append(_fit(source, target, poses.inverse(second) @ first, cameras))
    means = {name: sum(shares) / max(len(shares), 1) for name, shares in fits.items()}
    best = max(means, key=means.__getitem__)
    if means[best] > max(_CLEAR_LEAD * means[""], _GOOD_FIT):
        shares = f"{means[best]:.0%} of the depth fits, against {means['']:.0%}"
        warnings.warn(f"the given poses seem to be {best} ({shares})", stacklevel=1)


def _pairs(T_world_camera: Floats) -> list[tuple[int, int]]:  # noqa: N803
    pairs = []
    for start in np.unique(np.arange(_PAIRS) * len(T_world_camera) // _PAIRS).tolist():
        moves = poses.inverse(T_world_camera[start]) @ T_world_camera[start:]
        apart = np.flatnonzero(poses.angles(moves) + poses.lengths(moves[:, :3, 3]) > _APART)
        pairs += [(start, start + int(step)) for step in apart[:1]]
    return pairs


def _fit(
    source: NDArray[Any],
    target: NDArray[Any],
    T_target_source: Floats,  # noqa: N803
    cameras: CameraPair,
) -> float:
    """The share of the source's points that land on the target's surface."""
    step = len(source) // _SAMPLED_ROWS + 1
    y, x = step * np.array(
        np.nonzero((source[::step, ::step] > 0) & np.isfinite(source[::step, ::step]))
    )
    points = cameras.depth_camera.unproject(np.column_stack([x, y]), source[y, x])
    points = poses.apply(T_target_source, points)
    pixels = np.rint(cameras.depth_camera.project(points))
    is_inside = ((pixels >= 0) & (pixels < target.shape[::-1])).all(axis=1)
    (x, y), z = pixels[is_inside].astype(int).T, points[is_inside, 2]
    return np.count_nonzero(np.abs(target[y, x] - z) <= _SAME_DEPTH * z) / max(len(points), 1)
