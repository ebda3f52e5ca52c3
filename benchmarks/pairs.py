"""Pairs of photos, matched and verified at 8192 features each, in microseconds a pair.

There are two scenes, each photographed twice: CudaSift's bookshelf, and Middlebury's motorcycle at
twice its size. Each photo gives 16 views by random warps, and any two views of a scene overlap.
The time runs from features on the device to matches, inliers and matrices on the host.
"""

import functools
import itertools
from typing import NamedTuple

import cv2
import numpy as np
import skimage.data

import glimt
from benchmarks.accuracy import project
from benchmarks.features import DESCRIPTORS, bookshelves, brute_force
from benchmarks.timing import Case, Contender
from glimt.estimation.two_view.verification import verify_pairs

VIEWS = 16
CPU_PAIRS = 32  # of about a thousand, evenly spread


class View(NamedTuple):
    scene: str
    photo: int
    warp: np.ndarray
    features: glimt.Features


@functools.cache
def views(device):
    motorcycles = [
        cv2.resize(photo, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        for photo in skimage.data.stereo_motorcycle()[:2]
    ]
    extract = glimt.SIFT(
        max_features=DESCRIPTORS, contrast_threshold=0.002, normalization="root", device=device
    )
    rng, made = np.random.default_rng(0), []
    for scene, photos in (("bookshelf", bookshelves()), ("motorcycle", motorcycles)):
        for (number, photo), _ in itertools.product(enumerate(photos), range(VIEWS)):
            size = photo.shape[::-1][-2:]
            corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
            inside = corners + (1 - 2 * corners) * rng.uniform(0, 0.15, (4, 2))
            warp = cv2.getPerspectiveTransform(*np.float32([inside * size, corners * size]))
            view = cv2.warpPerspective(photo, warp, size, flags=cv2.INTER_CUBIC)
            made.append(View(scene, number, warp, extract(view)))
    assert {len(view.features) for view in made} == {DESCRIPTORS}
    return made


def check_overlapping(a, b, found):
    assert len(found.inliers) >= max(500, 0.85 * len(found.matches)), found
    source, target = (
        project(np.linalg.inv(view.warp), view.features.xy[indices])
        for view, indices in zip((a, b), found.inliers.T, strict=True)
    )
    if a.photo == b.photo:
        assert found.kind == "planar"
        # Books mistaken for their neighbours can pass for parallax.
        share = 0.99 if found.F is None else 0.95
        assert np.mean(np.linalg.norm(source - target, axis=1) < 5) > share
    elif a.scene == "motorcycle":  # a rectified stereo pair
        assert found.kind == "general"
        assert np.mean(np.abs(source - target)[:, 1] < 7) > 0.99


def check(pairs, results):
    for (a, b), found in zip(pairs, results, strict=True):
        if a.scene == b.scene:
            check_overlapping(a, b, found)
        else:
            assert (found.kind, len(found.inliers)) == ("none", 0)
    for place in (len(pairs) // 3, -1):
        sets = (view.features.descriptors.astype(np.float32) for view in pairs[place])
        assert results[place].matches.tolist() == brute_force(np, *sets).tolist()


def with_opencv(a, b):
    """It is spared the cross-check, which excludes its ratio test."""
    nearest = cv2.BFMatcher().knnMatch(*(np.float32(f.descriptors) for f in (a, b)), k=2)
    kept = [(m.queryIdx, m.trainIdx) for m, n in nearest if m.distance < 0.8 * n.distance]
    source, target = glimt.Matches(np.int32(kept), None).points(a, b)
    options = {"ransacReprojThreshold": 4.0, "confidence": 0.9999, "maxIters": 10_000}
    _, epipolar = cv2.findFundamentalMat(source, target, cv2.USAC_DEFAULT, **options)
    _, planar = cv2.findHomography(source, target, cv2.USAC_DEFAULT, **options)
    return max(np.count_nonzero(epipolar), np.count_nonzero(planar))


def verification(devices, overlapping):
    every = views(devices[0])
    chosen = [
        (i, j)
        for i, j in itertools.combinations(range(len(every)), 2)
        if (every[i].scene == every[j].scene) == overlapping
    ]
    for device in devices:
        some = chosen if device.traits.kind == "gpu" else chosen[:: len(chosen) // CPU_PAIRS]
        ranges = np.int32([[i, 1, j, 1] for i, j in some]) * DESCRIPTORS
        descriptors, xy = (
            glimt.asarray(np.vstack([getattr(v.features, name) for v in every]), device=device)
            for name in ("descriptors", "xy")
        )
        yield Contender(
            f"glimt {device}",
            functools.partial(verify_pairs, descriptors, xy, ranges),
            functools.partial(check, [(every[i], every[j]) for i, j in some]),
            items=len(some),
        )

    def check_count(inliers):
        assert (inliers >= 500) == overlapping

    pair = (every[i].features for i in chosen[len(chosen) // 2])
    yield Contender("OpenCV", functools.partial(with_opencv, *pair), check_count)


CASES = [
    Case(
        f"Match and verify 8192 x 8192, {name} pairs",
        "us",
        functools.partial(verification, overlapping=name == "overlapping"),
        needs_data=True,
    )
    for name in ("overlapping", "unrelated")
]
