"""Scenes whose cameras were surveyed (Strecha et al. 2008), and the errors of poses."""

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

import glimt
from glimt.geometry import poses


def surveyed(folder):
    """The photos' paths, their one camera at the size that they have, and each T_camera_world."""
    paths = sorted((folder / "images").iterdir())
    rows = np.array(
        [(folder / "cameras" / f"{path.name}.camera").read_text().split() for path in paths], float
    )
    with Image.open(paths[0]) as photo:
        scale = photo.width / rows[0, 24]
    focal, centre = rows[0, [0, 4]] * scale, (rows[0, [2, 5]] + 0.5) * scale - 0.5
    rotations = Rotation.from_matrix(rows[:, 12:21].reshape(-1, 3, 3)).as_matrix()
    truth = poses.inverse(poses.from_parts(rotations, rows[:, 21:24]))
    return paths, glimt.Camera(*focal, *centre), truth


def pose_errors(found, truth):
    """Of relative poses, in degrees: the larger of the rotation's error and the direction's."""
    turns = poses.lengths(poses.to_twist(found @ poses.inverse(truth))[..., :3])
    a, b = found[..., :3, 3], truth[..., :3, 3]
    directions = np.arctan2(poses.lengths(np.cross(a, b)), np.vecdot(a, b))
    return np.degrees(np.maximum(turns, directions))
