from pathlib import Path

import numpy as np
import pytest

import glimt
from glimt.draw.features import draw_keypoints
from glimt.util.files import locked
from tests.features.common import SMALL
from tests.helpers import assert_same_bytes
from tests.io.video.clips import pan


def save(path, image=SMALL):
    Path(path).parent.mkdir(exist_ok=True)
    glimt.write_image(path, image)
    return path


def written(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def test_one_image_with_options_and_pictures(command, device):
    flags = "--max-features 50 --keep coarse --origin corner --upright --dtype float32 --octaves 3"
    extras = "--draw", "--draw-scale-space", "--timings", "--device", device
    outcome = command("features", save("tårn 1.0.png"), *flags.split(), *extras)
    assert outcome.out == f"Wrote 50 features to features/tårn 1.0.npz, on {device}\n"
    assert written("features") == [
        f"tårn 1.0.{s}" for s in ("keypoints.jpg", "npz", "scale-space.jpg")
    ]
    sift = glimt.SIFT(
        max_features=50, keep="coarse", origin="corner", upright=True, dtype="f4", octaves=3
    )
    assert_same_bytes(glimt.Features.load("features/tårn 1.0.npz"), sift(SMALL))
    for stage in ("reading", "upload", "scale space", "descriptors", "download", "drawing"):
        assert stage in outcome.err
    assert glimt.read_image("features/tårn 1.0.scale-space.jpg").shape[:2] == (9 * 193 + 1, 6 * 206)


def test_a_drawn_keypoint_shows_its_scale_and_angle():
    blank = np.zeros((100, 120), np.uint8)
    features = glimt.SIFT().describe(blank, [[70, 40, 10, np.pi / 2]])
    y, x = np.nonzero(draw_keypoints(blank, features, "")[:100].max(axis=2) > 100)
    is_spoke = np.hypot(x - 70, y - 40) < 18
    np.testing.assert_allclose([x.min(), x.max(), y.min(), y.max()], [50, 90, 20, 60], atol=1)
    np.testing.assert_allclose([x[is_spoke].mean(), y[is_spoke].mean()], [70, 48.5], atol=0.5)


def test_folders_name_clashes_and_a_bad_file(command):
    for index, name in enumerate(("a/1.png", "a/1.bmp", "a/2.png", "b/2.png", "b/3.png")):
        save(name, SMALL[index:])
    Path("b/4.png").write_bytes(Path("b/3.png").read_bytes()[:500])
    Path("b/notes.txt").write_text("stray")
    outcome = command("features", "a", "b", "b/3.png", "--out", "x/y")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "skipped a file: cannot read the image b/4.png" in outcome.err
    assert "of 5 images" in outcome.out
    assert written("x/y") == ["1.bmp.npz", "1.png.npz", "3.npz", "a_2.png.npz", "b_2.png.npz"]
    assert_same_bytes(glimt.Features.load("x/y/b_2.png.npz"), glimt.SIFT()(SMALL[3:]))


def test_video(command, refusal):
    for number, image in enumerate(pan(5)):
        save(f"pan/{number}.png", image)
    command("convert", "pan", "clip.y4m")
    frames = list(glimt.read_video("clip.y4m", matrix="bt601"))
    assert command("features", "clip.y4m", "--frames", "1::2").status == 0
    assert written("features") == ["clip/000001.npz", "clip/000003.npz"]
    assert_same_bytes(glimt.Features.load("features/clip/000003.npz"), glimt.SIFT()(frames[3]))
    command("features", "clip.y4m", "--frames", "4", "--out", "last.npz")
    assert_same_bytes(glimt.Features.load("last.npz"), glimt.SIFT()(frames[4]))
    assert "has no frame 9" in refusal("features", "clip.y4m", "--frames", "9")
    assert "give a folder" in refusal("features", "clip.y4m", "--out", "all.npz")


def test_depth_and_mask(command, refusal):
    depths = [np.uint16([[500, 9000]]), np.uint16([[0, 1500]])]
    for number, depth in zip((9, 10), depths, strict=True):
        save(f"color/{number}.png")
        save(f"depth/{number}.png", depth)
    mask = np.indices(SMALL.shape)[0] > 80
    save("mask.png", np.uint8(np.dstack([0 * mask, mask * 255, 0 * mask])))
    gate = "--depth", "depth", "--mask", "mask.png", "--depth-range", 0.2, 2
    assert "--depth-scale" in refusal("features", "color", *gate)
    assert "has 2 images, for 1 other" in refusal("features", "color/9.png", *gate)
    assert command("features", "color", *gate, "--depth-scale", 0.001).status == 0
    for number, depth in zip((9, 10), depths, strict=True):
        expected = glimt.SIFT()(SMALL, mask=mask, depth=depth, depth_scale=0.001)
        assert_same_bytes(glimt.Features.load(f"features/{number}.npz"), expected)


def depth_of(path):
    return round(float(glimt.Features.load(path).depth[0]), 3)


def test_depth_pairs_by_number_however_the_inputs_come(command):
    for number in (1, 2, 10):
        save(f"scan/{number}.color.png", pan(1)[0])
        save(f"scan/{number}.depth.png", np.uint16([[1000 + number]]))
    gate = "--depth", "scan/*.depth.png", "--depth-scale", 0.001
    for out, inputs in (("glob", sorted(Path("scan").glob("*.color.png"))), ("folder", ["scan"])):
        assert command("features", *inputs, *gate, "--out", out).status == 0
        assert [depth_of(f"{out}/{n}.color.npz") for n in (1, 2, 10)] == [1.001, 1.002, 1.01]
    command("convert", "scan/*.color.png", "clip.y4m")
    assert command("features", "clip.y4m", "--frames", "2:", *gate).status == 0
    assert depth_of("features/clip/000002.npz") == 1.01

    assert "check --depth-scale" in command("features", "scan", *gate[:3], 1).err
    assert command("features", "scan", *gate[:3], 1000).err.count("\n") == 1
    Path("scan/2.depth.png").write_bytes(b"")
    assert "of 2 images" in command("features", "scan", *gate).out


def test_limits_refuse_or_say_what_was_skipped(command, refusal):
    assert "bytes" in refusal("features", save("a.png"), "--memory-limit", "5e6")
    outcome = command("features", "a.png", "--max-size", 300, "--too-large", "skip")
    assert "a.png: skipped the finest 1 octave" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.png", "missing.png: No such file"),
        ("empty.png", "empty.png"),
        ("a.png --out a.png", "must be a folder"),
        ("a.png --out a.png/below", "Not a directory"),
        ("a.png a.keypoints.jpg --out . --draw", "also an input"),
        ("a.png --keep best", "keep='best'"),
        ("a.png --depth-scale 1", "need --depth"),
        ("a.png --mask a.keypoints.jpg", "a.png: mask has shape"),
        ("a.png --frames ::2", "for videos"),
        ("a.png --dtype foo", "dtype='foo' must be one of"),
        ("a.png --size 4x4", "raw YUV"),
    ],
)
def test_refusals(refusal, arguments, message):
    save("a.png")
    save("a.keypoints.jpg", SMALL[1:])
    Path("empty.png").touch()
    assert message in refusal("features", *arguments.split())


def test_its_own_pictures_are_no_input_the_next_time(command):
    save("p/a.png")
    for _ in range(2):
        assert command("features", "p", "--out", "p", "--draw").status == 0
    assert written("p") == ["a.keypoints.jpg", "a.npz", "a.png"]


def test_no_name_leads_out_of_the_folder(command):
    command("convert", save("a.png"), "clip.y4m")
    Path("clip.y4m").rename("...y4m")
    assert command("features", "...y4m", "--out", "x/y").status == 0
    assert written("x") == ["y/...y4m/000000.npz"]


@pytest.mark.parametrize("arguments", ["features a.png", "match a.png a.png"])
def test_a_12_bit_photo_gets_a_hint(command, arguments):
    save("a.png", SMALL * np.uint16(16))
    assert "at most 12 of its 16 bits" in command(*arguments.split()).err
    save("a.png", SMALL * np.uint16(256))
    assert "bits" not in command(*arguments.split()).err


def test_two_runs_cannot_mix_their_features(command, refusal):
    Path("out").mkdir()
    with locked(Path("out"), ["a.npz", "b.npz"]):
        assert "another run" in refusal("features", save("a.png"), save("b.png"), "--out", "out")
        assert command("features", save("c.png"), "--out", "out").status == 0
    assert written("out") == ["c.npz"]


def test_depth_that_dropped_another_frame_is_noted(command):
    for image, depth in zip((0, 1, 2, 3), (0, 1, 3, 4), strict=True):
        save(f"color/{image}.png")
        save(f"depth/{depth}.png", np.uint16([[1000]]))
    outcome = command("features", "color", "--depth", "depth", "--depth-scale", 0.001)
    assert "from 2.png and 3.png on" in outcome.err


def test_a_jpeg_mask_hides_its_black_near_edges_too(command):
    mask = np.random.default_rng(0).random(SMALL.shape) > 0.5
    save("mask.jpg", mask)
    assert command("features", save("a.png"), "--mask", "mask.jpg").status == 0
    assert_same_bytes(glimt.Features.load("features/a.npz"), glimt.SIFT()(SMALL, mask=mask))
