import itertools

import cv2
import numpy as np
import pytest
import skimage.data

import glimt
from benchmarks.accuracy import project
from tests.helpers import assert_same_bytes, assert_same_on_all_devices

TRUTH = np.array([[0.9, 0.3, -40], [-0.2, 0.95, 150], [2e-4, -1e-4, 1]])


def corner_error(matrix, truth, shape=(600, 800)):
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (shape[1] - 1, shape[0] - 1)
    return np.linalg.norm(project(matrix, corners) - project(truth, corners), axis=1).mean()


def pairs(seed, good, bad, noise=0.5, truth=TRUTH):
    rng = np.random.default_rng(seed)
    source, target = rng.uniform(0, (800, 600), (2, good + bad, 2))
    target[:good] = (project(truth, source) + rng.normal(0, noise, source.shape))[:good]
    return source, target


@pytest.mark.parametrize(("good", "bad"), [(30, 0), (200, 200), (60, 540)])
def test_it_finds_the_truth_among_outliers(device, good, bad):
    for seed in range(3):
        source, target = pairs(seed, good, bad)
        estimate = glimt.find_homography(source, target, seed=seed, device=device)
        assert estimate.ok
        assert estimate.matrix[2, 2] == 1
        best_possible = cv2.findHomography(source[:good], target[:good], 0)[0]
        assert corner_error(estimate.matrix, best_possible) < 0.2
        errors = np.linalg.norm(project(estimate.matrix, source) - target, axis=1)
        np.testing.assert_array_equal(estimate.inliers, errors <= 3)
        assert estimate.inliers[:good].all()
        assert estimate.rmse == pytest.approx(np.sqrt(np.mean(errors[errors <= 3] ** 2)))


@pytest.mark.parametrize(
    "truth",
    [
        np.eye(3),
        np.diag([-1.0, 1, 1]),
        np.diag([0.1, 0.1, 1]),
        np.array([[1, 0, 5e5], [0, 1, 5e6], [0, 0, 1]]),
    ],
    ids=["identity", "mirror", "shrunk", "far away"],
)
def test_exact_pairs_give_the_exact_matrix(device, truth):
    estimate = glimt.find_homography(
        *pairs(0, 40, 10, noise=0, truth=truth), threshold=0.1, device=device
    )
    assert corner_error(estimate.matrix, truth) < 1e-5


def test_four_corners_need_asking_for(device):
    source = [[0, 0], [799, 0], [799, 599], [0, 599]]
    target = project(TRUTH, source)[:, None]
    assert "only 4 pairs" in glimt.find_homography(source, target, device=device).reason
    estimate = glimt.find_homography(source, target, min_inliers=4, device=device)
    assert corner_error(estimate.matrix, TRUTH) < 1e-5


def test_a_seed_gives_one_result_everywhere():
    source, target = pairs(1, 50, 71, noise=1.5)
    assert_same_on_all_devices(lambda d: glimt.find_homography(source, target, seed=5, device=d))
    few = (glimt.find_homography(source, target, seed=s, max_iterations=30) for s in range(24))
    assert {estimate.ok for estimate in few} == {True, False}


def test_device_input(device):
    source, target = np.float32(pairs(2, 50, 20))
    estimate = glimt.find_homography(*(glimt.asarray(p, device=device) for p in (source, target)))
    assert estimate.inliers.device is device
    assert_same_bytes(estimate, glimt.find_homography(source, target))


@pytest.mark.filterwarnings("error")
def test_wild_points_are_outliers(device):
    source, target = pairs(3, 40, 0)
    source[0, 0], target[1, 1], source[2], target[3] = np.nan, np.inf, 1e30, -1e300
    assert (
        glimt.find_homography(source, target, device=device).inliers.tolist()
        == [False] * 4 + [True] * 36
    )


def hopeless_cases():
    rng = np.random.default_rng(4)
    scattered = rng.uniform(0, 600, (60, 2))
    line = np.linspace((0, 0), (700, 500), 60) + rng.normal(0, 0.3, (60, 2))
    source, target = pairs(4, 12, 200, noise=0.9)
    source[:12] = rng.uniform(300, 345, (12, 2))
    target[:12] = project(TRUTH, source[:12]) + rng.normal(0, 0.9, (12, 2))
    return {
        "none": ([], []),
        "random": pairs(4, 0, 300),
        "dense and random": rng.uniform(0, 60, (2, 400, 2)),
        "one point": (np.ones((20, 2)), np.ones((20, 2))),
        "many to one": (scattered, np.ones((60, 2))),
        "repeats of five": np.repeat(pairs(4, 5, 0), 9, axis=1),
        "a line": (line, project(TRUTH, line)),
        "onto a line": (scattered, scattered[:, :1] * (1, 0.5)),
        "one small patch": (source, target),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", hopeless_cases())
def test_no_evidence_is_not_ok(device, case):
    source, target = hopeless_cases()[case]
    estimate = glimt.find_homography(source, target, max_iterations=20_000, device=device)
    assert (estimate.ok, bool(estimate), estimate.matrix) == (False, False, None)
    assert estimate.inliers.tolist() == [False] * len(source)
    assert estimate.reason


def estimate_between(first, second, **options):
    return glimt.find_homography(*glimt.match(first, second, **options).points(first, second))


@pytest.mark.parametrize("cross_check", [True, False])
def test_unrelated_photos_are_not_ok(cross_check):
    features = [
        glimt.SIFT()(getattr(skimage.data, n)()) for n in ("camera", "brick", "page", "coins")
    ]
    for first, second in itertools.permutations(features, 2):
        assert not estimate_between(first, second, cross_check=cross_check).ok


def test_ever_more_oblique_views_are_right_or_not_ok():
    photo, sift = skimage.data.astronaut(), glimt.SIFT()
    front, verdicts = sift(photo), []
    for tilt, perspective in itertools.product([1.5, 2, 2.5, 3, 4, 7], [0, 0.001]):
        truth = np.array([[1 / tilt, 0.05, 60], [0, 1, 10], [perspective, 0, 1]])
        view = cv2.warpPerspective(cv2.GaussianBlur(photo, (0, 1), 0.4 * tilt), truth, (512, 512))
        estimate = estimate_between(front, sift(view))
        assert not estimate.ok or corner_error(estimate.matrix, truth, photo.shape) < 10
        verdicts.append(estimate.ok)
    assert verdicts[:2] + verdicts[-2:] == [True, True, False, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": np.zeros((8, 2))}, "9 points and target 8"),
        ({"source": np.zeros((9, 3))}, r"source has shape \(9, 3\)"),
        ({"threshold": 0}, "threshold=0"),
        ({"seed": -1}, "seed=-1"),
        ({"min_inliers": 3}, "min_inliers=3"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        glimt.find_homography(**{"source": np.zeros((9, 2)), "target": np.zeros((9, 2)), **options})
