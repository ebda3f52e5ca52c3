"""What a type checker makes of the public signatures. mypy checks this file; nothing runs it."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import glimt


def results_follow_the_input(host: NDArray[np.uint8], device: glimt.Array, other: object) -> None:
    assert_type(glimt.gaussian_blur(host, 2.0), NDArray[Any])
    assert_type(glimt.erode(host, (3, 3), mode="ignore"), NDArray[Any])
    assert_type(glimt.resize(device, (4, 4), interpolation="area"), glimt.Array)
    assert_type(glimt.yuv_to_rgb(device, "yuv420p10le"), glimt.Array)
    assert_type(glimt.threshold(other, "otsu"), Any)
    assert_type(glimt.where(host > 9, host, (255, 0, 0)), NDArray[Any])
    assert_type(glimt.where(mask=host, a=0, b=device, channel_axis=None), glimt.Array)
    assert_type(glimt.blend(host, host, 0.5, device="cpu"), NDArray[Any])
    assert_type(glimt.blend(device, host, weight=0.5), glimt.Array)
    assert_type(glimt.blend(host, other, 0.5), Any)


def points_follow_the_input(
    host: NDArray[np.float32], device: glimt.Array, cloud: glimt.Cloud, camera: glimt.Camera
) -> None:
    assert_type(glimt.voxel_downsample(host, 0.1), NDArray[Any])
    assert_type(glimt.voxel_downsample(cloud, 0.1), glimt.Cloud)
    assert_type(glimt.voxel_downsample([[0.0]], 0.1), Any)
    assert_type(glimt.remove_outliers(host, k=3), NDArray[Any])
    assert_type(glimt.remove_outliers(device), glimt.Array)
    assert_type(glimt.remove_outliers(cloud, return_index=True), tuple[glimt.Cloud, Any])
    assert_type(glimt.triangulate(host, [np.eye(4)], camera), NDArray[Any])
    assert_type(glimt.estimate_normals(points=host), Any)


def wrong_strings_are_flagged(host: NDArray[np.uint8]) -> None:
    """An ignore that is not needed fails the check."""
    glimt.gaussian_blur(host, 2.0, mode="ignore")  # type: ignore[call-overload]
    glimt.warp(host, np.eye(3), interpolation="area")  # type: ignore[call-overload]
    glimt.SIFT(keep="best")  # type: ignore[arg-type]
    glimt.Camera(1, 1, 0, 0, model="wide")  # type: ignore[arg-type]
