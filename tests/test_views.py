"""Every kind of operation gives a view of an array what it gives a plain copy."""

import numpy as np
import pytest
import skimage.data

import glimt
from tests.helpers import assert_same_bytes

PHOTO = skimage.data.camera()[60:156, 180:308]
POINTS = np.random.default_rng(0).random((200, 3), np.float32)
OPERATIONS = {
    "erode": (PHOTO, lambda a, device: glimt.erode(a, glimt.disk(2), device=device)),
    "label": (PHOTO > 99, lambda a, device: glimt.label(a, device=device).labels),
    "distance_transform": (PHOTO > 99, glimt.distance_transform),
    "where": (PHOTO, lambda a, device: glimt.where(a, a, 7, device=device)),
    "median_blur": (PHOTO, lambda a, device: glimt.median_blur(a, 3, device=device)),
    "bilateral_blur": (PHOTO, lambda a, device: glimt.bilateral_blur(a, 2, 20, device=device)),
    "threshold": (PHOTO, lambda a, device: glimt.threshold(a, "otsu", device=device)),
    "histogram": (PHOTO, glimt.histogram),
    "clahe": (PHOTO, glimt.clahe),
    "to_gray": (np.dstack([PHOTO] * 3), glimt.to_gray),
    "rgb_to_yuv": (PHOTO, lambda a, device: glimt.rgb_to_yuv(a, "nv12", device=device)),
    "yuv_to_rgb": (PHOTO, lambda a, device: glimt.yuv_to_rgb(a, "nv12", device=device)),
    "sift": (PHOTO, lambda a, device: glimt.SIFT(device=device)(a)),
    "match": (PHOTO, lambda a, device: glimt.match(a, a, device=device)),
    "query": (POINTS, lambda a, device: list(glimt.KDTree(a, device=device).query(a, 3))),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_view_equals_its_copy(device, name):
    array, operation = OPERATIONS[name]
    for view in (
        np.ascontiguousarray(array.T).T,
        np.repeat(array, 2, axis=1)[:, ::2],
        array[::-1, ::-1],
        np.broadcast_to(array[:1], array.shape),
        np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape),  # read-only
    ):
        assert_same_bytes(operation(view, device=device), operation(view.copy(), device=device))
