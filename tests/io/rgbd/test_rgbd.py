import json

import numpy as np
import pytest

import glimt

CAMERA = glimt.Camera(50, 51, 3.5, 2.5)
MATRIX = "50 0 3.5\n0 51 2.5\n0 0 1\n"


def write(folder, texts=(), colors=(), depths=()):
    """Image number i of each kind is filled with i."""
    for name in [*texts, *colors, *depths]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in dict(texts).items():
        (folder / name).write_bytes(text.encode())
    for names, shape, dtype in ((colors, (6, 8, 3), np.uint8), (depths, (6, 8), np.uint16)):
        for number, name in enumerate(names):
            glimt.write_image(folder / name, np.full(shape, number, dtype))
    return folder


def contents(sequence):
    return [(f.timestamp, f.color[0, 0, 0], f.depth[0, 0]) for f in sequence]


def plain(folder, **texts):
    return write(folder, texts, ["color/0.png"], ["depth/0.png"])


@pytest.mark.parametrize(
    "form", ["{} {}\n", '{},"{}"\r\n', "  {}\t{} \n\n", "{}; {}  # a comment\r"], ids=repr
)
def test_tum_frames_pair_by_time(tmp_path, form):
    colors = {1.0: "rgb/a.png", 1.03: "rgb/b c.png", 1.2: "rgb/d.png", 1.3: "rgb/e.png"}
    depths = {1.31: "depth/0.png", 1.019: "depth/1.png", 0.99: "depth/2.png", 1.25: "depth/3.png"}
    texts = {
        name: "\ufeff# images\ntime file\n" + "".join(form.format(*row) for row in rows.items())
        for name, rows in (("rgb.txt", colors), ("depth.txt", depths))
    }
    with pytest.warns(UserWarning, match="1 of 4 colour images have no depth"):
        sequence = glimt.read_rgbd(write(tmp_path, texts, colors.values(), depths.values()))
    assert contents(sequence) == [(1.0, 0, 2), (1.03, 1, 1), (1.3, 3, 0)]
    assert (sequence.camera, sequence.depth_scale, sequence.ground_truth()) == (None, 0.0002, None)
    assert contents(sequence[::-2]) == [(1.3, 3, 0), (1.0, 0, 2)]


def test_true_poses_are_interpolated_but_not_across_gaps(tmp_path):
    names = [f"{time}.png" for time in (0.5, 1.025, 2.5, 3.0, 4.5)]
    truth = {"groundtruth.txt": "1 0 0 0 0 0 0 1\n1.05 2 0 0 0 0 .70711 .70711\n3 7 7 7 0 0 0 -1"}
    folder = write(tmp_path, truth, *([f"{k}/{n}" for n in names] for k in ("rgb", "depth")))
    found = glimt.read_rgbd(folder).ground_truth()
    assert np.isfinite(found).all(axis=(1, 2)).tolist() == [False, True, False, True, False]
    np.testing.assert_allclose(found[1, 0], [0.5**0.5, -(0.5**0.5), 0, 1], atol=1e-6)
    np.testing.assert_allclose(found[3, :, 3], [7, 7, 7, 1])


def test_poses_at_ten_hertz_are_interpolated_despite_their_jitter(tmp_path):
    rows = [f"{1.7e9 + n / 10 + n % 2 / 200:.6f} {n} 0 0 0 0 0 1" for n in range(5)]
    names = [f"{1.7e9 + 0.05 + n / 10:.6f}.png" for n in range(4)]
    images = ([f"{kind}/{name}" for name in names] for kind in ("rgb", "depth"))
    found = glimt.read_rgbd(write(tmp_path, {"groundtruth.txt": "\n".join(rows)}, *images))
    np.testing.assert_allclose(found.ground_truth()[:, 0, 3], np.arange(4) + 0.5, atol=0.03)


def test_true_poses_without_timestamps_pair_in_the_whole_recordings_order(tmp_path):
    rows = [f"1 0 0 {n} 0 1 0 0 0 0 1 0" for n in range(6)]
    images = ([f"{kind}/{n}.png" for n in range(1, 7)] for kind in ("rgb", "depth"))
    sequence = glimt.read_rgbd(write(tmp_path, {"groundtruth.txt": "\n".join(rows)}, *images))
    assert sequence.ground_truth()[:, 0, 3].tolist() == [0, 1, 2, 3, 4, 5]
    assert sequence[1:][::2].ground_truth()[:, 0, 3].tolist() == [1, 3, 5]
    assert sequence[::-1].ground_truth()[:, 0, 3].tolist() == [5, 4, 3, 2, 1, 0]


def test_3dmatch_keeps_the_camera_above_its_sequences(tmp_path):
    names = [f"seq-01/frame-{number:06}" for number in (0, 10)]
    texts = {
        "camera-intrinsics.txt": MATRIX,
        f"{names[1]}.pose.txt": "1 0 0 5\n0 1 0 0\n0 0 1 0\n0 0 0 1",
    }
    write(tmp_path, texts, *([f"{n}.{k}.png" for n in names] for k in ("color", "depth")))
    with pytest.raises(ValueError, match=r"name one, such as .*seq-01"):
        glimt.read_rgbd(tmp_path)
    sequence = glimt.read_rgbd(tmp_path / "seq-01")
    assert contents(sequence) == [(0, 0, 0), (10, 1, 1)]
    assert (sequence.layout, sequence.camera, sequence.depth_scale) == ("7scenes", CAMERA, 0.001)
    np.testing.assert_array_equal(sequence.ground_truth()[:, 0, 3], [np.nan, 5])


@pytest.mark.parametrize(
    ("colors", "depths", "expected"),
    [
        ("2 9 10", "2 9 10", [(2, 0, 0), (9, 1, 1), (10, 2, 2)]),
        ("rgb_9 rgb_10", "d0 d9 d10", [(9, 0, 1), (10, 1, 2)]),
        ("0 1 2", "1 2 3", [(0, 0, 0), (1, 1, 1), (2, 2, 2)]),
        ("1.25 1.5", "1.1 1.26 1.49", [(1.25, 0, 1), (1.5, 1, 2)]),
        ("a b", "x y", [(0, 0, 0), (1, 1, 1)]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*pair in order")
def test_plain_folders_come_in_natural_order(tmp_path, colors, depths, expected):
    names = ([f"{k}/{n}.png" for n in v.split()] for k, v in (("Color", colors), ("depth", depths)))
    sequence = glimt.read_rgbd(write(tmp_path, {"Color/notes.txt": ""}, *names))
    assert contents(sequence) == expected
    assert (sequence.camera, sequence.depth_scale) == (None, None)


def test_a_missing_image_does_not_shift_the_pairs(tmp_path):
    write(
        tmp_path, {}, [f"color/{n}.png" for n in (1, 2, 4)], [f"depth/{n}.png" for n in (1, 3, 4)]
    )
    with pytest.warns(UserWarning, match="1 of 3 .* of the same number"):
        assert contents(glimt.read_rgbd(tmp_path)) == [(1, 0, 0), (4, 2, 2)]


OPEN3D = {"width": 8, "height": 6, "intrinsic_matrix": [50, 0, 0, 0, 51, 0, 3.5, 2.5, 1]}
NAMED = {"fx": 50, "fy": 51, "cx": 3.5, "cy": 2.5}


@pytest.mark.parametrize(
    ("name", "text", "scale", "distortion"),
    [
        ("intrinsics.txt", "[[50, 0, 3.5],\r\n [0, 51, 2.5],\r\n [0, 0, 1]]", None, ()),
        ("calibration.txt", "# fx fy cx cy\n50 51 3.5 2.5 0.1 0 0 0 0", None, (0.1, 0, 0, 0, 0)),
        ("intrinsic/intrinsic_color.txt", "50 0 3.5 0\n0 51 2.5 0\n0 0 1 0\n0 0 0 1", None, ()),
        ("intrinsic.json", json.dumps(OPEN3D | {"depth_scale": 1000}), 0.001, ()),
        (
            "camera.json",
            json.dumps(NAMED | {"depth_scale": 0.0002, "distortion": [1] * 4}),
            2e-4,
            (1,) * 4,
        ),
    ],
)
def test_calibration_files(tmp_path, name, text, scale, distortion):
    sequence = glimt.read_rgbd(plain(tmp_path, **{name: text}))
    assert (sequence.camera, sequence.depth_scale) == (
        glimt.Camera(**NAMED, distortion=distortion),
        scale,
    )
    other = glimt.Camera(1, 1, 1, 1)
    sequence = glimt.read_rgbd(tmp_path, camera=other, depth_scale=0.5)
    assert (sequence.camera, sequence.depth_scale) == (other, 0.5)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("intrinsics.txt", "50,0 51,0 3,5 2,5", "intrinsics.txt.*decimal"),
        ("intrinsics.txt", "50 0 3.5\n0 51 x\n0 0 1", "line 2: 'x' is not a number"),
        ("intrinsics.txt", MATRIX[:-6], "2 rows of 3"),
        ("intrinsics.txt", MATRIX.encode("utf-16-le").decode(), "not UTF-8"),
        ("camera.json", "{", "camera.json is not JSON"),
        ("camera.json", "[]", '"fx"'),
        ("camera.json", json.dumps(OPEN3D | {"width": 16}), "for 16x6 images"),
        ("rgb.txt", "# nothing", "lists no images"),
        ("rgb.txt", "NA a.png\n2 b.png", "line 1 has 'NA'"),
        ("rgb.txt", "1,5 rgb/a.png", "line 1.*decimal point"),
    ],
)
def test_faulty_files_are_named(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        glimt.read_rgbd(plain(tmp_path, **{name: text}))


def test_depth_as_npy_and_depth_as_a_picture(tmp_path):
    glimt.write_image(plain(tmp_path) / "depth/0.png", np.zeros((6, 8, 3), np.uint8))
    with pytest.raises(ValueError, match="16-bit or float"):
        glimt.read_rgbd(tmp_path)[0]
    (tmp_path / "depth/0.png").unlink()
    np.save(tmp_path / "depth/0.npy", np.full((6, 8), 1.5))
    assert contents(glimt.read_rgbd(tmp_path)) == [(0, 0, 1.5)]


@pytest.mark.parametrize(
    ("name", "frames", "path"), [("tum_fr1_rpy", 20, 0.21), ("7scenes_kitchen", 30, 1.89)]
)
def test_real_recordings(data, name, frames, path):
    sequence = glimt.read_rgbd(data / "rgbd" / name)
    assert (len(sequence), sequence[-1].depth.shape) == (frames, (480, 640))
    steps = np.diff(sequence.ground_truth()[:, :3, 3], axis=0)
    assert np.linalg.norm(steps, axis=1).sum() == pytest.approx(path, abs=0.005)


def test_replica_keeps_its_camera_above_its_rooms(tmp_path):
    poses = [np.eye(4) + np.eye(4, k=3) * n for n in range(3)]
    texts = {
        "cam_params.json": json.dumps({"camera": NAMED | {"w": 8, "h": 6, "scale": 6553.5}}),
        "room0/traj.txt": "\n".join(" ".join(map(str, pose.ravel())) for pose in poses),
    }
    names = ([f"room0/results/{k}{n:06}.png" for n in range(3)] for k in ("frame", "depth"))
    sequence = glimt.read_rgbd(write(tmp_path, texts, *names) / "room0")
    assert contents(sequence) == [(0, 0, 0), (1, 1, 1), (2, 2, 2)]
    assert (sequence.camera, sequence.depth_scale) == (CAMERA, 1 / 6553.5)
    np.testing.assert_array_equal(sequence[1:].ground_truth(), poses[1:])
    with pytest.raises(ValueError, match=r"name one, such as .*room0"):
        glimt.read_rgbd(tmp_path)


def test_nerfstudio_names_each_frames_depth(tmp_path):
    frames = [{"file_path": f"a/{n}.png", "depth_file_path": f"b/{9 - n}.png"} for n in (2, 1)]
    text = json.dumps({"fl_x": 50, "fl_y": 51, "cx": 4, "cy": 3, "frames": frames})
    write(tmp_path, {"transforms.json": text}, ["a/1.png", "a/2.png"], ["b/8.png", "b/7.png"])
    sequence = glimt.read_rgbd(tmp_path)
    assert contents(sequence) == [(1, 0, 0), (2, 1, 1)]
    assert (sequence.camera, sequence.depth_scale) == (CAMERA, 0.001)


def test_colour_and_depth_in_one_folder(tmp_path):
    write(tmp_path, {}, ["3_Color.png", "4_Color.png"], ["3_Depth.png", "4_Depth.png"])
    assert contents(glimt.read_rgbd(tmp_path)) == [(3, 0, 0), (4, 1, 1)]


@pytest.mark.parametrize(
    ("value", "scale"), [(np.float32(1.5), 1), (np.float32(7500), 2e-4), (np.uint16(7500), 2e-4)]
)
def test_float_depth_is_in_metres_in_any_layout_and_may_have_a_channel(tmp_path, value, scale):
    write(tmp_path, {"rgb.txt": "0 c.png", "depth.txt": "0 d.npy"}, ["c.png"])
    np.save(tmp_path / "d.npy", np.full((6, 8, 1), value))
    sequence = glimt.read_rgbd(tmp_path)
    assert (sequence.depth_scale, sequence[0].depth.shape) == (scale, (6, 8))


def test_pgm_depth_keeps_its_values_whatever_its_stated_maximum(tmp_path):
    write(tmp_path, {}, ["color/0.png"])
    (tmp_path / "depth").mkdir()
    (tmp_path / "depth/0.pgm").write_bytes(b"P5 8 6 4095\n" + np.full(48, 1500, ">u2").tobytes())
    assert contents(glimt.read_rgbd(tmp_path)) == [(0, 0, 1500)]


def test_the_ground_truths_name_may_have_capitals(tmp_path):
    folder = plain(tmp_path, **{"GroundTruth.TXT": "0 1 2 3 0 0 0 1"})
    assert glimt.read_rgbd(folder).ground_truth()[0, :3, 3].tolist() == [1, 2, 3]
