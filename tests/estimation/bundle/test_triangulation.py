import numpy as np
import pytest
from scipy.optimize import least_squares

import glimt
from glimt.geometry import poses
from tests import scenes
from tests.estimation.bundle.references import projected

CAMERA = scenes.CAMERAS["simple radial"]


def views(rng, count, cameras=(CAMERA,), points=50):
    """Pixels, poses, a camera for each view, and the points."""
    model = scenes.orbit(rng, 24, points)
    transforms, lenses = model.T_camera_world[:count], (list(cameras) * count)[:count]
    return pixels(model.points, transforms, lenses), transforms, lenses, model.points


def pixels(points, transforms, lenses):
    both = zip(transforms, lenses, strict=True)
    return np.stack([projected(lens, poses.apply(pose, points)) for pose, lens in both])


@pytest.mark.parametrize("count", [2, 3, 20])
def test_exact_pixels_through_any_lenses(device, count):
    *given, points = views(np.random.default_rng(count), count, list(scenes.CAMERAS.values())[::-1])
    np.testing.assert_allclose(glimt.triangulate(*given, device=device), points, atol=1e-9)


def test_it_has_the_least_squared_errors(device):
    rng = np.random.default_rng(0)
    xy, transforms, lenses, _ = views(rng, 5, points=8)
    xy += rng.normal(0, 0.7, xy.shape)
    found = glimt.triangulate(xy, transforms, CAMERA, device=device)

    def errors(flat):
        return (pixels(flat.reshape(-1, 3), transforms, lenses) - xy).ravel()

    np.testing.assert_allclose(found.ravel(), least_squares(errors, np.zeros(24)).x, atol=1e-5)


def test_wrong_and_missing_views_are_passed_over(device):
    rng = np.random.default_rng(0)
    xy, transforms, _, points = views(rng, 6)
    xy[rng.integers(0, 3, 50), np.arange(50)] += rng.uniform(30, 80, (50, 2))
    xy[rng.integers(3, 6, 50), np.arange(50)] = np.nan
    found = glimt.triangulate(xy, transforms, CAMERA, device=device)
    np.testing.assert_allclose(found, points, atol=1e-9)


def test_unsound_points_are_nan(device):
    camera, right = (
        glimt.Camera(500, 500, 0, 0),
        poses.from_parts(np.eye(3), np.array([-1.0, 0, 0])),
    )
    cases = {
        "sound": [(0, 0), (-100, 0)],
        "behind": [(0, 0), (100, 0)],
        "at infinity": [(7, 7), (7, 7)],
        "too narrow": [(0, 0), (-5, 0)],
        "off the epipolar line": [(0, 0), (-100, 20)],
        "one view": [(0, 0), (np.nan, np.nan)],
    }
    given = np.array(list(cases.values())).swapaxes(0, 1), [np.eye(4), right], camera
    found = glimt.triangulate(*given, device=device)
    np.testing.assert_allclose(found[0], (0, 0, 5), atol=1e-12)
    assert np.isnan(found[1:]).all()
    lenient = glimt.triangulate(*given, min_angle=0.005, max_error=11, device=device)
    assert np.isfinite(lenient[:, 0]).tolist() == [True, False, False, True, True, False]


def test_device_input_and_no_points(device):
    xy, transforms, _, points = views(np.random.default_rng(0), 2)
    found = glimt.triangulate(glimt.asarray(xy, device=device), transforms, CAMERA)
    assert isinstance(found, glimt.Array)
    np.testing.assert_allclose(found.numpy(), points, atol=1e-9)
    assert glimt.triangulate(xy[:, :0], transforms, CAMERA, device=device).shape == (0, 3)


def test_wrong_shapes_are_named():
    xy, transforms, _, _ = views(np.random.default_rng(0), 3)
    with pytest.raises(ValueError, match=r"\(3, N, 2\)"):
        glimt.triangulate(xy.swapaxes(0, 1), transforms, CAMERA)
    with pytest.raises(ValueError, match="one a view"):
        glimt.triangulate(xy, transforms, [CAMERA] * 2)
    with pytest.raises(ValueError, match="at least 2 views"):
        glimt.triangulate(xy[:1], transforms[:1], CAMERA)
