"""Turn scattered samples into an image, by inverse distance weighting.

python examples/scattered_to_image.py out.png
"""

import sys

import numpy as np

import glimt

SHAPE = (300, 400)
BOUNDS = ((-2, 2), (1.5, -1.5))  # y runs upwards, as on a map
PAPER = 245


def survey(count):
    """Positions on an island with a lake, and a colour measured at each."""
    xy = np.random.default_rng(0).uniform(-2, 2, (count, 2)).astype(np.float32)
    x, y = xy.T
    on_land = (np.hypot(x / 1.8, y / 1.3) < 1) & (np.hypot(x - 0.7, y - 0.4) > 0.35)
    height = (np.sin(3 * x + np.sin(2 * y)) * np.cos(2.5 * y) + 1) / 2
    ramp = [(38, 84, 124), (90, 170, 140), (250, 220, 110)]
    colors = np.stack(
        [np.interp(height, (0, 0.5, 1), channel) for channel in np.transpose(ramp)], 1
    )
    return xy[on_land], colors[on_land]


def interpolate(tree, values, k, reach):
    distances, indices = tree.query_grid(SHAPE, BOUNDS, k, distance_upper_bound=reach)
    distances, indices = distances.reshape(*SHAPE, k, 1), indices.reshape(*SHAPE, k)
    # A missing neighbour has the index len(values) and the distance infinity, so no weight.
    padded = np.concatenate([values, np.zeros_like(values[:1])])
    weights = 1 / np.maximum(distances, 1e-6) ** 2
    total = weights.sum(axis=2)
    image = np.full((*SHAPE, 3), PAPER, float)
    np.divide((weights * padded[indices]).sum(axis=2), total, out=image, where=total > 0)
    return image.round().astype(np.uint8)


def main(path="scattered.png"):
    xy, colors = survey(2500)
    tree = glimt.KDTree(xy)
    views = [interpolate(tree, colors, k, reach) for k, reach in ((1, 0.018), (1, 0.15), (8, 0.15))]
    glimt.write_image(path, np.hstack(views))
    print(f"Wrote {path}: the samples, the nearest one, and a blend of the nearest 8")


if __name__ == "__main__":
    main(*sys.argv[1:])
