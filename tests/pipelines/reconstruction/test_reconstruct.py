"""`glimt.reconstruct` as a whole, on rendered photos."""

import json
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

import glimt
from benchmarks.scene import Walk, camera_tags
from tests.helpers import full_disk, run_python
from tests.io.video.clips import encode
from tests.pipelines.reconstruction.checks import (
    assert_same_model,
    files_in,
    misplacement,
    reconstruct,
)

# Each is one of the walk's photos, stored with this EXIF orientation.
AWKWARD = {
    "a/1.jpg": 1,
    "b/1.jpg": 3,
    "a/1.png": 6,
    "my photo (2).jpg": 8,
    "Å.5.jpg": 1,
    "z.png": 1,
}
TURNS = {1: 0, 3: 180, 6: 90, 8: 270}


@pytest.fixture(scope="module")
def scene(walk, tmp_path_factory):
    """Its folder, and its report. The walk goes 10 m a step to the east, and looks north."""
    photos = tmp_path_factory.mktemp("awkward")
    for index, (name, orientation) in enumerate(AWKWARD.items()):
        picture, exif = walk.photo(index), camera_tags()
        east, down, north = 25 * walk.pose(index)[1]
        exif[Base.Orientation] = orientation
        fix = {1: "N", 2: (north / 110574,), 3: "E", 4: (10 + east / 111320,), 6: 50 - down}
        exif.get_ifd(IFD.GPSInfo).update(fix)
        if name == "z.png":
            picture.putalpha(Image.linear_gradient("L").resize(picture.size).point(lambda v: 9 * v))
        (photos / name).parent.mkdir(exist_ok=True)
        picture.rotate(TURNS[orientation], expand=True).save(photos / name, exif=exif, quality=95)
    return photos / "scene", reconstruct(photos, out=photos / "scene")


def test_the_poses_and_the_colours_are_true(usual, walk):
    (model,) = usual.models
    assert (len(model.names), usual.left_out, usual.georeferences) == (6, {}, (None,))
    assert misplacement(model, walk) < 0.05
    assert model.cameras[0].fx == pytest.approx(walk.focal, rel=0.02)
    assert (model.T_camera_world[:, 1, 2] < -0.98).all()  # each photo's down is the world's
    rows = model.observed_photo == 0
    x, y = np.rint(model.observed_xy[rows]).astype(int).T
    seen = np.array(walk.photo(0), int)[y, x]
    assert np.median(abs(seen - model.colors[model.observed_point[rows]])) < 8
    assert_same_model(pickle.loads(pickle.dumps(usual)).models[0], model)


def test_gps_gives_metres_and_north(scene, walk):
    _, report = scene
    (model,), (place,) = report.models, report.georeferences
    truth = 25 * np.array([walk.pose([*AWKWARD].index(name))[1] for name in model.names])
    origin = 111320 * (place.longitude - 10), 110574 * place.latitude, place.altitude - 50
    np.testing.assert_allclose(model.centers + origin, truth[:, [0, 2, 1]] * (1, 1, -1), atol=2)
    assert (place.photos, place.error < 0.5) == (6, True)


def test_the_folder_is_as_splatting_programs_need_it(scene, walk):
    out, _ = scene
    document, model = json.loads((out / "report.json").read_bytes()), glimt.read_reconstruction(out)
    assert sorted(document["originals"].values()) == sorted(AWKWARD)
    assert len({name.partition(".")[0].lower() for name in model.names}) == 6
    for suffix in "", "_2", "_4", "_8":
        assert {path.name for path in (out / f"images{suffix}").iterdir()} == set(model.names)
    for name, camera in zip(model.names, model.camera_of, strict=True):
        original, copy = document["originals"][name], Image.open(out / "images" / name)
        assert (copy.size, model.sizes[camera], dict(copy.getexif())) == (
            (320, 240),
            (240, 320),
            {},
        )
        assert (model.cameras[camera].cx, model.cameras[camera].cy) == (159.5, 119.5)
        assert copy.mode == ("RGBA" if original == "z.png" else "RGB")
        pictures = copy, walk.photo([*AWKWARD].index(original))
        assert np.corrcoef([np.ravel(p.convert("L").reduce(16)) for p in pictures])[0, 1] > 0.8
    assert (model.T_camera_world[:, 1, 2] < -0.98).all()

    nerf = glimt.read_reconstruction(out / "transforms.json")
    assert nerf.names == model.names
    np.testing.assert_allclose(nerf.T_camera_world, model.T_camera_world, atol=1e-9)
    assert len(nerf.points) == document["models"][0]["points"]
    assert [path.name for path in out.rglob("*.ply")] == ["points.ply"]
    assert min(out.rglob("cameras.bin")).parent == out / "sparse" / "0"
    assert glimt.read_image(out / "scene.png").std() > 5


def test_pycolmap_finds_the_errors_that_the_report_states(scene):
    pycolmap = pytest.importorskip("pycolmap")
    out, report = scene
    document = json.loads((out / "report.json").read_bytes())
    assert (document["format"], document["version"]) == ("glimt.reconstruction", 1)
    (stated,) = document["models"]
    assert (stated["error"], stated["unit"]) == (report.errors[0], "metre")
    for entry in stated, stated["undistorted"]:
        model = pycolmap.Reconstruction(out / entry["folder"])
        model.update_point_3d_errors()
        assert model.compute_mean_reprojection_error() == pytest.approx(entry["error"], rel=1e-6)
        assert model.num_reg_images() == 6
    assert {camera.model_name for camera in model.cameras.values()} == {"PINHOLE"}


def test_a_second_run_passes_over_the_first_ones_results_and_replaces_them(photos, usual):
    (masks := photos / "masks").mkdir()
    for path in photos.glob("*.jpg"):
        Image.new("L", (32, 24), 255).save(masks / f"{path.name}.png")
    reconstruct(photos, out=photos / "scene", masks=masks)
    frames = json.loads((photos / "scene" / "transforms.json").read_bytes())["frames"]
    assert all((photos / "scene" / frame["mask_path"]).exists() for frame in frames)
    shutil.rmtree(masks)
    assert_same_model(
        *(r.models[0] for r in (usual, reconstruct(photos, out=photos / "scene", undistort=False)))
    )
    names = {path.name for path in (photos / "scene").iterdir()}
    assert names == {".glimt-scene", "unrectified", "points.ply", "report.json", "scene.png"}


def test_a_full_disk_leaves_the_earlier_scene(photos, tmp_path):
    reconstruct(photos, out=tmp_path / "scene")
    before = files_in(tmp_path / "scene")
    with full_disk(5000), pytest.raises(OSError, match=r"scene.images.0000\.jpg"):
        reconstruct(photos, out=tmp_path / "scene")
    assert files_in(tmp_path / "scene") == before


def test_two_scenes_a_stray_a_panorama_and_a_bad_file(photos, tmp_path):
    Walk(4, (240, 320), seed=1).save(photos / "other")
    stray = Walk(1, (160, 320), seed=2).photo(0)
    stray.save(photos / "stray.png")
    stray.save(photos / "round.jpg", xmp=b'GPano:ProjectionType="equirectangular"')
    (photos / "bad.jpg").write_text("no photo")
    with pytest.warns(UserWarning, match="cannot read bad.jpg|360-degree"):
        report = reconstruct(photos, out=tmp_path / "scene")
    assert [len(model.names) for model in report.models] == [6, 4]
    assert (report.photos, list(report.left_out)) == (13, ["bad.jpg", "round.jpg", "stray.png"])
    assert "panorama" in report.left_out["round.jpg"]
    second = glimt.read_reconstruction(tmp_path / "scene" / "sparse" / "1")
    assert all((tmp_path / "scene" / "images" / name).exists() for name in second.names)


def test_frames_as_a_folder_share_one_camera(walk, tmp_path):
    for index in range(6):
        walk.photo(index).save(tmp_path / f"{index}.png")
    (camera,) = reconstruct(tmp_path).models[0].cameras
    assert camera.fx == pytest.approx(walk.focal, rel=0.05)


@pytest.mark.parametrize(("zoomed", "seed"), [([3], 0), ([4, 5, 6, 7], 1), ([4, 5, 6, 7], 2)])
def test_photos_of_another_zoom_share_none(tmp_path, zoomed, seed):
    walk = Walk(8, (240, 320))
    for index in range(8):
        box = (40, 30, 280, 210) if index in zoomed else None
        walk.photo(index).resize((320, 240), box=box).save(tmp_path / f"{index}.png")
    (model,) = reconstruct(tmp_path, seed=seed).models
    focals = np.array([model.cameras[camera].fx for camera in model.camera_of])
    expected = [4 / 3 if index in zoomed else 1 for index in range(8)]
    np.testing.assert_allclose(focals / focals[0], expected, rtol=0.03)


@pytest.mark.parametrize("is_given", [False, True])
def test_a_fisheye(tmp_path, is_given):
    walk, lens = Walk(8, (360, 480)), glimt.Camera(190, 190, 159.5, 119.5, model="fisheye")
    walk.focal = 190
    pinhole = glimt.Camera(190, 190, 239.5, 179.5)
    for index in range(8):
        bent = glimt.undistort(np.array(walk.photo(index)), pinhole, target=lens, size=(240, 320))
        glimt.write_image(tmp_path / f"{index}.png", bent)
    (model,) = reconstruct(
        tmp_path, camera_model="fisheye", camera=lens if is_given else None
    ).models
    assert (len(model.names), model.cameras[0].model) == (8, "fisheye")
    assert model.cameras[0].fx == pytest.approx(190, rel=0.05)
    assert misplacement(model, walk) < 0.1


def test_a_given_camera_is_kept_if_asked(walk, walk_folder, tmp_path):
    camera = glimt.Camera(walk.focal + 3, walk.focal + 3, 159.5, 119.5)
    assert reconstruct(walk_folder, camera=camera).models[0].cameras != (camera,)
    assert reconstruct(walk_folder, camera=camera, fix_camera=True).models[0].cameras == (camera,)
    doubled = {"fx": 2 * camera.fx, "fy": 2 * camera.fy, "cx": 319.5, "cy": 239.5}
    (tmp_path / "camera.json").write_text(json.dumps(doubled | {"width": 640, "height": 480}))
    with pytest.warns(UserWarning, match="640x480, and these are 320x240: it is scaled"):
        report = reconstruct(walk_folder, camera=tmp_path / "camera.json", fix_camera=True)
    assert report.models[0].cameras == (camera,)


def test_a_pinhole_is_not_taken_for_a_fisheye(walk_folder):
    camera = glimt.Camera(190, 190, 159.5, 119.5, distortion=(0.1, 0, 0, 0))
    with pytest.raises(ValueError, match="is a fisheye, but the given camera is a pinhole"):
        reconstruct(walk_folder, camera=camera, camera_model="fisheye")


def test_a_video_needs_no_step(walk, tmp_path):
    frames = [np.array(walk.photo(index)) for index in range(6) for _ in range(3)]
    video, out = encode(tmp_path / "my walk.mp4", frames), tmp_path / "scene"
    report = reconstruct(video, out=out)
    (model,) = report.models
    assert (len(model.cameras), len(model.names)) == (1, 6)
    assert misplacement(model, walk, lambda name: int(name[-10:-4]) // 3) < 0.1
    assert all((report.folder / name).exists() for name in model.names)
    assert min(out.rglob("*.jpg")).parent == out / "images"
    assert reconstruct(video).folder is None


def test_it_needs_no_pycolmap(walk_folder, tmp_path):
    code = """
    import sys
    sys.modules.update(dict.fromkeys(["pycolmap", "av", "cv2", "skimage", "matplotlib", "dask"]))
    sys.modules["scipy.optimize"] = None  # it is slow to import
    import glimt
    print(glimt.reconstruct(sys.argv[1], out=sys.argv[2], max_features=500))
    """
    assert "6 of 6 photos" in run_python(code, walk_folder, tmp_path / "scene")
