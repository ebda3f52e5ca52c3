import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import glimt
from benchmarks.room import Room, lap
from glimt.util.files import locked
from tests.helpers import start_python

ROOM_FLAGS = "--intrinsics", 157.44, 157.44, 95.5, 71.5, "--depth-scale", 0.001
OUTPUTS = ["cloud.ply", "cloud.png", "report.json", "trajectory.png", "trajectory.txt"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder, room = tmp_path_factory.mktemp("room"), Room(size=(144, 192))
    for name in ("color", "depth", "pose"):
        (folder / name).mkdir()
    for number, pose in enumerate(lap(6, 0.1), start=7):
        for name, image in zip(("color", "depth"), room.view(pose), strict=True):
            glimt.write_image(folder / name / f"{number}.png", image)
        np.savetxt(folder / "pose" / f"{number}.txt", pose)
    return folder


@pytest.fixture
def room(original, tmp_path):
    return shutil.copytree(original, tmp_path / "my room")


def results(folder="out"):
    assert sorted(path.name for path in Path(folder).iterdir()) == OUTPUTS
    report = json.loads(Path(folder, "report.json").read_text())
    assert len(glimt.read_cloud(Path(folder, "cloud.ply"))) == report["points"]
    return report, np.loadtxt(Path(folder, "trajectory.txt"), ndmin=2)


def test_a_recording_becomes_poses_a_cloud_pictures_and_a_report(command, room):
    glimt.write_image(room / "depth/9.png", np.zeros((144, 192), np.uint16))
    outcome = command("track", room, "--out", "new/out", *ROOM_FLAGS, "--timings")
    assert outcome.status == 0
    assert "5 of 6 frames placed" in outcome.out
    report, rows = results("new/out")
    assert report["lost"] == [
        {"frame": 2, "timestamp": 9, "reason": "it has only 0 features with depth"}
    ]
    assert (report["version"], report["complete"], report["frames"]) == (1, True, 6)
    assert report["errors"]["ate_m"] < 0.003
    assert {"reading", "upload", "features", "matching", "refinement"} <= report["timings"].keys()
    assert all(stage in outcome.err for stage in report["timings"])

    truth = np.linalg.inv(lap(6, 0.1)[0]) @ lap(6, 0.1)[[0, 1, 3, 4, 5]]
    assert rows[:, 0].tolist() == [7, 8, 10, 11, 12]
    np.testing.assert_allclose(rows[:, 1:4], truth[:, :3, 3], atol=0.005)
    np.testing.assert_allclose(
        Rotation.from_quat(rows[:, 4:]).as_matrix(), truth[:, :3, :3], atol=0.003
    )
    assert glimt.read_cloud("new/out/cloud.ply").colors.std() > 15
    assert all(
        glimt.read_image(f"new/out/{name}.png").std() > 15 for name in ("cloud", "trajectory")
    )


def test_evo_reads_the_trajectory_and_agrees_on_the_error(command, data):
    files, sync, metrics = map(
        pytest.importorskip, ["evo.tools.file_interface", "evo.core.sync", "evo.core.metrics"]
    )
    folder, camera = data / "rgbd/tum_fr1_rpy", (517.3, 516.5, 318.6, 255.3)
    assert command("track", folder, "--out", "out", "--intrinsics", *camera).status == 0
    paths = map(files.read_tum_trajectory_file, (folder / "groundtruth.txt", "out/trajectory.txt"))
    truth, ours = sync.associate_trajectories(*paths)
    assert (ours.num_poses, ours.check()[0]) == (20, True)
    ours.align(truth)
    (ape := metrics.APE()).process_data((truth, ours))
    ate = ape.get_statistic(metrics.StatisticsType.rmse)
    assert results()[0]["errors"]["ate_m"] == pytest.approx(
        ate, abs=3e-4
    )  # evo does not interpolate


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_what_it_had(command, room, monkeypatch, request, number):
    track, handler = glimt.RGBDTracker.track, signal.default_int_handler
    inherited = signal.signal(number, handler)  # a background job ignores SIGINT
    request.addfinalizer(lambda: signal.signal(number, inherited))

    def interrupted(tracker, color, depth, timestamp):
        if timestamp == 9:
            signal.raise_signal(number)
        return track(tracker, color, depth, timestamp=timestamp)

    monkeypatch.setattr(glimt.RGBDTracker, "track", interrupted)
    outcome = command("track", room, "--out", "out", *ROOM_FLAGS)
    assert (outcome.status, signal.getsignal(number)) == (128 + number, handler)
    assert "stopped after 3 of 6 frames" in outcome.err
    report, rows = results()
    assert (report["complete"], rows[:, 0].tolist()) == (False, [7, 8, 9])


def test_a_process_writes_everything_after_a_ctrl_c_that_closed_its_pipe(room, tmp_path):
    code = """
    import os, signal, time, glimt
    from glimt.__main__ import main
    signal.signal(signal.SIGINT, signal.default_int_handler)
    track = glimt.RGBDTracker.track
    def interrupted(tracker, color, depth, timestamp):
        if timestamp == 9:
            reader, pipe = os.pipe()  # as when Ctrl-C ends `tee` too
            os.close(reader), os.dup2(pipe, 1), os.dup2(pipe, 2)
            signal.raise_signal(signal.SIGINT)
            time.sleep(2)  # longer than an unheard Ctrl-C is waited for
        return track(tracker, color, depth, timestamp=timestamp)
    glimt.RGBDTracker.track = interrupted
    main()
    """
    process = start_python(code, "track", room, "--out", tmp_path / "out", *ROOM_FLAGS)
    process.communicate(timeout=200)
    assert (process.returncode, results(tmp_path / "out")[0]["tracked"]) == (130, 3)
    assert len(list((tmp_path / "out").iterdir())) == 5


def test_a_damaged_frame_is_named_and_the_rest_is_kept(command, room):
    (room / "depth/10.png").write_bytes((room / "depth/10.png").read_bytes()[:200])
    (room / "pose/8.txt").write_text("1 2 3")
    outcome = command("track", room, "--out", "out", *ROOM_FLAGS, "--frames", "1:", "--no-icp")
    assert outcome.status == 1
    assert "10.png" in outcome.err
    assert "ground truth is not used" in outcome.err
    report, rows = results()
    assert (rows[:, 0].tolist(), report["errors"]) == ([8, 9, 11, 12], None)
    assert "10.png" in report["lost"][0]["reason"]


@pytest.mark.filterwarnings("ignore:loadtxt")
def test_a_run_that_places_nothing_fails_and_says_why(command, room):
    outcome = command("track", room, "--out", "out", *ROOM_FLAGS[:-1], 1)
    assert outcome.status == 1
    assert "--depth-scale" in outcome.err.splitlines()[-1]
    report, rows = results()
    assert (len(report["lost"]), rows.size) == (6, 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (ROOM_FLAGS[5:], "--intrinsics FX FY CX CY"),
        (ROOM_FLAGS[:5], "give --depth-scale"),
        ((*ROOM_FLAGS, "--depth-scale", 1000), "give 0.001"),
        ((*ROOM_FLAGS, "--intrinsics", 525, 525, 320, 240), "outside the 192x144 image"),
        ((*ROOM_FLAGS, "--distortion", "0.1,x"), "--distortion"),
        ((*ROOM_FLAGS, "--distortion", "0.1, 0"), "k1, k2, p1, p2"),
        ((*ROOM_FLAGS, "--frames", "6:"), "none of the 6"),
        ((*ROOM_FLAGS, "--voxel-size", 0), "--voxel-size"),
        ((*ROOM_FLAGS, "--out", "my room/pose/7.txt/x"), "must be a folder"),
        ((*ROOM_FLAGS, "--out", "my room/color"), "holds the recording's images"),
    ],
)
def test_refusals(refusal, room, flags, message):
    assert message in refusal("track", room, "--out", "out", *flags)
    assert not Path("out").exists()


def test_what_is_no_recording_is_refused(refusal, room):
    assert "not an RGB-D recording" in refusal("track", room / "color", "--out", "out")
    assert "nowhere: No such file" in refusal("track", "nowhere", "--out", "out")


def test_the_summary_states_the_depths_unit_and_its_median(command, room):
    Path("mine.yaml").write_text("fx: 157.44\nfy: 157.44\ncx: 95.5\ncy: 71.5\ndepth_scale: 2000")
    outcome = command("track", room, "--out", "out", "--camera", "mine.yaml", "--frames", ":2")
    median = results()[0]["median_depth_m"]
    assert median == pytest.approx(np.median(glimt.read_image(room / "depth/7.png")) / 2000, 0.05)
    assert f"units of 0.5 mm, so the median depth is {median:.3g} m" in outcome.out


def test_a_run_that_fails_leaves_the_earlier_results(command, room, monkeypatch):
    def state():
        return {path.name: path.read_bytes() for path in Path("out").iterdir()}

    def no_memory(*_, **__):
        raise MemoryError

    flags = "track", room, *ROOM_FLAGS, "--frames", ":2", "--out"
    assert command(*flags, "out").status == 0
    before = state()
    assert command(*flags, "out", "--depth-scale", 1).status == 1
    with locked(Path("out")):
        assert "another run" in command(*flags, "out").err
    monkeypatch.setattr(glimt.RGBDTracker, "cloud", no_memory)
    assert command(*flags, "out", "--frames", ":3").status == 1
    assert state() == before
    assert command(*flags, "first").status == 1  # with none to keep, the poses are not lost
    assert Path("first/trajectory.txt").read_bytes() == before["trajectory.txt"]
