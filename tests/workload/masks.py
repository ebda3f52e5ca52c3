from unittest import mock

import numpy as np

import glimt
from glimt.image.segment.distance import api as distance
from tests.helpers import random_image


def components(device, rng):
    mask = rng.random((35, 270)) < 0.5  # two tiles each way on a GPU
    mask[2:30] = np.arange(270) % 100 > 3
    found = glimt.label(mask, device=device)
    return [
        *(found.labels, found.areas, found.boxes, found.centroids),
        glimt.remove_small(mask[:3, :37], 3, connectivity=4, device=device),
        glimt.fill_holes(np.float32(rng.random((5, 32, 2)) < 0.7), device=device),
        glimt.canny(random_image(rng, (4, 37), np.uint8), 200, 700, device=device),
    ]


def distances(device, rng):
    mask = rng.random((18, 68)) < 0.99
    searched = glimt.distance_transform(mask, device=device)
    with mock.patch.dict(distance._CAPACITIES, gpu=()):
        wide = glimt.distance_transform(mask[:2], device=device)
    with mock.patch.object(distance, "_can_search", return_value=False):
        return [searched, wide, glimt.distance_transform(mask[1:, :7], device=device)]


def values(device, rng):
    image = glimt.asarray(random_image(rng, (3, 7, 3), np.uint8), device=device)
    mask = image[..., 0] > 99
    floats = glimt.asarray(rng.standard_normal((3, 7, 3), np.float32), device=device)
    return [
        np.array([mask.any(), mask.all()]),
        (~mask).astype(np.float16),
        glimt.where(mask, image, (1, 2, 3)),
        glimt.blend(image, image[::-1], 0.3),
        glimt.blend(floats, floats[::-1], rng.uniform(-0.5, 1.5, (3, 7)).astype(np.float32)),
    ]


PARTS = [components, distances, values]
