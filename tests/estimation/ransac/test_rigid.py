import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skimage.transform import estimate_transform

import glimt


def moved_pairs(seed, count, wrong=0.0, noise=0.0):
    rng = np.random.default_rng(seed)
    turn, shift = Rotation.from_quat(rng.normal(size=4)), rng.normal(size=3)
    source = rng.uniform(-1, 1, (count, 3))
    target = turn.apply(source) + shift + rng.normal(0, noise, (count, 3))
    right = np.arange(count) >= wrong * count
    target[~right] = rng.uniform(-1, 1, (count - right.sum(), 3)) + shift
    return source, target, right


@pytest.mark.parametrize(("count", "wrong"), [(7, 0), (33, 0.5), (1000, 0.95), (20_000, 0.3)])
def test_it_gives_scipys_fit_to_the_right_pairs(device, count, wrong):
    source, target, right = moved_pairs(count, count, wrong, noise=0.001)
    estimate = glimt.find_rigid(source, target, threshold=0.008, device=device)
    np.testing.assert_array_equal(estimate.inliers, right)
    a, b = source[right], target[right]
    turn, distance = Rotation.align_vectors(b - b.mean(0), a - a.mean(0))
    np.testing.assert_allclose(estimate.matrix[:3, :3], turn.as_matrix(), atol=1e-9)
    np.testing.assert_allclose(estimate.matrix @ [*a.mean(0), 1], [*b.mean(0), 1], atol=1e-9)
    assert estimate.rmse == pytest.approx(distance / np.sqrt(len(a)), rel=1e-4)


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (1000, 0), (1, 5e6)])
def test_units_and_origins_do_not_matter(device, unit, origin):
    source, target, right = moved_pairs(1, 200, 0.6, noise=0.001)
    pairs = source * unit + origin, target * unit - origin
    estimate = glimt.find_rigid(*pairs, threshold=0.01 * unit, device=device)
    np.testing.assert_array_equal(estimate.inliers, right)


@pytest.mark.parametrize(("noise", "wrong"), [(0, 0), (0.002, 0), (0.002, 30)])
def test_points_on_a_line_are_refused(device, noise, wrong):
    rng = np.random.default_rng(2)
    line = np.outer(rng.uniform(-1, 1, 100), (1, 2, 3))
    source, target = (line + rng.normal(0, noise, line.shape) for _ in range(2))
    source[:wrong], target[:wrong] = rng.uniform(-3, 3, (2, wrong, 3))
    estimate = glimt.find_rigid(
        source, target + 1, threshold=0.02, max_iterations=2048, device=device
    )
    assert (estimate.ok, estimate.matrix, estimate.inliers.any()) == (False, None, False)
    assert "on a line" in estimate.reason


def test_a_plane_is_enough_and_a_mirror_image_is_not_a_motion(device):
    source = moved_pairs(3, 60)[0]
    flat = source * (1, 1, 0)
    estimate = glimt.find_rigid(flat, flat * (-1, 1, 1), threshold=0.01, device=device)
    np.testing.assert_allclose(estimate.matrix, np.diag([-1, 1, -1, 1]), atol=1e-9)
    options = {"threshold": 0.01, "max_iterations": 4096, "min_inliers": 12, "device": device}
    assert not glimt.find_rigid(source, source * (-1, 1, 1), **options)


@pytest.mark.parametrize("threshold", [0.02, 0.2, 0.6])
def test_unrelated_points_are_never_ok(device, threshold):
    for seed in range(4):
        source, target, _ = moved_pairs(seed, 300, wrong=1)
        flat = (1, 1, seed % 2)
        options = {"threshold": threshold, "max_iterations": 2048, "device": device}
        assert not glimt.find_rigid(source * flat, target * flat, **options)


def test_few_repeated_and_unusable_pairs(device):
    source, target, _ = moved_pairs(4, 20)
    options = {"threshold": 0.01, "max_iterations": 1024, "device": device}
    assert "only 0 pairs" in glimt.find_rigid([], [], **options).reason
    assert glimt.find_rigid(source[:3], target[:3], min_inliers=3, **options)
    repeated = (np.tile(points[:4], (9, 1)) for points in (source, target))
    assert "4 distinct" in glimt.find_rigid(*repeated, **options).reason
    source[0], target[1], target[2] = np.nan, np.inf, 1e300
    assert glimt.find_rigid(source, target, **options).inliers.tolist() == [0] * 3 + [1] * 17


def test_device_input_gives_the_same(device):
    source, target = np.float32(moved_pairs(5, 99, 0.7, noise=0.004)[:2])
    expected = glimt.find_rigid(source, target, threshold=0.01)
    found = glimt.find_rigid(glimt.asarray(source, device=device), target, threshold=0.01)
    np.testing.assert_array_equal(found.inliers.numpy(), expected.inliers)
    np.testing.assert_array_equal(found.matrix, expected.matrix)


@pytest.mark.parametrize(
    ("shapes", "threshold", "message"),
    [
        ([(9, 2)] * 2, 1, r"\(N, 3\)"),
        ([(9, 3), (8, 3)], 1, "pair up"),
        ([(9, 3)] * 2, 0, "threshold"),
    ],
)
def test_wrong_arguments_are_named(shapes, threshold, message):
    with pytest.raises(ValueError, match=message):
        glimt.find_rigid(*map(np.zeros, shapes), threshold=threshold)


@pytest.mark.parametrize("scale", [1e-4, 0.7, 3000])
def test_a_scale_is_umeyamas(device, scale):
    rng = np.random.default_rng(0)
    source = rng.uniform(-1, 1, (90, 3))
    target = scale * (source[:, [1, 2, 0]] + rng.normal(0, 0.002, source.shape) + (400, 0, 9))
    target[40:] = np.roll(target[40:], 1, axis=0)
    estimate = glimt.find_rigid(source, target, threshold=0.02 * scale, scale=True, device=device)
    assert estimate.inliers.tolist() == [True] * 40 + [False] * 50
    expected = estimate_transform("similarity", source[:40], target[:40]).params
    np.testing.assert_allclose(estimate.matrix, expected, atol=1e-7 * scale)
