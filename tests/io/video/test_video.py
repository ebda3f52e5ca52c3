import sys
import threading

import numpy as np
import pytest

import glimt
from glimt.util.read_ahead import prefetched
from tests.helpers import assert_same_bytes, run_python
from tests.image.color import yuv_reference as reference
from tests.io.video.clips import by_ffmpeg, encode, pan, read

pytestmark = pytest.mark.filterwarnings("error")


def error(found, expected):
    assert found.shape == expected.shape
    return np.abs(found - expected).max()


def y4m(path, tags, frames, line=b"FRAME\n"):
    path.write_bytes(f"YUV4MPEG2 {tags}\n".encode() + b"".join(line + f.tobytes() for f in frames))
    return path


@pytest.mark.parametrize(
    ("name", "size", "count", "assumed"),
    [
        ("kodim03_yuv420_8bpc.y4m", None, 1, ["matrix; assuming bt601"]),
        ("small_input.y4m", None, 5, ["matrix or range; assuming bt601 and limited"]),
        ("CiscoVT2people_320x192_12fps.yuv", (192, 320), 9, ["format; assuming i420", "matrix"]),
        ("minnie-318x240.yu12", (240, 318), 1, ["matrix or range"]),
    ],
)
def test_real_files_agree_with_ffmpeg(data, device, name, size, count, assumed):
    frames, said = read(data / "yuv" / name, size=size, device=device)
    raw = {"video_size": f"{size[1]}x{size[0]}", "pixel_format": "yuv420p"} if size else {}
    assert len(frames) == count
    assert error(frames, by_ffmpeg(data / "yuv" / name, **raw)) <= 4
    if name == "small_input.y4m":
        assert "not square (aspect 16:9)" in said.pop(0)
    for note, start in zip(said, assumed, strict=True):
        assert note.startswith(f"does not say its {start}")


def test_a_real_ten_bit_file_keeps_its_depth(data, device):
    path = data / "yuv" / "cosmos1650_yuv444_10bpc_p3pq.y4m"
    planes = np.frombuffer(path.read_bytes()[-6 * 428 * 1024 :], "<u2").reshape(3, 428, 1024)
    (frame,), said = read(path, matrix="bt2020", dtype=np.uint16, device=device)
    assert error(frame, 65535 * reference.to_rgb("yuv444p10le", *planes, "bt2020", "full")) < 0.52
    assert not said


@pytest.mark.parametrize(
    ("matrix", "range"), [("bt709", "limited"), ("bt601", "full"), ("bt2020", "limited")]
)
def test_h264_tags_are_obeyed_and_can_be_overridden(tmp_path, device, matrix, range):
    images = pan(9)
    path = encode(tmp_path / "clip.mp4", images, matrix=matrix, range=range)
    frames, said = read(path, device=device)
    assert not said
    assert error(frames, by_ffmpeg(path)) <= 4
    assert np.abs(frames - np.array(images, int)).mean() < 5
    other = {"matrix": "bt601" if matrix != "bt601" else "bt709"}
    for override in (other, {"range": "full" if range == "limited" else "limited"}):
        assert error(read(path, device=device, **override)[0], by_ffmpeg(path)) > 6


@pytest.mark.parametrize(
    ("codec", "format", "suffix", "range", "mean_error"),
    [
        ("libx264", "yuv444p", "mkv", "limited", 0.5),
        ("libx264", "yuv422p", "ts", "limited", 1.5),
        ("libx264", "yuv420p10le", "MOV", "limited", 1.5),
        ("mjpeg", "yuvj420p", "avi", "full", 1.5),
        ("ffv1", "yuv411p", "mkv", "full", 1.5),
        ("ffv1", "yuva420p", "mkv", "limited", 1.5),
        ("ffv1", "gray", "mkv", "full", 0),
        ("png", "rgb24", "mov", "full", 0),
    ],
)
def test_other_codecs_and_layouts(tmp_path, cpu, codec, format, suffix, range, mean_error):
    options = {"codec": codec, "format": format, "matrix": "bt601", "range": range}
    path = encode(tmp_path / f"klipp: å.{suffix}", pan(3), **options)
    frames, said = read(path, device=cpu)
    assert not said
    assert np.abs(frames - by_ffmpeg(path)).mean() <= mean_error
    gray = read(path, order="gray", device=cpu)[0]
    unclipped = ((frames > 0) & (frames < 255)).all(-1)
    assert error(gray[unclipped], glimt.to_gray(frames)[unclipped].astype(int)) <= 1


def test_assumptions_and_hdr_are_stated_once(tmp_path):
    path = encode(tmp_path / "plain.mp4", pan(3), matrix=None, range=None)
    frames, said = read(path)
    assert said == ["does not say its matrix or range; assuming bt601 and limited"]
    assert error(frames, by_ffmpeg(path)) <= 4
    assert not read(path, matrix="bt709", range="limited")[1]
    for transfer, name in ((16, "PQ"), (18, "HLG")):
        (note,) = read(encode(tmp_path / "hdr.mp4", pan(3), matrix="bt2020", transfer=transfer))[1]
        assert note.startswith(f"is HDR ({name}), which is not tone-mapped")
    large = y4m(tmp_path / "hd.y4m", "W1280 H720", [np.zeros(1280 * 1080, np.uint8)])
    assert read(large)[1][0].endswith("(HD video is usually bt709)")


def test_an_unknown_matrix_is_not_guessed(tmp_path):
    path = encode(tmp_path / "clip.mp4", pan(1), matrix="ycgco")
    with pytest.raises(ValueError, match="matrix number 8"):
        read(path)
    assert len(read(path, matrix="bt601")[0]) == 1


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_rotation(tmp_path, device, degrees, mirrored):
    path = encode(tmp_path / "phone.mp4", pan(2), turn=(degrees, mirrored))
    stored = read(path, rotation=0, device=device)[0]
    assert error(stored, by_ffmpeg(path)) <= 4
    turned = np.rot90(stored, degrees // 90, (1, 2))
    assert_same_bytes(read(path, device=device)[0], turned[:, :, ::-1] if mirrored else turned)
    assert_same_bytes(read(path, rotation=degrees, device=device)[0], turned)


def test_tensors_stay_on_the_device(tmp_path, device):
    yuv = reference.random_yuv(np.random.default_rng(0), "nv12", 37, 71)
    reference.flat("nv12", *yuv).tofile(tmp_path / "frame.NV12")
    options = {"matrix": "bt709", "range": "full", "layout": "chw", "mean": 0.5, "std": 0.25}
    (frame,) = glimt.read_video(
        tmp_path / "frame.NV12",
        size=(37, 71),
        rotation=90,
        on_device=True,
        device=device,
        **options,
    )
    assert frame.device is device
    expected = np.rot90(reference.to_rgb("nv12", *yuv, "bt709", "full")).transpose(2, 0, 1)
    assert error(frame.numpy(), (expected - 0.5) * 4) < 2e-6


@pytest.mark.parametrize(
    ("tags", "name", "range", "siting"),
    [
        ("F25:1", "i420", "limited", "center"),
        ("C420jpeg XCOLORRANGE=FULL", "i420", "full", "center"),
        ("XCOLORRANGE=LIMITED Ip C420mpeg2", "i420", "limited", "left"),
        ("C420paldv", "i420", "limited", "topleft"),
        ("C422p10 XCOLORRANGE=FULL", "yuv422p10le", "full", "left"),
    ],
)
def test_y4m_tags(tmp_path, tags, name, range, siting):
    frames = [reference.random_yuv(np.random.default_rng(seed), name, 5, 7) for seed in (0, 1)]
    stored = [reference.flat(name, *yuv) for yuv in frames]
    path = y4m(tmp_path / "odd.Y4M", f"W7 H5 {tags}", stored, b"FRAME Ip\n")
    for override in (None, "left"):
        found, (note,) = read(path, chroma="bilinear", siting=override)
        options = {"range": range, "chroma": "bilinear", "siting": override or siting}
        expected = np.array([reference.to_rgb(name, *yuv, **options) for yuv in frames])
        assert error(found, 255 * expected) < 0.6
        assert ("range" in note) == ("XCOLORRANGE" not in tags)


def test_y4m_as_scripts_write_it(tmp_path):
    planes = np.random.default_rng(0).integers(0, 256, (2, 3, 3, 5), np.uint8)
    path = y4m(tmp_path / "a.y4m", " W5  H3 XYSCSS=444 ", planes)
    path.write_bytes(path.read_bytes() + b" \n\n")
    assert_same_bytes(read(path)[0], glimt.yuv_to_rgb(planes, "i444"))
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(ValueError, match="text mode"):
        read(path)


def test_y4m_with_alpha_or_without_colour(tmp_path):
    planes = np.random.default_rng(0).integers(0, 256, (2, 4, 3, 5), np.uint8)
    found = read(y4m(tmp_path / "alpha.y4m", "W5 H3 C444alpha", planes))[0]
    assert_same_bytes(found, glimt.yuv_to_rgb(planes[:, :3], "i444"))
    found, said = read(y4m(tmp_path / "mono.y4m", "W5 H3 Cmono XCOLORRANGE=FULL", planes[:, 0]))
    assert_same_bytes(found, planes[:, 0, ..., None].repeat(3, -1))
    assert not said


@pytest.mark.parametrize("suffix", ["yuv", "y4m", "mp4"])
def test_frame_ranges(tmp_path, suffix):
    path, stored = tmp_path / f"clip.{suffix}", glimt.rgb_to_yuv(np.array(pan(12)), "i420")
    options = {"size": (96, 150)} if suffix == "yuv" else {}
    if suffix == "yuv":
        stored.tofile(path)
    else:
        y4m(path, "W150 H96", stored) if suffix == "y4m" else encode(path, pan(12))
    every = read(path, **options)[0]
    assert len(every) == 12
    for start, stop, step in ((3, 4, 1), (1, None, 5), (10, 99, 1), (0, 7, 3)):
        found = read(path, start=start, stop=stop, step=step, **options)[0]
        assert_same_bytes(found, every[start:stop:step])
    assert not len(read(path, start=12, **options)[0])


@pytest.mark.parametrize(("missing", "present"), [(1, 23), (24, 0), (27, 0)])
def test_a_cut_y4m_file_names_the_frame(tmp_path, missing, present):
    path = y4m(tmp_path / "cut.y4m", "W4 H4", np.zeros((3, 24), np.uint8))
    path.write_bytes(path.read_bytes()[:-missing])
    frames = glimt.read_video(path, matrix="bt601", range="full")
    assert [next(frames).shape, next(frames).shape] == [(4, 4, 3)] * 2
    with pytest.raises(ValueError, match=f"cut short: frame 2 .* has {present} of its 24 bytes"):
        next(frames)


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv"])
@pytest.mark.parametrize("kept", [0.7, 0.97])
def test_a_cut_compressed_file_gives_its_frames_and_names_the_next(tmp_path, name, kept):
    options = {"movflags": "faststart"} if name.endswith("mp4") else None
    path = encode(tmp_path / name, pan(60), options=options)
    whole, frames = read(path)[0], []
    assert len(whole) == 60
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(ValueError, match=f"{name} is cut short") as failure:
        frames.extend(glimt.read_video(path))
    assert f"at frame {len(frames)} " in str(failure.value)
    assert len(frames) > 3
    np.testing.assert_array_equal(frames, whole[: len(frames)])


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.yuv", bytes(1000), {"size": (16, 16)}, "has 1,000 bytes, .* has 384"),
        ("a.yuv", b"", {"size": (16, 16)}, "has 0 bytes"),
        ("a.yuv", bytes(6), {}, r"give size=\(height, width\)"),
        ("a.bin", bytes(6), {"size": (2, 2), "format": "rgb"}, "format='rgb'"),
        ("a.y4m", b"RIFF\n", {}, "not a Y4M file"),
        ("a.y4m", b"YUV4MPEG2 W2\n", {}, "needs a H tag"),
        ("a.y4m", b"YUV4MPEG2 W2 H99999999999\n", {}, "H tag from 1 to"),
        ("a.y4m", b"YUV4MPEG2 W60000 H60000\nFRAME\n", {}, "0 of its 5,400,000,000 bytes"),
        ("a.y4m", b"YUV4MPEG2 W2 H2 C411\n", {}, "tag C411"),
        ("a.y4m", b"YUV4MPEG2 W2 H2\nFRAMF\n123456", {}, "frame 0 has no FRAME line"),
        ("a.y4m", b"YUV4MPEG2 W2 H2\n", {"size": (2, 2)}, "states its own size"),
        ("a.y4m", b"", {"step": 0}, "step=0"),
        ("a.y4m", b"", {"rotation": 45}, "rotation=45"),
        ("a.y4m", b"", {"matrix": "srgb"}, "matrix='srgb'"),
    ],
)
def test_bad_files_and_options_are_named(tmp_path, name, content, options, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name, **options)


@pytest.mark.parametrize("name", ["sound.mp4", "sound.mkv"])
def test_sound_that_outlasts_the_picture_is_no_cut(tmp_path, name):
    av = pytest.importorskip("av")
    with av.open(str(tmp_path / name), "w") as container:
        sound, picture = container.add_stream("aac", 8000), container.add_stream("libx264", 1)
        picture.codec_context.height, picture.codec_context.width = 96, 150
        for image in pan(2):
            container.mux(picture.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 40_000), np.float32), "fltp", "stereo")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([*sound.encode(silence), *sound.encode(), *picture.encode()])
    assert len(read(tmp_path / name)[0]) == 2


def test_files_that_are_no_video(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError):
        glimt.read_video(tmp_path / "missing.mp4")
    with pytest.raises(ValueError, match="not a regular file"):
        glimt.read_video(tmp_path)
    pytest.importorskip("av")
    (tmp_path / "text.mp4").write_text("not a film")
    with pytest.raises(ValueError, match=r"cannot read the video .*text\.mp4"):
        glimt.read_video(tmp_path / "text.mp4")
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ImportError, match=r'pip install "glimt\[video\]"'):
        glimt.read_video(tmp_path / "text.mp4")


def test_reading_runs_a_few_frames_ahead_on_its_own_thread():
    made, is_ahead = [], threading.Event()

    def source():
        try:
            for number in range(1000):
                made.append(threading.current_thread())
                if number == 3:
                    is_ahead.set()
                yield number
        finally:
            made.append("closed")

    frames = prefetched(source(), 3)
    assert next(frames) == 0
    assert is_ahead.wait(60)
    frames.close()
    assert made[4:] == ["closed"]
    assert made[0] is not threading.current_thread()
    assert not made[0].is_alive()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_in_the_clips_length(tmp_path, cpu):
    with (tmp_path / "long.yuv").open("wb") as file:
        file.truncate(400 * 640 * 720)
    code = """
    import glimt, sys
    resident = []
    options = dict(size=(480, 640), format="i420", matrix="bt601", range="full", device="cpu")
    for frame in glimt.read_video(sys.argv[1], **options):
        resident.append(int(open("/proc/self/statm").read().split()[1]) * 4096)
    print(len(resident), max(resident) - resident[20])
    """
    count, growth = map(int, run_python(code, tmp_path / "long.yuv").split())
    assert count == 400
    assert growth < 20e6  # the file has 184 MB
