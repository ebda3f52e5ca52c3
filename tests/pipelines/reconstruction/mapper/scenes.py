"""Made-up matches of made-up scenes, with the true poses."""

import itertools
from typing import NamedTuple

import numpy as np
from skimage.transform import estimate_transform

import glimt
from glimt.geometry import poses
from glimt.pipelines.reconstruction.mapper.scene import MatchedScene

SIZE = 600, 800
CAMERA = glimt.Camera(700, 700, 399.5, 299.5)


class World(NamedTuple):
    points: np.ndarray
    normals: np.ndarray
    looks: np.ndarray  # points with the same number cannot be told apart
    poses: np.ndarray  # T_camera_world


def looking(centres, targets, up=(0, 0, 1)):
    ahead = np.subtract(targets, centres) / poses.lengths(np.subtract(targets, centres))[:, None]
    right = np.cross(ahead, up) / poses.lengths(np.cross(ahead, up))[:, None]
    axes = np.stack([right, np.cross(ahead, right), ahead], axis=-1)
    return poses.inverse(poses.from_parts(axes, np.array(centres, float)))


def ring(count, radius, height=0.0):
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(angles) * radius, np.sin(angles) * radius, height + 0 * angles])


def orbit(count=16, seed=0):
    """Around a lumpy ball."""
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(2500, 3))
    normals /= poses.lengths(normals)[:, None]
    centres = ring(count, 3.5, 1) + rng.normal(0, 0.25, (count, 3))
    cameras = looking(centres, rng.normal(0, 0.2, (count, 3)))
    return World(normals * rng.uniform(0.8, 1.5, (2500, 1)), normals, np.arange(2500), cameras)


def survey(rows=4, columns=6, seed=0):
    """Straight down on flat ground."""
    rng = np.random.default_rng(seed)
    count = 250 * (rows + 3) * (columns + 3) // 4
    ground = rng.uniform((-6, -6, -0.02), (2 * columns + 6, 3 * rows + 6, 0.02), (count, 3))
    centres = np.array([(2 * c, 3 * r, 10) for r in range(rows) for c in range(columns)], float)
    targets = centres * (1, 1, 0) + rng.normal(0, 0.1, centres.shape)
    cameras = looking(centres + rng.normal(0, 0.1, centres.shape), targets, (0, 1, 0))
    return World(ground, np.tile((0, 0, 1.0), (count, 1)), np.arange(count), cameras)


def street(count=20, seed=0):
    """Straight ahead between two walls."""
    rng = np.random.default_rng(seed)
    points = rng.uniform((3, 0, -1.5), (4, count + 20, 5), (100 * (count + 20), 3))
    points[::2, 0] *= -1
    normals = np.column_stack([-np.sign(points[:, 0]), -np.ones(len(points)), 0 * points[:, 0]])
    centres = np.outer(np.arange(count), (0, 0.7, 0)) + rng.normal(0, 0.02, (count, 3))
    cameras = looking(centres, centres + rng.normal((0, 1, 0), 0.01, (count, 3)))
    return World(points, normals / np.sqrt(2), np.arange(len(points)), cameras)


def loop(count, seed=0):
    """Along the inside of a ring of wall, which is from 3 to 11 units away."""
    rng, radius = np.random.default_rng(seed), count / 4 / np.pi
    angles = rng.uniform(0, 2 * np.pi, 40 * count)
    depths = 7 + 4 * np.sin(3 * angles) + rng.uniform(-1, 1, len(angles))
    outwards = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    points, centres = outwards * (radius + depths)[:, None], ring(count, radius)
    points[:, 2] = rng.uniform(-0.4, 0.4, len(angles)) * depths
    shaken = centres + rng.normal(0, 0.1, centres.shape)
    cameras = looking(shaken, centres * (1 + 5 / radius) + rng.normal(0, 0.3, centres.shape))
    return World(points, -outwards, np.arange(len(angles)), cameras)


def box_with_posters(count=32, seed=0, has_floor=False):
    """A walk around a box, two of whose opposite faces look the same but for their rims."""
    rng = np.random.default_rng(seed)
    faces = rng.uniform((1, -1, -0.8), (1.05, 1, 0.8), (4, 700, 3))
    faces[2] = faces[0]
    looks = np.arange(2800).reshape(4, 700)
    looks[2] = np.where((abs(faces[0, :, 1:]) < (0.9, 0.7)).all(axis=1), looks[0], looks[2])
    turns = poses.from_twist(np.outer(np.arange(4), (0, 0, np.pi / 2, 0, 0, 0)))[:, :3, :3]
    points, normals = faces @ turns.mT, np.repeat(turns[:, :, 0], 700, axis=0)
    centres = ring(count, 3.4, 0.8 * has_floor) + rng.normal(0, 0.1, (count, 3))
    cameras = looking(centres, rng.normal(0, 0.05, (count, 3)))
    box = World(points.reshape(-1, 3), normals, looks.ravel(), cameras)
    if not has_floor:
        return box
    floor = rng.uniform((-2.5, -2.5, -0.82), (2.5, 2.5, -0.8), (3000, 3))
    floor = floor[abs(floor[:, :2]).max(axis=1) > 1]
    outwards = (floor * (1, 1, 0) + (0, 0, 1)) / poses.lengths(floor * (1, 1, 0) + (0, 0, 1))[
        :, None
    ]
    parts = zip(box[:3], (floor, outwards, 2800 + np.arange(len(floor))), strict=True)
    return World(*map(np.concatenate, parts), cameras)


def beside(first, second):
    """Two worlds that share nothing."""
    away = poses.from_twist(np.array([0, 0, 0, 0, 0, -1e4]))
    moved = poses.apply(away, second.points), second.normals, second.looks + len(first.looks)
    second = World(*moved, second.poses @ poses.inverse(away))
    return World(*map(np.concatenate, zip(first, second, strict=True)))


def matched(world, true=CAMERA, noise=0.3, wrong=0.03, seed=0, pairs=None, **changes):
    """`true` is one camera or one a photo. The scene starts from it, unless `changes` say else.

    A point is found the more often, the more squarely it is seen, and matched the more often, the
    more alike two views of it are. Some matches are `wrong`.
    """
    rng, count = np.random.default_rng(seed), len(world.poses)
    cameras = [true] if isinstance(true, glimt.Camera) else true
    camera_of = np.arange(count, dtype=np.int32) % len(cameras)
    keypoints, views = [], []
    for pose, camera in zip(world.poses, camera_of, strict=True):
        local = poses.apply(pose, world.points)
        xy, distances = cameras[camera].project(local), poses.lengths(local)
        facing = -np.vecdot(local, world.normals @ pose[:3, :3].T) / distances
        is_seen = ((xy > 0) & (xy < SIZE[::-1])).all(axis=1) & (distances < 20)
        seen = np.flatnonzero(is_seen & (facing > rng.uniform(0.1, 0.6, len(facing))))
        keypoints.append(np.float32(xy[seen] + rng.normal(0, noise, (len(seen), 2))))
        views.append((world.looks[seen], np.arccos(np.minimum(facing[seen], 1))))
    found = {}
    for i, j in itertools.combinations(range(count), 2) if pairs is None else pairs:
        _, a, b = np.intersect1d(views[i][0], views[j][0], return_indices=True)
        is_alike = abs(views[i][1][a] - views[j][1][b]) < rng.uniform(-0.1, 0.6, len(a))
        matches = np.column_stack([a, b])[is_alike].astype(np.int32)
        is_wrong = rng.random(len(matches)) < wrong
        matches[is_wrong, 1] = np.roll(matches[is_wrong, 1], 1)
        if len(matches) >= 20:
            found[i, j] = matches
    fields = {
        "cameras": cameras,
        "sizes": [SIZE] * len(cameras),
        "focal_source": ["exif"] * len(cameras),
        "fixed": [False] * len(cameras),
        "names": [f"{photo:04}.jpg" for photo in range(count)],
        "camera_of": camera_of,
        "keypoints": keypoints,
        "pairs": np.array(list(found), np.int32).reshape(-1, 2),
        "matches": list(found.values()),
    }
    return MatchedScene(**fields | changes)


def shuffled(world, seed=0):
    return world._replace(poses=np.random.default_rng(seed).permutation(world.poses))


def worst_error(model, world):
    """Of the cameras' centres after the best similarity, as a share of their extent."""
    true = poses.inverse(world.poses[[int(name[:4]) for name in model.names]])[:, :3, 3]
    fitted = estimate_transform("similarity", model.centers, true)(model.centers)
    return poses.lengths(fitted - true).max() / poses.lengths(np.ptp(true, axis=0))
