import cv2
import numpy as np
import pytest
import skimage.data

import glimt
from benchmarks.accuracy import project
from tests.estimation.ransac.scenes import sampson, true_error, views
from tests.helpers import assert_same_bytes, assert_same_on_all_devices


@pytest.mark.parametrize(
    ("deep", "wrong", "move"),
    [(30, 0, None), (200, 200, None), (120, 280, None), (3000, 999, None), (200, 99, (0, 0, 1))],
)
def test_it_is_as_good_as_a_fit_to_the_true_pairs(device, deep, wrong, move):
    ours, best_possible = [], []
    for seed in range(5):
        source, target, exact = views(seed, deep=deep, wrong=wrong, move=move)
        estimate = glimt.find_fundamental(source, target, threshold=2, seed=seed, device=device)
        assert (estimate.ok, estimate.homography) == (True, None)
        told = cv2.findFundamentalMat(source[:deep], target[:deep], cv2.FM_8POINT)[0]
        ours.append(true_error(estimate.matrix, exact))
        best_possible.append(true_error(told, exact))
        strengths = np.linalg.svd(estimate.matrix, compute_uv=False)
        assert strengths[2] < 1e-12 * strengths[1]
        assert np.linalg.norm(strengths) == pytest.approx(1)
        errors = sampson(estimate.matrix, source, target)
        np.testing.assert_array_equal(estimate.inliers, errors <= 2)
        assert estimate.inliers[:deep].mean() > 0.99
        assert estimate.rmse == pytest.approx(np.sqrt(np.mean(errors[errors <= 2] ** 2)))
    assert np.mean(ours) < 1.4 * np.mean(best_possible)  # some wrong pairs fit by chance


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-3, 0), (10, 5e6)])
def test_exact_pairs_give_the_exact_matrix_in_any_units(device, scale, shift):
    *given, exact = (scale * points + shift for points in views(0, deep=40, wrong=10, noise=0))
    estimate = glimt.find_fundamental(*given, threshold=0.1 * scale, device=device)
    assert true_error(estimate.matrix, exact) < 1e-3 * scale


@pytest.mark.parametrize(("deep", "flat", "wrong"), [(10, 500, 0), (20, 500, 100), (60, 3000, 300)])
def test_a_few_points_off_a_dominant_plane_fix_the_matrix(device, deep, flat, wrong):
    for seed in range(5):
        source, target, exact = views(seed, deep=deep, flat=flat, wrong=wrong)
        assert true_error(glimt.find_fundamental(source, target, device=device).matrix, exact) < 1


@pytest.mark.parametrize(
    "scene",
    [
        {"flat": 300},
        {"flat": 300, "noise": 0},
        {"flat": 300, "wrong": 5},
        {"flat": 300, "wrong": 200},
        {"flat": 18, "wrong": 30},
        {"flat": 3000, "wrong": 30, "noise": 1.2},
        {"deep": 300, "wrong": 50, "move": (0, 0, 0)},
    ],
    ids=str,
)
def test_planes_and_pure_rotations_are_reported(device, scene):
    for seed in range(8):
        source, target, _ = views(seed, **scene)
        estimate = glimt.find_fundamental(source, target, max_iterations=9999, device=device)
        assert (estimate.ok, estimate.matrix, estimate.inliers.any()) == (False, None, False)
        assert "flat or the camera only turned" in estimate.reason
        errors = np.linalg.norm(project(estimate.homography, source) - target, axis=1)
        assert np.median(errors[: -scene.get("wrong", 1)]) < 2 * scene.get("noise", 0.5) + 1e-3


def hopeless_cases():
    rng = np.random.default_rng(4)
    scattered = rng.uniform(0, 600, (60, 2))
    line = np.linspace((0, 0), (700, 500), 60) + rng.normal(0, 0.3, (60, 2))
    spots = rng.uniform(0, 600, (2, 6, 2))[[[0], [1]], rng.integers(6, size=(2, 200))]
    return {
        "none": ([], []),
        "random": views(4, wrong=300)[:2],
        "dense and random": rng.uniform(0, 60, (2, 400, 2)),
        "clustered and random": spots + rng.normal(0, 6, spots.shape),
        "one point": (np.ones((20, 2)), np.ones((20, 2))),
        "many to one": (scattered, np.ones((60, 2))),
        "repeats of nine": np.repeat(views(4, deep=9)[:2], 9, axis=1),
        "a line": (line, line[:, ::-1] + 20),
        "onto a line": (scattered, scattered[:, :1] * (1, 0.5)),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", hopeless_cases())
def test_no_evidence_is_not_ok(device, case):
    source, target = hopeless_cases()[case]
    estimate = glimt.find_fundamental(source, target, max_iterations=5000, device=device)
    assert (estimate.ok, estimate.matrix, estimate.homography) == (False, None, None)
    assert estimate.inliers.tolist() == [False] * len(source)
    assert estimate.reason


@pytest.mark.filterwarnings("error")
def test_wild_points_are_outliers(device):
    source, target, _ = views(3, deep=40)
    source[0, 0], target[1, 1], source[2], target[3] = np.nan, np.inf, 1e30, -1e300
    estimate = glimt.find_fundamental(source, target, device=device)
    assert estimate.inliers.tolist() == [False] * 4 + [True] * 36


def test_a_seed_gives_one_result_everywhere():
    source, target, _ = views(1, deep=300, flat=300, wrong=701, noise=1)
    assert_same_on_all_devices(lambda d: glimt.find_fundamental(source, target, seed=5, device=d))
    source, target, _ = views(1, deep=60, wrong=90)
    few = (glimt.find_fundamental(source, target, seed=s, max_iterations=30) for s in range(20))
    assert {estimate.ok for estimate in few} == {True, False}


def test_device_input(device):
    source, target = np.float32(views(2, deep=50, wrong=20)[:2])
    estimate = glimt.find_fundamental(*(glimt.asarray(p, device=device) for p in (source, target)))
    assert estimate.inliers.device is device
    assert_same_bytes(estimate, glimt.find_fundamental(source, target))


def test_a_real_stereo_pair_is_as_good_as_with_opencv():
    left, right, disparity = skimage.data.stereo_motorcycle()
    a, b = glimt.SIFT()(left), glimt.SIFT()(right)
    source, target = glimt.match(a, b).points(a, b)
    y, x = np.nonzero(np.isfinite(disparity))
    exact = np.column_stack([x, y, x - disparity[y, x], y])[::97]
    estimate = glimt.find_fundamental(source, target)
    theirs, flags = cv2.findFundamentalMat(source, target, cv2.USAC_MAGSAC, 3.0, 0.9999, 10_000)
    assert true_error(estimate.matrix, exact) < min(0.15, 1.2 * true_error(theirs, exact))
    assert np.mean(estimate.inliers == flags.ravel()) > 0.98


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": np.zeros((8, 2))}, "9 points and target 8"),
        ({"threshold": 0}, "threshold=0"),
        ({"seed": -1}, "seed=-1"),
        ({"min_inliers": 7}, "min_inliers=7"),
        ({"max_iterations": 0}, "max_iterations=0"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        glimt.find_fundamental(
            **{"source": np.zeros((9, 2)), "target": np.zeros((9, 2)), **options}
        )
