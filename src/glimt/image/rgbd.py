"""Checks of the colour and depth images of an RGB-D frame, and of the depth's options."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.interchange import View, view_of
from glimt.util import arguments

DEPTH_RANGE = 0.1, 6.0  # the default, in metres
VOXEL_SIZES = 1e-6, 1e3  # the limits, in metres, for clouds and volumes made from depth
FLOAT32_REACH = 1 << 15  # voxels from the origin; within it, float32 holds 1/256 of a voxel
_COLOR_TYPES = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32)
_DEPTH_TYPES = np.dtype(np.uint16), np.dtype(np.float32)
_SAMPLE_STEP = 8  # pixels


def checked_color(given: Any) -> View:
    view = view_of(given, "color")
    if view.shape[2:] not in ((), (1,), (2,), (3,), (4,)) or view.ndim < 2 or not view.size:
        raise ValueError(f"color has shape {view.shape}; it must be (H, W) or (H, W, C), C up to 4")
    if isinstance(view, np.ndarray) and view.dtype.kind == "f":
        return np.asarray(view, np.float32)
    arguments.element_type("color", view.dtype, _COLOR_TYPES)
    return view


def checked_depth(given: Any, scale: float | None) -> View:
    view = view_of(given, "depth")
    if view.shape[2:] not in ((), (1,)) or view.ndim < 2 or not view.size:
        raise ValueError(f"depth has shape {view.shape}; it must be (H, W), one value a pixel")
    if isinstance(view, np.ndarray) and view.dtype.kind == "f":
        return np.asarray(view, np.float32)
    is_wide = isinstance(view, np.ndarray) and view.dtype.itemsize > 1 and view.dtype != np.uint16
    if not is_wide:
        arguments.element_type("depth", view.dtype, _DEPTH_TYPES)
    if view.dtype.kind != "f" and scale is None:
        raise ValueError(
            f"depth is {view.dtype}, so it needs depth_scale, in metres per unit: "
            "0.001 for millimetres"
        )
    return np.asarray(view, np.float32) if is_wide else view


def median_depth(depth: NDArray[Any], scale: float | None) -> float | None:
    """In metres, of a sample of the readings; None if there is none."""
    # A lidar's few rows may all lie between the sampled ones.
    for sample in depth[::_SAMPLE_STEP, ::_SAMPLE_STEP], depth:
        readings = sample[np.isfinite(sample) & (sample > 0) & (sample != 65535)]
        if len(readings):
            return float(np.median(readings.astype(np.float64))) * (scale or 1)
    return None


def check_same_view(size: tuple[int, ...], depth_size: tuple[int, ...]) -> None:
    if abs(math.log(size[0] * depth_size[1] / (size[1] * depth_size[0]))) > 0.03:
        raise ValueError(
            f"color has size {size} and depth {depth_size}, which is another shape: "
            "register the depth to the colour camera, or give both cameras"
        )


def checked_depth_scale(name: str, scale: float) -> float:
    if arguments.positive(name, scale) > 1:
        raise ValueError(
            f"{name}={scale:g} must be in metres per unit: for {scale:g} units a metre, "
            f"give {1 / scale:g}"
        )
    return float(scale)


def checked_depth_range(name: str, limits: tuple[float, float]) -> tuple[float, float]:
    if not hasattr(limits, "__len__") or len(limits) != 2:
        raise ValueError(f"{name}={limits!r} must be the nearest and the furthest depth, in metres")
    near, far = (
        arguments.number(name, 1e4 if limit == math.inf else limit, 0, 1e4) for limit in limits
    )
    if near >= far:
        raise ValueError(f"{name}={limits!r} must give the nearest depth first")
    return max(near, 1e-3), far
