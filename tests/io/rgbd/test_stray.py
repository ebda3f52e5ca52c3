import pickle
import shutil

import numpy as np
import pytest

import glimt
from benchmarks.room import lap
from tests.io.rgbd.recorders import write_stray

pytestmark = pytest.mark.filterwarnings("error")

CAMERA = glimt.Camera(75.5, 75.5, 47.25, 36.5)
COLORS = [np.full((72, 96, 3), (20 * n, 200, 250 - 20 * n), np.uint8) for n in range(11)]
DEPTHS = [np.full((12, 16), 1000 + n, np.uint16) for n in range(11)]
POSES = lap(11, 0.2)


def recorded(folder, **version):
    return write_stray(folder, CAMERA, COLORS, DEPTHS, POSES, **version)


def assert_frames(sequence, numbers):
    for frame, number in zip(sequence, numbers, strict=True):
        assert (frame.depth.dtype, frame.depth[5, 5]) == (np.uint16, 1000 + number)
        np.testing.assert_allclose(frame.color, COLORS[number], atol=3)


@pytest.mark.parametrize(("columns", "first_time"), [(15, 0), (9, -1), (7, 0)])
def test_each_version_of_the_app(tmp_path, columns, first_time):
    sequence = glimt.read_rgbd(recorded(tmp_path, columns=columns, first_time=first_time))
    assert glimt.video_info(tmp_path / "rgb.mp4").count == 11 + first_time  # as a player has it
    assert (sequence.layout, sequence.camera, sequence.depth_scale) == ("stray", CAMERA, 0.001)
    times = np.arange(11) if columns == 7 else 5021.25 + np.arange(11) / 60
    np.testing.assert_array_equal(sequence.timestamps, times)
    assert_frames(sequence, range(11))
    assert_frames(pickle.loads(pickle.dumps(sequence[::-3])), range(10, -1, -3))
    for number in np.random.default_rng(0).integers(11, size=20):
        assert_frames([sequence[number]], [number])
    np.testing.assert_allclose(sequence[2:].odometry(), POSES[2:], atol=1e-9)
    assert sequence.ground_truth() is None


def test_depth_of_low_confidence_is_no_reading(tmp_path):
    recorded(tmp_path)
    for least, expected in ((0, [1000] * 3), (None, [0, 1000, 1000]), (2, [0, 0, 1000])):
        assert glimt.read_rgbd(tmp_path, min_confidence=least)[0].depth[0, :3].tolist() == expected
    with pytest.raises(ValueError, match="min_confidence=3"):
        glimt.read_rgbd(tmp_path, min_confidence=3)
    shutil.rmtree(tmp_path / "confidence")
    assert glimt.read_rgbd(tmp_path)[0].depth.all()


def test_the_frames_own_intrinsics_come_before_the_last_frames(tmp_path):
    (recorded(tmp_path) / "camera_matrix.csv").write_text("80, 0, 47\n0, 80, 36\n0, 0, 1")
    assert glimt.read_rgbd(tmp_path).camera == CAMERA


def test_a_missing_depth_image_shifts_no_other(tmp_path):
    (recorded(tmp_path) / "depth/000004.png").unlink()
    with pytest.warns(UserWarning, match="1 of 11 colour images have no depth"):
        assert_frames(glimt.read_rgbd(tmp_path), [0, 1, 2, 3, *range(5, 11)])


def test_a_converted_video_lacks_the_hidden_first_frame(tmp_path):
    copy = write_stray(tmp_path / "copy", CAMERA, COLORS[1:], [], [], first_time=0)
    shutil.copy(copy / "rgb.mp4", recorded(tmp_path / "scan"))
    with pytest.warns(UserWarning, match="has 10 frames, not 11, and is taken to lack the first"):
        assert_frames(glimt.read_rgbd(tmp_path / "scan"), range(1, 11))


def test_a_phone_without_a_lidar_gives_no_poses_or_no_depth(tmp_path):
    write_stray(tmp_path, CAMERA, COLORS, DEPTHS, POSES)
    header, *rows = (
        line.split(", ") for line in (tmp_path / "odometry.csv").read_text().splitlines(True)
    )
    rows = [[*row[:2], *["nan"] * 7, *row[9:]] for row in rows]
    (tmp_path / "odometry.csv").write_text("".join(", ".join(row) for row in [header, *rows]))
    sequence = glimt.read_rgbd(tmp_path)
    assert (len(sequence), sequence.odometry()) == (11, None)
    shutil.rmtree(tmp_path / "depth")
    with pytest.raises(ValueError, match="no depth images: they need a device with a lidar"):
        glimt.read_rgbd(tmp_path)


def test_a_video_that_was_never_finished_is_named(tmp_path):
    video = recorded(tmp_path) / "rgb.mp4"
    video.write_bytes(video.read_bytes()[:900])
    with pytest.raises(ValueError, match=r"rgb\.mp4: it is cut short"):
        glimt.read_rgbd(tmp_path)
