"""Between a `Reconstruction` and the three files of a COLMAP model."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.reconstruction import Reconstruction
from glimt.io.colmap.model import encoding
from glimt.io.colmap.model.cameras import encoded_cameras, read_cameras
from glimt.io.colmap.model.encoding import HALF_PIXEL
from glimt.io.colmap.model.images import KEYPOINT, Image, encoded_images, read_images
from glimt.io.colmap.model.points import OBSERVATION, POINT, Points, encoded_points, read_points
from glimt.util.groups import order_by_group

TABLES = ("cameras", "images", "points3D")


def read_tables(folder: Path, suffix: str) -> Reconstruction:
    cameras_file, images_file, points_file = (folder / (table + suffix) for table in TABLES)
    cameras, images = read_cameras(cameras_file), read_images(images_file)
    records, tracks = read_points(points_file)
    camera_numbers = {identifier: number for number, identifier in enumerate(cameras)}
    with encoding.blaming(images_file):
        for image in images:
            if image.camera not in camera_numbers:
                raise ValueError(f"{image.name} has camera {image.camera}, which is not listed")
    with encoding.blaming(points_file):
        order = encoding.order_by_id(records["id"], "point")
        photos, xy = _observations(images, tracks)
    with encoding.blaming(folder):
        return Reconstruction(
            cameras=[camera for camera, _ in cameras.values()],
            camera_of=np.array([camera_numbers[image.camera] for image in images], np.int32),
            T_camera_world=_poses_of(images),
            points=records["xyz"][order],
            observed_photo=photos,
            observed_point=np.repeat(order.argsort(), records["length"].astype(np.int64)),
            observed_xy=xy - HALF_PIXEL,
            names=[image.name for image in images],
            sizes=[size for _, size in cameras.values()],
            colors=records["rgb"][order],
        )


def encoded_tables(model: Reconstruction, errors: Floats, suffix: str) -> dict[str, bytes]:
    """The contents of each file, for a model with names and sizes. Ids count from 1."""
    assert model.sizes is not None
    images, keypoint_of = _images_of(model)
    contents = (
        encoded_cameras(model.cameras, model.sizes, suffix == ".bin"),
        encoded_images(images, suffix == ".bin"),
        encoded_points(_points_of(model, keypoint_of, errors), suffix == ".bin"),
    )
    return {table + suffix: data for table, data in zip(TABLES, contents, strict=True)}


def _poses_of(images: list[Image]) -> Floats:
    if not images:
        return np.empty((0, 4, 4))
    from scipy.spatial.transform import Rotation

    rows = np.array([image.pose for image in images])
    return poses.from_parts(Rotation.from_quat(rows[:, [1, 2, 3, 0]]).as_matrix(), rows[:, 4:])


def _observations(images: list[Image], tracks: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
    """The photo and the pixel of each. As in COLMAP, the tracks say what was observed."""
    # A last, empty image stands for every id that is not listed.
    ids = np.array([*(image.id for image in images), 1 << 32])
    counts = np.array([*(len(image.keypoints) for image in images), 0])
    photos = np.searchsorted(ids, tracks["image"])
    is_listed = (ids[photos] == tracks["image"]) & (tracks["keypoint"] < counts[photos])
    if not is_listed.all():
        image, keypoint = tracks[is_listed.argmin()]
        raise ValueError(f"a track holds keypoint {keypoint} of image {image}, which is not listed")
    keypoints = np.concatenate([np.empty(0, KEYPOINT), *(image.keypoints for image in images)])
    if (orphans := np.count_nonzero(keypoints["point"] != -1) - len(tracks)) > 0:
        warnings.warn(
            f"{orphans:,} observations in the images' file are in no point's track, and are left "
            "out: the points' file was edited or is cut short",
            stacklevel=4,
        )
    return photos, keypoints["xy"][(counts.cumsum() - counts)[photos] + tracks["keypoint"]]


def _images_of(model: Reconstruction) -> tuple[list[Image], NDArray[np.int64]]:
    """The images, and each observation's place among its image's keypoints."""
    assert model.names is not None
    order = order_by_group(model.observed_photo, len(model.names))
    counts = np.bincount(model.observed_photo, minlength=len(model.names))
    starts = counts.cumsum() - counts
    keypoints, keypoint_of = np.empty(len(order), KEYPOINT), np.empty(len(order), np.int64)
    keypoints["xy"] = model.observed_xy.take(order, axis=0) + HALF_PIXEL
    keypoints["point"] = model.observed_point[order] + 1
    keypoint_of[order] = np.arange(len(order)) - np.repeat(starts, counts)
    if not model.names:
        return [], keypoint_of
    quaternions = encoding.quaternions_of(model.T_camera_world)
    rows = np.hstack([quaternions, model.T_camera_world[:, :3, 3]]).tolist()
    images = [
        Image(
            i + 1, rows[i], int(model.camera_of[i]) + 1, name, keypoints[starts[i] :][: counts[i]]
        )
        for i, name in enumerate(model.names)
    ]
    return images, keypoint_of


def _points_of(model: Reconstruction, keypoint_of: NDArray[np.int64], errors: Floats) -> Points:
    count, lengths = len(model.points), model.track_lengths
    records = np.empty(count, POINT)
    records["id"], records["xyz"], records["length"] = np.arange(count) + 1, model.points, lengths
    records["rgb"] = 128 if model.colors is None else model.colors
    means = np.bincount(model.observed_point, errors, count) / np.maximum(lengths, 1)
    records["error"] = np.where(np.isfinite(means) & (lengths > 0), means, -1)  # -1: unknown
    order = np.argsort(model.observed_point, kind="stable")
    tracks = np.empty(len(order), OBSERVATION)
    tracks["image"], tracks["keypoint"] = model.observed_photo[order] + 1, keypoint_of[order]
    return Points(records, tracks)
