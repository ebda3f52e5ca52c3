from fractions import Fraction

import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes, full_disk
from tests.io.video.clips import MATRIX_CODES, RANGE_CODES, by_ffmpeg, pan, read

av = pytest.importorskip("av")
pytestmark = pytest.mark.filterwarnings("error")
IMAGES = np.array(pan(6))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[(f"a: %d.{suffix}", {}) for suffix in ("mp4", "MOV", "mkv", "webm", "avi", "ts", "y4m")],
        ("a.mp4", {"codec": "libx265", "format": "yuv420p10", "matrix": "bt2020"}),
        ("a.mp4", {"matrix": "bt601", "range": "full", "crf": 5}),
        ("a.avi", {"codec": "mjpeg"}),
    ],
)
def test_ffmpeg_shows_the_colours_that_were_written(tmp_path, name, options):
    rate = Fraction(30000, 1001)
    glimt.write_video(tmp_path / name, iter(IMAGES), rate=rate, **options)
    error = by_ffmpeg(tmp_path / name) - IMAGES
    assert np.abs(error).mean() < 5
    # FFmpeg's quick conversion rounds down by 1 to 2; a wrong matrix moves red by over 5.
    assert np.abs(error.mean((0, 1, 2))).max() < 2
    info = glimt.video_info(tmp_path / name)
    np.testing.assert_allclose(info.timestamps, np.arange(6) / float(rate), atol=1e-3)


def test_the_planes_are_our_kernels_and_the_tags_are_true(tmp_path, device):
    path, colors = tmp_path / "a.mkv", {"matrix": "bt2020", "range": "full"}
    planar = glimt.asarray(IMAGES.transpose(0, 3, 1, 2)[:, ::-1], device=device)
    glimt.write_video(path, planar, codec="ffv1", layout="chw", order="bgr", **colors)
    with av.open(path) as container:
        frames = list(container.decode())
    expected = glimt.rgb_to_yuv(IMAGES, "i420", siting="left", **colors)
    assert_same_bytes(np.array([frame.to_ndarray() for frame in frames]), expected)
    tags = frames[0].colorspace, frames[0].color_range
    assert tags == (MATRIX_CODES["bt2020"], RANGE_CODES["full"])


def test_depth_with_its_own_times_comes_back_exactly(tmp_path):
    depth = np.random.default_rng(0).integers(0, 65536, (4, 31, 45), np.uint16)
    times = np.array([0, 0.033, 0.1, 0.5])
    options = {"codec": "ffv1", "format": "gray16", "timestamps": 1.3e9 + times}
    glimt.write_video(tmp_path / "a.mkv", depth, **options)
    assert_same_bytes(read(tmp_path / "a.mkv", order="gray", dtype=np.uint16)[0], depth)
    np.testing.assert_allclose(glimt.video_info(tmp_path / "a.mkv").timestamps, times, atol=1e-9)
    glimt.write_video(tmp_path / "a.mp4", IMAGES[:4], timestamps=times)
    np.testing.assert_allclose(glimt.video_info(tmp_path / "a.mp4").timestamps, times, atol=1e-9)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", None), ("a.mov", "libx265"), ("a.ts", None)])
def test_a_file_with_uneven_times_lasts_until_its_last_frame(tmp_path, name, codec):
    times = np.cumsum([0, 0.03, 0.05, 0.03, 0.2, 0.03, 0.03, 0.04, 0.5, 0.03])
    glimt.write_video(tmp_path / name, [IMAGES[0]] * 10, timestamps=times, codec=codec)
    np.testing.assert_allclose(glimt.video_info(tmp_path / name).timestamps, times, atol=1e-9)
    with av.open(tmp_path / name) as container:
        assert times[-1] < container.duration / av.time_base < times[-1] + 0.1


def test_avi_refuses_timestamps(tmp_path):
    with pytest.raises(ValueError, match="holds no timestamps"):
        glimt.write_video(tmp_path / "a.avi", IMAGES[:2], timestamps=[0, 0.5])


@pytest.mark.parametrize("codec", ["mjpeg", "mpeg4"])
def test_an_older_codec_keeps_its_quality_to_the_end(tmp_path, codec):
    images = np.array(pan(30, 200, 400))
    glimt.write_video(tmp_path / "a.avi", images, codec=codec)
    assert np.abs(by_ffmpeg(tmp_path / "a.avi")[-1] - images[-1]).mean() < 3.5


def test_mp4_is_as_browsers_and_phones_need_it(tmp_path):
    glimt.write_video(tmp_path / "a.mp4", IMAGES[:2], codec="libx265")
    content = (tmp_path / "a.mp4").read_bytes()
    assert content.index(b"hvc1") < content.index(b"mdat")


def test_an_odd_size_is_kept(tmp_path):
    with pytest.warns(UserWarning, match="4:4:4"):
        glimt.write_video(tmp_path / "a.mp4", IMAGES[:, :95, :149])
    assert np.abs(by_ffmpeg(tmp_path / "a.mp4") - IMAGES[:, :95, :149]).mean() < 5


def failing():
    yield IMAGES[0]
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("name", "frames", "options", "message"),
    [
        ("a.mp4", [], {}, "no frames"),
        ("a.mp4", IMAGES[0], {}, "one picture"),
        ("a.mp4", [IMAGES[0], IMAGES[0, :50]], {}, "frame 1 is 150x50, but frame 0 is 150x96"),
        ("a.mp4", IMAGES, {"rate": 0}, "rate=0"),
        ("a.mp4", IMAGES, {"codec": "aac"}, "codec='aac'"),
        ("a.mp4", IMAGES, {"codec": "none"}, "codec='none'"),
        ("a.mp4", IMAGES, {"format": "yuyv"}, "not yuyv422"),
        ("a.mp4", IMAGES[:, :95], {"format": "i420"}, "cannot write 150x95.* even"),
        ("a.mp4", IMAGES[0].transpose(2, 0, 1), {"layout": "chw"}, "one picture"),
        ("a.ts", IMAGES, {"codec": "ffv1"}, "MPEG-TS"),
        ("a.mp4", IMAGES, {"timestamps": [0, 1]}, "2 timestamps"),
        ("a.mp4", IMAGES, {"timestamps": [0] * 6}, "rising"),
        ("a.webm", IMAGES, {"codec": "libx264"}, "webm"),
        ("a.y4m", IMAGES, {"crf": 20}, "crf"),
        ("a.txt", IMAGES, {}, "suffix"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, name, frames, options, message):
    (tmp_path / name).write_text("precious")
    with pytest.raises(ValueError, match=message):
        glimt.write_video(tmp_path / name, frames, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.y4m"])
def test_a_full_disk_or_ctrl_c_leaves_the_old_file(tmp_path, capfd, name):
    noise = np.random.default_rng(0).integers(0, 256, (20, 96, 150, 3), np.uint8)
    glimt.write_video(tmp_path / name, IMAGES)
    old = (tmp_path / name).read_bytes()
    for frames in (IMAGES, noise):  # the first fails only as the file is closed
        with pytest.raises(OSError, match=f"too large.*{name}"), full_disk(2000):
            glimt.write_video(tmp_path / name, frames)
    with pytest.raises(KeyboardInterrupt):
        glimt.write_video(tmp_path / name, failing())
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]
    assert not capfd.readouterr().err
