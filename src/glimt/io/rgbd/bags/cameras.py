"""The cameras of a bag's topics, from `camera_info`, and the transform between them, from tf."""

import dataclasses
import re
import warnings
from typing import Any

import numpy as np

from glimt.geometry import poses
from glimt.geometry.camera import Camera, resized_camera
from glimt.geometry.poses import Floats
from glimt.io import tables
from glimt.io.rgbd.bags.bag import Bag
from glimt.io.rgbd.bags.topics import first_message, frame_of, shared_folders, without_transport
from glimt.io.rgbd.calibration import Size, camera_of

_SDK_STREAM = re.compile(r"((/device_\d+/sensor_\d+)/\w+)/image/data")  # the RealSense SDK's topics


def camera_for(bag: Bag, topic: str, size: Size, *, by_frame: bool = True) -> Camera | None:
    """For images of this size, from the `camera_info` beside them, else one with their frame."""
    source = _info_beside(bag, topic) or (by_frame and _info_of_frame(bag, topic))
    info = source and first_message(bag, source)
    if not info:
        return None
    names = ("K", "D", "P") if hasattr(info, "K") else ("k", "d", "p")  # ROS 1's, or ROS 2's
    matrix, lens, projection = (getattr(info, name) for name in names)
    if "rect" in topic.rpartition("image")[2].lower():
        matrix, lens = (
            projection.reshape(3, 4)[:, :3].ravel() if projection[0] else matrix,
            lens[:0],
        )
    if not matrix[0]:  # which is how ROS marks a camera that was never calibrated
        return None
    fields = {"k": matrix.tolist(), "d": lens.tolist(), "distortionmodel": info.distortion_model}
    with tables.naming(named := bag.path / str(source)[1:]):
        camera, roi = camera_of(fields, named, None), info.roi
        camera = dataclasses.replace(
            camera, cx=camera.cx - roi.x_offset, cy=camera.cy - roi.y_offset
        )
        meant = roi.height or info.height or size[0], roi.width or info.width or size[1]
        binned = meant[0] // (info.binning_y or 1), meant[1] // (info.binning_x or 1)
        if binned != size:
            sizes = f"is for {binned[1]}x{binned[0]} images, but {topic} has {size[1]}x{size[0]}"
            if abs(binned[0] * size[1] / (max(binned[1], 1) * size[0]) - 1) > 0.01:
                raise ValueError(f"it {sizes}: give the intrinsics")
            warnings.warn(f"{named} {sizes}, so it is scaled", stacklevel=1)
    return resized_camera(camera, meant, size)


def depth_to_color(bag: Bag, color: str, depth: str) -> Floats | None:
    """``T_color_depth``, or None if the bag does not say."""
    if _SDK_STREAM.fullmatch(color) and _SDK_STREAM.fullmatch(depth):
        to_color, to_depth = (_sdk_transform(bag, topic) for topic in (color, depth))
        return None if to_color is None or to_depth is None else to_color @ poses.inverse(to_depth)
    frames = [frame_of(first_message(bag, topic)) for topic in (color, depth)]
    if frames[0] == frames[1] != "":
        return np.eye(4)
    parents = _tf_tree(bag)
    (root, from_color), (depth_root, from_depth) = (_to_root(parents, frame) for frame in frames)
    if root == depth_root != "":
        return poses.inverse(from_color) @ from_depth
    for topic in sorted(bag.named("Extrinsics"), key=lambda name: -shared_folders(name, depth)):
        if topic.endswith("depth_to_color"):  # RealSense's: a rotation by columns, then a shift
            values = np.frombuffer(bag.data(topic, 0)[-96:].rjust(96, b"\0"), "<f8")
            return poses.from_parts(values[:9].reshape(3, 3).T, values[9:])
    return None


def depth_unit(bag: Bag, topic: str) -> float | None:
    """Only the RealSense SDK records one. Its L515 and D405 do not use millimetres."""
    stream = _SDK_STREAM.fullmatch(topic)
    for name in bag.named("Float32"):
        if stream and re.fullmatch(f"{stream[2]}/option/Depth.Units/value", name):
            return float(f"{bag.message(name).data:.7g}")
    return None


def _info_beside(bag: Bag, topic: str) -> str | None:
    base, stream = without_transport(topic), _SDK_STREAM.fullmatch(topic)
    folders = [f"{stream[1]}/info"] if stream else [base, base.rpartition("/")[0]]
    names = (f"{folder}/camera_info" for folder in folders)
    return next((name for name in names if name in bag.named("CameraInfo")), None)


def _info_of_frame(bag: Bag, topic: str) -> str | None:
    frame = frame_of(first_message(bag, topic))
    infos = {name: first_message(bag, name) for name in bag.named("CameraInfo")}
    alike = [name for name, info in infos.items() if info and frame_of(info) == frame]
    return max(alike, key=lambda name: shared_folders(name, topic), default=None)


def _sdk_transform(bag: Bag, topic: str) -> Floats | None:
    """From the device's reference stream to this one."""
    prefix = topic.removesuffix("image/data") + "tf/"
    names = [name for name in bag.named("Transform") if name.startswith(prefix)]
    return _matrix(bag.message(names[0])) if names else None


def _tf_tree(bag: Bag) -> dict[str, tuple[str, Any]]:
    """Each frame's parent and its first transform to that, which is fixed within one sensor."""
    parents: dict[str, tuple[str, Any]] = {}
    for topic in sorted(bag.named("TFMessage", "tfMessage"), key=lambda name: "static" not in name):
        for number in range(bag.count(topic)):
            for each in bag.message(topic, number).transforms:
                parents.setdefault(each.child_frame_id.strip("/"), (frame_of(each), each.transform))
    return parents


def _to_root(parents: dict[str, tuple[str, Any]], frame: str) -> tuple[str, Floats]:
    matrix, seen = np.eye(4), set()
    while frame in parents and frame not in seen:
        seen.add(frame)
        frame, transform = parents[frame]
        matrix = _matrix(transform) @ matrix
    return frame, matrix


def _matrix(transform: Any) -> Floats:
    from scipy.spatial.transform import Rotation

    turn, shift = transform.rotation, transform.translation
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    return poses.from_parts(rotation, np.array([shift.x, shift.y, shift.z]))
