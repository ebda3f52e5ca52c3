"""NVDEC gives the software decoder's bytes: on a GPU if there is one, and with a stand-in."""

import logging
import os
import sys

import numpy as np
import pytest

import glimt
from glimt.io.video import nvdec
from tests.helpers import assert_same_bytes
from tests.io.video.clips import add_clean_aperture, encode, pan, read, remux, replace_edit_list

pytest.importorskip("av")
IMAGES = pan(24, 150, 202)  # not whole blocks, so the bitstream holds a crop
SHORT_GROUPS = {"g": "8", "preset": "veryfast"}
HEVC = {"codec": "libx265", "codec_options": {**SHORT_GROUPS, "x265-params": "log-level=none"}}
VP9 = {"codec": "libvpx-vp9", "codec_options": {"g": "8", "cpu-used": "8"}}


@pytest.fixture
def stand_in(cpu, monkeypatch):
    from tests.io.video import fake_nvdec

    monkeypatch.setitem(sys.modules, "PyNvVideoCodec", fake_nvdec)
    monkeypatch.setattr(nvdec, "_gpu_index", lambda _: 0)
    return cpu


@pytest.fixture(params=["stand-in", "gpu"])
def gpu(request):
    if request.param == "stand-in":
        return request.getfixturevalue("stand_in")
    return next(filter(nvdec.is_available, glimt.devices()), None) or pytest.skip("no NVDEC")


def assert_equal_to_software(path, gpu, **options):
    expected, said = read(path, decoder="software", device=gpu, **options)
    found, also_said = read(path, decoder="nvdec", device=gpu, **options)
    assert len(expected)
    assert_same_bytes(found, expected)
    assert also_said == said


def decoders_of(path, gpu, caplog):
    """Which ones "auto" used, to give the software decoder's frames."""
    expected = list(glimt.read_video(path, decoder="software", device=gpu))
    with caplog.at_level(logging.INFO, "glimt.video"):
        caplog.clear()
        assert_same_bytes(list(glimt.read_video(path, device=gpu)), expected)
    return [record.args[1] for record in caplog.records if record.msg.startswith("Decoded")]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"turn": (90, True), "matrix": "bt601", "range": "full"}),
        ("a.ts", {"codec_options": SHORT_GROUPS}),
        ("a.h264", {"codec_options": SHORT_GROUPS}),
        ("a.avi", {"codec_options": SHORT_GROUPS}),
        ("a.mkv", HEVC),
        ("a.mp4", {**HEVC, "format": "yuv420p10le", "matrix": "bt2020", "transfer": 18}),
        ("a.mp4", {**HEVC, "format": "yuv420p12le"}),
        ("a.mp4", {**HEVC, "format": "yuv444p"}),
        ("a.mp4", {**HEVC, "format": "yuv444p10le"}),
        ("a.webm", VP9),
    ],
)
def test_codecs_and_formats(tmp_path, gpu, name, options):
    path = encode(tmp_path / name, IMAGES[:18], **options)
    assert_equal_to_software(path, gpu, chroma="bilinear", dtype=np.float32)


@pytest.mark.parametrize("options", [{}, {**HEVC, "format": "yuv420p10le"}])
def test_tensors_for_a_network(tmp_path, gpu, options):
    path = encode(tmp_path / "a.mp4", IMAGES[:6], **options)
    assert_equal_to_software(path, gpu, resize=(64, 64), fit="pad", layout="chw", mean=0.5)


def test_crops_edit_lists_and_ranges(tmp_path, gpu):
    source = encode(tmp_path / "a.mp4", IMAGES, codec_options=SHORT_GROUPS)
    path = add_clean_aperture(remux(source, tmp_path / "b.mov", shift=3), 180, 120, right=2)
    assert_equal_to_software(path, gpu)
    assert_equal_to_software(path, gpu, start=5, stop=17, step=4, order="gray")
    assert not list(glimt.read_video(path, start=99, decoder="nvdec", device=gpu))


def test_times_past_32_bits_and_times_that_start_again(tmp_path, gpu):
    source = encode(tmp_path / "a.mp4", IMAGES, codec_options=SHORT_GROUPS)
    late = remux(source, tmp_path / "late.ts", shift=-(2**31 // 3600 - 10))
    early = remux(source, tmp_path / "early.ts", shift=-25)
    joined = tmp_path / "joined.ts"
    joined.write_bytes(remux(source, joined, shift=-500).read_bytes() + early.read_bytes())
    assert_equal_to_software(late, gpu)
    assert len(read(joined, device=gpu)[0]) == glimt.video_info(joined).count == 48


@pytest.mark.parametrize(
    ("parts", "decoders"), [([(3, 10)], ["nvdec"]), ([(0, 13), (18, 5)], ["nvdec", "software"])]
)
def test_trimmed_and_spliced_files(tmp_path, gpu, caplog, parts, decoders):
    path = encode(tmp_path / "a.mp4", IMAGES, codec_options=SHORT_GROUPS)
    assert decoders_of(replace_edit_list(path, parts), gpu, caplog) == decoders
    assert glimt.video_info(path).count == sum(count for _, count in parts)


def test_frames_stay_on_the_device_and_stay_valid(data, gpu, capfd):
    path, options = data / "scenes/golf.mov", {"device": gpu, "stop": 6}
    kept = list(glimt.read_video(path, decoder="nvdec", on_device=True, **options))
    assert [frame.device for frame in kept] == [gpu] * 6
    assert_same_bytes(kept, list(glimt.read_video(path, decoder="software", **options)))
    assert capfd.readouterr() == ("", "")


def test_several_videos_at_once_and_one_left_unfinished(tmp_path, gpu):
    paths = [encode(tmp_path / f"{n}.mp4", IMAGES[n:], codec_options=SHORT_GROUPS) for n in (0, 9)]
    for _ in range(2):
        found, expected = (
            list(zip(*(glimt.read_video(p, decoder=name, device=gpu) for p in paths), strict=False))
            for name in ("nvdec", "software")
        )
        assert len(found) == 15
        assert_same_bytes(found, expected)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_cut_file_gives_the_same_frames_and_error(tmp_path, gpu, name):
    path = encode(tmp_path / name, IMAGES, options={"movflags": "faststart"} if "4" in name else {})
    os.truncate(path, path.stat().st_size * 9 // 10)
    frames, errors = {"software": [], "nvdec": []}, set()
    for decoder, found in frames.items():
        with pytest.raises(ValueError, match="cut short") as error:
            found.extend(glimt.read_video(path, decoder=decoder, device=gpu))
        errors.add(str(error.value))
    assert len(errors) == 1
    assert len(frames["nvdec"]) > 3
    assert_same_bytes(*frames.values())


@pytest.mark.parametrize(
    "options",
    [
        {"codec": "ffv1"},
        {"format": "yuv422p"},
        {"codec_options": {"flags": "+ildct"}},
        {**VP9, "format": "yuv444p"},
    ],
)
def test_what_nvdec_lacks_goes_to_the_software_decoder(tmp_path, gpu, caplog, options):
    path = encode(tmp_path / "a.mkv", pan(3, 160, 192), **options)
    assert decoders_of(path, gpu, caplog) == ["software"]
    assert ("NVDEC cannot decode" in caplog.text) == (options.get("codec") != "ffv1")
    with pytest.raises(ValueError, match=r"NVDEC cannot decode .*a\.mkv: it is"):
        read(path, decoder="nvdec", device=gpu)


def test_the_software_decoder_takes_over_where_vp9_changes_size(tmp_path, gpu, caplog):
    parts = [encode(tmp_path / f"{n}.ivf", pan(16, n, 192), **VP9) for n in (160, 176)]
    path, header = tmp_path / "joined.ivf", 32
    path.write_bytes(parts[0].read_bytes() + parts[1].read_bytes()[header:])
    assert decoders_of(path, gpu, caplog) == ["nvdec", "software"]


@pytest.mark.parametrize("options", [{}, HEVC])
def test_the_software_decoder_takes_over_where_the_size_changes(tmp_path, gpu, caplog, options):
    suffix = "hevc" if options else "h264"
    parts = [encode(tmp_path / f"{n}.{suffix}", pan(16, n, 192), **options) for n in (160, 176)]
    path = tmp_path / f"joined.{suffix}"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    assert decoders_of(parts[0], gpu, caplog) == ["nvdec"]
    assert decoders_of(path, gpu, caplog) == ["nvdec", "software"]


def test_picture_data_that_looks_like_a_vp9_header(tmp_path, gpu, caplog):
    import av

    source, path = encode(tmp_path / "a.webm", IMAGES, **VP9), tmp_path / "b.webm"
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, given in enumerate(packet for packet in old.demux() if packet.size):
            packet = av.Packet(bytes(given) + b"\x49\x83\x42" + bytes([number] * 5))
            packet.pts, packet.time_base, packet.stream = given.pts, given.time_base, stream
            packet.is_keyframe = given.is_keyframe
            new.mux(packet)
    assert decoders_of(path, gpu, caplog) == ["nvdec"]


def test_odd_streams_are_right_with_either_decoder(tmp_path, gpu, caplog):
    source = encode(tmp_path / "a.mp4", IMAGES, codec_options=SHORT_GROUPS)
    cropped = "h264_metadata=crop_left=6:crop_top=2"
    open_groups = encode(tmp_path / "b.mp4", IMAGES, **HEVC)
    for path in (
        remux(source, tmp_path / "late.ts", skip=3),
        remux(source, tmp_path / "cropped.ts", filter=cropped),
        *(remux(open_groups, tmp_path / f"open{n}.ts", skip=n) for n in range(4, 9)),
        encode(tmp_path / "tiny.mp4", pan(3, 16, 16)),
        encode(tmp_path / "deep.mp4", IMAGES[:3], format="yuv420p10le"),
    ):
        assert decoders_of(path, gpu, caplog)


def test_a_wrong_first_frame_is_caught(tmp_path, stand_in, caplog, monkeypatch):
    library = sys.modules["PyNvVideoCodec"]
    surface = library._surface
    monkeypatch.setattr(library, "_surface", lambda frame: surface(frame) ^ 1)
    assert decoders_of(encode(tmp_path / "a.mp4", IMAGES[:3]), stand_in, caplog) == ["software"]


def test_what_is_missing_is_named(tmp_path, cpu, monkeypatch, caplog):
    path = encode(tmp_path / "a.mp4", IMAGES[:2])
    with pytest.raises(ValueError, match="decoder='gpu'"):
        glimt.read_video(path, decoder="gpu")
    with pytest.raises(glimt.DeviceError, match="needs a CUDA device"):
        glimt.read_video(path, decoder="nvdec", device=cpu)
    monkeypatch.setattr(nvdec, "_gpu_index", lambda _: 0)
    monkeypatch.setitem(sys.modules, "PyNvVideoCodec", None)
    with pytest.raises(ImportError, match=r"glimt\[nvdec\]"):
        glimt.read_video(path, decoder="nvdec", device=cpu)
    assert decoders_of(path, cpu, caplog) == ["software"]
