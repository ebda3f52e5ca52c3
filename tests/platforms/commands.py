"""The commands that `compare` runs, their inputs, and what must agree in their results."""

import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

import glimt
from benchmarks.room import Room, lap
from benchmarks.scene import Walk
from tests.helpers import digest

FRAMES = 6
MATCHES = """
import hashlib, glimt
a, b = (glimt.SIFT()(glimt.read_image(name)) for name in ("a.jpg", "b.jpg"))
matches = glimt.match(a, b)
inliers = glimt.find_homography(*matches.points(a, b)).inliers
assert inliers.sum() > 50
for values in matches.indices, matches.distances, inliers:
    print(hashlib.sha256(values).hexdigest())
"""


class Near(NamedTuple):
    """What the host's float64 libraries have a part in, and so may differ between systems."""

    values: object
    tolerance: float


def write_inputs(first, second):
    """Real photos and a real recording if there is test data, and otherwise rendered ones."""
    recording = first / "recording"
    recording.mkdir(parents=True)
    if data := os.environ.get("GLIMT_TEST_DATA"):
        (first / "photos").mkdir()
        for path in Path(data, "photos/kermit").glob("*.jpg"):
            shutil.copyfile(path, first / "photos" / path.name)
        for path in sorted(Path(data, "rgbd/7scenes_kitchen").glob("*.*"))[: 1 + 3 * FRAMES]:
            shutil.copyfile(path, recording / path.name)
    else:
        Walk(8).save(first / "photos")
        _render(recording)
    for name, photo in zip("ab", sorted((first / "photos").iterdir()), strict=False):
        shutil.copyfile(photo, first / f"{name}.jpg")
    points = np.random.default_rng(0).random((5000, 3), np.float32)
    glimt.write_cloud(first / "cloud.ply", points)
    shutil.copytree(first, second)


def _render(folder):
    room = Room()
    camera = room.camera
    matrix = [[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]]
    np.savetxt(folder / "camera-intrinsics.txt", matrix)
    for number, pose in enumerate(lap(FRAMES, turns=0.05)):
        for kind, image in zip(("color.jpg", "depth.png"), room.view(pose), strict=True):
            glimt.write_image(folder / f"frame-{number:06}.{kind}", image)
        np.savetxt(folder / f"frame-{number:06}.pose.txt", pose)


def _match(printed, _):
    report = json.loads(printed)
    corners = np.array([[0, 0, 1], [639, 479, 1]]) @ np.transpose(report["homography"])
    exact = {key: report[key] for key in ("features", "matches", "inliers", "device")}
    return exact | {"corners": Near(corners[:, :2] / corners[:, 2:], 1e-6)}


def _reconstruction(_, folder):
    model = glimt.read_reconstruction(folder / "scene")
    photos = sorted(path.name for path in (folder / "photos").iterdir())
    assert sorted(model.names) == photos, "a photo was left out"
    return {
        "points": Near(np.log(len(model.points)), 0.01),
        "rotations": Near(model.T_camera_world[:, :3, :3], 1e-3),
        "copies": sorted(path.name for path in (folder / "scene/images_4").iterdir()),
    }


def _scan(_, folder):
    poses = glimt.read_trajectory(folder / "scan/trajectory.txt").T_world_camera
    assert len(poses) == FRAMES, "a frame was lost"
    vertices = len(glimt.read_cloud(folder / "scan/mesh.ply"))
    return {"poses": Near(poses, 1e-3), "vertices": Near(np.log(vertices), 0.01)}


def _image(name):
    return lambda _, folder: {"pixels": digest(glimt.read_image(folder / name))}


def _arrays(name):
    def read(_, folder):
        with np.load(folder / name) as arrays:
            return {key: digest(arrays[key]) for key in arrays}

    return read


def _bytes(name):
    return lambda _, folder: {"bytes": (folder / name).read_bytes()}


# For each command: its arguments, and a function from its output and folder to its results.
COMMANDS = {
    line.split()[0]: (line.split(), read)
    for line, read in {
        "match a.jpg b.jpg --json": _match,
        "reconstruct photos --out scene": _reconstruction,
        "features a.jpg --out features.npz": _arrays("features.npz"),
        "scan recording --out scan": _scan,
        "filter a.jpg blurred.png --filter blur": _image("blurred.png"),
        "morph opening a.jpg opened.png --size 9 --shape disk": _image("opened.png"),
        "resize a.jpg small.png --size 200x150": _image("small.png"),
        "convert a.jpg b.jpg clip.y4m": _bytes("clip.y4m"),
        "neighbors cloud.ply --out neighbors.npz": _arrays("neighbors.npz"),
    }.items()
}


def differences(name, expected, found):
    for key, value in expected.items():
        if not isinstance(value, Near):
            if found.get(key) != value:
                yield f"glimt {name}: {key} differs"
            continue
        distance = np.abs(np.subtract(value.values, found[key].values)).max()
        print(f"  {key} within {distance:.1g}", flush=True)
        if not distance <= value.tolerance:
            yield f"glimt {name}: {key} differs by {distance:.2g}"
