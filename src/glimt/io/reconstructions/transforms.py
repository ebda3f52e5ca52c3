"""nerfstudio's transforms.json, and the cloud that it names.

Its matrices go from camera to world, for cameras that look along -z with y up.
"""

import json
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from glimt.geometry import poses
from glimt.geometry.camera import Camera
from glimt.geometry.checks import checked_poses
from glimt.geometry.reconstruction import Reconstruction
from glimt.io.clouds.files import read_cloud
from glimt.io.colmap.model import encoding
from glimt.io.colmap.model.cameras import from_colmap, parameters_of
from glimt.io.colmap.model.encoding import HALF_PIXEL
from glimt.io.lens_terms import FISHEYE_TERMS, NERFSTUDIO_TERMS, PINHOLE_TERMS
from glimt.spatial.cloud import Cloud
from glimt.util import arguments

_FLIP = np.array([1.0, -1.0, -1.0, 1.0])  # of the camera's axes


def read_transforms(path: Path) -> Reconstruction:
    with encoding.blaming(path):
        try:
            return _from_document(json.loads(path.read_bytes()), path.parent)
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not JSON: {error}") from None
        except KeyError as error:
            raise ValueError(f"it lacks {error}") from None
        except (TypeError, RecursionError) as error:
            raise ValueError(f"it is not nerfstudio's transforms.json ({error})") from None


def encoded_transforms(model: Reconstruction, images: str, cloud: str | None) -> bytes:
    """For a model with names and sizes. `images` and `cloud` are paths from the file's folder."""
    assert model.names is not None
    assert model.sizes is not None
    lenses = {i: _intrinsics(model.cameras[i], model.sizes[i]) for i in model.camera_of.tolist()}
    kinds = {model.cameras[i].model for i in lenses}
    if len(kinds) > 1:
        raise ValueError("transforms.json cannot hold both pinhole and fisheye cameras")
    # nerfstudio lets intrinsics at the top override each frame's, so only one of the two has them.
    shared = next(iter(lenses.values())) if len(lenses) == 1 else {}
    matrices = (model.T_world_camera * _FLIP).tolist()
    frames = [
        {
            "file_path": f"{images.rstrip('/') or '.'}/{name}",
            "transform_matrix": matrices[photo],
            **({} if shared else lenses[model.camera_of[photo]]),
        }
        for photo, name in enumerate(model.names)
    ]
    document = {
        "camera_model": "OPENCV_FISHEYE" if "fisheye" in kinds else "OPENCV",
        **shared,
        **({"ply_file_path": cloud} if cloud else {}),
        "frames": frames,
    }
    return json.dumps(document, indent=2).encode() + b"\n"


def _intrinsics(camera: Camera, size: tuple[int, int]) -> dict[str, float]:
    if any(camera.distortion[5:]):
        raise ValueError(
            f"transforms.json cannot hold the k4, k5 and k6 of {camera}: undistort the photos first"
        )
    is_fisheye = camera.model == "fisheye"
    names = FISHEYE_TERMS if is_fisheye else PINHOLE_TERMS[:5]
    return {
        "w": size[1],
        "h": size[0],
        "fl_x": camera.fx,
        "fl_y": camera.fy,
        "cx": camera.cx + HALF_PIXEL,
        "cy": camera.cy + HALF_PIXEL,
        **dict(zip(names, camera.distortion or (0.0,) * 4, strict=False)),
    }


def _from_document(document: Any, folder: Path) -> Reconstruction:
    frames = document["frames"]
    lenses: dict[tuple[Camera, tuple[int, int]], int] = {}
    camera_of = [lenses.setdefault(_lens_of({**document, **f}), len(lenses)) for f in frames]
    matrices = checked_poses("transform_matrix", [frame["transform_matrix"] for frame in frames])
    paths = [str(frame["file_path"]).replace("\\", "/").removeprefix("./") for frame in frames]
    cloud = _cloud_in(folder, document.get("ply_file_path"))
    return Reconstruction(
        cameras=[camera for camera, _ in lenses],
        camera_of=np.array(camera_of, np.int32),
        T_camera_world=poses.inverse(matrices * _FLIP),
        points=cloud.points,
        observed_photo=np.empty(0, np.int32),
        observed_point=np.empty(0, np.int32),
        observed_xy=np.empty((0, 2)),
        names=[path.removeprefix("images/") for path in paths],
        sizes=[size for _, size in lenses],
        colors=cloud.colors,
    )


def _lens_of(entries: dict[str, Any]) -> tuple[Camera, tuple[Any, Any]]:
    def number(name: str, default: float | None = None) -> float:
        value = entries[name] if default is None else entries.get(name, default)
        return arguments.number(name, float(value) if isinstance(value, str) else value)

    model = str(entries.get("camera_model", "OPENCV"))
    parameters_of(model)  # refuses a model that glimt lacks
    width, height = number("w"), number("h")
    if "fl_x" not in entries and "camera_angle_x" in entries:
        angle = arguments.positive("camera_angle_x", number("camera_angle_x"), math.pi)
        entries["fl_x"] = width / 2 / math.tan(angle / 2)
    listed = entries.get("distortion_params", ())
    if any(listed[len(NERFSTUDIO_TERMS) :]) or number("k5", 0) or number("k6", 0):
        raise ValueError(f"it has more lens terms than nerfstudio's {', '.join(NERFSTUDIO_TERMS)}")
    entries.update(zip(NERFSTUDIO_TERMS, listed, strict=False))
    fx = number("fl_x")
    k1, k2, k3, k4, p1, p2 = (number(term, 0) for term in NERFSTUDIO_TERMS)
    pinhole = fx, number("fl_y", fx), number("cx", width / 2), number("cy", height / 2)
    is_fisheye = "FISHEYE" in model or entries.get("is_fisheye")
    if (p1 or p2) if is_fisheye else k4:
        raise ValueError(f"glimt has no {model} camera with {'p1 and p2' if is_fisheye else 'k4'}")
    if is_fisheye:
        return from_colmap("OPENCV_FISHEYE", (*pinhole, k1, k2, k3, k4)), (height, width)
    return from_colmap("FULL_OPENCV", (*pinhole, k1, k2, p1, p2, k3, 0, 0, 0)), (height, width)


def _cloud_in(folder: Path, name: str | None) -> Cloud:
    if name and (folder / name).exists():
        return read_cloud(folder / name)
    if name:
        warnings.warn(f"{folder / name} is missing, so the model has no points", stacklevel=5)
    return Cloud(np.empty((0, 3)))
