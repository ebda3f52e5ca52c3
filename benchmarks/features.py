"""SIFT on a 1080p frame, and matching. Each time runs until the result's length is known."""

import functools
import os
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree

import glimt
from benchmarks import accuracy, peers
from benchmarks.timing import Case, Contender

DESCRIPTORS = 8192


def data_folder() -> Path:
    if not os.environ.get("GLIMT_TEST_DATA"):
        raise SystemExit("set GLIMT_TEST_DATA to the folder of test data")
    return Path(os.environ["GLIMT_TEST_DATA"])


@functools.cache
def bookshelves():
    folder = data_folder() / "photos" / "cudasift"
    return glimt.read_image(folder / "left.pgm"), glimt.read_image(folder / "righ.pgm")


def frame():
    left, right = bookshelves()
    return np.block([[left, right], [right, left]])[:1080, :1920].copy()


@functools.cache
def reference_features():
    return accuracy.opencv_features(frame())


def check_against_opencv(features):
    share, cosine = accuracy.agreement(features.numpy(), reference_features())
    assert share >= 0.98, share
    assert cosine >= 0.999, cosine


def check_undoubled(features):
    """OpenCV always doubles, so only its coarser points recur, and less exactly."""
    coarse, ours = reference_features()[reference_features().octave >= 1], features.numpy()
    distances, _ = cKDTree(ours.xy).query(coarse.xy)
    assert np.mean(distances < 0.5 * coarse.scale) > 0.8


def sift(devices, first_octave=-1):
    check = check_against_opencv if first_octave else check_undoubled
    for device in devices:
        extract = glimt.SIFT(first_octave=first_octave, device=device)
        run = functools.partial(extract, glimt.asarray(frame(), device=device))
        yield Contender(f"glimt {device}", run, check, device.synchronize)
    if first_octave:

        def check_count(result):
            assert len(result[0]) == len(result[1]) == len(reference_features())

        run = functools.partial(cv2.SIFT_create().detectAndCompute, frame(), None)
        yield Contender("OpenCV", run, check_count)


def brute_force(xp, a, b):
    """Both tests, through a whole distance matrix. float32 is exact for bytes."""
    distances = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * (a @ b.T)
    rows, nearest = xp.arange(len(a)), distances.argmin(1)
    mutual = distances.argmin(0)[nearest] == rows
    best = distances[rows, nearest]
    distances[rows, nearest] = xp.inf
    keep = mutual & (xp.sqrt(best) < 0.8 * xp.sqrt(xp.amin(distances, 1)))
    return xp.stack([rows[keep], nearest[keep]], 1)


def matching(devices):
    extract = glimt.SIFT(max_features=DESCRIPTORS, contrast_threshold=0.003, device=devices[0])
    sets = [extract(photo).descriptors for photo in bookshelves()]
    assert [len(descriptors) for descriptors in sets] == [DESCRIPTORS] * 2
    floats = [descriptors.astype(np.float32) for descriptors in sets]
    expected = brute_force(np, *floats).tolist()

    def check(pairs):
        assert pairs.tolist() == expected

    for device in devices:
        run = functools.partial(glimt.match, *(glimt.asarray(d, device=device) for d in sets))
        yield Contender(
            f"glimt {device}", run, lambda m: check(m.indices.numpy()), device.synchronize
        )
    if cupy := peers.on_gpu("cupy"):
        wait = cupy.cuda.runtime.deviceSynchronize
        run = functools.partial(brute_force, cupy, *map(cupy.asarray, floats))
        yield Contender("CuPy", run, check, wait)
        if torch := peers.on_gpu("torch"):
            tensors = [torch.from_numpy(values).cuda() for values in floats]
            yield Contender("PyTorch", lambda: on_cuda(torch, *tensors), check, wait)

    def check_one_way(pairs):
        assert all(pairs[row][0].trainIdx == column for row, column in expected)

    # Its ratio test and its cross-check exclude each other, so it is spared the second.
    yield Contender("OpenCV", lambda: cv2.BFMatcher().knnMatch(*floats, k=2), check_one_way)


def on_cuda(torch, a, b):
    with torch.device("cuda"):
        return brute_force(torch, a, b)


CASES = [
    Case("SIFT, 1080p", "ms", sift, needs_data=True),
    Case(
        "SIFT, 1080p, `first_octave=0`",
        "ms",
        functools.partial(sift, first_octave=0),
        needs_data=True,
    ),
    Case("Match 8192 x 8192, cross-checked", "ms", matching, needs_data=True),
]
