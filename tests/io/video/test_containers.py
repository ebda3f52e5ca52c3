"""What a container says beside the pixels: crops, the pixels' shape, times and its own length."""

import os
import warnings
from fractions import Fraction

import numpy as np
import pytest

import glimt
from tests.helpers import assert_same_bytes
from tests.io.video.clips import add_clean_aperture, encode, pan, read, remux

av = pytest.importorskip("av")
pytestmark = pytest.mark.filterwarnings("error")
MJPEG = {"codec": "mjpeg", "format": "yuvj420p", "range": "full", "matrix": "bt601"}
KINDS = {
    "avi": MJPEG,
    "h264.avi": {},
    "flv": {},
    "ivf": {"codec": "libvpx"},
    "mxf": {"codec": "mpeg2video"},
    "mpg": {"codec": "mpeg2video"},
    "ogv": {"codec": "libvpx"},
    "ts": {},
    "wmv": {"codec": "wmv2"},
    "mkv": {},
    "webm": {"codec": "libvpx", "options": {"live": "1"}},
    "gif": {"codec": "gif", "format": "rgb8"},
    "mjpeg": MJPEG,
    "mp4": {"options": {"movflags": "frag_keyframe+empty_moov", "frag_duration": "300000"}},
}


@pytest.mark.parametrize("suffix", ["mov", "mkv"])
def test_a_crop_is_applied_before_the_turn(tmp_path, device, suffix):
    path = encode(tmp_path / "a.mov", pan(2), turn=(90,))
    stored = read(path, rotation=0, device=device)[0]
    add_clean_aperture(path, 120, 80, right=4, down=-3)
    path = remux(path, tmp_path / "b.mkv") if suffix == "mkv" else path
    expected = np.rot90(stored[:, 5:85, 19:139], 1, (1, 2))
    assert_same_bytes(read(path, device=device)[0], expected)
    assert_same_bytes(read(path, layout="chw", device=device)[0], expected.transpose(0, 3, 1, 2))
    assert read(path, layout="chw", order="gray", device=device)[0].shape == (2, 120, 80)
    assert glimt.video_info(path).size == (120, 80)
    assert av.logging.get_level() is None


def test_a_crop_in_the_bitstream_is_exact(tmp_path):
    path = encode(tmp_path / "a.mp4", pan(2, 96, 160))
    cropped = remux(path, tmp_path / "b.ts", filter="h264_metadata=crop_left=6:crop_top=2")
    assert_same_bytes(read(cropped)[0], read(path)[0][:, 2:, 6:])


def test_pixels_that_are_not_square_are_noted(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W2 H2 A4:3\nFRAME\n123456")
    for path in (tmp_path / "a.y4m", encode(tmp_path / "a.mp4", pan(2), aspect=Fraction(4, 3))):
        (note,) = read(path, matrix="bt709", range="limited")[1]
        assert "not square (aspect 4:3)" in note
        assert glimt.video_info(path).pixel_aspect == Fraction(4, 3)


@pytest.mark.parametrize("format", ["gray16le", "gray16be", "gray12be", "gray14le", "ya16be"])
def test_deep_grey_keeps_its_values(tmp_path, format):
    bits = int(format[-4:-2])
    depth = np.random.default_rng(0).integers(0, 2**bits, (48, 64), np.uint16)
    frame = av.VideoFrame(64, 48, format)
    samples = np.dstack([depth, depth]) if format.startswith("ya") else depth
    frame.planes[0].update(samples.astype(">u2" if format.endswith("be") else "<u2"))
    with av.open(tmp_path / "a.nut", "w") as container:
        stream = container.add_stream("png" if format == "ya16be" else "rawvideo", 30)
        stream.codec_context.height, stream.codec_context.width, stream.codec_context.pix_fmt = (
            48,
            64,
            format,
        )
        container.mux(stream.encode(frame) + stream.encode())
    (found,) = read(tmp_path / "a.nut", order="gray", dtype=np.uint16)[0]
    np.testing.assert_allclose(found, depth * (65535 / (2**bits - 1)), atol=bits < 16, rtol=0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_ends_early_never_does_so_in_silence(tmp_path, cpu, kind):
    path = encode(tmp_path / f"a.{kind}", pan(40, 96, 160), **KINDS[kind])
    options = {"matrix": "bt601", "range": "full", "order": "gray", "device": cpu}
    whole, said = read(path, **options)
    assert (len(whole), said, glimt.video_info(path).count) == (40, [], 40)
    for share in (0.9, 0.8, 0.8):
        os.truncate(path, int(path.stat().st_size * share))
        with pytest.raises((ValueError, UserWarning), match=r"cut short|damaged"):
            list(glimt.read_video(path, **options))


@pytest.mark.parametrize("share", [0.93, 0.5])
def test_a_recording_without_its_index_is_called_so(tmp_path, share):
    path = encode(tmp_path / "a.mov", pan(40))
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(ValueError, match="cut short before the end of its index"):
        glimt.video_info(path)


def test_an_avi_cut_between_frames_or_in_its_index(tmp_path):
    path = encode(tmp_path / "a.avi", pan(9), **MJPEG)
    os.truncate(path, path.stat().st_size - 20)
    assert len(read(path)[0]) == 9
    os.truncate(path, path.read_bytes().rindex(b"\xff\xd8\xff") - 8)
    with pytest.raises(ValueError, match="cut short at frame 8"):
        read(path)
    with pytest.warns(UserWarning, match="cut short at frame 8"):
        assert glimt.video_info(path).count == 8


def test_a_name_is_no_pattern_and_a_photo_no_video(tmp_path):
    for name, image in zip(("a%d.png", "a1.png", "a2.png"), pan(3), strict=True):
        glimt.write_image(tmp_path / name, image)
    assert_same_bytes(read(tmp_path / "a%d.png")[0], pan(1)[0][None])
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x10ftypheic\0\0\0\0")
    with pytest.raises(ValueError, match="is a photo"):
        glimt.read_video(tmp_path / "a.heic")


@pytest.mark.parametrize(
    ("name", "change"),
    [("b.mp4", {}), ("b.mp4", {"shift": 4}), ("b.ts", {"skip": 3}), ("b.h264", {}), ("b.mkv", {})],
)
def test_info_counts_the_frames_that_are_read(tmp_path, name, change):
    source = encode(tmp_path / "a.mp4", pan(30), turn=(90,), codec_options={"g": "10"})
    path = remux(source, tmp_path / name, **change)
    frames, info = read(path)[0], glimt.video_info(path)
    assert len(frames) == 30 - change.get("shift", 10 * ("skip" in change))
    assert (info.count, *info.size, info.rate, info.codec) == (*frames.shape[:3], 25, "h264")
    np.testing.assert_allclose(info.timestamps, np.arange(len(frames)) / 25, atol=1e-9)


def test_info_of_real_files(data):
    path = data / "scenes/golf.mov"
    with av.open(path) as container:
        times = np.array([frame.time for frame in container.decode(video=0)])
    info = glimt.video_info(path)
    assert (info.size, info.count) == ((1080, 1920), 40)
    np.testing.assert_allclose(info.timestamps, times - times[0], atol=1e-9)
    info = glimt.video_info(data / "yuv/small_input.y4m")
    assert (info.size, info.count, info.timestamps[1]) == ((64, 64), 5, float(1 / info.rate))
    info = glimt.video_info(data / "yuv/CiscoVT2people_320x192_12fps.yuv", size=(192, 320))
    assert (info.count, info.rate, info.timestamps) == (9, None, None)


def test_a_percent_sign_in_a_videos_name_leaves_the_warning_filters_alone(tmp_path, monkeypatch):
    """Files are opened on a reading thread, where a filter could outlive its `catch_warnings`."""
    glimt.write_video(tmp_path / "a%d.mp4", pan(3))
    filters, seen, real_open = list(warnings.filters), [], av.open

    def spy(*args, **options):
        seen.append(warnings.filters == filters)
        return real_open(*args, **options)

    monkeypatch.setattr(av, "open", spy)
    assert glimt.video_info(tmp_path / "a%d.mp4").count == 3
    assert set(seen) == {True}
