import json
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import glimt
from tests.estimation.ransac.test_homography import corner_error

PHOTO = skimage.data.astronaut()


@pytest.fixture
def photos(tmp_path):
    glimt.write_image(tmp_path / "a.png", PHOTO[:300, :400])
    glimt.write_image(tmp_path / "b.png", glimt.to_gray(PHOTO[20:280, 50:]) * np.uint16(257))


def test_graf(command, data, device):
    folder = data / "affine" / "graf"
    outcome = command(
        "match", folder / "img1.ppm", folder / "img2.ppm", "--json", "--device", device
    )
    report = json.loads(outcome.out)
    assert (outcome.status, report["ok"], report["device"]) == (0, True, str(device))
    assert min(report["features"]) > report["matches"] > report["inliers"] > 900
    assert (
        corner_error(np.array(report["homography"]), np.loadtxt(folder / "H1to2p"), (640, 800))
        < 1.5
    )


def test_summary_picture_and_timings(command, photos):
    outcome = command(
        "match", "a.png", "b.png", "--out", "both.png", "--timings", "--max-features", 300
    )
    lines = outcome.out.splitlines()
    assert lines[0].startswith("300 and 300 features")
    assert (
        corner_error(np.loadtxt(lines[2:]), np.array([[1.0, 0, -50], [0, 1, -20], [0, 0, 1]])) < 0.5
    )
    stages = [line.split()[0] for line in outcome.err.splitlines()]
    assert {"reading", "upload", "features", "matching", "download", "homography"} < set(stages)

    picture = glimt.read_image("both.png")
    assert picture.shape[1] > 400 + 462
    untouched = (picture[:300, :400] == PHOTO[:300, :400]).all(axis=2).mean()
    assert 0.6 < untouched < 0.99


@pytest.mark.parametrize(
    "other", [skimage.data.coins(), np.zeros((1, 1, 4), np.uint8)], ids=["coins", "1x1"]
)
def test_no_homography_is_a_result(command, photos, other):
    glimt.write_image("c.png", other)
    outcome = command("match", "a.png", "c.png", "--json", "--out", "both.jpg")
    report = json.loads(outcome.out)
    assert (outcome.status, report["ok"], report["homography"], report["inliers"]) == (
        0,
        False,
        None,
        0,
    )
    assert glimt.read_image("both.jpg").shape[1] > 400
    assert report["reason"] in command("match", "a.png", "c.png").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["[red]gone.png"], "[red]gone.png: No such file"),
        (["."], "directory"),
        (["empty.png"], "empty.png is not an image"),
        (["cut.png"], "cut.png"),
        (["bright.tif"], "bright.tif: "),
        (["b.png", "--out", "a.png"], "also an input"),
        (["b.png", "--out", "nowhere/c.png"], "folder does not exist"),
        (["b.png", "--out", "c.txt"], "suffix"),
        (["b.png", "--device", "tpu"], "device='tpu'"),
        (["b.png", "--ratio", "2"], "ratio=2"),
        (["b.png", "--ratio", "high"], "--ratio"),
        ([], "Missing argument"),
    ],
)
def test_failures_are_one_line(refusal, photos, arguments, cause):
    Path("empty.png").touch()
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:9000])
    glimt.write_image("bright.tif", np.float32(PHOTO[..., 0]))
    assert cause in refusal("match", "a.png", *arguments)
