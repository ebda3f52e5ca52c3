"""A recording's camera and depth scale, from the files that datasets and recorders keep them in."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glimt.geometry.camera import Camera
from glimt.io.tables import read_numbers, text_of
from glimt.util import arguments

NAMES = (
    "camera.json",
    "intrinsics.json",
    "intrinsic.json",
    "camera_intrinsic.json",
    "camera-intrinsics.txt",
    "intrinsics.txt",
    "calibration.txt",
    "intrinsic/intrinsic_color.txt",
)
_FORM = "a 3x3 or 4x4 camera matrix, or one row of fx fy cx cy and any distortion"


class Calibration(NamedTuple):
    camera: Camera
    depth_scale: float | None = None
    size: tuple[int, int] | None = None  # of the images that it was made for


def find_calibration(folders: list[Path]) -> Path | None:
    return next((f / name for f in folders for name in NAMES if (f / name).is_file()), None)


def read_calibration(path: Path) -> Calibration:
    import json

    given = (
        text_of(path)
        if path.suffix.lower() == ".json"
        else read_numbers(path, (3, 4, 8, 9, 12), _FORM)
    )
    try:
        return _from_json(json.loads(given)) if isinstance(given, str) else _from_rows(given)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def _from_rows(rows: Any) -> Calibration:
    if rows.shape == (1, 9) and rows[0, 6:].tolist() == [0, 0, 1]:
        rows = rows.reshape(3, 3)
    if rows.shape in ((3, 3), (3, 4), (4, 4)):
        return Calibration(Camera.from_matrix(rows[:3, :3]))
    if len(rows) != 1 or rows.size < 4:
        raise ValueError(f"it has {len(rows)} rows of {rows.shape[1]}; it must hold {_FORM}")
    return Calibration(Camera(*rows[0, :4].tolist(), distortion=rows[0, 4:]))


def _from_json(fields: Any) -> Calibration:
    fields = fields if isinstance(fields, dict) else {}
    distortion = fields.get("distortion") or ()
    if "intrinsic_matrix" in fields:  # Open3D stores it by columns
        matrix = np.reshape(np.array(fields["intrinsic_matrix"], float), (3, 3))
        camera = Camera.from_matrix(matrix.T if matrix[2, 0] else matrix, distortion=distortion)
    elif {"fx", "fy", "cx", "cy"} <= fields.keys():
        camera = Camera(*(fields[n] for n in ("fx", "fy", "cx", "cy")), distortion=distortion)
    else:
        raise ValueError('it must have "fx", "fy", "cx" and "cy", or "intrinsic_matrix"')
    scale = fields.get("depth_scale")
    if scale is not None:  # Open3D gives units per metre; no sensor's unit is over a metre
        scale = min(arguments.positive("depth_scale", scale), 1 / scale)
    size = (fields["height"], fields["width"]) if {"height", "width"} <= fields.keys() else None
    return Calibration(camera, scale, size)
