import dataclasses
import json
import pickle
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import glimt
from benchmarks.room import FURNITURE, ROOM, Room, lap, pose_at
from glimt.pipelines.tracking.recording import feeding
from glimt.util.files import locked
from tests.io.rgbd.recorders import COLOR, DEPTH, START, Recorder, write_stray

SIZE, COARSE = (144, 192), ("--voxel-size", 0.04)
CAMERA = Room(size=SIZE).camera
TRUTH = lap(8, 0.12) @ pose_at((0, 0, 0), pitch=-0.3)  # which shows the floor
T_LEVEL_ROOM = np.array([[1, 0, 0, 0], [0, 0, 1, -0.6], [0, -1, 0, 1.3], [0, 0, 0, 1]])
OUTPUTS = ["cloud.ply", "cloud.png", "mesh.ply", "mesh.png", "report.json"]
OUTPUTS += ["trajectory.png", "trajectory.txt"]


@pytest.fixture(scope="module")
def views():
    room = Room(size=SIZE)
    return [room.view(pose) for pose in TRUTH]


@pytest.fixture
def room(views, tmp_path):
    for name in ("color", "depth"):
        (tmp_path / "room" / name).mkdir(parents=True)
    for number, (color, depth) in enumerate(views):
        glimt.write_image(tmp_path / f"room/color/{number}.png", color)
        glimt.write_image(tmp_path / f"room/depth/{number}.png", depth)
    camera = {"fx": CAMERA.fx, "fy": CAMERA.fy, "cx": CAMERA.cx, "cy": CAMERA.cy}
    (tmp_path / "room/camera.json").write_text(json.dumps(camera | {"depth_scale": 0.001}))
    np.savetxt(tmp_path / "poses.txt", TRUTH.reshape(-1, 16))
    return tmp_path / "room"


def distances_to_room(points):
    boxes = np.array([ROOM, *FURNITURE])
    beyond = np.abs(points[:, None] - boxes.mean(axis=1)) - np.ptp(boxes, axis=1) / 2
    return np.abs(beyond.max(axis=2)).min(axis=1)


def scanned(T_world_room, numbers=np.s_[:], *, within=0.015):  # noqa: N803
    """The report and the mesh in `out`, whose files must all lie in this world."""
    report, mesh = json.loads(Path("out/report.json").read_text()), trimesh.load("out/mesh.ply")
    for points in (mesh.vertices, glimt.read_cloud("out/cloud.ply").points):
        in_room = trimesh.transform_points(points, np.linalg.inv(T_world_room))
        assert np.quantile(distances_to_room(in_room), 0.9) < within
    found = glimt.read_trajectory("out/trajectory.txt").T_world_camera
    np.testing.assert_allclose(found, T_world_room @ TRUTH[numbers], atol=within)
    assert report["mesh"]["area_m2"] == pytest.approx(mesh.area, rel=1e-3)
    assert mesh.area > 3
    return report, mesh


def color_error(mesh, T_world_room, color, camera=CAMERA, pose=TRUTH[0]):  # noqa: N803
    """The median difference of the vertices' colours from a view's, in levels."""
    xy = camera.project(trimesh.transform_points(mesh.vertices, np.linalg.inv(T_world_room @ pose)))
    is_seen = ((xy > 0) & (xy < np.subtract(color.shape[1::-1], 1))).all(axis=1)
    x, y = np.rint(xy[is_seen]).astype(int).T
    return np.median(np.abs(np.int16(color[y, x]) - mesh.visual.vertex_colors[is_seen, :3]))


def state(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_recording_becomes_a_level_coloured_mesh(command, room, views):
    outcome = command("scan", room, "--out", "out", *COARSE, "--timings", "--save-map")
    assert outcome.status == 0
    report, mesh = scanned(T_LEVEL_ROOM)
    assert (
        sorted(p.name for p in state())
        == sorted(report["outputs"])
        == sorted([*OUTPUTS, "map.npz"])
    )
    assert color_error(mesh, T_LEVEL_ROOM, views[0][0]) < 10
    assert (report["complete"], report["world"]["level"], report["mesh"]["frames"]) == (
        True,
        True,
        8,
    )
    assert report["files"][3] == {"timestamp": 3, "color": "color/3.png", "depth": "depth/3.png"}
    assert f"{len(mesh.faces):,} triangles" in outcome.out
    assert f" on {report['device']}" in outcome.out
    assert {"reading", "fusion", "meshing", "writing"} <= report["timings"].keys()
    assert all(stage in outcome.err for stage in report["timings"])
    assert all(glimt.read_image(f"out/{name}").std() > 15 for name in OUTPUTS if "png" in name)
    located = glimt.RGBDTracker.load("out/map.npz").locate(*views[5])
    np.testing.assert_allclose(located.T_world_camera, T_LEVEL_ROOM @ TRUTH[5], atol=0.02)


def test_given_poses_keep_their_world_unless_it_is_to_be_levelled(command, room):
    flags = "scan", room, "--out", "out", *COARSE, "--poses", "poses.txt"
    outcome = command(*flags, "--frames", "1::2")
    assert (outcome.status, "note" in outcome.err) == (0, False)
    assert scanned(np.eye(4), np.s_[1::2], within=0.01)[0]["world"]["poses"] == "given"
    assert command(*flags, "--level").status == 0
    report, _ = scanned(T_LEVEL_ROOM)
    np.testing.assert_allclose(report["world"]["T_world_source"], T_LEVEL_ROOM, atol=0.01)


def test_poses_in_map_coordinates_lose_no_precision(command, room):
    far = pose_at((500_000, 5_000_000, 100), 1, 2, 3)
    np.save("far.npy", far @ TRUTH)
    assert (
        command("scan", room, "--out", "out", *COARSE, "--poses", "far.npy", "--colmap").status == 0
    )
    scanned(far, within=0.01)
    assert glimt.read_reconstruction("out").reprojection_errors().max() < 1e-3


@pytest.mark.parametrize(
    ("poses", "message"),
    [
        (np.linalg.inv(TRUTH), "world-to-camera poses: invert them"),
        (TRUTH @ np.diag([1, -1, -1, 1]), "as in OpenGL"),
        (TRUTH @ [[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]], "as in ROS"),
    ],
)
def test_poses_in_another_convention_are_noticed(room, poses, message):
    with pytest.warns(UserWarning, match=message):
        glimt.scan(room, poses=poses, voxel_size=0.04, align=False)


def test_the_function_reports_progress_and_leaves_no_crumbs(room, views):
    depth = views[0][1].copy()
    depth[60:70, 90:100] = 700  # a speck in the air
    glimt.write_image(room / "depth/0.png", depth)
    poses, calls = TRUTH.copy(), []
    poses[2] = np.nan
    options = {"poses": poses, "voxel_size": 0.02, "align": False}
    report = glimt.scan(room, progress=lambda *call: calls.append(call), **options)
    assert calls == [("Fusing", done, 7) for done in range(1, 8)]
    assert (report.fused, report.lost, report.files) == (7, {2: "no pose is given for it"}, [])
    assert distances_to_room(report.mesh.vertices).max() < 0.15
    assert distances_to_room(glimt.scan(room, min_area=0, **options).mesh.vertices).max() > 0.3
    copy = pickle.loads(pickle.dumps(report))
    np.testing.assert_array_equal(copy.mesh.faces, report.mesh.faces)


def test_coarse_voxels_do_not_make_the_whole_room_a_crumb(room):
    assert 3 < glimt.scan(room, poses=TRUTH, voxel_size=0.4, align=False).mesh.area < 16


def test_the_function_takes_the_readers_options_and_fuses_more_frames_than_it_keeps(
    room, views, monkeypatch
):
    (room / "camera.json").unlink()
    options = {"camera": CAMERA, "depth_scale": 0.001}
    reads, read = [], glimt.RGBDSequence.read
    monkeypatch.setattr(glimt.RGBDSequence, "read", lambda s, n: reads.append(n) or read(s, n))
    meshes = []
    for kept in (8, 3):
        monkeypatch.setattr(feeding, "_KEPT_BYTES", kept * sum(image.nbytes for image in views[0]))
        reads.clear()
        meshes.append(glimt.scan(room, voxel_size=0.04, **options).mesh)
        assert sorted(reads) == sorted([0, *range(8), *range(kept, 8)])
    np.testing.assert_array_equal(meshes[0].vertices, meshes[1].vertices)
    with pytest.raises(TypeError, match="give camera= to read_rgbd"):
        glimt.scan(glimt.read_rgbd(room, **options), camera=CAMERA)


@pytest.mark.parametrize("name", ["track", "scan"])
def test_the_keyframes_load_as_a_splatting_scene(command, room, views, name):
    pycolmap = pytest.importorskip("pycolmap")
    assert command(name, room, "--out", "out", *COARSE, "--colmap").status == 0
    report, model = (
        json.loads(Path("out/report.json").read_text()),
        pycolmap.Reconstruction("out/sparse/0"),
    )
    world = T_LEVEL_ROOM if name == "scan" else np.linalg.inv(TRUTH[0])
    (camera,) = model.cameras.values()
    assert (camera.model.name, *camera.params[2:]) == (
        "PINHOLE",
        camera.width / 2,
        camera.height / 2,
    )
    assert sorted(int(image.name[:-4]) for image in model.images.values()) == report["keyframes"]
    assert len(report["keyframes"]) > 2
    nerf = json.loads(Path("out/transforms.json").read_text())
    matrices = {frame["file_path"]: frame["transform_matrix"] for frame in nerf["frames"]}
    for image in model.images.values():
        pose, pixels = world @ TRUTH[int(image.name[:-4])], cv2.imread(f"out/images/{image.name}")
        np.testing.assert_allclose(image.cam_from_world().inverse().matrix(), pose[:3], atol=0.015)
        np.testing.assert_allclose(
            matrices[f"images/{image.name}"], pose * (1, -1, -1, 1), atol=0.015
        )
        assert cv2.imread(f"out/images_4/{image.name}").shape[:2] == (36, 48)
        x, y = np.int32([point.xy for point in image.points2D]).T
        colors = [model.points3D[point.point3D_id].color for point in image.points2D]
        assert len(colors) > 500
        assert np.corrcoef(pixels[y, x, ::-1].ravel(), np.ravel(colors))[0, 1] > 0.8
    model.update_point_3d_errors()
    assert model.compute_mean_reprojection_error() < 0.01
    assert len(trimesh.load(f"out/{nerf['ply_file_path']}").vertices) == model.num_points3D()


def test_a_folder_holds_one_run_and_keeps_the_users_files(command, refusal, room):
    flags = room, "--out", "out", *COARSE
    assert command("scan", *flags, "--poses", "poses.txt", "--colmap").status == 0
    for name in ("notes.txt", "sparse/0/points3D.ply"):  # the second is a splatting program's cache
        Path("out", name).write_text("mine")
    assert command("scan", *flags, "--poses", "poses.txt", "--colmap", "--frames", "7").status == 0
    assert [path.name for path in Path("out/images").iterdir()] == ["000000.jpg"]
    assert "would replace it" in refusal("scan", *flags, "--poses", "out/trajectory.txt")
    Path("out/images/mine.jpg").write_text("mine")
    assert "mine.jpg is not from an earlier run" in refusal("scan", *flags, "--colmap")
    assert command("track", *flags, "--frames", ":2").status == 0
    left = {path.name for path in Path("out").rglob("*")}
    assert left == {*OUTPUTS, "notes.txt", "images", "mine.jpg"} - {"mesh.ply", "mesh.png"}


def test_a_colmap_models_poses_go_by_the_photos_names(command, room):
    photos = {"camera_of": [0] * 3, "names": ["5.jpg", "sub/1.jpg", "other.jpg"], "sizes": [SIZE]}
    empty = {"observed_photo": [], "observed_point": [], "observed_xy": np.empty((0, 2))}
    model = glimt.Reconstruction(
        cameras=[CAMERA],
        T_camera_world=np.linalg.inv(TRUTH[[5, 1, 0]]),
        points=np.empty((0, 3)),
        **photos,
        **empty,
    )
    for path in ("model", "transforms.json"):
        glimt.write_reconstruction(path, model)
        assert command("scan", room, "--out", "out", *COARSE, "--poses", path).status == 0
        scanned(np.eye(4), [1, 5])
    twice = dataclasses.replace(model, names=["left/1.jpg", "right/1.jpg", "5.jpg"])
    glimt.write_reconstruction("model", twice)
    with pytest.raises(ValueError, match="2 photos named 1"):
        glimt.scan(room, poses="model")


def test_an_exported_model_gives_its_poses_back_to_the_same_frames(command, room):
    flags = "--frames", "1::2", "--poses", "poses.txt", "--keyframe-spacing", 0, "--colmap"
    assert command("scan", room, "--out", "first", *COARSE, *flags).status == 0
    for path in ("first/sparse/0", "first/transforms.json"):
        assert command("scan", room, "--out", "out", *COARSE, "--poses", path).status == 0
        scanned(np.eye(4), np.s_[1::2])


@pytest.mark.parametrize("poses", ["poses.txt", TRUTH, TRUTH[:5:2]])
def test_a_slice_gets_its_own_poses_whatever_the_frames_are_called(room, poses):
    for number in range(7, -1, -1):
        for kind in ("color", "depth"):
            (room / f"{kind}/{number}.png").rename(room / f"{kind}/{number + 1}.png")
    poses = room.parent / poses if isinstance(poses, str) else poses
    report = glimt.scan(glimt.read_rgbd(room)[:5:2], poses=poses, voxel_size=0.04, align=False)
    np.testing.assert_allclose(report.trajectory.T_world_camera, TRUTH[:5:2], atol=1e-9)


def test_depth_from_a_second_camera_in_a_bag_or_by_flags(command, room, views):
    sensor, offset = Room(size=(96, 160), focal=100), pose_at((0.08, 0.01, 0), 0.06, -0.04, 0.02)
    recorder, camera = Recorder("mcap"), sensor.camera
    recorder.info("/camera/color/camera_info", CAMERA, SIZE)
    recorder.info("/camera/depth/camera_info", camera, sensor.size, frame="depth")
    recorder.tf("/tf_static", ("eye", "depth", offset))
    for number, (pose, (color, _)) in enumerate(zip(TRUTH, views, strict=True)):
        depth = sensor.view(pose @ offset)[1]
        glimt.write_image(room / f"depth/{number}.png", depth)
        recorder.image(COLOR, START + number / 8, color, "rgb8")
        recorder.image(DEPTH, START + number / 8, depth, "16UC1", frame="depth")
    outcome = command("scan", recorder.write(Path("walk")), "--out", "out", *COARSE)
    assert (outcome.status, f"Colour is {COLOR}, and depth {DEPTH}" in outcome.out) == (0, True)
    report, _ = scanned(T_LEVEL_ROOM, within=0.02)
    assert report["files"][2]["depth"] == f"{DEPTH[1:]}/2"
    np.testing.assert_allclose(report["calibration"]["T_color_depth"], offset, atol=1e-9)

    numbers = ",".join(map(str, [*offset[:3, 3], *Rotation.from_matrix(offset[:3, :3]).as_quat()]))
    np.savetxt("offset.txt", offset)
    both = {"color": {"K": CAMERA.matrix.tolist()}, "depth": {"K": camera.matrix.tolist()}}
    Path("both.json").write_text(json.dumps(both))
    for flags in (
        (
            "--depth-intrinsics",
            camera.fx,
            camera.fy,
            camera.cx,
            camera.cy,
            "--depth-to-color",
            numbers,
        ),
        ("--depth-camera", "both.json", "--depth-to-color", "offset.txt"),
    ):
        assert (
            command("scan", room, "--out", "out", *COARSE, "--poses", "poses.txt", *flags).status
            == 0
        )
        mesh = scanned(np.eye(4))[1]
        assert color_error(mesh, np.eye(4), views[0][0]) < 10


def test_the_calibration_that_is_found_colours_the_mesh(data):
    sequence = glimt.read_rgbd(data / "rgbd/7scenes_kitchen")[::4]
    truth, frame, errors = sequence.ground_truth(), sequence[3], []
    for align in (True, False):
        found = glimt.scan(sequence, poses=truth, voxel_size=0.02, align=align).mesh
        mesh = trimesh.Trimesh(found.vertices, vertex_colors=found.colors, process=False)
        # The colour camera's focal length, as structure from motion finds it.
        errors.append(
            color_error(mesh, np.eye(4), frame.color, glimt.Camera(526, 526, 320, 240), truth[3])
        )
    assert errors[0] < 0.8 * errors[1]


def test_a_phone_held_upright_is_levelled_by_its_gravity(command, tmp_path):
    camera, lidar = Room(size=(288, 384)), Room(size=(72, 96))
    held = TRUTH @ pose_at((0, 0, 0), roll=-np.pi / 2)
    colors, depths = [camera.view(p)[0] for p in held], [lidar.view(p)[1] for p in held]
    arkit = pose_at((1, 2, 3), 0.5) @ np.diag([1, -1, -1, 1]) @ held  # y is up
    write_stray(tmp_path / "phone", camera.camera, colors, depths, arkit)
    for flags in (("--shrink", 2, "--colmap"), ("--poses", "phone/odometry.csv", "--level")):
        assert command("scan", "phone", "--out", "out", *COARSE, *flags).status == 0
        found = glimt.read_trajectory("out/trajectory.txt").T_world_camera
        np.testing.assert_allclose(found, T_LEVEL_ROOM @ held, atol=0.025)
        if "--colmap" in flags:
            assert glimt.read_image("out/images/000000.jpg").shape == (288, 384, 3)


@pytest.mark.parametrize("flags", [(), ("--poses", "poses.txt", "--level")])
def test_a_damaged_frame_is_named_and_left_out(command, room, flags):
    (room / "depth/3.png").write_bytes(b"")
    glimt.write_image(room / "color/5.png", np.zeros((72, 96, 3), np.uint8))
    outcome = command("scan", room, "--out", "out", *COARSE, *flags)
    assert (outcome.status, outcome.err.count("3.png"), outcome.err.count("5.png")) == (1, 1, 1)
    assert outcome.err.endswith("2 of 8 frames could not be read or used\n")
    report, _ = scanned(T_LEVEL_ROOM, [0, 1, 2, 4, 6, 7])
    assert ([lost["frame"] for lost in report["lost"]], report["complete"]) == ([3, 5], True)


@pytest.mark.parametrize(
    ("kind", "method", "placed"),
    [(glimt.RGBDTracker, "track", 4), (glimt.TSDFVolume, "integrate", 8)],
)
def test_an_interrupted_scan_has_the_frames_so_far(
    command, room, monkeypatch, request, kind, method, placed
):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    usual, calls = getattr(kind, method), iter(range(99))

    def interrupted(*arguments, **options):
        if next(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return usual(*arguments, **options)

    monkeypatch.setattr(kind, method, interrupted)
    outcome = command("scan", room, "--out", "out", *COARSE)
    assert (outcome.status, "stopped after 4 of 8 frames" in outcome.err) == (130, True)
    report, _ = scanned(T_LEVEL_ROOM, np.s_[:placed], within=0.02)
    assert (report["complete"], report["mesh"]["frames"]) == (False, 4)


def test_too_many_frames_are_refused_before_any_work(room):
    sequence = glimt.read_rgbd(room)
    with pytest.raises(ValueError, match=r"160,000 frames, and a scan at most 131,072: .* ::2"):
        glimt.scan(dataclasses.replace(sequence, files=sequence.files * 20_000))


def test_a_scan_that_fails_changes_nothing(command, room, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    flags = "scan", room, *COARSE, "--poses", "poses.txt", "--out"
    assert command(*flags, "out", "--colmap").status == 0
    before = state()
    with locked(Path("out")):
        assert "another run" in command(*flags, "out").err
    monkeypatch.setattr("glimt.pipelines.tracking.recording.results.write_report", full_disk)
    assert command(*flags, "out", "--level").status == command(*flags, "new/out").status == 1
    assert (state(), Path("new").exists()) == (before, False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--depth-scale", 1), "no motion could be tracked"),
        (
            ("--poses", "poses.txt", "--depth-scale", 1),
            "no surface was found in 8 frames with a med",
        ),
        (("--poses", "poses.txt", "--min-area", 1000), "lower --min-area"),
        (("--poses", "poses.txt", "--save-map"), "no map to save"),
        (("--poses", "few.txt"), "3 poses without timestamps, for 8 frames"),
        (("--poses", "late.txt"), "its times run from 50 to 50, and the frames' from 0 to 7"),
        (("--poses", "missing.txt"), "missing.txt: No such file"),
        (("--truncation", 40), "truncation=40"),
        (("--depth-to-color", "1,2"), "must be TX,TY,TZ"),
        (("--depth-intrinsics", 1, 1, 1, 1, "--depth-camera", "a"), "or --depth-camera, not both"),
        (("--color-topic", "/rgb"), "is for a ROS bag"),
        (("--out", "room.ply"), "must name a folder"),
        (("--shrink", 0), "shrink=0"),
        (("--colmap", "--out", "room"), "would mix its images with the recording's"),
    ],
)
def test_refusals(refusal, room, flags, message):
    np.savetxt("few.txt", TRUTH[:3].reshape(-1, 16))
    Path("late.txt").write_text("50 0 0 0 0 0 0 1\n")
    assert message in refusal("scan", room, "--out", "out", *COARSE, *flags)
    assert not Path("out").exists()
