"""Records as rows of COLMAP's tables, and back. Numbers are little-endian, and matrices by rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.two_view.verification import TwoView
from glimt.io.colmap.model.cameras import MODELS
from glimt.io.colmap.model.encoding import quaternions_of
from glimt.io.colmap.records import CameraRecord, ExtractedPhoto

Row = dict[str, Any]

CAMERA_SENSOR, SIFT_DESCRIPTORS = 0, 0
WGS84, _NO_COORDINATES = 0, -1
# The configurations of a two-view geometry.
DEGENERATE, _CALIBRATED, _UNCALIBRATED, _PLANAR, _PANORAMIC, _PLANAR_OR_PANORAMIC = range(1, 7)
WATERMARK = 7
_WITHOUT_POSE = {"none": DEGENERATE, "general": _UNCALIBRATED, "planar": _PLANAR_OR_PANORAMIC}
_MODELS = list(MODELS)
_UNKNOWN = (np.nan,) * 3


def camera_row(camera: CameraRecord) -> Row:
    return {
        "model": _MODELS.index(camera.model),
        "height": camera.size[0],
        "width": camera.size[1],
        "params": _doubles(camera.params),
        "prior_focal_length": int(camera.has_prior_focal),
    }


def camera_from(model: int, height: int, width: int, params: bytes, prior: int) -> CameraRecord:
    if model not in range(len(_MODELS)):
        raise ValueError(f"the database has a camera of model {model}, which glimt does not know")
    values = tuple(np.frombuffer(params, "<f8").tolist())
    return CameraRecord(_MODELS[model], (height, width), values, bool(prior))


def array_row(values: NDArray[Any]) -> Row:
    data = np.ascontiguousarray(values).data if len(values) else None
    return {"rows": values.shape[0], "cols": values.shape[1], "data": data}


def array_from(cols: int, data: bytes | None, dtype: type) -> NDArray[Any]:
    return np.frombuffer(data or b"", dtype).reshape(-1, cols)


def pose_prior_row(photo: ExtractedPhoto) -> Row | None:
    if photo.position is None and photo.gravity is None:
        return None
    return {
        "position": _doubles(photo.position or _UNKNOWN),
        "position_covariance": _doubles(_UNKNOWN * 3),
        "gravity": _doubles(photo.gravity or _UNKNOWN),
        "coordinate_system": _NO_COORDINATES if photo.position is None else WGS84,
    }


def vector_from(data: bytes | None) -> Any:
    """Three numbers, or None if they are unknown."""
    values = np.frombuffer(data or b"", "<f8")
    return tuple(values.tolist()) if len(values) and np.isfinite(values).all() else None


def geometry_rows(views: Sequence[TwoView]) -> list[Row]:
    posed = {i: v.T_target_source for i, v in enumerate(views) if v.T_target_source is not None}
    quaternions = {}
    if posed:
        quaternions = dict(zip(posed, quaternions_of(np.array([*posed.values()])), strict=True))
    return [geometry_row(view, quaternions.get(index)) for index, view in enumerate(views)]


def geometry_row(view: TwoView, quaternion: NDArray[np.float64] | None) -> Row:
    """A pose that is in doubt, as a plane's can be, is left for COLMAP to work out."""
    pose, config = view.T_target_source, _WITHOUT_POSE[view.kind]
    if pose is not None and view.alternative is None:
        is_turn = view.motion == "rotation"
        config = _PANORAMIC if is_turn else _PLANAR if view.kind == "planar" else _CALIBRATED
    else:
        pose = None
    return {
        **array_row(view.inliers),
        "config": config,
        "F": _doubles(view.F),
        "E": _doubles(view.E if config in (_CALIBRATED, _PLANAR) else None),
        "H": _doubles(view.H),
        "qvec": _doubles(None if pose is None else quaternion),
        "tvec": _doubles(None if pose is None else pose[:3, 3]),
    }


def _doubles(values: Any) -> bytes | None:
    return None if values is None else np.asarray(values, "<f8").tobytes()
