from unittest import mock

import numpy as np

import glimt
from glimt.estimation.two_view import verification as two_view
from tests.helpers import random_image


def homography(device, rng):
    source = rng.uniform(0, 500, (37, 2))
    return [glimt.find_homography(source, source[:, ::-1], max_iterations=8, device=device).inliers]


def rigid(device, rng):
    source = rng.uniform(0, 5, (19, 3))
    options = {"threshold": 0.1, "max_iterations": 8, "device": device}
    return [glimt.find_rigid(source, source[:, [1, 2, 0]], **options).inliers]


def affine(device, rng):
    source = rng.uniform(0, 500, (19, 2))
    return [glimt.find_affine(source, source[:, ::-1], max_iterations=8, device=device).inliers]


def poses(device, rng):
    camera = glimt.Camera(300, 300, 320, 240, model="fisheye")
    points = rng.uniform((-2, -2, 3), (2, 2, 6), (17, 3))
    source, target = camera.project([points, np.add(points, (1, 0, 0))])
    options = {"max_iterations": 4, "device": device}
    return [
        glimt.find_relative_pose(source, target, camera, **options).inliers,
        glimt.find_absolute_pose(points, target, camera, **options).inliers,
    ]


def pairs(device, rng):
    descriptors = random_image(rng, (24, 16), np.uint8)
    xy = rng.uniform(0, 500, (24, 2))
    moved = xy + np.outer(np.maximum(rng.uniform(-60, 90, 24), 0), (1, 0))
    sets = np.vstack([descriptors] * 2), np.vstack([xy, moved]).astype(np.float32)
    ranges = np.int32([[0, 24, 24, 24], [3, 0, 0, 5]])
    with mock.patch.object(two_view, "_ITERATIONS", 8):
        arrays = (glimt.asarray(values, device=device) for values in sets)
        found = two_view.verify_pairs(*arrays, ranges, min_inliers=8)
    return [found[0].matches, found[0].inliers]


PARTS = [homography, rigid, affine, poses, pairs]
