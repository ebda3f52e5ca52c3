import dataclasses
import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import glimt
from glimt.geometry import poses
from glimt.io.colmap.model.encoding import quaternions_of
from tests import scenes
from tests.helpers import full_disk, run_python

FORMATS = ["binary", "text"]


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    return scenes.with_noise(scenes.orbit(rng, 7, 30, 3, list(scenes.CAMERAS.values())), rng)


@pytest.fixture
def pycolmap():
    return pytest.importorskip("pycolmap")


def assert_same_model(read, model):
    assert (read.cameras, read.names, read.sizes) == (model.cameras, model.names, model.sizes)
    for field in dataclasses.fields(model):
        if isinstance(expected := getattr(model, field.name), np.ndarray):
            np.testing.assert_allclose(getattr(read, field.name), expected, atol=1e-12, strict=True)


def mean_errors(model):
    return np.bincount(model.observed_point, model.reprojection_errors()) / model.track_lengths


def colmap_errors(model):
    return [model.points3D[i].error for i in sorted(model.points3D)]


def edit(path, change):
    path.write_bytes(change(path.read_text()).encode())


@pytest.mark.parametrize("kind", FORMATS)
def test_a_model_comes_back_whole(model, tmp_path, kind):
    named = dataclasses.replace(model, names=[f"été/{i}#.jpg" for i in range(6)] + ["12"])
    for written in named, model.select(points=[]), model.select(photos=[], points=[]):
        glimt.write_reconstruction(tmp_path / "sparse" / "0", written, format=kind)
        assert_same_model(glimt.read_reconstruction(tmp_path), written)


@pytest.mark.parametrize("kind", FORMATS)
def test_pycolmap_finds_our_errors(model, tmp_path, kind, pycolmap):
    glimt.write_reconstruction(
        tmp_path, scenes.shuffled(model, np.random.default_rng(1)), format=kind
    )
    theirs = pycolmap.Reconstruction(tmp_path)
    np.testing.assert_allclose(colmap_errors(theirs), mean_errors(model), atol=1e-9)
    theirs.update_point_3d_errors()
    np.testing.assert_allclose(colmap_errors(theirs), mean_errors(model), atol=1e-9)
    assert (theirs.cameras[1].height, theirs.cameras[1].width) == scenes.SIZE
    assert (theirs.points3D[5].color == model.colors[4]).all()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_camera_model_of_pycolmaps_rigs_is_read_or_refused_by_name(tmp_path, kind, pycolmap):
    options = pycolmap.SyntheticDatasetOptions(
        num_rigs=2, num_cameras_per_rig=2, num_frames_per_rig=2, num_points3D=20
    )
    theirs, refused = pycolmap.synthesize_dataset(options), []
    theirs.delete_point3D(3)
    for name, number in pycolmap.CameraModelId.__members__.items():
        if name == "INVALID":
            continue
        for camera in theirs.cameras.values():
            camera.model = number
            camera.params = pycolmap.Camera.create_from_model_id(1, number, 1200, 1000, 760).params
            for rank, index in enumerate(camera.extra_params_idxs()):
                camera.params[index] = 0.02 / (rank + 1)
        getattr(theirs, f"write_{kind}")(tmp_path)
        try:
            ours = glimt.read_reconstruction(tmp_path)
        except ValueError as error:
            refused.append((name, f"no camera model {name};" in str(error)))
            continue
        theirs.update_point_3d_errors()
        np.testing.assert_allclose(mean_errors(ours), colmap_errors(theirs), atol=1e-8)
    assert all(is_named for _, is_named in refused)
    assert len(pycolmap.CameraModelId.__members__) - 1 - len(refused) == 11


def test_writing_leaves_nothing_of_an_older_model(model, tmp_path, pycolmap):
    pycolmap.synthesize_dataset(pycolmap.SyntheticDatasetOptions()).write_binary(tmp_path)
    glimt.write_reconstruction(tmp_path, model, format="text")
    assert_same_model(glimt.read_reconstruction(tmp_path), model)
    assert pycolmap.Reconstruction(tmp_path).num_reg_images() == 7


def test_files_need_no_pycolmap(tmp_path):
    code = """
    import sys, glimt, numpy
    from tests import scenes
    glimt.write_reconstruction(sys.argv[1], scenes.orbit(numpy.random.default_rng(0)))
    print(len(glimt.read_reconstruction(sys.argv[1]).points), "pycolmap" in sys.modules)
    """
    assert run_python(code, tmp_path) == "200 False"


def test_a_full_disk_keeps_the_older_model(model, tmp_path):
    small = model.select(points=[0, 1])
    glimt.write_reconstruction(tmp_path, small)
    with full_disk(2500), pytest.raises(OSError, match=r"images\.bin"):
        glimt.write_reconstruction(tmp_path, model)
    assert_same_model(glimt.read_reconstruction(tmp_path), small)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("name", ["cameras.bin", "images.bin", "points3D.bin"])
def test_a_damaged_binary_file_is_named(model, tmp_path, name):
    glimt.write_reconstruction(tmp_path, model)
    whole = (tmp_path / name).read_bytes()
    cuts = [whole[:length] for length in range(0, len(whole), 37)]
    for damaged in *cuts, whole + b"\0", b"\xff" * 8 + whole[8:], whole[:8] + b"\xff" * 9999:
        (tmp_path / name).write_bytes(damaged)
        with pytest.raises(ValueError, match=name):
            glimt.read_reconstruction(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", " \t"),
        lambda text: text.replace("\n", " \n\n").rstrip(),
    ],
    ids=["windows", "tabs", "blank lines"],
)
def test_text_as_editors_save_it(model, tmp_path, change):
    glimt.write_reconstruction(tmp_path, model, format="text")
    for path in list(tmp_path.iterdir()):
        edit(path, change)
    assert_same_model(glimt.read_reconstruction(tmp_path / "images.txt"), model)


def test_poses_typed_by_hand(tmp_path):
    (tmp_path / "cameras.txt").write_text("7 SIMPLE_PINHOLE 640 480 500 320 240\n")
    (tmp_path / "images.txt").write_text(
        "9 1 0 0 0 0 0 1 7 my photo (2).jpg\n4 0.7071 0 0.7071 0 0 0 2 7 a b c\n\n"
    )
    (tmp_path / "points3D.txt").write_text("")
    model = glimt.read_reconstruction(tmp_path)
    assert model.cameras == (glimt.Camera(500, 500, 319.5, 239.5),)
    assert model.names == ("a b c", "my photo (2).jpg")
    np.testing.assert_allclose(model.centers, [[2, 0, 0], [0, 0, -1]], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("cameras", "322.75", "322,75", r"cameras\.txt: line 3 .* decimal points"),
        ("cameras", " 237.0", "", "camera 1: PINHOLE takes fx, fy, cx, cy, not 3"),
        ("cameras", "\n2 ", "\n1 ", "lists camera 1 twice"),
        ("cameras", "\n2 ", "\n9 ", "ring/1.jpg has camera 2"),
        ("images", "\n3 ", "\n30 ", "of image 3, which is not listed"),
        ("images", "\n3 0.", "\n3 5.", "the pose of ring/2.jpg"),
        ("points3D", "\n2 ", "\n2 x", r"points3D\.txt: line 4"),
    ],
)
def test_a_fault_in_text_is_named(model, tmp_path, name, old, new, message):
    glimt.write_reconstruction(tmp_path, model, format="text")
    edit(tmp_path / f"{name}.txt", lambda text: text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        glimt.read_reconstruction(tmp_path)


def test_points_that_were_deleted_by_hand_take_their_observations(model, tmp_path):
    glimt.write_reconstruction(tmp_path, model, format="text")
    edit(tmp_path / "points3D.txt", lambda text: text[: text.index("\n21 ")])
    with pytest.warns(UserWarning, match="30 observations"):
        assert_same_model(glimt.read_reconstruction(tmp_path), model.select(points=range(20)))


def test_what_a_path_cannot_mean_is_refused(model, tmp_path):
    with pytest.raises(FileNotFoundError, match="no model"):
        glimt.read_reconstruction(tmp_path)
    for number in "01":
        glimt.write_reconstruction(tmp_path / number, model)
    with pytest.raises(ValueError, match="several models"):
        glimt.read_reconstruction(tmp_path)
    with pytest.raises(ValueError, match="must be a folder"):
        glimt.write_reconstruction(tmp_path / "model.bin", model)


def test_names_and_sizes_that_colmap_cannot_take(model, tmp_path):
    for first, message in ("ring/1.jpg", "2 photos are named"), ("a\n2 b", "cannot hold"):
        named = dataclasses.replace(model, names=[first, *model.names[1:]])
        with pytest.raises(ValueError, match=message):
            glimt.write_reconstruction(tmp_path, named, format="text")
    with pytest.warns(UserWarning, match="no sizes"):
        glimt.write_reconstruction(tmp_path, dataclasses.replace(model, names=None, sizes=None))
    assert glimt.read_reconstruction(tmp_path).sizes[1] == scenes.SIZE


@pytest.mark.parametrize("photos", [[0, 6], [0, 1, 2, 3], [5]], ids=["one", "several", "fisheye"])
def test_transforms_json_comes_back(model, tmp_path, photos):
    part = model.select(photos=photos, observations=[])
    glimt.write_reconstruction(tmp_path / "transforms.json", part)
    assert_same_model(glimt.read_reconstruction(tmp_path), part)
    document = json.loads((tmp_path / "transforms.json").read_text())
    assert ("fl_x" in document) != ("fl_x" in document["frames"][0])
    assert ("fl_x" in document) == (len(part.cameras) == 1)


def test_transforms_json_has_nerfstudios_axes_and_pixels(tmp_path):
    exact = scenes.orbit(np.random.default_rng(0), cameras=[scenes.CAMERAS["pinhole"]])
    glimt.write_reconstruction(tmp_path / "transforms.json", exact)
    d = json.loads((tmp_path / "transforms.json").read_text())
    assert d["frames"][0]["file_path"] == "images/ring/0.jpg"
    matrices = np.array([frame["transform_matrix"] for frame in d["frames"]])[exact.observed_photo]
    x, y = exact.observed_xy.T + 0.5
    local = np.stack([(x - d["cx"]) / d["fl_x"], (d["cy"] - y) / d["fl_y"], -np.ones_like(x)], 1)
    rays = np.einsum("nij,nj->ni", matrices[:, :3, :3], local)
    points = glimt.read_cloud(tmp_path / d["ply_file_path"]).points[exact.observed_point]
    assert abs(np.cross(rays, points - matrices[:, :3, 3])).max() < 1e-9
    assert (np.vecdot(rays, points - matrices[:, :3, 3]) > 0).all()


def test_transforms_json_of_other_programs(tmp_path):
    def read(**entries):
        frames = [{"file_path": ".\\images\\a.png", "transform_matrix": np.eye(4).tolist()}]
        (tmp_path / "t.json").write_text(json.dumps({"frames": frames, "h": 600.0, **entries}))
        return glimt.read_reconstruction(tmp_path / "t.json")

    model = read(w=800.0, camera_angle_x=2 * np.arctan(0.5))
    assert (model.names, model.sizes) == (("a.png",), ((600, 800),))
    np.testing.assert_allclose(model.cameras[0].matrix[:2], [[800, 0, 399.5], [0, 800, 299.5]])
    for entries, message in (
        ({"fl_x": 500}, "lacks 'w'"),
        ({"camera_model": "EQUIRECTANGULAR"}, "no camera model EQUIRECTANGULAR"),
        ({"w": 800, "fl_x": 500, "k4": 0.1}, "k4"),
        ({"w": 800, "fl_x": 500, "k6": 0.1}, "more lens terms"),
        ({"w": 800, "fl_x": 500, "distortion_params": [0] * 6 + [0.1]}, "more lens terms"),
        ({"frames": 3}, "not nerfstudio's"),
    ):
        with pytest.raises(ValueError, match=message):
            read(**entries)
    assert read(w=800, fl_x=500, k1=0.1, k5=0).cameras[0].distortion == (0.1, 0, 0, 0)
    (tmp_path / "t.json").write_text("// a comment\n{}")
    with pytest.raises(ValueError, match="it is not JSON"):
        glimt.read_reconstruction(tmp_path / "t.json")


def test_lenses_that_transforms_json_cannot_hold_are_refused(model, tmp_path):
    for photos, message in ([4], "k4, k5 and k6"), ([0, 5], "both pinhole and fisheye"):
        with pytest.raises(ValueError, match=message):
            glimt.write_reconstruction(tmp_path / "t.json", model.select(photos=photos))
    assert not list(tmp_path.iterdir())


def test_quaternions_are_scipys_up_to_half_a_turn():
    axes = np.vstack([np.eye(3), np.random.default_rng(0).normal(size=(50, 3))])
    axes /= poses.lengths(axes)[:, None]
    turns = Rotation.from_rotvec(np.vstack([axes * angle for angle in (0, 1e-9, 1, 3, np.pi)]))
    found = quaternions_of(poses.from_parts(turns.as_matrix(), np.zeros((len(turns), 3))))
    expected = turns.as_quat()[:, [3, 0, 1, 2]]
    assert (found[:, 0] >= 0).all()
    signs = np.sign(np.vecdot(found, expected))[:, None]
    np.testing.assert_allclose(found, signs * expected, atol=1e-14)
