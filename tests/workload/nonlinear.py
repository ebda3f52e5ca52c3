import numpy as np

import glimt
from tests.helpers import random_image


def edge_preserving(device, rng):
    gray, color = (random_image(rng, shape, np.uint8) for shape in ((3, 32), (3, 5, 3)))
    depth = random_image(rng, (3, 5), np.uint16)
    return [
        glimt.median_blur(gray, 3, device=device),
        glimt.median_blur(np.tile(gray[:, :21], (22, 1)), 3, mode="mirror", device=device),
        glimt.median_blur(color, (9, 1), device=device),  # a lane takes half a word
        glimt.median_blur(color, (2, 3), device=device),
        glimt.median_blur(depth[:1], (290, 5), device=device),  # two lanes share each window
        glimt.median_blur(depth[:1, :2], (600, 1), device=device),
        glimt.median_blur(gray[:, :2], (26, 25), device=device),
        glimt.bilateral_blur(color, 1, 90, window="disk", device=device),
        glimt.bilateral_blur(color[:1, :1], 9, 90, radius=8, device=device),
    ]


def thresholds(device, rng):
    gray = random_image(rng, (5, 37), np.uint8)
    return [
        glimt.threshold(gray.astype(np.float32), "otsu", device=device),
        glimt.adaptive_threshold(gray, 3, device=device),
        glimt.histogram(gray, 9, device=device),
        glimt.clahe(gray, tiles=(1, 2), device=device),
    ]


PARTS = [edge_preserving, thresholds]
