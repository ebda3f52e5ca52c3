"""cameras.bin and cameras.txt, and COLMAP's camera models."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from glimt.geometry.camera import Camera
from glimt.io.colmap.model import encoding
from glimt.io.colmap.model.encoding import HALF_PIXEL

CameraModel = (
    Literal["SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "OPENCV_FISHEYE"]
    | str
)
# In the order of COLMAP's ids, with their parameters.
MODELS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "fx fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "FOV": "fx fy cx cy omega",
    "SIMPLE_RADIAL_FISHEYE": "f cx cy k1",
    "RADIAL_FISHEYE": "f cx cy k1 k2",
    "THIN_PRISM_FISHEYE": "fx fy cx cy k1 k2 p1 p2 k3 k4 sx1 sy1",
    "RAD_TAN_THIN_PRISM_FISHEYE": "fx fy cx cy k0 k1 k2 k3 k4 k5 p0 p1 s0 s1 s2 s3",
    "SIMPLE_DIVISION": "f cx cy k",
    "DIVISION": "fx fy cx cy k",
    "SIMPLE_FISHEYE": "f cx cy",
    "FISHEYE": "fx fy cx cy",
    "EUCM": "fx fy cx cy alpha beta",
    "EQUIRECTANGULAR": "w h",
}
UNSUPPORTED_MODELS = (
    *("FOV", "THIN_PRISM_FISHEYE", "RAD_TAN_THIN_PRISM_FISHEYE", "SIMPLE_DIVISION", "DIVISION"),
    *("EUCM", "EQUIRECTANGULAR"),
)
_HEAD = struct.Struct("<IiQQ")  # id, model, width, height
_FORM = "CAMERA_ID MODEL WIDTH HEIGHT PARAMS[]"

Row = tuple[int, str, int, int, list[float]]


def parameters_of(model: str) -> list[str]:
    if model not in MODELS or model in UNSUPPORTED_MODELS:
        known = ", ".join(name for name in MODELS if name not in UNSUPPORTED_MODELS)
        raise ValueError(f"glimt has no camera model {model[:40]}; it has {known}")
    return MODELS[model].split()


def from_colmap(model: str, parameters: Sequence[float]) -> Camera:
    names = parameters_of(model)
    if len(parameters) != len(names):
        raise ValueError(f"{model} takes {', '.join(names)}, not {len(parameters)} numbers")
    values = list(parameters)
    fx, fy, cx, cy, *terms = values if names[0] == "fx" else values[:1] + values
    length = 8 if any(terms[5:]) else 5 if any(terms[4:]) else 4
    return Camera(
        *(fx, fy, cx - HALF_PIXEL, cy - HALF_PIXEL),
        distortion=(*terms, 0, 0, 0, 0)[:length],
        model="fisheye" if "FISHEYE" in model else "pinhole",
    )


def to_colmap(camera: Camera) -> tuple[str, list[float]]:
    """The simplest of COLMAP's common models that holds the camera exactly, and its parameters."""
    terms = [*camera.distortion, *[0.0] * 8][:8]
    if camera.model == "fisheye":
        model = "OPENCV_FISHEYE"
    elif not any(terms):
        model = "PINHOLE"
    elif camera.fx == camera.fy and not any(terms[2:]):
        model = "RADIAL" if terms[1] else "SIMPLE_RADIAL"
    else:
        model = "FULL_OPENCV" if any(terms[4:]) else "OPENCV"
    names = parameters_of(model)
    focal = [camera.fx, camera.fy] if names[0] == "fx" else [camera.fx]
    return model, [*focal, camera.cx + HALF_PIXEL, camera.cy + HALF_PIXEL, *terms][: len(names)]


def read_cameras(path: Path) -> dict[int, tuple[Camera, tuple[int, int]]]:
    """Each camera and its (height, width), in the order of their ids."""
    with encoding.blaming(path):
        rows = list(_binary_rows(path) if encoding.is_binary(path) else _text_rows(path))
        cameras = {}
        for row in encoding.order_by_id([row[0] for row in rows], "camera"):
            identifier, model, width, height, parameters = rows[row]
            try:
                cameras[identifier] = from_colmap(model, parameters), (height, width)
            except ValueError as error:
                raise ValueError(f"camera {identifier}: {error}") from None
        return cameras


def encoded_cameras(
    cameras: Sequence[Camera], sizes: Sequence[tuple[int, int]], is_binary: bool
) -> bytes:
    rows = [(i + 1, *to_colmap(cameras[i]), size[::-1]) for i, size in enumerate(sizes)]
    if not is_binary:
        lines = ([i, model, *size, *values] for i, model, values, size in rows)
        return encoding.as_text([_FORM, f"Number of cameras: {len(rows)}"], lines)
    return encoding.COUNT.pack(len(rows)) + b"".join(
        _HEAD.pack(i, list(MODELS).index(model), *size) + struct.pack(f"<{len(values)}d", *values)
        for i, model, values, size in rows
    )


def _binary_rows(path: Path) -> Iterator[Row]:
    file, models = encoding.Bytes(path), dict(enumerate(MODELS))
    for _ in file.records(_HEAD.size):
        identifier, number, width, height = file.unpack(_HEAD)
        model = models.get(number, f"number {number}")
        parameters = file.array("<f8", len(parameters_of(model)))
        yield identifier, model, width, height, parameters.tolist()


def _text_rows(path: Path) -> Iterator[Row]:
    for number, line in encoding.lines_of(path):
        try:
            identifier, model, *numbers = line.partition("#")[0].split()
            width, height, *parameters = map(float, numbers)
            if width % 1 or height % 1:
                raise ValueError
            yield int(identifier), model.upper(), int(width), int(height), parameters
        except ValueError:
            raise encoding.malformed(number, line, _FORM) from None
