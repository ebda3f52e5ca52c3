from unittest import mock

import numpy as np

import glimt
from glimt.image.filters import separable, tiles
from glimt.image.morphology import choice
from glimt.io.video.turning import QUARTER_TURNS, turned
from tests.helpers import random_image


def filters(device, rng):
    color = random_image(rng, (2, 9, 47, 3), np.uint8)
    gray = random_image(rng, (7, 37), np.float32)
    return [
        glimt.to_gray(color, device=device),
        glimt.to_gray(color.astype(np.float32), device=device),
        glimt.gaussian_blur(color, 0.7, mode="constant", cval=3, dtype=np.int16, device=device),
        glimt.gaussian_blur(color[0], (0.5, 3), mode="wrap", device=device),
        glimt.gaussian_blur(gray.T, (0.3, 9), dtype=np.uint16, device=device),
        glimt.gaussian_blur(gray, 9, mode="reflect", dtype=np.uint16, device=device),
    ]


def correlation(device, rng):
    image = random_image(rng, (5, 19, 3), np.uint8)
    return [
        glimt.correlate(image, rng.random((2, 3)) / 4, mode="constant", device=device),
        glimt.correlate(image[:, :16], rng.random((3, 5)) / 9, mode="wrap", device=device),
        glimt.correlate(image[..., 0], rng.random((16, 2)) / 9, device=device),
        glimt.box_blur(image, (35, 3), mode="mirror", device=device),
        glimt.box_blur(image[..., 0].astype(np.float32), (99, 41), device=device),
        glimt.box_blur(image[:, :2], (33, 1030), dtype=np.float32, device=device),
    ]


def large_calls(device, rng):
    """The kernels and tiles that only calls with many values take."""
    narrow = random_image(rng, (2, 25, 10, 3), np.uint8)
    shapes = (3, 5, 36, 3), (1, 18, 341, 3), (2, 2, 35, 3)
    images = [random_image(rng, shape, np.uint8) for shape in shapes]
    with (
        mock.patch.object(tiles, "LEAST_VALUES", 0),
        mock.patch.object(separable, "_SMALL_BELOW", 0),
    ):
        return [
            *(glimt.box_blur(image, (5, 7), mode="mirror", device=device) for image in images),
            glimt.gaussian_blur(narrow, 1, device=device),
            glimt.correlate(narrow, rng.random((5, 5)) / 12, device=device),
        ]


def morphology(device, rng):
    image = random_image(rng, (6, 23), np.uint8)
    with mock.patch.object(choice, "LEAST_BYTES", 0):
        specialised = [
            glimt.erode(random_image(rng, (3, width), np.uint8), size, device=device)
            for width, size in ((48, (5, 3)), (37, (5, 3)), (61, (2, 19)), (35, glimt.disk(4)))
        ]
        narrow = random_image(rng, (9, 2, 9, 1), np.uint8)  # several frames to a tile
        specialised.append(glimt.erode(narrow, (2, 9), device=device))
    return [
        *specialised,
        glimt.erode(image, (5, 7), mode="wrap", device=device),
        glimt.erode(image, np.ones((1, 300)) - np.eye(1, 300, 9), device=device),
        glimt.top_hat(image[:, :20].copy(), glimt.disk(2), device=device),
        glimt.dilate(image.astype(np.float32), (2, 3), device=device),
        glimt.dilate(image, (2, 2), heights=np.eye(2), device=device),
    ]


def yuv(device, rng):
    image = random_image(rng, (7, 43, 3), np.uint8)
    results = []
    for name, siting, options in (
        ("i420", "center", {}),
        ("p010", "topleft", {"chroma": "bilinear", "layout": "chw", "dtype": np.float16}),
        ("uyvy", "center", {"order": "bgra", "dtype": np.float32}),
    ):
        frame = glimt.rgb_to_yuv(image, name, siting=siting, device=device)
        results += [frame, glimt.yuv_to_rgb(frame, name, size=(7, 43), device=device, **options)]
    with (pixels := glimt.asarray(image, device=device)).device.scope():
        return [*results, turned(pixels, QUARTER_TURNS[1], planar=False)]


PARTS = [filters, correlation, large_calls, morphology, yuv]
