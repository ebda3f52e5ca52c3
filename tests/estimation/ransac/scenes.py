"""Two views of made-up scenes, with their true geometry."""

import numpy as np
from scipy.spatial.transform import Rotation

import glimt

CAMERA = np.array([[700, 0, 400], [0, 700, 300], [0, 0, 1.0]])
SIZE = 800, 600


def views(seed, deep=0, flat=0, wrong=0, noise=0.5, move=None):
    """Matches at any depth, then on a plane, then random ones; and exact matches at any depth."""
    rng = np.random.default_rng(seed)
    turn = Rotation.from_rotvec(rng.normal(0, 0.06, 3)).as_matrix()
    direction = rng.normal(size=3)
    move = direction / np.linalg.norm(direction) if move is None else np.asarray(move)

    def seen(count, on_plane):
        source = rng.uniform(0, SIZE, (count, 2))
        rays = np.column_stack([source, np.ones(count)]) @ np.linalg.inv(CAMERA).T
        depths = 10 / (rays @ (0.2, -0.1, 1)) if on_plane else rng.uniform(3, 8, count)
        image = (rays * depths[:, None] @ turn.T + move) @ CAMERA.T
        return np.hstack([source, image[:, :2] / image[:, 2:]])

    pairs = np.vstack([seen(deep, False), seen(flat, True), rng.uniform(0, SIZE * 2, (wrong, 4))])
    pairs += rng.normal(0, noise, pairs.shape)
    return pairs[:, :2], pairs[:, 2:], seen(200, False)


def sampson(matrix, source, target):
    a, b = (np.column_stack([p, np.ones(len(p))]) for p in (source, target))
    gradients = np.hstack([(a @ matrix.T)[:, :2], (b @ matrix)[:, :2]])
    return np.abs(np.einsum("ni,ij,nj->n", b, matrix, a)) / np.linalg.norm(gradients, axis=1)


def true_error(matrix, exact):
    return np.sqrt(np.mean(sampson(matrix, exact[:, :2], exact[:, 2:]) ** 2))


PINHOLE = glimt.Camera.from_matrix(CAMERA)
LENSES = [
    PINHOLE,
    glimt.Camera(650, 660, 410, 290, distortion=(-0.2, 0.05, 0.001, -0.002)),
    glimt.Camera(260, 260, 400, 300, distortion=(0.03, -0.01, 0.002, 0), model="fisheye"),
]


def calibrated(seed, deep=0, flat=0, wrong=0, noise=0.3, move=None, cameras=(PINHOLE, PINHOLE)):
    """Points in the source's frame, their pixels in both views, and T_target_source."""
    rng = np.random.default_rng(seed)
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_rotvec(rng.normal(0, 0.1, 3)).as_matrix()
    direction = rng.normal(size=3)
    pose[:3, 3] = direction / np.linalg.norm(direction) if move is None else move
    source = rng.uniform(50, np.subtract(SIZE, 50), (deep + flat + wrong, 2))
    rays = cameras[0].rays(source)
    ranges = rng.uniform(5, 12, len(rays))
    ranges[deep : deep + flat] = 6 / (rays[deep : deep + flat] @ (0.2, -0.1, 1))
    points = rays * ranges[:, None]
    target = cameras[1].project(points @ pose[:3, :3].T + pose[:3, 3])
    target[deep + flat :] = rng.uniform(0, SIZE, (wrong, 2))
    return points, *(xy + rng.normal(0, noise, xy.shape) for xy in (source, target)), pose


def line_scene(seed, on_line, wrong, deep=0):
    """As `calibrated`, after so many points on one line."""
    points, source, target, pose = calibrated(seed, deep=deep, wrong=wrong)
    line = np.linspace((-2, -1, 6), (2, 1, 9), on_line)
    xy = PINHOLE.project([line, line @ pose[:3, :3].T + pose[:3, 3]])
    xy += np.random.default_rng(seed).normal(0, 0.3, xy.shape)
    return np.vstack([line, points]), np.vstack([xy[0], source]), np.vstack([xy[1], target]), pose


def pose_errors(found, true):
    """In degrees: of the rotation, and of the translation's direction."""
    turn = Rotation.from_matrix(found[:3, :3] @ true[:3, :3].T).magnitude()
    a, b = found[:3, 3], true[:3, 3]
    return np.degrees([turn, np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b)])


def weighted_rays(xy):
    """PINHOLE's, as long as the pixels a radian around them."""
    rays = PINHOLE.rays(xy)
    return rays * PINHOLE.fx / rays[:, 2:] ** 1.5
