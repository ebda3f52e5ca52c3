"""Every command, given a file that it cannot read or an output that it cannot write."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest

import glimt
from tests.helpers import full_disk
from tests.io.video.clips import encode, pan

FRAMES = np.array(pan(3, 96, 128))
READERS = [
    "match good.png bad.png",
    "match good.png bad.y4m",
    "features bad.png",
    "features bad.mp4",
    "features good.png --mask bad.png",
    "features good.png --depth bad.png --depth-range 0 1",
    "filter bad.png out.png -f blur",
    "filter good.png out.png -w bad.txt",
    "morph erode bad.png out.png",
    "convert bad.png out.y4m",
    "convert bad.mp4 out",
    "convert bad.y4m out",
    "convert bad.nv12 out --size 128x96",
    *(f"neighbors bad.{suffix} --out out.npz" for suffix in ("ply", "pcd", "npy", "csv")),
]
WRITERS = [
    "match good.png good.png --out OUT.png",
    "features good.png --out OUT.npz",
    "filter good.png OUT.png -f blur",
    "morph erode good.png OUT.png",
    "convert good.png OUT.yuv",
    "convert good.nv12 OUT.png --size 128x96 --frames 0 --matrix bt601 --range full",
    "neighbors good.npy --out OUT.csv",
    "neighbors good.npy --normals OUT.ply",
]


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    """The bytes of a file of each kind."""
    folder = tmp_path_factory.mktemp("good")
    glimt.write_image(folder / "a.png", FRAMES[0])
    encode(folder / "a.mp4", FRAMES)
    for suffix in ("ply", "pcd", "npy", "csv"):
        glimt.write_cloud(folder / f"a.{suffix}", np.indices((2, 3, 4)).reshape(3, -1).T)
    raw = glimt.rgb_to_yuv(FRAMES[0], "nv12").tobytes()
    return {path.suffix: path.read_bytes() for path in folder.iterdir()} | {
        ".nv12": raw,
        ".y4m": b"YUV4MPEG2 W128 H96\nFRAME\n" + raw,
        ".txt": b"1 2 1\n2 4 2\n1 2 1\n",
    }


@pytest.fixture(autouse=True)
def inputs(good, tmp_path):
    for suffix, data in good.items():
        (tmp_path / f"good{suffix}").write_bytes(data)


@pytest.mark.parametrize("fault", ["missing", "empty", "cut", "another kind"])
@pytest.mark.parametrize("line", READERS)
def test_a_bad_input_is_named(refusal, good, line, fault):
    bad = Path(next(word for word in line.split() if word.startswith("bad.")))
    whole, archive = good[bad.suffix], io.BytesIO()
    np.savez(archive, FRAMES)
    cut = whole[: len(whole) // 2] if bad.suffix != ".csv" else whole[:-6]
    if fault != "missing":
        bad.write_bytes({"empty": b"", "cut": cut, "another kind": archive.getvalue()}[fault])
    assert bad.name in refusal(*line.split())


@pytest.mark.parametrize("line", WRITERS)
def test_an_output_below_a_file_is_named(refusal, line):
    assert "good.txt" in refusal(*line.replace("OUT", "good.txt/out").split())


@pytest.mark.parametrize("line", WRITERS)
def test_a_write_that_fails_midway_keeps_the_old_file(command, refusal, line):
    arguments = line.replace("OUT", "old").split()
    assert command(*arguments).status == 0
    with full_disk(200):
        said = refusal(*arguments)
    assert said.startswith("glimt: old.")


def test_a_folder_in_the_second_outputs_place_stops_the_first(refusal):
    Path("out.csv").mkdir()
    assert "folder" in refusal("neighbors", "good.npy", "--normals", "a.ply", "--out", "out.csv")


def test_a_blank_frame_in_a_clip_stops_nothing(command, device):
    glimt.rgb_to_yuv(FRAMES * np.uint8([1, 0, 1])[:, None, None, None], "nv12").tofile("a.nv12")
    options = "--size", "128x96", "--device", device
    assert command("features", "a.nv12", *options).status == 0
    saved = [glimt.Features.load(path) for path in sorted(Path("features/a").iterdir())]
    assert [len(features) > 0 for features in saved] == [True, False, True]
    outcome = command("match", "a.nv12", "a.nv12", "--frames", 0, 1, "--json", *options)
    assert (outcome.status, json.loads(outcome.out)["ok"]) == (0, False)


@pytest.mark.parametrize(
    "arguments", ["match a.png a.png --out locked/b.png", "colmap . --database a.db --map locked"]
)
def test_a_folder_that_cannot_be_written_is_refused_first(refusal, monkeypatch, arguments):
    if arguments.startswith("colmap"):
        pytest.importorskip("pycolmap")
    Path("locked").mkdir()
    Path("a.png").write_bytes(b"never read")
    # Simulated, since root may write anywhere.
    monkeypatch.setattr(os, "access", lambda p, mode: (Path(p).name, mode) != ("locked", os.W_OK))
    assert "its folder cannot be written" in refusal(*arguments.split())
