import pickle
import shutil
import sqlite3
import struct
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import glimt
from benchmarks.room import pose_at
from glimt.geometry.camera import resized_camera
from tests.io.rgbd.recorders import COLOR, DEPTH, KINDS, START, Recorder

pytestmark = pytest.mark.filterwarnings("error")

SIZE = 48, 64
CAMERA = glimt.Camera(60, 61, 31, 24, distortion=(0.1, -0.05, 0.001, 0, 0))
DEPTH_CAMERA = glimt.Camera(40, 41, 32, 23)
OFFSET = pose_at((0.015, 0.001, -0.002), 0.02, -0.01, 0.03)
RNG = np.random.default_rng(0)
COLORS = RNG.integers(0, 256, (12, *SIZE, 3), np.uint8)
DEPTHS = RNG.integers(500, 4000, (12, *SIZE), np.uint16) * (RNG.random((12, *SIZE)) > 0.3)
TIMES = START + np.arange(12) / 30


def recorded(kind="bag", numbers=range(12), *, depth_frame="eye"):
    recorder = Recorder(kind)
    recorder.info("/camera/color/camera_info", CAMERA, SIZE)
    for n in numbers:
        recorder.image(COLOR, TIMES[n], COLORS[n], "rgb8")
        # Depth arrives later than the next colour, so only the headers' stamps pair rightly.
        late = TIMES[n] + 0.09
        recorder.image(DEPTH, TIMES[n] + 0.004, DEPTHS[n], "16UC1", frame=depth_frame, logged=late)
    return recorder


def assert_frames(sequence, numbers):
    np.testing.assert_allclose(sequence.timestamps, TIMES[numbers], rtol=0, atol=2e-6)
    with ThreadPoolExecutor(3) as pool:
        frames = list(pool.map(sequence.read, range(len(sequence))))
    np.testing.assert_array_equal([f.color for f in frames], COLORS[numbers], strict=True)
    np.testing.assert_array_equal([f.depth for f in frames], DEPTHS[numbers], strict=True)


def read_with_note(path, text):
    """Other notes may follow, on colour images that have lost their depth."""
    with pytest.warns(UserWarning, match=".") as notes:
        sequence = glimt.read_rgbd(path)
    assert text in str(notes[0].message)
    return sequence


def storage_of(path):
    return next(path.glob("*.[dm][bc]*")) if path.is_dir() else path


@pytest.mark.parametrize("kind", KINDS)
def test_every_storage_gives_the_frames_in_any_order(tmp_path, kind):
    path = recorded(kind).write(tmp_path / "walk")
    path = path.rename(tmp_path / f"50% #1? {path.name}")
    sequence = glimt.read_rgbd(path)
    assert (sequence.layout, sequence.camera, sequence.depth_scale) == ("bag", CAMERA, 0.001)
    assert (sequence.depth_camera, sequence.T_color_depth, sequence.ground_truth()) == (None,) * 3
    assert sequence.files[3].depth == path / DEPTH[1:] / "3"
    assert_frames(sequence, np.s_[:])
    assert_frames(pickle.loads(pickle.dumps(sequence[::-5])), np.s_[::-5])
    assert b"glimt.io" not in pickle.dumps(sequence)
    if path.is_dir():
        for inner in (storage_of(path), path / "metadata.yaml"):
            assert_frames(glimt.read_rgbd(inner), np.s_[:])


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap"])
def test_the_parts_of_a_split_bag_are_one_recording(tmp_path, kind):
    (folder := tmp_path / "parts").mkdir()
    for part, numbers in ((9, range(5)), (10, range(5, 12))):
        file = storage_of(recorded(kind, numbers).write(tmp_path / str(part)))
        file.rename(folder / f"walk_{part}.{kind}")
    assert_frames(glimt.read_rgbd(folder), np.s_[:])
    (folder / f"walk_9.{kind}").rename(folder / f"kitchen.{kind}")
    with pytest.raises(ValueError, match="several bags: name one"):
        glimt.read_rgbd(folder)


@pytest.mark.parametrize("kind", ["bag", "bag-lz4", "db3", "mcap"])
def test_a_bag_that_is_cut_anywhere_gives_its_whole_frames(tmp_path, kind):
    file = storage_of(recorded(kind).write(tmp_path / "walk"))
    whole, counts = file.read_bytes(), []
    for length in np.linspace(len(whole) / 2, len(whole) - 40, 9).astype(int):
        file.write_bytes(whole[:length])
        sequence = read_with_note(file, "cut short")
        counts.append(len(sequence))
        assert_frames(sequence, np.s_[: counts[-1]])
    assert counts == sorted(counts)
    assert (2 <= counts[0] <= 6, counts[-1] >= 11) == (True, True)
    file.write_bytes(whole[:20])
    with pytest.warns(UserWarning, match="cut short"), pytest.raises(ValueError, match="no images"):
        glimt.read_rgbd(file)


def test_a_ros_1_recorder_that_was_killed_leaves_no_index(tmp_path):
    data = bytearray(recorded().write(tmp_path / "walk").read_bytes())
    place = data.index(b"index_pos=") + 10
    (end,) = struct.unpack_from("<Q", data, place)
    data[place : place + 8] = bytes(8)
    (tmp_path / "walk.bag.active").write_bytes(data[:end])
    with pytest.warns(UserWarning, match="not closed"):
        assert_frames(glimt.read_rgbd(tmp_path / "walk.bag.active"), np.s_[:])


def test_a_ros_2_recorder_that_was_killed_leaves_its_last_messages_in_a_log(tmp_path):
    file = storage_of(recorded("db3").write(tmp_path / "walk"))
    database = sqlite3.connect(file, isolation_level=None)
    rows = database.execute("SELECT * FROM messages WHERE id > 9").fetchall()
    database.executescript("DELETE FROM messages WHERE id > 9; PRAGMA journal_mode = WAL")
    database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
    shutil.copytree(file.parent, tmp_path / "killed", ignore=shutil.ignore_patterns("*.yaml"))
    database.close()
    assert_frames(glimt.read_rgbd(tmp_path / "killed"), np.s_[:])


def test_a_damaged_chunk_loses_only_its_own_frames(tmp_path):
    file = recorded("bag-bz2").write(tmp_path / "walk")
    data = bytearray(file.read_bytes())
    middle = data.index(b"BZh9", len(data) // 2) + 100
    data[middle : middle + 50] = bytes(50)
    file.write_bytes(data)
    sequence = read_with_note(file, "damaged chunks (1)")
    numbers = np.rint((sequence.timestamps - START) * 30).astype(int)
    assert (8 <= len(numbers) < 12, numbers[-1]) == (True, 11)
    assert_frames(sequence, numbers)


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap"])
def test_a_long_bag_is_never_in_memory(tmp_path, kind):
    recorder = Recorder(kind)
    recorder.info("/camera/color/camera_info", CAMERA, (240, 320))
    for time in START + np.arange(80) / 30:
        recorder.image(COLOR, time, np.zeros((240, 320, 3), np.uint8), "rgb8")
        recorder.image(DEPTH, time, np.zeros((240, 320), np.uint16), "16UC1")
    path = recorder.write(tmp_path / "walk")
    glimt.read_rgbd(path)  # imports
    tracemalloc.start()
    count = sum(1 for _ in glimt.read_rgbd(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < storage_of(path).stat().st_size / 8) == (80, True)


def one_frame(tmp_path, color=None, depth=None):
    """Each of the two is an array and its encoding, or bytes and their format."""
    recorder = Recorder("mcap")
    sides = (COLOR, color or (COLORS[0], "rgb8")), (DEPTH, depth or (DEPTHS[0], "16UC1"))
    for topic, (content, encoding) in sides:
        if isinstance(content, bytes):
            recorder.compressed(f"{topic}/compressed", START, content, encoding)
        else:
            recorder.image(topic, START, content, encoding, padding=5, size=SIZE)
    sequence = glimt.read_rgbd(recorder.write(tmp_path / "one"))
    return sequence[0].color, sequence[0].depth, sequence.depth_scale


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


RGB, BGR, GRAY = COLORS[0], COLORS[0][..., ::-1].copy(), COLORS[0][..., 0].copy()
CLEAR = np.zeros((*SIZE, 1), np.uint8)


@pytest.mark.parametrize(
    ("content", "encoding", "expected"),
    [
        (BGR, "bgr8", RGB),
        (BGR, "8UC3", RGB),
        (np.dstack([RGB, CLEAR]), "rgba8", RGB),
        (np.dstack([BGR, CLEAR]), "bgra8", RGB),
        ((BGR * np.uint16(200)).astype(">u2"), "bgr16", RGB * np.uint16(200)),
        (GRAY, "mono8", GRAY),
        (png(BGR), "png", RGB),
        (png(BGR), "rgb8; png compressed bgr8", RGB),
        (png(RGB), "rgb8; png compressed rgb8", RGB),
        (png(GRAY), "mono8; png compressed ", GRAY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_colour_encodings(tmp_path, content, encoding, expected):
    np.testing.assert_array_equal(
        one_frame(tmp_path, (content, encoding))[0], expected, strict=True
    )


@pytest.mark.parametrize(
    ("encoding", "shape", "conversion"),
    [
        ("yuv422", (48, 64, 2), "YUV2RGB_UYVY"),
        ("yuv422_yuy2", (48, 64, 2), "YUV2RGB_YUY2"),
        ("nv21", (72, 64), "YUV2RGB_NV21"),
        *(
            (f"bayer_{name}8", SIZE, f"Bayer{name.upper()}2RGB")
            for name in ("rggb", "grbg", "gbrg", "bggr")
        ),
    ],
)
def test_yuv_and_bayer_agree_with_opencv(tmp_path, encoding, shape, conversion):
    stored = np.random.default_rng(1).integers(16, 236, shape, np.uint8)
    expected = cv2.cvtColor(stored, getattr(cv2, f"COLOR_{conversion}"))
    difference = one_frame(tmp_path, (stored, encoding))[0] - np.int16(expected)
    assert np.abs(difference[1:-1, 1:-1]).max() <= 1


def test_jpeg_agrees_with_opencv(tmp_path):
    jpeg = cv2.imencode(".jpg", BGR)[1]
    found = one_frame(tmp_path, (jpeg.tobytes(), "rgb8; jpeg compressed bgr8"))[0]
    assert np.abs(found - np.int16(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))).max() <= 1


def rvl(depth):
    """One pixel at a time, as the paper has it."""
    numbers, before, left = [], 0, depth.ravel().tolist()
    while left:
        holes = next((i for i, value in enumerate(left) if value), len(left))
        end = next((i for i in range(holes, len(left)) if not left[i]), len(left))
        numbers += [holes, end - holes]
        for value in left[holes:end]:
            numbers.append(2 * (value - before) if value >= before else 2 * (before - value) - 1)
            before = value
        left = left[end:]
    digits = ""
    for number in numbers:
        *more, last = map(int, f"{number:o}"[::-1])
        digits += "".join(f"{digit + 8:x}" for digit in more) + str(last)
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *depth.shape[::-1], *words)


MILLIMETRES = DEPTHS[0].copy()
MILLIMETRES[5, :3], MILLIMETRES[6:20] = (1, 65535, 1), 0
METRES = np.where(DEPTHS[0], DEPTHS[0] / np.float32(1000), np.float32("nan"))


@pytest.mark.parametrize(
    ("content", "encoding", "expected", "scale"),
    [
        (MILLIMETRES.astype(">u2"), "16UC1", MILLIMETRES, 0.001),
        (MILLIMETRES, "mono16", MILLIMETRES, 0.001),
        (METRES, "32FC1", METRES, 1),
        (METRES * 1000, "32FC1", METRES * 1000, 0.001),
        (png(MILLIMETRES), "png", MILLIMETRES, 0.001),
        (png(MILLIMETRES), "16UC1; png compressed ", MILLIMETRES, 0.001),
        (png(MILLIMETRES), "16UC1; compressedDepth", MILLIMETRES, 0.001),
        (bytes(12) + png(MILLIMETRES), "16UC1; compressedDepth png", MILLIMETRES, 0.001),
        (bytes(12) + rvl(MILLIMETRES), "16UC1; compressedDepth rvl", MILLIMETRES, 0.001),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_depth_encodings(tmp_path, content, encoding, expected, scale):
    _, depth, found_scale = one_frame(tmp_path, depth=(content, encoding))
    np.testing.assert_array_equal(depth, expected, strict=True)
    assert found_scale == scale


@pytest.mark.parametrize("encode", [png, rvl])
def test_compressed_float_depth_is_inverse_depth(tmp_path, encode):
    gain, offset = 100 * 101, 1 - 100 * 101 / 10
    inverse = np.uint16(np.nan_to_num(gain / METRES + offset))
    data = struct.pack("<iff", 0, gain, offset) + encode(inverse)
    _, depth, scale = one_frame(tmp_path, depth=(data, f"32FC1; compressedDepth {encode.__name__}"))
    np.testing.assert_allclose(depth, METRES, atol=0.002)
    assert (scale, depth.dtype) == (1, np.float32)


@pytest.mark.parametrize(
    ("side", "content", "encoding", "message"),
    [
        ("color", RGB, "xyz8", r"image_raw/0: its encoding 'xyz8'"),
        ("color", GRAY, "rgb8", "are not 64x48 pixels of rgb8"),
        ("color", b"\0\0\0\1" * 9, "h264", "is 'h264' and no JPEG or PNG"),
        ("depth", png(GRAY), "16UC1; jpeg compressed", "one 16-bit or float value"),
        ("depth", b"", "16UC1; compressedDepth png", "holds no image"),
        ("depth", bytes(12) + rvl(DEPTHS[0])[:-90], "16UC1; compressedDepth rvl", "RVL data is"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_images_that_cannot_be_used_are_named(tmp_path, side, content, encoding, message):
    with pytest.raises(ValueError, match=message):
        one_frame(tmp_path, **{side: (content, encoding)})


def with_topics(tmp_path, text):
    """Each word is a topic, its encoding and its frame."""
    recorder = Recorder()
    for topic, encoding, frame in (word.split(":") for word in text.split()):
        pixels = {"rgb8": RGB, "mono8": GRAY, "32FC1": METRES}.get(encoding, MILLIMETRES)
        if "compressed" in topic:
            recorder.compressed(topic, START, png(pixels), f"{encoding}; png", frame=frame)
        else:
            recorder.image(topic, START, pixels, encoding, frame=frame)
    return recorder.write(tmp_path / "topics")


TWO_CAMERAS = (
    "/a/rgb/image:rgb8:a /a/depth/image:16UC1:a /b/rgb/image:rgb8:b /b/depth/image:16UC1:b"
)


@pytest.mark.parametrize(
    "text",  # the first two are the right choice
    [
        "/cam/color/image_raw:rgb8:c /cam/aligned_depth_to_color/image_raw:16UC1:c "
        "/cam/depth/image_rect_raw:16UC1:d /cam/infra1/image_rect_raw:mono8:d "
        "/cam/color/image_raw/compressed:rgb8:c /usb_cam/image_raw:rgb8:u",
        "/rgb/image_raw:rgb8:c /depth_to_rgb/image_raw:32FC1:c /depth/image_raw:32FC1:d "
        "/rgb_to_depth/image_raw:rgb8:d /ir/image_raw:mono16:d",
        "/zed/rgb/image_rect_color:rgb8:l /zed/depth/depth_registered:32FC1:l "
        "/zed/left/image_rect_color:rgb8:l /zed/right/image_rect_color:rgb8:r "
        "/zed/confidence/confidence_map:32FC1:l",
        "/kinect2/qhd/image_color_rect:rgb8:c /kinect2/qhd/image_depth_rect:16UC1:c "
        "/kinect2/qhd/image_color:rgb8:c /kinect2/qhd/image_mono:mono8:c "
        "/kinect2/sd/image_ir:16UC1:d /kinect2/sd/image_depth:16UC1:d",
        "/cam/infra1/image_rect_raw:mono8:d /cam/depth/image_rect_raw/compressedDepth:16UC1:d "
        "/cam/depth/image_rect_raw/compressed:16UC1:d",
    ],
    ids=["RealSense", "Azure Kinect", "ZED", "Kinect 2", "infrared"],
)
def test_the_likeliest_topics_are_chosen(tmp_path, text):
    path = with_topics(tmp_path, text)
    chosen = [
        file.parent.relative_to(path).as_posix() for file in glimt.read_rgbd(path).files[0][1:3]
    ]
    assert chosen == [word.split(":")[0][1:] for word in text.split()[:2]]


def test_of_two_cameras_one_must_be_named(tmp_path):
    path = with_topics(tmp_path, TWO_CAMERAS.replace("/b/rgb/image", "/b/rgb/image/compressed"))
    for given in ({"color_topic": "b/rgb/image"}, {"depth_topic": "/b/depth/image"}):
        files = glimt.read_rgbd(path, **given).files[0]
        assert files[1:3] == (path / "b/rgb/image/compressed/0", path / "b/depth/image/0")
    for given, message in [
        ({}, "/a/rgb/image and /b/rgb/image/compressed: choose with --color-topic"),
        ({"color_topic": "/c"}, r"no images on /c: its images are /a/depth/image \(16uc1\), "),
        ({"depth_topic": "/a/rgb/image"}, "/a/rgb/image is not 16-bit or float depth"),
        ({"min_confidence": 2}, "min_confidence is for a Stray Scanner folder"),
    ]:
        with pytest.raises(ValueError, match=message):
            glimt.read_rgbd(path, **given)


def unregistered(kind="bag"):
    recorder = recorded(kind, [0], depth_frame="/depth_eye")
    recorder.info("/camera/depth/camera_info", DEPTH_CAMERA, SIZE, frame="depth_eye")
    return recorder


@pytest.mark.parametrize("kind", ["bag", "mcap"])
@pytest.mark.parametrize("source", ["/tf_static", "/tf", "/camera/extrinsics/depth_to_color"])
def test_unregistered_depth_comes_with_its_camera_and_place(tmp_path, kind, source):
    recorder, mount = unregistered(kind), pose_at((1, 2, 3), 1, 0.5, -1)
    if source.startswith("/tf"):
        recorder.tf(source, ("base", "eye", mount), ("odom", "base", mount))
        recorder.tf(source, ("/base", "depth", mount), ("depth", "/depth_eye", OFFSET))
    else:
        values = OFFSET[:3, :3].ravel("F"), OFFSET[:3, 3].copy()
        recorder.add(source, recorder.make("realsense2_camera_msgs/Extrinsics", *values))
    sequence = glimt.read_rgbd(recorder.write(tmp_path / "walk"))
    assert (sequence.camera, sequence.depth_camera) == (CAMERA, DEPTH_CAMERA)
    np.testing.assert_allclose(sequence.T_color_depth, OFFSET, atol=1e-12)


def test_what_unregistered_depth_lacks_is_asked_for(tmp_path):
    path = unregistered().write(tmp_path / "no tf")
    with pytest.warns(UserWarning, match="no transform leads from .* give --depth-to-color"):
        assert glimt.read_rgbd(path).depth_camera == DEPTH_CAMERA
    np.testing.assert_allclose(glimt.read_rgbd(path, T_color_depth=OFFSET).T_color_depth, OFFSET)
    recorder = recorded(numbers=[0], depth_frame="depth_eye")
    recorder.tf("/tf_static", ("eye", "depth_eye", OFFSET))
    path = recorder.write(tmp_path / "no info")
    with pytest.raises(ValueError, match="has no camera_info: give --depth-intrinsics"):
        glimt.read_rgbd(path)
    assert glimt.read_rgbd(path, depth_camera=DEPTH_CAMERA).depth_camera == DEPTH_CAMERA


def test_a_bag_of_the_realsense_sdk(tmp_path):
    recorder, sensor = Recorder("bag-lz4"), "/device_0/sensor_0"
    streams = [
        ("/device_0/sensor_1/Color_0", RGB, "rgb8", CAMERA, OFFSET),
        (f"{sensor}/Depth_0", MILLIMETRES, "mono16", DEPTH_CAMERA, np.eye(4)),
        (f"{sensor}/Infrared_1", MILLIMETRES, "16UC1", DEPTH_CAMERA, np.eye(4)),
    ]
    for stream, pixels, encoding, camera, place in streams:
        recorder.image(f"{stream}/image/data", START, pixels, encoding, frame="0", extra=bytes(4))
        recorder.info(f"{stream}/info/camera_info", camera, SIZE, frame="")
        recorder.add(f"{stream}/tf/0", recorder.transform(place))
    recorder.add(f"{sensor}/option/Depth Units/value", recorder.make("std_msgs/Float32", 0.00025))
    sequence = glimt.read_rgbd(recorder.write(tmp_path / "viewer"))
    assert (sequence.camera, sequence.depth_camera) == (CAMERA, DEPTH_CAMERA)
    assert (sequence.depth_scale, sequence[0].depth.tolist()) == (0.00025, MILLIMETRES.tolist())
    np.testing.assert_allclose(sequence.T_color_depth, OFFSET, atol=1e-12)


def camera_from(tmp_path, topic, *info, **more):
    recorder = Recorder("db3")
    recorder.image(topic, START, RGB, "rgb8")
    recorder.image("/depth", START, MILLIMETRES, "16UC1", frame="eye")
    recorder.info("/cam/camera_info", *info, **more)
    path = recorder.write(tmp_path / str(len(list(tmp_path.iterdir()))))
    return glimt.read_rgbd(path).camera


def test_camera_info_is_for_the_images_as_they_were_published(tmp_path):
    fisheye = glimt.Camera(30, 30, 32, 24, distortion=(0.1, 0, 0, 0), model="fisheye")
    assert camera_from(tmp_path, "/cam/image_raw", fisheye, SIZE) == fisheye
    assert camera_from(tmp_path, "/elsewhere/image", CAMERA, SIZE) == CAMERA  # by its frame
    rectified = camera_from(tmp_path, "/cam/image_rect", CAMERA, SIZE, rectified=DEPTH_CAMERA)
    assert rectified == DEPTH_CAMERA
    sensor = glimt.Camera(100, 100, 83.5, 57.5)
    part = camera_from(tmp_path, "/cam/image", sensor, (200, 300), binning=2, roi=(20, 10, 96, 128))
    assert part == glimt.Camera(50, 50, 31.5, 23.5)
    with pytest.warns(UserWarning, match="is for 128x96 images, but /cam/image has 64x48"):
        halved = camera_from(tmp_path, "/cam/image", sensor, (96, 128))
    assert halved == resized_camera(sensor, (96, 128), SIZE)
    with pytest.raises(ValueError, match="camera_info is for 128x72 images"):
        camera_from(tmp_path, "/cam/image", sensor, (72, 128))


@pytest.mark.parametrize("depth_times", [np.zeros(12), TIMES - START + 50], ids=["unset", "apart"])
def test_stamps_that_cannot_pair_give_way_to_the_times_of_recording(tmp_path, depth_times):
    recorder = Recorder()
    for n, time in enumerate(TIMES):
        recorder.image(COLOR, time - 5, COLORS[n], "rgb8", logged=time)
        recorder.image(DEPTH, depth_times[n], DEPTHS[n], "16UC1", logged=time + 0.005)
    with pytest.warns(UserWarning, match="times of recording are used"):
        sequence = glimt.read_rgbd(recorder.write(tmp_path / "walk"))
    assert_frames(sequence, np.s_[:])
    assert sequence.camera is None


def test_what_is_no_bag_is_refused(tmp_path, monkeypatch):
    pytest.importorskip("rosbags")
    for name in ("notes.bag", "notes.txt"):
        (tmp_path / name).write_text("Some notes on a recording")
    with pytest.raises(ValueError, match=r"notes\.bag is not a ROS 1 bag"):
        glimt.read_rgbd(tmp_path / "notes.bag")
    with pytest.raises(ValueError, match=r"notes\.txt is not an RGB-D recording"):
        glimt.read_rgbd(tmp_path / "notes.txt")
    with pytest.raises(FileNotFoundError):
        glimt.read_rgbd(tmp_path / "missing.mcap")
    monkeypatch.setitem(sys.modules, "rosbags", None)
    with pytest.raises(ImportError, match=r'pip install "glimt\[ros\]"'):
        glimt.read_rgbd(tmp_path / "notes.bag")
