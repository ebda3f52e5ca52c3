import cv2
import numpy as np
import pytest

import glimt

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
    with pytest.raises(ValueError, match="k1, k2, p1, p2"):
        glimt.Camera(1, 1, 1, 1, distortion=(1, 2, 3))
    with pytest.raises(ValueError, match="fx, 0, cx"):
        glimt.Camera.from_matrix(glimt.Camera(1, 1, 1, 1).matrix.T)
