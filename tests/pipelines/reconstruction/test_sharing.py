"""Whether photos with no EXIF are better off with cameras of their own."""

import numpy as np
import pytest

import glimt
from glimt.pipelines.reconstruction.mapper.scene import Mapping
from glimt.pipelines.reconstruction.sharing import is_better


def mapping(errors):
    """Each photo sees the same 100 points, and misses them by its number of pixels."""
    photo = np.repeat(np.arange(len(errors)), 100)
    model = glimt.Reconstruction(
        cameras=[glimt.Camera(100, 100, 0, 0)],
        camera_of=np.zeros(len(errors), np.int32),
        T_camera_world=np.tile(np.eye(4), (len(errors), 1, 1)),
        points=np.tile([0.0, 0, 1], (100, 1)),
        observed_photo=photo,
        observed_point=np.tile(np.arange(100), len(errors)),
        observed_xy=np.outer(np.array(errors)[photo], (1, 0)),
    )
    return Mapping(models=[model], left_out={}, failure=None, timings={})


@pytest.mark.parametrize(("shared_error", "expected"), [(0.36, False), (1.0, True)])
def test_a_slightly_closer_fit_is_no_sign_of_another_zoom(device, shared_error, expected):
    apart, shared = mapping([0.25] * 6 + [0.28]), mapping([0.25] * 6 + [shared_error])
    assert is_better(apart, shared, device) == expected
