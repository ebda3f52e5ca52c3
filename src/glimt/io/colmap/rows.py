"""Records as rows of COLMAP's tables, and back. Numbers are little-endian, and matrices by rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.two_view.verification import TwoView
from glimt.io.colmap.model.cameras import MODELS
from glimt.io.colmap.records import CameraRecord, ExtractedPhoto

Row = dict[str, Any]

CAMERA_SENSOR, SIFT_DESCRIPTORS = 0, 0
WGS84, _NO_COORDINATES = 0, -1
_DEGENERATE, _UNCALIBRATED, _PLANAR_OR_PANORAMIC = 1, 3, 6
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


def geometry_row(view: TwoView) -> Row:
    config = {"none": _DEGENERATE, "general": _UNCALIBRATED, "planar": _PLANAR_OR_PANORAMIC}
    return {
        **array_row(view.inliers),
        "config": config[view.kind],
        "F": _doubles(view.F),
        "H": _doubles(view.H),
    }


def two_view_from(matches: bytes | None, geometry: Row) -> TwoView:
    inliers = array_from(2, geometry["data"], np.int32)
    is_planar = geometry["config"] == _PLANAR_OR_PANORAMIC
    return TwoView(
        matches=array_from(2, matches, np.int32),
        inliers=inliers,
        kind="none" if not len(inliers) else "planar" if is_planar else "general",
        F=_matrix_from(geometry["F"]),
        H=_matrix_from(geometry["H"]),
    )


def _doubles(values: Any) -> bytes | None:
    return None if values is None else np.asarray(values, "<f8").tobytes()


def _matrix_from(data: bytes | None) -> NDArray[np.float64] | None:
    return array_from(3, data, np.float64) if data else None
