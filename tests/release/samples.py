"""An object of each public class, and what can be seen of one through its public members."""

import dataclasses
import functools
from pathlib import Path

import numpy as np

import glimt

POINTS = np.float32([[i % 5, i // 5 % 4, i * i % 7] for i in range(40)]) / 4 + np.float32([0, 0, 1])
TRACK_FLAGS = "--intrinsics", "104.96", "104.96", "63.5", "47.5", "--depth-scale", "0.001"


def picture():
    return glimt.read_image("recording/color/0.png")[:40, :48]


def samples(report):
    """Made from the files in the current folder. `report` is its collection's, with a model."""
    sequence = glimt.read_rgbd("recording", camera=glimt.Camera(104.96, 104.96, 63.5, 47.5))
    tracker = glimt.RGBDTracker(sequence.camera, depth_scale=0.001, device="cpu")
    tracked = [tracker.track(frame.color, frame.depth) for frame in sequence]
    sift = glimt.SIFT(max_features=30, normalization="root", origin="corner", device="cpu")
    first, second = (sift(f.color, depth=f.depth, depth_scale=0.001) for f in sequence[:2])
    tree, small = glimt.KDTree(POINTS, leaf_size=8, device="cpu"), picture()[:12, :16]
    on_device = glimt.asarray(POINTS, device="cpu")
    return {
        "Array": on_device,
        "Array, strided": on_device[::-3, 1:],
        "Array, with no axes": on_device[3, 1],
        "Camera": glimt.Camera(500, 510, 320, 240, distortion=(0.1, -0.02, 0.001, 0.002)),
        "Cloud": glimt.Cloud(POINTS, np.uint8(POINTS * 90), POINTS[::-1].copy()),
        "Cloud, on a device": glimt.Cloud(on_device),
        "CollectionReport": report,
        "Device": on_device.device,
        "DeviceError": glimt.DeviceError("there is no cuda:7"),
        "Estimate": glimt.find_rigid(POINTS, POINTS + 1, threshold=0.01, device="cpu"),
        "Estimate, failed": glimt.find_homography(POINTS[:2, :2], POINTS[:2, :2], device="cpu"),
        "Features": first,
        "Features, timed": sift.detect(picture(), timings=True),
        "Features, on a device": sift(glimt.asarray(picture(), device="cpu")),
        "KDTree": tree,
        "Matches": glimt.match(first, second, device="cpu"),
        "Neighbors": tree.query_radius(POINTS[:5], 0.5),
        "RGBDFrame": glimt.RGBDFrame(0.5, small, sequence[0].depth[:12, :16]),
        "RGBDSequence": sequence[1:3],
        "Registration": glimt.icp(POINTS, POINTS + 0.01, max_distance=0.1, device="cpu"),
        "SIFT": glimt.SIFT(first_octave=0, dtype=np.float32),
        "SIFT, used": sift,
        "ScaleSpace": glimt.SIFT(first_octave=0, layers=2, device="cpu").scale_space(small),
        "SparseModel": report.models[0],
        "TrackedFrame": tracked[-1],
        "TrackedFrame, lost": tracker.skip("the file is missing"),
        "Trajectory": tracker.trajectory(),
        "TrajectoryErrors": tracker.trajectory().errors([*sequence.ground_truth(), np.eye(4)]),
        "a function with its options": functools.partial(glimt.erode, footprint=glimt.disk(2)),
        "a method": tree.query,
    }


def _pixels(frame):
    return [int(frame.color.sum()), int(frame.depth.sum())]


_USES = {
    "Array": lambda array: array[...].numpy(),
    "Camera": lambda camera: camera.project(POINTS).round(3),
    "Cloud": lambda cloud: cloud[3:9].points,
    "Device": lambda device: glimt.asarray(POINTS, device=device).numpy(),
    "DeviceError": str,
    "Features": lambda features: features[::2].numpy().xy,
    "KDTree": lambda tree: tree.query(POINTS[:4] + 0.1, k=3),
    "Matches": len,
    "Neighbors": lambda neighbors: neighbors[2],
    "RGBDSequence": lambda frames: [*map(_pixels, frames), frames.ground_truth()],
    "SIFT": lambda sift: sift(picture()),
    "ScaleSpace": lambda space: space.difference(0, 1),
    "Trajectory": len,
    "partial": lambda function: function(picture()[:8, :8]),
    "method": lambda query: query(POINTS[:4] + 0.1),
}
# These describe the run time's memory, not the object.
_UNSEEN = {"buffer", "offset", "strides", "is_plain", "nbytes"}


def observed(thing):
    """Its public attributes and the result of using it, in dicts, lists and arrays."""
    use = _USES.get(_kind_of(thing))
    return {"kind": _kind_of(thing), "value": _plain(thing), "use": use and _plain(use(thing))}


def _kind_of(thing):
    return "Device" if isinstance(thing, glimt.Device) else type(thing).__name__


def _plain(value):
    if isinstance(value, glimt.Array | np.ndarray):
        return np.asarray(value)
    if isinstance(value, Path):
        return value.as_posix()
    if isinstance(value, glimt.Device | np.dtype):
        return str(value)
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if dataclasses.is_dataclass(value) or _kind_of(value) in glimt.__all__:
        found = {name: getattr(value, name) for name in set(dir(value)) - _UNSEEN if name[0] != "_"}
        return _plain({name: each for name, each in sorted(found.items()) if not callable(each)})
    return None if callable(value) else value


def assert_holds(now, then, where="it"):
    """All that was observed then is the same now. There may be more."""
    if isinstance(then, dict):
        for key, each in then.items():
            assert key in now, f"{where} has lost {key}"
            assert_holds(now[key], each, f"{where}.{key}")
    elif isinstance(then, list):
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        np.testing.assert_array_equal(now, then, where, strict=True)
