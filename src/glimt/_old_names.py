"""The private modules that pickles from glimt 0.1 name, and where their contents are now.

To load a class or a function, `pickle` imports the module that it names and takes an attribute.
Some of those modules are gone, some have become packages, and the rest are free to change. So an
import hook gives each of them a `__getattr__` for its old names, and makes up those that are gone.
Nothing is added here: newer pickles hold public names alone.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

TYPE_CHECKING = False  # importing typing would double the time of `import glimt`
if TYPE_CHECKING:
    from typing import Any

# By module under `glimt`, the names that a pickle may ask it for.
_OLD_NAMES = {
    "color": "",
    "color.gray": "to_gray",
    "color.yuv": "rgb_to_yuv yuv_to_gray yuv_to_rgb",
    "features.matching": "Matches match match_pairs",
    "features.results": "Features",
    "features.scale_space": "ScaleSpace",
    "features.sift": "SIFT",
    "filters": "",
    "filters.linear": "box_blur convolve correlate gaussian_blur separable_filter sobel",
    "geometry.camera": "Camera",
    "geometry.estimate": "Estimate",
    "geometry.fundamental": "find_fundamental",
    "geometry.homography": "find_homography",
    "geometry.icp": "Registration icp",
    "geometry.rigid": "find_rigid",
    "geometry.trajectory": "Trajectory TrajectoryErrors",
    "io.clouds": "read_cloud write_cloud",
    "io.images": "read_image write_image",
    "io.rgbd": "RGBDFrame RGBDSequence read_rgbd",
    "io.rgbd_layouts": "FrameFiles",
    "io.trajectories": "write_trajectory",
    "io.video": "read_video",
    "morphology": "",
    "morphology.footprints": "cross disk ellipse",
    "morphology.operations": (
        "black_hat closing dilate erode morphological_gradient opening top_hat"
    ),
    "pipelines.collection.api": "build_colmap_database",
    "pipelines.collection.report": "CollectionReport SparseModel",
    "pipelines.tracking.alignment": "Alignment",
    "pipelines.tracking.frames": "TrackedFrame",
    "pipelines.tracking.tracker": "RGBDTracker",
    "runtime.array": "_restore",
    "runtime.device": "Device",
    "runtime.discovery": "devices get_device",
    "runtime.interchange": "asarray pinned_empty",
    "spatial.cloud": "Cloud",
    "spatial.kdtree": "Neighbors",
    "spatial.normals": "estimate_normals",
    "spatial.outliers": "remove_outliers",
    "spatial.voxels": "voxel_downsample",
}
# The present homes of those that are not public.
_PRIVATE_HOMES = {
    "Alignment": "glimt.pipelines.tracking.sensor.alignment",
    "FrameFiles": "glimt.io.rgbd.layouts",
    "_restore": __name__,
}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def _restore(device: Any, values: Any) -> Any:
    """Rebuilds a `glimt.Array`."""
    return _present("asarray")(values, device=device)


def _present(name: str) -> Any:
    return getattr(importlib.import_module(_PRIVATE_HOMES.get(name, "glimt")), name)


def _old_attribute(module: str, name: str) -> Any:
    if name in _OLD_NAMES[module.removeprefix("glimt.")].split():
        return _present(name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("glimt.") or name.removeprefix("glimt.") not in _OLD_NAMES:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _Finder))
        found = (finder.find_spec(name, path, target) for finder in others)
        spec = next(filter(None, found), None) or ModuleSpec(name, None, is_package=True)
        spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    """Adds the old names, and leaves the rest to the module's own loader, if it has one."""

    def __init__(self, own: Any) -> None:
        self._own = own

    def create_module(self, spec: ModuleSpec) -> None:
        return None  # an ordinary module

    def exec_module(self, module: Any) -> None:
        module.__getattr__ = functools.partial(_old_attribute, module.__name__)
        if self._own is not None:
            module.__loader__ = module.__spec__.loader = self._own
            self._own.exec_module(module)
