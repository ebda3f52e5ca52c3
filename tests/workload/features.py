import numpy as np

import glimt
from tests.helpers import arrays_of, random_image


def sift(device, rng):
    image = np.kron(random_image(rng, (6, 8), np.uint8), np.ones((3, 3), np.uint8))
    mask = rng.random(image.shape) < 0.9
    doubled = glimt.SIFT(device=device)(image, mask=mask)
    options = {
        "first_octave": 0,
        "layers": 2,
        "sigma": 1,
        "normalization": "root",
        "max_features": 2,
    }
    return arrays_of(doubled) + arrays_of(glimt.SIFT(device=device, **options)(image / 255))


def sift_batch(device, rng):
    images = np.kron(random_image(rng, (2, 4, 5), np.uint8), np.ones((6, 6), np.uint8))
    depth = rng.integers(0, 5, (2, 5, 7), np.uint16)
    sift = glimt.SIFT(first_octave=0, upright=True, keep="fine", dtype="f4", device=device)
    return [a for f in sift.batch(images, depth=depth, depth_scale=1) for a in arrays_of(f)]


def sift_parts(device, rng):
    sift = glimt.SIFT(first_octave=1, device=device)
    space = sift.scale_space(random_image(rng, (23, 27), np.uint8))
    return [
        space.difference(1, 0, device=device),
        *space.gradient(1, 2, device=device),
        sift.describe(space, [[-0.5, 22.5, 9], [26.5, 0, 0.1]]).descriptors,
        sift.describe(space, rectangles=[[-9, 0, 40, 9]]).descriptors,
    ]


def matching(device, rng):
    results = []
    for dtype, length in ((np.uint8, 16), (np.uint8, 5), (np.float32, 3)):
        a, b = (random_image(rng, (count, length), dtype) for count in (70, 67))
        results += arrays_of(glimt.match(a, b, ratio=0.95, device=device))
    return results


PARTS = [sift, sift_batch, sift_parts, matching]
