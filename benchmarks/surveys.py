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


def pose_auc(found, truth, photos, degrees=1.0):
    """The area, in percent, under the curve of `pose_errors` between two sets of T_world_camera.

    The pairs of all `photos` count, placed or not.
    """
    area = 0.0
    for first in range(len(found) - 1):
        relative = (poses.inverse(each[first]) @ each[first + 1 :] for each in (found, truth))
        area += np.maximum(1 - pose_errors(*relative) / degrees, 0).sum()
    return 100 * area / (photos * (photos - 1) / 2)


def center_errors(found, truth):
    """Between two sets of camera centres, after the best similarity (Umeyama 1991)."""
    source, target = (each - each.mean(axis=0) for each in (found, truth))
    turned = poses.apply(poses.best_fit(source, target), source)
    return poses.lengths(turned * np.vdot(turned, target) / np.vdot(turned, turned) - target)
