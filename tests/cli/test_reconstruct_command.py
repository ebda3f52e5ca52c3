import inspect
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import glimt
from benchmarks.scene import Walk, camera_tags
from glimt.cli.reconstruct import reconstruct_command
from glimt.geometry import poses
from tests.io.video.clips import encode

RUN = "reconstruct", "photos", "--out", "scene", "--max-features", "500"
CAMERA = "--intrinsics", "324", "324", "159.5", "119.5"


@pytest.fixture(scope="module")
def pictures():
    return [*map(Walk(4, (240, 320)).photo, range(4))]


@pytest.fixture(autouse=True)
def photos(pictures, tmp_path):
    (tmp_path / "photos").mkdir()
    for index, picture in enumerate(pictures):
        picture.save(tmp_path / "photos" / f"{index}.jpg", quality=95, exif=camera_tags())
    return sorted((tmp_path / "photos").iterdir())


def test_the_summary_says_what_was_made_and_what_was_not(command):
    Image.new("L", (40, 30)).save("photos/blank.png")
    Path("photos/notes.txt").write_text("stray")
    outcome = command(*RUN, "--timings")
    assert outcome.status == 0, outcome.err
    patterns = [
        r"5 photos, 6 of 10 pairs verified, in [\d.]+ m?s on \S+",
        r"Model 0: 4 of 5 photos placed, [\d,]+ points, mean error 0\.\d\d px",
        r"  Upright, in an arbitrary unit: the photos have no GPS",
        r"Left out blank\.png: .+",
        r"1 other file passed over: 1 \.txt",
        r"Give scene to 3D Gaussian Splatting, gsplat, nerfstudio or Brush as it is",
    ]
    for pattern, line in zip(patterns, outcome.out.splitlines(), strict=True):
        assert re.fullmatch(pattern, line)
    for stage in "features", "matching", "undistorting", "total":
        assert re.search(rf"^{stage} +[\d.]+ m?s +\d+%", outcome.err, re.MULTILINE)


def test_a_given_camera(command):
    outcome = command(*RUN, *CAMERA, "--distortion", "0.001,0,0,0", "--fix-camera", "--json")
    (camera,) = json.loads(outcome.out)["models"][0]["cameras"]
    assert (camera["fx"], camera["cx"], camera["distortion"]) == (324, 159.5, [0.001, 0, 0, 0])
    again = "--camera", "scene/unrectified/0/cameras.bin", "--fix-camera", "--no-undistort"
    assert json.loads(command(*RUN, *again, "--json").out)["models"][0]["cameras"] == [camera]


def test_the_command_has_the_functions_options_and_defaults():
    ours, its = (
        {name: parameter.default for name, parameter in inspect.signature(f).parameters.items()}
        for f in (reconstruct_command, glimt.reconstruct)
    )
    for name in "as_json", "timings", "intrinsics", "distortion", "out":
        del ours[name]
    del its["progress"], its["out"]
    assert ours == its


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["reconstruct", "nowhere", "--out", "scene"], "nowhere: No such file"),
        (["reconstruct", "photos", "--out", "photos"], "would replace photos"),
        (["reconstruct", "photos", "--out", "."], "not a folder that glimt made"),
        (["reconstruct", "photos", "--out", "photos/0.jpg"], "is a file"),
        ([*RUN, "--distortion", "0.1,0,0,0"], "needs --intrinsics"),
        ([*RUN, *CAMERA, "--camera", "a.json"], "not both"),
        ([*RUN, "--camera", "a.json"], "a.json: No such file"),
        ([*RUN, "--fix-camera"], "no camera to keep fixed"),
        ([*RUN, "--intrinsics", "1", "1", "0.5", "0.5"], "does not suit photos of 320x240"),
        ([*RUN, "--intrinsics", "324", "324", "120", "160"], "before any EXIF rotation"),
        ([*RUN, "--camera-model", "EUCM"], "glimt has no camera model EUCM"),
        ([*RUN, "--frame-step", "5"], "for a video"),
        ([*RUN, "--database", "photos/0.jpg"], "not a database that glimt made"),
        ([*RUN, "--database", "scene/images/a.db"], "would replace"),
    ],
)
def test_refusals(refusal, arguments, message):
    if message == "not a database that glimt made":
        pytest.importorskip("pycolmap")
    assert message in refusal(*arguments)
    assert not Path("scene").exists()


def test_when_there_is_no_model_the_cause_is_the_true_one(refusal, photos, pictures):
    for index, path in enumerate(photos):
        Walk(1, (240, 320), seed=index).photo(0).save(path)
    assert "match" in refusal(*RUN)
    camera, picture = glimt.Camera(324, 324, 159.5, 119.5), np.array(pictures[0])
    for index, path in enumerate(photos):
        turn = poses.from_twist(np.array([0, 0.08 * index, 0, 0, 0, 0]))[:3, :3]
        glimt.write_image(path, glimt.undistort(picture, camera, rotation=turn))
    assert re.search("parallax|one spot|one place", refusal(*RUN))
    for path in photos[1:]:
        path.unlink()
    assert "only one photo" in refusal(*RUN)
    photos[0].unlink()
    assert "holds no photos" in refusal(*RUN)
    encode(Path("still.mp4"), [picture] * 5)
    assert "the camera does not move" in refusal("reconstruct", "still.mp4", "--out", "scene")
    encode(Path("walk.mp4"), [np.array(each) for each in pictures])
    message = refusal("reconstruct", "walk.mp4", "--out", "scene", "--frame-step", "100")
    assert "a frame step of 100 leaves one frame" in message
