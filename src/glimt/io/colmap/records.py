"""glimt's results as the pycolmap objects that COLMAP's own extractor and matcher would store."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import IFD
from PIL.TiffImagePlugin import IFDRational

from glimt.estimation.ransac.two_view import TwoView
from glimt.features.sift.results import Features
from glimt.io.colmap.library import pycolmap
from glimt.io.images.photos import FOCAL_TAGS, NAME_TAGS, Lens, PhotoFacts

READABLE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".tga"),
    *(".ppm", ".pgm", ".pbm", ".pnm"),
)

_FOCAL_PER_SIDE = 1.2  # COLMAP's guess
_LONGEST_JPEG_SIDE = 65500
_GRAVITY = {1: (0, 1, 0), 3: (0, -1, 0), 6: (1, 0, 0), 8: (-1, 0, 0)}  # by EXIF orientation


def check_camera_model(name: str) -> str:
    models = [model for model in pycolmap().CameraModelId.__members__ if model != "INVALID"]
    if not isinstance(name, str) or name.upper() not in models:
        raise ValueError(f"camera_model={name!r} must be one of {', '.join(models)}")
    return name.upper()


def camera_of(facts: PhotoFacts, model: str) -> tuple[Any, str | None]:
    """The camera, and a name under which photos may share it, if EXIF gives one."""
    colmap = pycolmap()
    focal, name = _colmaps_reading(facts.lens, facts.size)
    camera = colmap.Camera.create_from_model_name(
        colmap.INVALID_CAMERA_ID,
        model,
        focal or _FOCAL_PER_SIDE * max(facts.size),
        *facts.size[::-1],
    )
    camera.has_prior_focal_length = bool(focal)
    return camera, name


@functools.lru_cache(4096)
def _colmaps_reading(lens: Lens, size: tuple[int, int]) -> tuple[float | None, str | None]:
    """COLMAP has a table of sensor widths, but reads EXIF only along with all of a file's pixels.
    So it is shown a blank picture with the same size and tags, once for each lens."""
    if not any(tag in FOCAL_TAGS for tag, _ in lens) or max(size) > _LONGEST_JPEG_SIDE:
        return None, None
    exif = Image.Exif()
    for tag, value in lens:
        stored = IFDRational(value) if isinstance(value, float) else value
        (exif if tag in NAME_TAGS else exif.get_ifd(IFD.Exif))[tag] = stored
    with tempfile.TemporaryDirectory(prefix="glimt-") as folder:
        path = Path(folder, "blank.jpg")
        Image.new("L", size[::-1]).save(path, exif=exif)
        bitmap = pycolmap().Bitmap.read(path, False)
        return bitmap.exif_focal_length(), bitmap.exif_camera_model()


def pose_prior_of(facts: PhotoFacts, data_id: Any) -> Any:
    """Where the photo was taken and which way is down; None if EXIF says neither."""
    if facts.position is None and facts.orientation not in _GRAVITY:
        return None
    colmap = pycolmap()
    prior = colmap.PosePrior()
    prior.corr_data_id = data_id
    if facts.orientation in _GRAVITY:
        prior.gravity = np.array(_GRAVITY[facts.orientation], float)
    if facts.position is not None:
        prior.position = np.array(facts.position)
        prior.coordinate_system = colmap.PosePriorCoordinateSystem.WGS84
    return prior


def keypoints_of(features: Features, reduction: int) -> NDArray[np.float32]:
    """x, y and a 2x2 frame, from features on the host whose origin is the image's corner."""
    angle = features.angle.astype(np.float64)  # so that rounding hides NumPy's choice of sine
    cos, sin = features.scale * np.cos(angle), features.scale * np.sin(angle)
    return np.asarray(np.column_stack([features.xy, cos, -sin, sin, cos]) * reduction, np.float32)


def geometry_of(view: TwoView) -> Any:
    if view.kind == "none":
        return _no_geometry()
    colmap = pycolmap()
    geometry, kinds = colmap.TwoViewGeometry(), colmap.TwoViewGeometryConfiguration
    geometry.config = kinds.PLANAR_OR_PANORAMIC if view.kind == "planar" else kinds.UNCALIBRATED
    geometry.inlier_matches = view.inliers.view(np.uint32)
    geometry.F, geometry.H = view.F, view.H
    return geometry


@functools.cache
def _no_geometry() -> Any:
    return pycolmap().TwoViewGeometry(config=pycolmap().TwoViewGeometryConfiguration.DEGENERATE)
