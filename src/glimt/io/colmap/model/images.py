"""images.bin and images.txt: each photo's pose, camera, name and keypoints.

They hold every photo's own pose in COLMAP 4 too, so its rigs and frames need not be read.
"""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.io.colmap.model import encoding

KEYPOINT = np.dtype([("xy", "<f8", 2), ("point", "<i8")])  # the point's id, or -1
_HEAD = struct.Struct("<I7dI")
_FORM = "IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME"
_KEYPOINTS_FORM = "POINTS2D[] as (X Y POINT3D_ID)"


class Image(NamedTuple):
    id: int
    pose: Sequence[float]  # world to camera: a quaternion, scalar first, and a translation
    camera: int
    name: str
    keypoints: NDArray[Any]


def read_images(path: Path) -> list[Image]:
    """In the order of their ids."""
    with encoding.blaming(path):
        images = list(_binary_images(path)) if encoding.is_binary(path) else _text_images(path)
        for image in images:
            if not (np.isfinite(image.pose).all() and 0.9 < np.linalg.norm(image.pose[:4]) < 1.1):
                raise ValueError(
                    f"the pose of {image.name} is {list(image.pose)}; it must be a quaternion of "
                    "length 1, and then a translation"
                )
        return [images[i] for i in encoding.order_by_id([image.id for image in images], "image")]


def encoded_images(images: Sequence[Image], is_binary: bool) -> bytes:
    if is_binary:
        parts = [encoding.COUNT.pack(len(images))]
        for image in images:
            parts += _HEAD.pack(image.id, *image.pose, image.camera), _encoded_name(image.name)
            parts += encoding.COUNT.pack(len(image.keypoints)), image.keypoints.tobytes()
        return b"".join(parts)
    lines: list[list[object]] = []
    for image in images:
        keypoints = zip(
            image.keypoints["xy"].tolist(), image.keypoints["point"].tolist(), strict=True
        )
        lines.append([image.id, *image.pose, image.camera, image.name])
        lines.append([f"{x} {y} {point}" for (x, y), point in keypoints])
    return encoding.as_text([_FORM, _KEYPOINTS_FORM, f"Number of images: {len(images)}"], lines)


def _encoded_name(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape") + b"\0"


def _binary_images(path: Path) -> Iterator[Image]:
    file = encoding.Bytes(path)
    for _ in file.records(_HEAD.size):
        identifier, *pose, camera = file.unpack(_HEAD)
        name = file.string()
        keypoints = file.array(KEYPOINT, *file.unpack(encoding.COUNT))
        yield Image(identifier, pose, camera, name, keypoints)


def _text_images(path: Path) -> list[Image]:
    """People who write poses by hand often omit the empty line that stands for no keypoints."""
    images: list[Image] = []
    follows_pose = False
    for number, line in encoding.lines_of(path):
        keypoints = _keypoints_in(line) if follows_pose else None
        if keypoints is not None:
            images[-1] = images[-1]._replace(keypoints=keypoints)
        else:
            try:
                identifier, *pose, camera, name = line.split(None, 9)
                if len(pose) != 7:
                    raise ValueError
                numbers = int(identifier), list(map(float, pose)), int(camera)
            except ValueError:
                form = f"{_KEYPOINTS_FORM}, or {_FORM}" if follows_pose else _FORM
                raise encoding.malformed(number, line, form) from None
            images.append(Image(*numbers, name, np.empty(0, KEYPOINT)))
        follows_pose = keypoints is None
    return images


def _keypoints_in(line: str) -> NDArray[Any] | None:
    try:
        numbers = np.array(line.split(), np.float64).reshape(-1, 3)
    except ValueError:
        return None
    keypoints = np.empty(len(numbers), KEYPOINT)
    keypoints["xy"] = numbers[:, :2]
    keypoints["point"] = np.where(abs(numbers[:, 2]) < 2**63, numbers[:, 2], -1)  # or 2^64 - 1
    return keypoints
