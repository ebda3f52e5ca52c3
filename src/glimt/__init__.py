"""GPU computer vision that gives the same bytes on CUDA, OpenCL and the CPU."""

import importlib

# If pycolmap is the first to load the system's zlib, half of that library's calls end up in
# pycolmap's own copy, and the next PNG that anyone writes aborts the process.
import zlib  # noqa: F401
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# A module is imported when one of its names is first used.
_NAMES_IN = {
    "color.gray": ["to_gray"],
    "color.yuv": ["rgb_to_yuv", "yuv_to_gray", "yuv_to_rgb"],
    "features.matching": ["Matches", "match", "match_pairs"],
    "features.results": ["Features"],
    "features.scale_space": ["ScaleSpace"],
    "features.sift": ["SIFT"],
    "filters.linear": [
        "box_blur",
        "convolve",
        "correlate",
        "gaussian_blur",
        "separable_filter",
        "sobel",
    ],
    "geometry.camera": ["Camera"],
    "geometry.estimate": ["Estimate"],
    "geometry.fundamental": ["find_fundamental"],
    "geometry.homography": ["find_homography"],
    "geometry.icp": ["Registration", "icp"],
    "geometry.rigid": ["find_rigid"],
    "geometry.trajectory": ["Trajectory", "TrajectoryErrors"],
    "io.clouds": ["read_cloud", "write_cloud"],
    "io.images": ["read_image", "write_image"],
    "io.rgbd": ["RGBDFrame", "RGBDSequence", "read_rgbd"],
    "io.trajectories": ["write_trajectory"],
    "io.video": ["read_video"],
    "morphology.footprints": ["cross", "disk", "ellipse"],
    "morphology.operations": [
        "black_hat",
        "closing",
        "dilate",
        "erode",
        "morphological_gradient",
        "opening",
        "top_hat",
    ],
    "pipelines.collection.api": ["build_colmap_database"],
    "pipelines.collection.report": ["CollectionReport", "SparseModel"],
    "pipelines.tracking.frames": ["TrackedFrame"],
    "pipelines.tracking.tracker": ["RGBDTracker"],
    "runtime.array": ["Array"],
    "runtime.device": ["Device"],
    "runtime.discovery": ["devices"],
    "runtime.errors": ["DeviceError"],
    "runtime.interchange": ["asarray", "pinned_empty"],
    "spatial.cloud": ["Cloud"],
    "spatial.kdtree": ["KDTree", "Neighbors"],
    "spatial.normals": ["estimate_normals"],
    "spatial.outliers": ["remove_outliers"],
    "spatial.voxels": ["voxel_downsample"],
}
_HOMES = {name: module for module, names in _NAMES_IN.items() for name in names}

if TYPE_CHECKING:
    from glimt.color.gray import to_gray
    from glimt.color.yuv import rgb_to_yuv, yuv_to_gray, yuv_to_rgb
    from glimt.features.matching import Matches, match, match_pairs
    from glimt.features.results import Features
    from glimt.features.scale_space import ScaleSpace
    from glimt.features.sift import SIFT
    from glimt.filters.linear import (
        box_blur,
        convolve,
        correlate,
        gaussian_blur,
        separable_filter,
        sobel,
    )
    from glimt.geometry.camera import Camera
    from glimt.geometry.estimate import Estimate
    from glimt.geometry.fundamental import find_fundamental
    from glimt.geometry.homography import find_homography
    from glimt.geometry.icp import Registration, icp
    from glimt.geometry.rigid import find_rigid
    from glimt.geometry.trajectory import Trajectory, TrajectoryErrors
    from glimt.io.clouds import read_cloud, write_cloud
    from glimt.io.images import read_image, write_image
    from glimt.io.rgbd import RGBDFrame, RGBDSequence, read_rgbd
    from glimt.io.trajectories import write_trajectory
    from glimt.io.video import read_video
    from glimt.morphology.footprints import cross, disk, ellipse
    from glimt.morphology.operations import (
        black_hat,
        closing,
        dilate,
        erode,
        morphological_gradient,
        opening,
        top_hat,
    )
    from glimt.pipelines.collection.api import build_colmap_database
    from glimt.pipelines.collection.report import CollectionReport, SparseModel
    from glimt.pipelines.tracking.frames import TrackedFrame
    from glimt.pipelines.tracking.tracker import RGBDTracker
    from glimt.runtime.array import Array
    from glimt.runtime.device import Device
    from glimt.runtime.discovery import devices
    from glimt.runtime.errors import DeviceError
    from glimt.runtime.interchange import asarray, pinned_empty
    from glimt.spatial.cloud import Cloud
    from glimt.spatial.kdtree import KDTree, Neighbors
    from glimt.spatial.normals import estimate_normals
    from glimt.spatial.outliers import remove_outliers
    from glimt.spatial.voxels import voxel_downsample
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'glimt' has no attribute {name!r}")
        found = globals()[name] = getattr(importlib.import_module(f"glimt.{_HOMES[name]}"), name)
        return found

    def __dir__():
        return [*__all__, "__version__"]


__all__ = [
    "SIFT",
    "Array",
    "Camera",
    "Cloud",
    "CollectionReport",
    "Device",
    "DeviceError",
    "Estimate",
    "Features",
    "KDTree",
    "Matches",
    "Neighbors",
    "RGBDFrame",
    "RGBDSequence",
    "RGBDTracker",
    "Registration",
    "ScaleSpace",
    "SparseModel",
    "TrackedFrame",
    "Trajectory",
    "TrajectoryErrors",
    "asarray",
    "black_hat",
    "box_blur",
    "build_colmap_database",
    "closing",
    "convolve",
    "correlate",
    "cross",
    "devices",
    "dilate",
    "disk",
    "ellipse",
    "erode",
    "estimate_normals",
    "find_fundamental",
    "find_homography",
    "find_rigid",
    "gaussian_blur",
    "icp",
    "match",
    "match_pairs",
    "morphological_gradient",
    "opening",
    "pinned_empty",
    "read_cloud",
    "read_image",
    "read_rgbd",
    "read_video",
    "remove_outliers",
    "rgb_to_yuv",
    "separable_filter",
    "sobel",
    "to_gray",
    "top_hat",
    "voxel_downsample",
    "write_cloud",
    "write_image",
    "write_trajectory",
    "yuv_to_gray",
    "yuv_to_rgb",
]
