"""The manual's commands, and its Python that reads files, run on stand-ins for those files."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import glimt
from benchmarks.room import Room, lap
from glimt.cli.main import COMMANDS as ALL_COMMANDS
from tests.helpers import ROOT
from tests.io.rgbd.recorders import COLOR, DEPTH, Recorder, write_stray
from tests.io.video.clips import encode, pan

PAGES = {page.name: page.read_text("utf-8") for page in sorted((ROOT / "docs").glob("*.md"))}
MANUAL = "".join(PAGES.values())
COMMANDS = re.findall(r"^glimt .*", "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.S)), re.M)
SCRIPTS = {
    name: "".join(blocks)
    for name, page in PAGES.items()
    if (blocks := re.findall(r"```python\n(# needs (?:photos|a recording)\n.*?)```", page, re.S))
}


def save_each(folder, images):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        glimt.write_image(folder / f"{number}.png", image)


def record(path):
    """A bag, or a folder of Stray Scanner's."""
    room, poses = Room(size=(96, 128), focal=200), lap(3, 0.01)
    colors, depths = zip(*map(room.view, poses), strict=True)
    if path.name == "71de12f9":
        write_stray(path, room.camera, colors, depths, poses)
        return
    recorder = Recorder("bag" if path.suffix else "mcap")
    recorder.info("/camera/color/camera_info", room.camera, room.size)
    for time, (color, depth) in enumerate(zip(colors, depths, strict=True), start=1):
        recorder.image(COLOR, time, color, "rgb8")
        recorder.image(DEPTH, time, depth, "16UC1")
    recorder.write(path.with_suffix(""))


def make(path, data):
    """Whatever the name suggests."""
    kitchen, kermit = data / "rgbd/7scenes_kitchen", sorted((data / "photos/kermit").glob("*.jpg"))
    photos = (glimt.read_image(photo) for photo in kermit[:4])
    if path.suffix in (".jpg", ".png"):
        glimt.write_image(path, pan(1)[0])
    elif path.name == "walk.mp4":
        encode(path, [photo for photo in photos for _ in range(10)])
    elif path.suffix in (".mp4", ".y4m"):
        encode(path, pan(3) * 40, codec="libx264" if path.suffix == ".mp4" else "rawvideo")
    elif path.suffix == ".yuv":
        path.write_bytes(bytes(8 * 1920 * 1080 * 3 // 2))
    elif path.suffix == ".pcd":
        shutil.copy(data / "clouds/lamppost.pcd", path)
    elif path.name == "seq-01":
        others = shutil.ignore_patterns("frame-000[12]*", "frame-0000[4-9]*")
        shutil.copytree(kitchen, path, ignore=others)
    elif path.name.startswith("rgbd_dataset"):
        path.symlink_to(data / "rgbd/tum_fr1_rpy")
    elif path.name == "my_scan":
        for kind in ("color", "depth"):
            save_each(path / kind, map(glimt.read_image, sorted(kitchen.glob(f"*.{kind}.*"))[:3]))
        camera = '{"fx": 585, "fy": 585, "cx": 320, "cy": 240, "depth_scale": 0.001}'
        (path / "camera.json").write_text(camera)
    elif path.suffix == ".bag" or path.name in ("rosbag2_walk", "71de12f9"):
        record(path)
    elif path.name in ("color", "depth"):
        save_each(path, pan(2) if path.name == "color" else [np.uint16([[1000]])] * 2)
    else:
        save_each(path, photos)


def inputs_of(words):
    positional = [word for word in words[1:] if not word.startswith("-")]
    count = {"match": 2, "convert": 3 if "c.png" in words else 1}.get(words[0], 1)
    depth = [words[words.index("--depth") + 1]] if "--depth" in words else []
    return positional[words[0] == "morph" :][:count] + depth


@pytest.mark.parametrize("line", COMMANDS)
def test_command(command, data, line):
    words = shlex.split(line, comments=True)[1:]
    if "--workers" in words:
        pytest.importorskip("distributed")
    if "--scheduler" in words:  # the address is only an example, so the flags alone are checked
        words.append("--help")
    else:
        for name in inputs_of(words):
            make(Path(name), data)
    outcome = command(*words)
    assert outcome.status == 0, outcome.err


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_script(data, script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make(Path(re.search(r'\("(.*?)"', script)[1]), data)
    exec(script, {"glimt": glimt})
    assert {"sparse", "scene", "scan.glb", "trajectory.txt"} & {
        path.name for path in tmp_path.iterdir()
    }


def test_they_were_all_found():
    named = {line.split()[1] for line in COMMANDS}
    assert named == set(ALL_COMMANDS) - {"demo", "devices"}
    needs = set(re.findall(r"^# needs (.*)", MANUAL, re.M))
    assert needs == {"photos", "a recording", "PyTorch", "CUDA and PyTorch"}
