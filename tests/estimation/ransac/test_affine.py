import numpy as np
import pytest
from skimage.transform import estimate_transform

import glimt

MAPS = {
    "affine": np.array([[0.8, 0.5, 40], [0.3, -1.2, 700], [0, 0, 1]]),
    "similarity": np.array([[-1.2, -0.9, 1e4], [0.9, -1.2, 30], [0, 0, 1]]),
}


def pairs(model, right, wrong, noise):
    rng = np.random.default_rng(0)
    source = rng.uniform(0, 600, (right + wrong, 2))
    target = source @ MAPS[model][:2, :2].T + MAPS[model][:2, 2]
    target[right:] = np.roll(target[right:], 1, axis=0)
    return source, target + rng.normal(0, noise, target.shape)


@pytest.mark.parametrize("model", MAPS)
def test_it_is_the_least_squares_fit_to_the_right_pairs(device, model):
    source, target = pairs(model, 60, 500, 0.1)
    estimate = glimt.find_affine(source, target, model=model, device=device)
    assert estimate.inliers.tolist() == [True] * 60 + [False] * 500
    assert estimate.matrix[2].tolist() == [0, 0, 1]
    expected = estimate_transform(model, source[:60], target[:60])(source)
    landed = source @ estimate.matrix[:2, :2].T + estimate.matrix[:2, 2]
    np.testing.assert_allclose(landed, expected, atol=2e-3)


@pytest.mark.parametrize(("model", "fewest"), [("affine", 3), ("similarity", 2)])
def test_the_fewest_points_and_points_on_a_line(device, model, fewest):
    options = {"model": model, "min_inliers": fewest, "device": device}
    estimate = glimt.find_affine(*pairs(model, fewest, 0, 0), **options)
    np.testing.assert_allclose(estimate.matrix, MAPS[model], atol=1e-8)
    line = np.linspace((0, 0), (500, 300), 30)
    on_line = glimt.find_affine(line, line[:, ::-1], **options)
    assert on_line.ok if model == "similarity" else "line" in on_line.reason


def test_a_similarity_never_mirrors_and_chance_is_refused(device):
    source, target = pairs("affine", 80, 0, 0)
    assert not glimt.find_affine(source, source[:, ::-1], model="similarity", device=device)
    assert not glimt.find_affine(source, target[::-1], device=device)
    with pytest.raises(ValueError, match="model='rigid'"):
        glimt.find_affine(source, target, model="rigid")
