"""Every kernel, on inputs small enough for a simulator or a sanitizer.

compute-sanitizer --tool racecheck python -m tests.workload cuda
"""

import functools
import sys
from functools import partial
from types import SimpleNamespace
from unittest import mock

import numpy as np

import glimt
from glimt.features import workspace
from glimt.geometry import two_view
from glimt.io.turning import QUARTER_TURNS, turned
from glimt.pipelines.tracking.alignment import Alignment, Scorer
from glimt.pipelines.tracking.links import measure_links
from glimt.pipelines.tracking.views import Views
from glimt.primitives.sort import Sorter
from glimt.runtime.copying import copy_into, plain
from glimt.runtime.kernel import record
from glimt.spatial.kdtree import tree_of
from glimt.spatial.search import spatial_order
from tests.helpers import arrays_of, digest, random_image


def arrays(device, rng):
    array = glimt.asarray(random_image(rng, (5, 7, 3), np.int16), device=device)
    return [plain(array[::-1, ::2]), array[[4, -1, 0]]]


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
        glimt.correlate(image[..., 0], rng.random((16, 2)) / 9, device=device),
        glimt.box_blur(image, (35, 3), mode="mirror", device=device),
    ]


def morphology(device, rng):
    image = random_image(rng, (6, 23), np.uint8)
    return [
        glimt.erode(image, (5, 7), mode="wrap", device=device),
        glimt.erode(random_image(rng, (3, 528), np.uint8), (5, 3), device=device),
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


def sort(device, rng):
    keys = glimt.asarray(rng.integers(0, 99, 400, np.uint64), device=device)
    with keys.device.scope():
        sorter = Sorter(functools.partial(glimt.Array.empty, keys.device), keys.shape)
        copy_into(sorter.keys, keys)
        launches, *results = sorter.sorting(glimt.asarray(np.int32([300]), device=device))
        record(keys.device, launches)()
    return [result[:300] for result in results]


def matching(device, rng):
    results = []
    for dtype, length in ((np.uint8, 16), (np.uint8, 5), (np.float32, 3)):
        a, b = (random_image(rng, (count, length), dtype) for count in (70, 67))
        results += arrays_of(glimt.match(a, b, ratio=0.95, device=device))
    return results


def homography(device, rng):
    source = rng.uniform(0, 500, (37, 2))
    return [glimt.find_homography(source, source[:, ::-1], max_iterations=8, device=device).inliers]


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


def neighbors(device, rng):
    points = rng.integers(0, 9, (70, 3)).astype(np.float32)
    tree = glimt.KDTree(points, leaf_size=8, device=device)
    queries = glimt.asarray(rng.integers(0, 9, (5, 3), np.int32), device=device)
    return [
        *tree.query(queries, 3),
        *tree.query_grid((2, 3, 2), [(0, 9)] * 3, 12),
        *arrays_of(tree.query_radius(queries, 2)),
    ]


def large_tree(device, rng):
    """Just over one tile."""
    points = glimt.asarray(rng.random((2100, 2), np.float32), device=device)
    with points.device.scope():
        tree = tree_of(points, "points", False, leaf_size=1024)
        return [tree.indices[:2100], spatial_order(tree, points, 40)[0]]


def clouds(device, rng):
    points = rng.random((40, 3), np.float32)
    moved = glimt.icp(points, points + 0.01, max_distance=0.3, max_iterations=1, device=device)
    return [
        moved.T_target_source,
        glimt.voxel_downsample(rng.random((9, 1)), 0.5, device=device),
        np.atleast_1d(len(glimt.remove_outliers(points[:, :1], k=3, device=device))),
    ]


def rigid(device, rng):
    source = rng.uniform(0, 5, (19, 3))
    options = {"threshold": 0.1, "max_iterations": 8, "device": device}
    return [glimt.find_rigid(source, source[:, [1, 2, 0]], **options).inliers]


def tracking(device, rng):
    """Two views of a bumpy slope, with features that are made up."""
    color, (y, x) = random_image(rng, (24, 28, 3), np.uint8), np.mgrid[:12, :14]
    raw = (1000 + 9 * x + (y - 6) ** 2).astype(np.uint16)
    camera = glimt.Camera(30, 30, 14, 12, distortion=(0.1, 0, 0.01, 0))
    tracker = glimt.RGBDTracker(camera, depth_scale=0.001, max_features=32)
    places, sizes = rng.uniform(0, 23, (20, 2)), np.ones(20, np.float32)
    descriptors = random_image(rng, (20, 128), np.uint8)
    with (device := glimt.asarray(raw, device=device).device).scope():
        put = partial(glimt.asarray, device=device)
        views = Views(device, tracker._settings, (24, 28), (12, 14))
        views.align(Alignment(0.95, 0.5, 0, -1))
        metres = views.cleaned(put(raw))
        for slot in (0, 1):
            xy = put(np.float32(places + 0.1 * slot))
            found = SimpleNamespace(xy=xy, scale=put(sizes), depth=put(sizes))
            found.descriptors = put(descriptors)
            views.keep(slot, put(color), metres, found)
        links = measure_links(views, 1, 20, np.array([20, 0]))
        scorer = Scorer(put(color), np.float32([[14, 12, 1, 0], [13, 11, 1, 1]]), views.intrinsics)
        return [links[:1].view(np.float32)[:-2], views.registered(metres), scorer.scores(np.eye(4))]


PARTS = {
    part.__name__: part
    for part in (arrays, filters, correlation, morphology, yuv, sift, sort, matching, homography)
}
PARTS |= {part.__name__: part for part in (sift_batch, sift_parts, neighbors, large_tree, clouds)}
PARTS |= {part.__name__: part for part in (pairs,)}
PARTS |= {part.__name__: part for part in (rigid, tracking)}


def run(name, device):
    # SIFT's buffers apart, since a checker cannot see an overrun within one allocation.
    apart = mock.patch.object(
        workspace, "Carver", lambda d, _: functools.partial(glimt.Array.empty, d)
    )
    with apart:
        return PARTS[name](device, np.random.default_rng(0))


if __name__ == "__main__":
    for name in PARTS:
        print(name, digest(run(name, sys.argv[1])))
