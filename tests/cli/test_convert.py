import json
import os
from pathlib import Path

import numpy as np
import pytest

import glimt
from glimt.util.files import locked
from tests.helpers import assert_same_bytes
from tests.io.video.clips import by_ffmpeg, encode, pan

IMAGES = np.array(pan(12, 48, 70))
TAGS = "--matrix", "bt601", "--range", "limited"


@pytest.fixture
def shots(tmp_path):
    (tmp_path / "shots").mkdir()
    (tmp_path / "shots" / "notes.txt").write_text("not an image")
    for number, image in enumerate(IMAGES):
        glimt.write_image(tmp_path / "shots" / f"shot{number}.PNG", image)


@pytest.fixture
def raw(tmp_path):
    frames = glimt.rgb_to_yuv(IMAGES, "nv12")
    frames.tofile(tmp_path / "clip.nv12")
    return glimt.yuv_to_rgb(frames, "nv12")


def images(pattern):
    return np.array([glimt.read_image(path) for path in sorted(Path().glob(pattern))])


def test_real_raw_video_to_a_folder(command, data, device):
    path = data / "yuv" / "CiscoVT2people_320x192_12fps.yuv"
    outcome = command("convert", path, "out", "--size", "320x192", "--device", device, "--timings")
    assert (outcome.status, outcome.out) == (0, "")
    for said in ("assuming i420", "assuming bt601", "Wrote 9 frames", "upload", "writing"):
        assert said in outcome.err
    expected = by_ffmpeg(path, video_size="320x192", pixel_format="yuv420p")
    assert np.abs(images("out/00000?.png") - expected).max() <= 4


def test_names_and_frame_ranges(command, raw):
    for out, frames, pattern, expected in (
        ("one.png", "7", "one.png", raw[7:8]),
        ("f%03d.png", "2:11:4", "f0??.png", raw[2:11:4]),
        ("many.png", "10:", "many_00001?.png", raw[10:]),
    ):
        outcome = command("convert", "clip.nv12", out, "--size", "70x48", "--frames", frames, *TAGS)
        assert outcome.err.startswith("Wrote")
        assert_same_bytes(images(pattern), expected)


def test_compressed_video_to_upright_grey(command, tmp_path):
    path = encode(tmp_path / "clip.mp4", IMAGES, turn=(-90,))
    assert command("convert", path, "gray", "--gray", "--frames", "::5").status == 0
    expected = np.array(list(glimt.read_video(path, order="gray", step=5)))
    assert expected.shape == (3, 70, 48)
    assert_same_bytes(images("gray/*"), expected)


@pytest.mark.parametrize(
    "sources", [["shots"], ["shots/shot%d.PNG"], [f"shots/shot{n}.PNG" for n in range(12)]]
)
def test_images_to_raw_yuv_in_the_order_of_their_numbers(command, shots, sources):
    options = "--format", "P010", "--matrix", "bt709", "--frames", "1:"
    outcome = command("convert", *sources, "out.yuv", *options)
    said = "Wrote out.yuv: 11 frames of 70x48 p010le, bt709, limited range"
    assert outcome.err == f"{said}, on {glimt.get_device()}\n"
    expected = glimt.rgb_to_yuv(IMAGES[1:], "p010", matrix="bt709")
    assert Path("out.yuv").read_bytes() == expected.tobytes()


def test_ffmpeg_reads_the_y4m_files(command, shots):
    options = "--range", "full", "--fps", "30000/1001", "--siting", "left"
    assert command("convert", "shots", "out.y4m", *options).status == 0
    header = Path("out.y4m").read_bytes().split(b"\n")[0]
    assert header == b"YUV4MPEG2 W70 H48 F30000:1001 Ip A1:1 C420mpeg2 XCOLORRANGE=FULL"
    assert np.abs(by_ffmpeg("out.y4m") - IMAGES).mean() < 2.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("clip.nv12 out.png", "give --size WIDTHxHEIGHT"),
        ("clip.nv12 out.png --size 70", "--size 70 must be"),
        ("clip.nv12 out.png --size 70x50", "has 60,480 bytes"),
        ("clip.nv12 out.png --size 70x48 --frames 12", "has no frame 12"),
        ("clip.nv12 out --size 70x48 --frames 2-5", "--frames 2-5 must be"),
        ("clip.nv12 out.txt --size 70x48", "must name an image format"),
        ("clip.nv12 out.mp4 --size 70x48", "one video becomes images"),
        ("clip.nv12 nowhere/out.png --size 70x48", "folder does not exist"),
        ("clip.nv12 out.yuv", "is a video"),
        ("clip.nv12 clip.nv12", "also an input"),
        ("missing.y4m out.png", "missing.y4m: No such file"),
        ("shots missing.png out.yuv", "missing.png: No such file"),
        ("shots small.png clip.nv12", "small.png is 3x2, but shots/shot0.PNG is 70x48"),
        ("shots out.y4m --format nv12", "Y4M cannot hold nv12"),
        ("shots out.y4m --fps 0", "--fps 0"),
        ("shots out.yuv --frames 12:", "selects none"),
        ("shots out.yuv --size 8x8", "for reading video"),
        ("shots/x%d.png out.yuv", "holds no images"),
    ],
)
def test_refusals(refusal, shots, raw, arguments, cause):
    glimt.write_image("small.png", IMAGES[0, :2, :3])
    assert cause in refusal("convert", *arguments.split())


def test_match_takes_video_frames(command, refusal, tmp_path):
    frames = pan(11, 240, 320)
    glimt.rgb_to_yuv(np.array(frames), "i420").tofile("clip.yuv")
    glimt.write_image("first.png", frames[0])
    encode(tmp_path / "clip.mp4", frames)
    for sources in (("clip.mp4", "clip.mp4"), ("first.png", "clip.yuv", "--size", "320x240")):
        outcome = command("match", *sources, "--frames", 0, 10, "--json")
        moved = np.array(json.loads(outcome.out)["homography"]) @ [160, 120, 1]
        np.testing.assert_allclose(moved[:2] / moved[2], [130, 100], atol=0.3)
    assert "has no frame 11" in refusal("match", "first.png", "clip.mp4", "--frames", 0, 11)
    assert "is an image" in refusal("match", "first.png", "clip.mp4", "--frames", 1, 0)


def test_a_rate_that_raw_yuv_cannot_hold_is_noted(command, shots):
    outcome = command("convert", "shots", "out.yuv", "--fps", 30)
    assert (outcome.status, "cannot state --fps" in outcome.err) == (0, True)
    outcome = command("convert", "out.yuv", "back", "--size", "70x48", "--fps", 2)
    assert (outcome.status, "--fps has no effect" in outcome.err) == (0, True)


def test_a_forgotten_output_overwrites_nothing(refusal, shots):
    assert "is an image" in refusal("convert", "shots/shot0.PNG", "shots/shot1.PNG")
    assert "disagrees" in refusal("convert", "shots", "a.nv12", "--format", "yuyv")
    os.mkfifo("pipe.yuv")
    assert "pipe" in refusal("convert", "shots", "pipe.yuv")


def test_the_frames_before_a_cut_are_written(command, shots):
    command("convert", "shots", "clip.y4m", "--frames", ":2")
    Path("clip.y4m").write_bytes(Path("clip.y4m").read_bytes()[:-9])
    assert "cut short" in command("convert", "clip.y4m", "out").err
    assert len(images("out/*")) == 1


@pytest.mark.parametrize(
    ("out", "frames", "expected"),
    [
        ("100%done/", "3", ["100%done/000003.png"]),
        ("100%done", "3", ["100%done/000003.png"]),
        ("v1.png/", "3", ["v1.png/000003.png"]),
        ("50%%dark_%02d.png", "3", ["50%dark_03.png"]),
        ("50%%dark.png", "3:5", ["50%dark_000003.png", "50%dark_000004.png"]),
        ("5%%.png", "3", ["5%%.png"]),
        ("5%.png", "3:5", ["5%_000003.png", "5%_000004.png"]),
    ],
)
def test_percent_signs_in_the_output(command, raw, out, frames, expected):
    command("convert", "clip.nv12", out, "--size", "70x48", "--frames", frames, *TAGS)
    assert sorted(p.as_posix() for p in Path().rglob("*.png") if p.is_file()) == expected


def test_a_star_is_the_only_wildcard(command):
    for name in ("a[1]x.png", "a[1]y.png", "a1x.png", "b%d.png", "b1.png", "b2.png"):
        glimt.write_image(name, IMAGES[0])
    assert "2 frames" in command("convert", "a[1]*.png", "out.y4m").err
    assert "1 frame" in command("convert", "b%d.png", "out.y4m").err


def test_an_earlier_runs_frames_are_noted(command, raw):
    arguments = "convert", "clip.nv12", "out", "--size", "70x48", *TAGS, "--frames"
    assert "did not write" not in command(*arguments, ":5").err
    assert "also holds 3 such" in command(*arguments, ":2").err


def test_images_to_h264_and_back_with_the_decoder_named(command, shots):
    pytest.importorskip("av")
    assert "12 frames of 70x48 yuv420p, bt709" in command("convert", "shots", "a.mp4").err
    outcome = command("convert", "a.mp4", "back", "--decoder", "software")
    assert outcome.err.endswith("Decoded a.mp4 with the software decoder\n")
    assert np.abs(images("back/*") - IMAGES.astype(int)).mean() < 5


def test_nvdec_is_refused_on_the_cpu(command, refusal, shots, cpu):
    pytest.importorskip("av")
    command("convert", "shots", "a.mp4")
    assert "CUDA" in refusal("convert", "a.mp4", "back", "--decoder", "nvdec", "--device", "cpu")


def test_a_depth_video_keeps_its_values_or_says_how(command):
    pytest.importorskip("av")
    depth = np.random.default_rng(0).integers(0, 65536, (2, 9, 12), np.uint16)
    glimt.write_video("depth.mkv", depth, codec="ffv1", format="gray16")
    assert "--bits 16 keeps them" in command("convert", "depth.mkv", "out", "--gray").err
    assert "note" not in command("convert", "depth.mkv", "out", "--gray", "--bits", "16").err
    assert_same_bytes(images("out/*"), depth)


def test_floats_far_above_1_are_noted(command):
    glimt.write_image("a.tif", np.full((2, 2, 3), 200, np.float32))
    assert "floats up to 200, which are clipped" in command("convert", "a.tif", "a.y4m").err


def test_two_runs_cannot_mix_their_frames(command, refusal, raw):
    options = "--size", "70x48", *TAGS
    with locked(Path(), ("a", "%d", ".png")):
        assert "another run" in refusal("convert", "clip.nv12", "a%d.png", *options)
        assert command("convert", "clip.nv12", "b%d.png", *options).status == 0
    assert (len(images("a*.png")), len(images("b*.png")), [*Path().glob(".*")]) == (0, 12, [])
