import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import glimt
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, random_image
from tests.image.resample.references import assert_close, grid, sampled

SIZE = (90, 120)
IMAGE = random_image(np.random.default_rng(0), (*SIZE, 3), np.uint8)
WHITE = np.full_like(IMAGE, 255)
BARREL = glimt.Camera(100, 104, 61, 43.5, distortion=(-0.2, 0.05, 0.002, -0.003, 0.01))
RATIONAL = glimt.Camera(100, 104, 61, 43.5, distortion=(0.3, 0.1, 0, 0.001, 0, 0.1, 0.02, 0.01))
FISHEYE = glimt.Camera(60, 61, 59, 45, distortion=(0.05, -0.01, 0.004, -0.001), model="fisheye")


@pytest.mark.parametrize("camera", [BARREL, RATIONAL, FISHEYE, glimt.Camera(100, 104, 61, 43.5)])
def test_it_agrees_with_opencv(device, camera):
    library = cv2.fisheye if camera.model == "fisheye" else cv2
    terms = np.array(camera.distortion or [0.0] * 4)
    turn = Rotation.from_rotvec([0.1, -0.15, 0.05]).as_matrix()
    other = {"target": glimt.Camera(70, 70, 50, 40), "size": (77, 101), "rotation": turn}
    for options in {}, other:
        target, size = options.get("target", camera).matrix, options.get("size", SIZE)
        rotation = options.get("rotation", np.eye(3))
        maps = library.initUndistortRectifyMap(
            camera.matrix, terms, rotation, target, size[::-1], cv2.CV_32FC1
        )
        found = glimt.undistort(IMAGE, camera, device=device, **options)
        assert_close(found, sampled(IMAGE, np.dstack(maps)))


def test_the_target_may_have_a_lens(device):
    xy = BARREL.project(FISHEYE.rays(grid(SIZE)))
    found = glimt.undistort(IMAGE, BARREL, target=FISHEYE, device=device)
    assert_close(found, sampled(IMAGE, np.nan_to_num(xy, nan=-9).clip(-9, 999)))


def test_all_devices_give_the_same_bytes():
    for camera, target in (BARREL, None), (FISHEYE, None), (BARREL, FISHEYE):
        assert_same_on_all_devices(
            lambda d, c=camera, t=target: glimt.undistort(IMAGE, c, target=t, device=d)
        )


def test_beyond_the_fold_of_the_lens_is_cval(device):
    camera = glimt.Camera(50, 50, 60, 45, distortion=(-0.3, 0, 0, 0))
    wide = glimt.Camera(25, 25, 60, 45)
    angle = np.degrees(np.arccos(wide.rays(grid(SIZE))[..., 2]))
    for mode in "constant", "nearest":
        result = glimt.undistort(WHITE, camera, target=wide, mode=mode, cval=7, device=device)
        assert (result[angle < 46.4] == 255).all()
        assert (result[angle > 46.6] == 7).all()


def test_the_default_target_follows_the_size(device):
    target = glimt.undistorted_camera(BARREL, SIZE, size=(45, 60))
    assert target == glimt.Camera(50, 52, 30.25, 21.5)
    assert_same_bytes(
        glimt.undistort(IMAGE, BARREL, size=(45, 60), device=device),
        glimt.undistort(IMAGE, BARREL, size=(45, 60), target=target, device=device),
    )


@pytest.mark.parametrize("camera", [BARREL, RATIONAL, FISHEYE])
@pytest.mark.parametrize("centered", [False, True])
def test_crop_leaves_nothing_blank_and_pad_loses_nothing(camera, centered):
    crop, pad = (
        glimt.undistorted_camera(camera, SIZE, fit=fit, centered=centered)
        for fit in ("crop", "pad")
    )
    assert not centered or (crop.cx, crop.cy) == (pad.cx, pad.cy) == (59.5, 44.5)
    assert glimt.undistort(WHITE, camera, target=crop).min() == 255
    wider = glimt.Camera(crop.fx * 0.99, crop.fy * 0.99, crop.cx, crop.cy)
    assert glimt.undistort(WHITE, camera, target=wider).min() < 255
    reach = np.abs(pad.project(camera.rays(grid(SIZE))) / (119, 89) - 0.5).max()
    assert reach == pytest.approx(0.5, abs=1e-3)


def test_wrong_arguments():
    with pytest.raises(TypeError, match=r"Camera\.from_matrix"):
        glimt.undistort(IMAGE, np.eye(3))
    with pytest.raises(ValueError, match="rotation matrix"):
        glimt.undistort(IMAGE, BARREL, rotation=2 * np.eye(3))
    with pytest.raises(ValueError, match="in pixels, for that size"):
        glimt.undistorted_camera(BARREL, (20, 30), fit="crop")
