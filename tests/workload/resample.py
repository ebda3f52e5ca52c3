import numpy as np

import glimt
from tests.helpers import random_image


def resizing(device, rng):
    color, gray = random_image(rng, (7, 188, 3), np.uint8), random_image(rng, (5, 9), np.float32)
    return [
        glimt.resize(color, (3, 4), device=device),
        glimt.resize(color[:6, :12], (3, 6), device=device),
        glimt.resize(color[:, :37], (3, 11), interpolation="cubic", device=device),
        glimt.resize(gray, (9, 13), interpolation="lanczos", hole=gray[2, 2], device=device),
        glimt.resize(color, (3, 4), interpolation="nearest", device=device),
        glimt.pad(color[:2, :9], 2, cval=(1, 2, 3), device=device),
    ]


def warping(device, rng):
    color = random_image(rng, (2, 9, 16, 3), np.uint8)
    matrix = [[1, 0.1, 0.7], [-0.1, 1, 0.4], [1e-3, 0, 1]]
    camera = glimt.Camera(12, 12, 8, 4, distortion=(0.1, 0, 0, 0), model="fisheye")
    gray, xy = color[0, ..., 0].astype(np.float32), rng.uniform(-2, 12, (3, 5, 2))
    return [
        glimt.warp(color, matrix, device=device),
        glimt.warp(color[0], matrix, size=(5, 7), mode="mirror", device=device),
        glimt.undistort(color[0], camera, size=(6, 12), device=device),
        glimt.remap(gray, xy, interpolation="cubic", device=device),
    ]


def preprocessing(device, rng):
    frame = random_image(rng, (12, 280), np.uint8)
    options = {"format": "nv12", "fit": "pad", "dtype": np.float16, "device": device}
    return [
        glimt.preprocess(frame, (3, 6), **options),
        glimt.preprocess(frame[:, :-2], (5, 40), **options),
        glimt.preprocess(frame[:, 1:-1], (4, 5), boxes=[[250.5, -2, 290, 8]], **options),
    ]


PARTS = [resizing, warping, preprocessing]
