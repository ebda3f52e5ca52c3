from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

import glimt
from tests.helpers import assert_same_bytes
from tests.io.video.clips import encode, pan

PHOTO = skimage.data.chelsea()  # 451 x 300


@pytest.fixture(autouse=True)
def _photo(tmp_path):
    glimt.write_image(tmp_path / "in.png", PHOTO)


def by_pillow(image, size, filter=Image.BILINEAR):
    planes = (Image.fromarray(np.float32(plane)) for plane in np.moveaxis(image, -1, 0))
    return np.dstack([np.clip(plane.resize(size, filter), 0, 255) for plane in planes])


@pytest.mark.parametrize(
    ("size", "width", "height"),
    [
        *[(text, 100, 80) for text in ("100x80", " 100 X 80", "100*80", "100\u00d780")],
        *[("90x", 90, 60), ("x60", 90, 60), ("90", 90, 60), ("20%", 90, 60), ("0.01%", 1, 1)],
    ],
)
def test_each_way_to_give_the_size(command, size, width, height):
    assert command("resize", "in.png", "out.png", "--size", size).status == 0
    expected = by_pillow(PHOTO, (width, height))
    np.testing.assert_allclose(glimt.read_image("out.png"), expected, atol=1, rtol=0)


def test_a_folder_keeps_each_shape_depth_and_transparency(command, device):
    Path("photos").mkdir()
    glimt.write_image("photos/tall.png", np.uint16(PHOTO.swapaxes(0, 1)) * 257)
    half_clear = np.full((40, 60, 4), (200, 0, 0, 255), np.uint8)
    half_clear[:, 31:] = 0, 255, 0, 0
    glimt.write_image("photos/clear.png", half_clear)
    options = "--size", 30, "--interpolation", "Lanczos", "--device", device
    assert "2 of 2 images" in command("resize", "photos", "small", *options).out
    tall, clear = glimt.read_image("small/tall.png"), glimt.read_image("small/clear.png")
    assert (tall.dtype, clear.shape) == (np.uint16, (20, 30, 4))
    expected = by_pillow(PHOTO.swapaxes(0, 1), (20, 30), Image.LANCZOS)
    np.testing.assert_allclose(tall / 257, expected, atol=0.01, rtol=0)
    assert (clear[clear[..., 3] > 8][:, :3] == (200, 0, 0)).all()


def test_holes_in_depth_do_not_blend(command):
    glimt.write_image("depth.png", np.uint16([[900, 0, 0, 0], [900, 900, 0, 700]]))
    command(
        "resize", "depth.png", "out.png", "--size", "50%", "--interpolation", "area", "--hole", 0
    )
    assert_same_bytes(glimt.read_image("out.png"), np.uint16([[900, 0]]))


def test_a_video_keeps_its_frames_and_rate(command, device):
    frames = [PHOTO[:240, x : x + 320] for x in range(0, 40, 8)]
    glimt.write_video("in.mp4", frames, rate=Fraction(30000, 1001), crf=4)
    outcome = command("resize", "in.mp4", "out.mkv", "--size", "102x", "--device", device)
    assert "5 frames of 102x76" in outcome.out  # 76.5, made even
    av = pytest.importorskip("av")
    with av.open("out.mkv") as container:
        assert float(container.streams.video[0].average_rate) == pytest.approx(29.97, abs=0.01)

    command("resize", "in.mp4", "out.y4m", "--size", "102x", "--device", device)
    with av.open("out.y4m") as container:
        found = [frame.to_ndarray()[:76] for frame in container.decode(video=0)]
    luma = [16 + by_pillow(frame, (102, 76)) @ (0.2568, 0.5041, 0.0979) for frame in frames]
    assert abs(np.subtract(found, luma)).mean() < 0.5


def test_a_video_keeps_uneven_times_and_its_shape_on_a_screen(command):
    times = [0, 0.02, 0.1, 0.5]
    glimt.write_video("uneven.mkv", pan(4), timestamps=times)
    command("resize", "uneven.mkv", "out.mp4", "--size", "50%")
    np.testing.assert_allclose(glimt.video_info("out.mp4").timestamps, times, atol=1e-3)

    height, width = pan(1)[0].shape[:2]
    encode(Path("wide.mp4"), pan(2), aspect=Fraction(2))
    assert "square" not in command("resize", "wide.mp4", "out.y4m", "--size", "100%").err
    assert glimt.video_info("out.y4m").size == (height, 2 * width)


@pytest.mark.parametrize("name", ["uneven.mkv", "uneven.ts"])
def test_uneven_times_give_their_average_rate(command, name):
    glimt.write_video(name, pan(5), timestamps=[0, 0.033, 0.094, 0.173, 0.8])
    assert glimt.video_info(name).rate == 5
    command("resize", name, "out.avi", "--size", "50%")  # which holds only a rate
    assert glimt.video_info("out.avi").rate == 5


def test_a_time_lapse_keeps_its_times(command):
    glimt.write_video("hourly.mkv", pan(3), timestamps=[0, 3600, 7200])
    command("resize", "hourly.mkv", "out.mkv", "--size", "50%")
    assert glimt.video_info("out.mkv").timestamps.tolist() == [0, 3600, 7200]


def test_raw_yuv_needs_its_own_size(command, refusal):
    Path("in.yuv").write_bytes(bytes([128]) * (2 * 16 * 8 * 3 // 2))
    assert "give --source-size" in refusal("resize", "in.yuv", "out.yuv", "--size", "8x4")
    command("resize", "in.yuv", "out.yuv", "--size", "8x4", "--source-size", "16x8")
    assert Path("out.yuv").read_bytes() == bytes([128]) * (2 * 8 * 4 * 3 // 2)


@pytest.mark.parametrize(("name", "format"), [("in.yuv", "nv12"), ("in.p010", "p010")])
def test_raw_yuv_keeps_its_format_and_depth(command, name, format):
    def flat(height, width):
        return glimt.rgb_to_yuv(np.full((height, width, 3), (0.702, 0.402, 0.202), "f4"), format)

    flat(8, 16).tofile(name)
    given = ("--format", format) if name == "in.yuv" else ()
    said = command("resize", name, "out.yuv", "--size", "8x4", "--source-size", "16x8", *given)
    assert Path("out.yuv").read_bytes() == flat(4, 8).tobytes()
    assert "bits a sample" not in said.err


def test_the_colours_of_an_untagged_video_can_be_given(command):
    colors = {"matrix": "bt709", "range": "full"}
    glimt.write_video("in.yuv", np.full((1, 8, 16, 3), (250, 30, 90), np.uint8), **colors)
    options = "--size", "100%", "--source-size", "16x8", "--matrix", "bt709", "--range", "full"
    command("resize", "in.yuv", "out.mp4", *options)
    assert abs(np.int16(next(glimt.read_video("out.mp4"))) - (250, 30, 90)).max() <= 3

    command("resize", "in.yuv", "out.yuv", *options)
    assert Path("out.yuv").read_bytes() == Path("in.yuv").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *[
            (("in.png", "out.png", "--size", bad), "WIDTHxHEIGHT")
            for bad in ("0x5", "x", "0%", "big")
        ],
        (("in.png", "out.png", "--size", "99999x99999"), "over the limit"),
        (("in.png", "in.png", "--size", "50%"), "input"),
        (("in.png", "out.mp4", "--size", "50%"), "glimt convert"),
        (("in.y4m", "out.png", "--size", "50%"), "must be a video"),
        (("in.y4m", "in.y4m", "--size", "50%"), "input"),
        (("in.y4m", "out.y4m", "--size", "50%", "--hole", 0), "for images"),
        (("in.png", "out.png", "--size", "50%", "--matrix", "bt709"), "for video"),
        (("in.png", "out.png", "--size", "50%", "--interpolation", "best"), "lanczos"),
    ],
)
def test_refusals(refusal, arguments, cause):
    glimt.write_video("in.y4m", pan(2))
    assert cause in refusal("resize", *arguments)
