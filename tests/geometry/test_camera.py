from pathlib import Path

import cv2
import numpy as np
import pytest

import glimt
from glimt.geometry.camera import camera_record, lens_of
from glimt.runtime.kernel import Kernel
from tests.helpers import assert_same_on_all_devices

THROUGH_LENS = Kernel(
    str(Path(__file__).with_name("through_lens.c")), "through_lens", gpu={"TEAM_X": 64}
)
LENSES = [(), (-0.2, 0.05, 0.002, -0.001), (0.26, -0.95, -0.005, 0.003, 1.16)]
LENSES += [(0.5, -2.6, 0.0007, -0.0003, 1.5, 0.38, -2.4, 1.4)]


@pytest.mark.parametrize("distortion", LENSES)
def test_it_projects_as_opencv_does_and_undoes_that(distortion):
    camera = glimt.Camera(517.3, 516.5, 318.6, 255.3, distortion=distortion)
    rng = np.random.default_rng(0)
    xy, depth = rng.uniform((0, 0), (640, 480), (500, 2)), rng.uniform(0.2, 5, 500)
    points = camera.unproject(xy, depth)
    still = np.zeros(3)
    expected = cv2.projectPoints(points, still, still, camera.matrix, np.array(distortion))[0][:, 0]
    np.testing.assert_allclose(camera.project(points), expected, atol=1e-8)
    np.testing.assert_allclose(expected, xy, atol=1e-3)
    np.testing.assert_array_equal(points[:, 2], depth)
    assert np.isnan(camera.project(-points)).all()
    assert glimt.Camera.from_matrix(camera.matrix, distortion=np.array([distortion])) == camera


def test_wrong_cameras_are_named():
    with pytest.raises(ValueError, match="fy=0"):
        glimt.Camera(1, 0, 1, 1)
    with pytest.raises(ValueError, match=r"y points up.*so give 480"):
        glimt.Camera(481.2, -480, 319.5, 239.5)
    with pytest.raises(ValueError, match="k1, k2, p1, p2"):
        glimt.Camera(1, 1, 1, 1, distortion=(1, 2, 3))
    with pytest.raises(ValueError, match="fx, 0, cx"):
        glimt.Camera.from_matrix(glimt.Camera(1, 1, 1, 1).matrix.T)
    with pytest.raises(ValueError, match="a fisheye has k1, k2, k3, k4"):
        glimt.Camera(1, 1, 1, 1, distortion=(1, 2, 3, 4, 5), model="fisheye")
    with pytest.raises(ValueError, match="model='wide'"):
        glimt.Camera(1, 1, 1, 1, model="wide")


FISHEYE = glimt.Camera(200, 205, 320, 240, distortion=(0.03, -0.01, 4e-3, -5e-4), model="fisheye")
FOLDING = glimt.Camera(400, 400, 320, 240, distortion=(-0.3, 0, 0, 0))


def test_a_fisheye_projects_as_opencv_does_and_sees_past_a_right_angle():
    xy = np.random.default_rng(0).uniform((0, 0), (640, 480), (500, 2))
    xy[0] = 320, 240
    rays = FISHEYE.rays(xy)
    ahead = rays[:, 2] > 0
    assert 0 < ahead.mean() < 1
    lens = np.zeros(3), np.zeros(3), FISHEYE.matrix, np.array(FISHEYE.distortion)
    expected = cv2.fisheye.projectPoints(rays[None, ahead], *lens)[0][0]
    np.testing.assert_allclose(expected, xy[ahead], atol=1e-8)
    np.testing.assert_allclose(FISHEYE.project(3 * rays), xy, atol=1e-8)
    np.testing.assert_array_equal(np.isfinite(FISHEYE.unproject(xy, 2)[:, 0]), ahead)


def test_a_pixel_beyond_the_fold_of_a_lens_has_no_ray():
    assert np.degrees(np.arctan(lens_of(FOLDING).widest ** 0.5)) == pytest.approx(46.5, abs=0.01)
    within, beyond = FOLDING.rays([[320 + 280, 240], [320 + 282, 240]])  # it folds at 281.1
    assert FOLDING.project(within) == pytest.approx([600, 240])
    assert np.isnan(beyond).all()


@pytest.mark.parametrize(("real", "tolerance"), [(np.float32, 2e-3), (np.float64, 1e-7)])
def test_kernels_agree_with_the_host_and_with_each_other(real, tolerance):
    cameras = [glimt.Camera(517.3, 516.5, 318.6, 255.3, distortion=d) for d in LENSES]
    cameras += [FISHEYE, FOLDING]
    xy = np.random.default_rng(1).uniform((0, 0), (640, 480), (64, 2)).astype(real)
    xy[0] = 320, 240

    def through_lenses(device):
        with device.scope():
            records = np.stack([camera_record(camera, real) for camera in cameras])
            out = glimt.Array.empty(device, (len(cameras), 11, 64), real)
            arrays = (glimt.Array.from_host(device, a) for a in (records, xy.T.copy()))
            kernel = THROUGH_LENS.on(device, REAL=np.dtype(real), VECTORIZED=1)
            kernel((len(cameras),), *arrays, out, 64).run()
            return out.numpy()

    assert_same_on_all_devices(through_lenses)
    for camera, found in zip(cameras, through_lenses(glimt.devices()[0]).mT, strict=True):
        rays, expected = found[:, :3].astype(float), camera.rays(xy)
        unit = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        np.testing.assert_allclose(unit, expected, atol=tolerance / 100)
        np.testing.assert_allclose(found[:, 3:5], xy + 0 * expected[:, :2], atol=tolerance)
        ahead, behind = (camera.project(rays[:, None] + h * np.eye(3)) for h in (1e-6, -1e-6))
        slopes = ((ahead - behind) / 2e-6).mT.reshape(-1, 6)
        np.testing.assert_allclose(found[:, 5:], slopes, atol=100 * tolerance)
