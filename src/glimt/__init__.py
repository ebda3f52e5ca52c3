"""GPU computer vision that gives the same bytes on CUDA, OpenCL and the CPU."""

from glimt.color.gray import to_gray
from glimt.color.yuv import rgb_to_yuv, yuv_to_gray, yuv_to_rgb
from glimt.features.matching import Matches, match
from glimt.features.results import Features
from glimt.features.sift import SIFT
from glimt.filters.linear import (
    box_blur,
    convolve,
    correlate,
    gaussian_blur,
    separable_filter,
    sobel,
)
from glimt.geometry.estimate import Estimate
from glimt.geometry.homography import find_homography
from glimt.io.images import read_image, write_image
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
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.discovery import devices
from glimt.runtime.errors import DeviceError
from glimt.runtime.interchange import asarray, pinned_empty

__version__ = "0.1.0"

__all__ = [
    "SIFT",
    "Array",
    "Device",
    "DeviceError",
    "Estimate",
    "Features",
    "Matches",
    "asarray",
    "black_hat",
    "box_blur",
    "closing",
    "convolve",
    "correlate",
    "cross",
    "devices",
    "dilate",
    "disk",
    "ellipse",
    "erode",
    "find_homography",
    "gaussian_blur",
    "match",
    "morphological_gradient",
    "opening",
    "pinned_empty",
    "read_image",
    "read_video",
    "rgb_to_yuv",
    "separable_filter",
    "sobel",
    "to_gray",
    "top_hat",
    "write_image",
    "yuv_to_gray",
    "yuv_to_rgb",
]
