"""What is stored is what COLMAP would store, and its mappers can use it."""

import os
import shutil
import sys

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import IFDRational
from scipy.spatial import KDTree

import glimt
from benchmarks.scene import Walk, camera_tags
from glimt import build_colmap_database
from glimt.pipelines.colmap.mapping import MAPPERS
from tests.helpers import run_python
from tests.io.video.clips import encode
from tests.pipelines.collection.databases import contents, pairs_in, pycolmap, query


def test_kermit_through_the_mapper(data, database, tmp_path):
    photos = data / "photos" / "kermit"
    report = build_colmap_database(photos, database, map=tmp_path / "sparse")
    model = pycolmap.Reconstruction(tmp_path / "sparse" / "0")
    error = model.compute_mean_reprojection_error()
    assert model.num_reg_images() == 11
    assert model.num_points3D() >= 600
    assert error <= 0.5
    assert report.models == (
        glimt.SparseModel(tmp_path / "sparse" / "0", 11, model.num_points3D(), error),
    )
    (camera,) = model.cameras.values()
    assert camera.focal_length == pytest.approx(690, rel=0.05)


def misplacement(model, walk):
    """The furthest that a camera is from its true place, in steps of the walk."""
    images = list(model.images.values())
    found = np.array([image.projection_center() for image in images])
    truth = np.array([walk.pose(int(image.name[:4]))[1] for image in images])
    aligned = pycolmap.estimate_sim3d(found, truth) * found
    return np.linalg.norm(aligned - truth, axis=1).max() / 0.4


@pytest.mark.parametrize("mapper", ["incremental_mapping", "global_mapping"])
@pytest.mark.parametrize(
    ("count", "pairs"), [(10, "auto"), pytest.param(150, "similar", marks=pytest.mark.large)]
)
def test_the_mappers_find_the_true_poses(database, tmp_path, mapper, count, pairs):
    walk = Walk(count, (240, 320))
    walk.save(tmp_path / "photos")
    build_colmap_database(tmp_path / "photos", database, pairs=pairs, max_features=600)
    (tmp_path / "sparse").mkdir()
    models = getattr(pycolmap, mapper)(database, tmp_path / "photos", tmp_path / "sparse")
    (model,) = models.values()
    assert model.num_reg_images() == count
    assert misplacement(model, walk) < 0.15


def test_every_device_stores_the_same_bytes(device, walk, finished, database):
    build_colmap_database(walk, database, device=device)
    assert contents(database) == contents(finished)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Photos from many cameras, and COLMAP's database of them and glimt's."""
    folder = tmp_path_factory.mktemp("mixed")
    photos, picture = folder / "photos", Walk(1, (96, 128)).photo(0)
    (photos / "Åre 2" / "東").mkdir(parents=True)
    for orientation in range(1, 9):
        exif = camera_tags()
        exif[Base.Orientation] = orientation
        for name in ("{}.JPG", "Åre 2/{}.tif", "Åre 2/東/it's {}.png"):
            picture.save(photos / name.format(orientation), exif=exif, quality=95)
    canon = {Base.FocalLength: IFDRational(27, 5)}  # its sensor is in COLMAP's table
    plane = {
        **canon,
        Base.FocalPlaneXResolution: IFDRational(640000, 206),
        Base.FocalPlaneResolutionUnit: 2,
    }
    for name, model, details in [
        ("table", "Canon PowerShot G9", canon),
        ("plane", "Other", plane),
        ("unknown", "Other too", canon),
        (
            "zero",
            "Manual lens",
            {Base.FocalLength: IFDRational(0, 1), Base.FocalLengthIn35mmFilm: 0},
        ),
    ]:
        exif = Image.Exif()
        exif.update({Base.Make: "Canon", Base.Model: model})
        exif.get_ifd(IFD.Exif).update(details)
        picture.save(photos / f"{name}.jpg", exif=exif)
    exif = camera_tags(focal_35mm=50)
    exif.get_ifd(IFD.GPSInfo).update(
        {1: "S", 2: (33.0, 51.0, 30.5), 3: "W", 4: (70.0, 1.0, 2.0), 5: b"\1", 6: 12.5}
    )
    picture.save(photos / "zoomed with gps.jpg", exif=exif)
    picture.crop((0, 0, 101, 96)).save(photos / "cropped.jpg", exif=camera_tags())
    for name in ("bare.bmp", "bare.jpg"):
        picture.save(photos / name)
    pycolmap.extract_features(folder / "theirs.db", photos)
    build_colmap_database(photos, folder / "ours.db", pairs="sequential", overlap=1)
    with (
        pycolmap.Database.open(folder / "theirs.db") as theirs,
        pycolmap.Database.open(folder / "ours.db") as ours,
    ):
        names = sorted(image.name for image in theirs.read_all_images())
        assert len(names) == ours.num_images() == 32
        return [{name: described(db, name) for name in names} for db in (theirs, ours)]


def described(database, name):
    image = database.read_image_with_name(name)
    camera, frame = database.read_camera(image.camera_id), database.read_frame(image.frame_id)
    assert list(frame.data_ids) == [image.data_id]
    assert database.read_rig(frame.rig_id).ref_sensor_id == camera.sensor_id
    priors = [p for p in database.read_all_pose_priors() if p.corr_data_id == image.data_id]
    return {
        "camera": (camera.model, camera.width, camera.height, camera.has_prior_focal_length),
        "sharers": {i.name for i in database.read_all_images() if i.camera_id == image.camera_id},
        "numbers": [*camera.params, *(x for p in priors for x in (*p.position, *p.gravity))],
        "system": [prior.coordinate_system for prior in priors],
        "keypoints": database.read_keypoints(image.image_id),
        "descriptors": database.read_descriptors(image.image_id).data.astype(float),
    }


def test_cameras_rigs_and_priors_are_colmaps(mixed):
    from_exif = [mixed[0][f"{name}.jpg"]["camera"][-1] for name in ("table", "plane", "unknown")]
    assert from_exif == [True, True, False]
    for (name, theirs), ours in zip(mixed[0].items(), mixed[1].values(), strict=True):
        for key in ("camera", "sharers", "system"):
            assert ours[key] == theirs[key], name
        np.testing.assert_allclose(ours["numbers"], theirs["numbers"], rtol=1e-6, err_msg=name)


def test_features_are_colmaps_however_the_photo_is_turned(mixed):
    for (name, theirs), ours in zip(mixed[0].items(), mixed[1].values(), strict=True):
        # Near in place, and in the frame's first column, which is the scale and the direction.
        a, b = (side["keypoints"][:, [0, 1, 2, 4]] for side in (ours, theirs))
        distances, partners = KDTree(b).query(a)
        shared = distances < 0.7
        assert shared.mean() > 0.4, name
        offsets = ours["keypoints"][shared] - theirs["keypoints"][partners[shared]]
        assert np.abs(np.median(offsets, axis=0)).max() < 0.06, name
        products = ours["descriptors"][shared] * theirs["descriptors"][partners[shared]]
        assert np.median(products.sum(axis=1)) / 512**2 > 0.95, name


def test_geometries_are_colmaps(walk, earlier, tmp_path):
    shutil.copy(earlier, tmp_path / "theirs.db")
    query(tmp_path / "theirs.db", "DELETE FROM two_view_geometries")
    pycolmap.geometric_verification(tmp_path / "theirs.db")
    kinds = pycolmap.TwoViewGeometryConfiguration
    with (
        pycolmap.Database.open(tmp_path / "theirs.db") as theirs,
        pycolmap.Database.open(earlier) as ours,
    ):
        for second in (2, 3, 4):
            geometry = ours.read_two_view_geometry(1, second)
            mine, colmaps = (
                set(map(tuple, g.inlier_matches))
                for g in (geometry, theirs.read_two_view_geometry(1, second))
            )
            assert len(mine & colmaps) > 0.95 * len(mine | colmaps)
            a, b = (
                ours.read_keypoints(i)[column, :2]
                for i, column in zip((1, second), geometry.inlier_matches.T, strict=True)
            )
            if geometry.config not in (kinds.PLANAR, kinds.PLANAR_OR_PANORAMIC):
                errors = pycolmap.compute_squared_sampson_error(a, b, geometry.F)
                assert np.median(errors) < 0.1
        apart = ours.read_two_view_geometry(1, 10)
        assert (apart.config, len(ours.read_matches(1, 10))) == (kinds.DEGENERATE, 0)


def test_one_camera_for_each_size(photos, database):
    Image.open(photos / "0001.jpg").save(photos / "0001.jpg", exif=camera_tags("Other", 80))
    Image.open(photos / "0002.jpg").rotate(90, expand=True).save(photos / "0002.jpg")
    with pytest.warns(UserWarning, match="2 sizes"):
        build_colmap_database(photos, database, single_camera=True, camera_model="pinhole")
    assert [row[2] for row in contents(database)["images"]] == [1, 1, 2, *[1] * 7]
    assert query(database, "SELECT model, width FROM cameras") == [(1, 160), (1, 120)]


def test_large_photos_keep_their_coordinates(database, tmp_path):
    """A JPEG is decoded at a quarter of its size here, and a PNG has octaves skipped."""
    (tmp_path / "photos").mkdir()
    picture = Walk(1, (120, 160)).photo(0).resize((641, 483), Image.Resampling.BICUBIC)
    for name in ("a.jpg", "b.png"):
        picture.save(tmp_path / "photos" / name, quality=95)
    build_colmap_database(tmp_path / "photos", database, max_size=200)
    with pycolmap.Database.open(database) as stored:
        assert {(c.width, c.height) for c in stored.read_all_cameras()} == {(641, 483)}
        first, second = stored.read_two_view_geometry(1, 2).inlier_matches.T
        offsets = stored.read_keypoints(1)[first] - stored.read_keypoints(2)[second]
    assert len(offsets) > 40
    assert np.abs(np.median(offsets, axis=0)).max() < 0.15


def test_stray_files_and_bad_photos_stop_nothing(photos, finished):
    (photos / "zz cut.jpg").write_bytes((photos / "0000.jpg").read_bytes()[:3000])
    (photos / "zz empty.png").touch()
    (photos / "zz lost.jpg").symlink_to("nowhere")
    (photos / "loop").symlink_to(photos)
    Image.new("L", (40, 30)).save(photos / "zz blank.png")
    Image.new("L", (1, 1)).save(photos / "zz dot.png")
    for name in ("notes.txt", "a.CR2", "b.cr2", "._0000.jpg", ".DS_Store"):
        (photos / name).write_text("stray")
    database = photos / "zz"
    for _ in range(2):  # the second run finds the first one's files among the photos
        with pytest.warns(UserWarning, match="cannot read zz") as said:
            report = build_colmap_database(photos, database, picture=photos / "my.graph.png")
        assert list(report.unreadable) == ["zz cut.jpg", "zz empty.png", "zz lost.jpg"]
        assert len(said) == 3
        assert report.passed_over == {".cr2": 2, ".txt": 1}
        assert (report.photos, report.isolated) == (12, ("zz blank.png", "zz dot.png"))
        assert report.groups == (tuple(f"{i:04}.jpg" for i in range(10)),)
    assert contents(database)["descriptors"][:10] == contents(finished)["descriptors"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_colmap_cannot_hold(photos, database):
    os.rename(photos / "0009.jpg", os.fsencode(photos) + b"/\xe5re.jpg")
    os.rename(photos / "0008.jpg", os.fsencode(photos) + b"/\xf6re.jpg")
    with pytest.warns(UserWarning, match="re.jpg: its name is not UTF-8"):
        report = build_colmap_database(photos, database)
    assert (report.photos, list(report.unreadable)) == (8, [r"\udce5re.jpg", r"\udcf6re.jpg"])


def test_a_format_that_colmap_cannot_read_still_gets_its_camera(photos, database):
    Image.open(photos / "0009.jpg").save(photos / "0010.webp", exif=camera_tags())
    with pytest.warns(UserWarning, match="COLMAP cannot read the format of 0010.webp"):
        assert len(build_colmap_database(photos, database).groups[0]) == 11
    assert query(database, "SELECT prior_focal_length FROM cameras") == [(1,)]


def test_a_video(database, tmp_path):
    walk = Walk(9, (120, 160))
    frames = [np.rot90(walk.photo(index), -1).copy() for index in range(9)]
    video = encode(tmp_path / "my clip.mp4", frames, turn=(90,))
    report = build_colmap_database(video, database, frame_step=2)
    names = tuple(f"my clip_{number:06}.jpg" for number in (0, 2, 4, 6, 8))
    assert (report.folder, report.groups) == (tmp_path / "my clip-frames", (names,))
    assert query(database, "SELECT width, height FROM cameras") == [(160, 120)]
    saved = glimt.read_image(report.folder / names[2]).mean(axis=2)
    assert np.corrcoef(saved.ravel(), np.mean(walk.photo(4), axis=2).ravel())[0, 1] > 0.8

    (report.folder / names[3]).unlink()
    before = {name: (report.folder / name).stat().st_ctime_ns for name in names if name != names[3]}
    assert build_colmap_database(video, database, frame_step=2).new_photos == 0
    assert before == {name: (report.folder / name).stat().st_ctime_ns for name in before}
    with pytest.raises(ValueError, match="frame_step=2, not 4"):
        build_colmap_database(video, database, frame_step=4)

    encode(video, frames[::-1], turn=(90,))
    with pytest.raises(ValueError, match="another video"):
        build_colmap_database(video, database, frame_step=2)
    assert build_colmap_database(video, database, frame_step=4, update=True).new_photos == 3
    assert len(pairs_in(database)) == 3

    walk.photo(0).save(report.folder / names[0])
    with pytest.raises(ValueError, match="not a frame that glimt saved"):
        build_colmap_database(video, database, frame_step=4, update=True)


def test_models_are_made_once_and_nobody_elses_are_replaced(database, tmp_path):
    photos, sparse, tasks = tmp_path / "photos", tmp_path / "sparse", set()
    last = Walk(6, (240, 320)).save(photos)[-1].rename(tmp_path / "0005.jpg")

    def placed():
        tasks.clear()
        report = build_colmap_database(
            photos, database, map=sparse, max_features=600, progress=lambda t, *_: tasks.add(t)
        )
        return [model.photos for model in report.models], "Mapping" in tasks

    assert [placed(), placed()] == [([5], True), ([5], False)]
    last.rename(photos / last.name)
    assert placed() == ([6], True)
    query(database, "UPDATE cameras SET prior_focal_length = 0")
    assert placed() == ([6], True)
    (sparse / "0" / "cameras.bin").write_bytes(b"refined since")
    with pytest.raises(ValueError, match="not of a model that glimt wrote"):
        placed()


def test_another_mapper_makes_the_models_again(database, tmp_path):
    walk, sparse, written = Walk(5, (240, 320)), tmp_path / "sparse", set()
    walk.save(tmp_path / "photos")
    for mapper in MAPPERS:
        options = {"map": sparse, "mapper": mapper, "max_features": 600}
        report = build_colmap_database(tmp_path / "photos", database, **options)
        assert [model.photos for model in report.models] == [5]
        assert misplacement(pycolmap.Reconstruction(sparse / "0"), walk) < 0.15
        written.add((sparse / "0" / "images.bin").read_bytes())
    assert len(written) == len(MAPPERS)


def test_a_mapper_that_fails_leaves_the_earlier_models(database, tmp_path, monkeypatch):
    photos, sparse = tmp_path / "photos", tmp_path / "sparse"
    Walk(5, (240, 320)).save(photos)
    options = {"map": sparse, "max_features": 600}
    models = build_colmap_database(photos, database, **options).models
    before = (sparse / "0" / "images.bin").read_bytes()
    monkeypatch.setattr(pycolmap, "global_mapping", lambda *_: None)
    with pytest.warns(UserWarning, match="keeps an earlier run's models"):
        assert build_colmap_database(photos, database, mapper="global", **options).models == ()
    assert (sparse / "0" / "images.bin").read_bytes() == before
    assert build_colmap_database(photos, database, **options).models == models


def test_the_largest_model_is_number_0(walk, earlier, tmp_path, monkeypatch):
    def with_a_false_start(database, photos, folder, *_, **__):
        for number, frames in enumerate((3, 9, 5)):
            options = pycolmap.SyntheticDatasetOptions(num_rigs=1, num_frames_per_rig=frames)
            (folder / str(number)).mkdir()
            pycolmap.synthesize_dataset(options).write(folder / str(number))

    monkeypatch.setattr(pycolmap, "incremental_mapping", with_a_false_start)
    models = build_colmap_database(walk, earlier, map=tmp_path / "sparse").models
    assert [(model.folder.name, model.photos) for model in models] == [("0", 9), ("1", 5), ("2", 3)]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_loading_pycolmap_leaves_zlib_and_sigterm_working():
    code = """
    import os, signal
    from glimt.io.colmap.library import pycolmap
    signal.signal(signal.SIGTERM, lambda *_: print("handled"))
    pycolmap()
    import zlib
    print(len(zlib.decompress(zlib.compress(bytes(999)))))
    os.kill(os.getpid(), signal.SIGTERM)
    """
    assert run_python(code).split() == ["999", "handled"]


def test_a_video_cut_short_gives_the_frames_before(database, tmp_path):
    walk = Walk(6, (120, 160))
    frames = [np.array(walk.photo(index)) for index in range(6)]
    video = encode(tmp_path / "clip.y4m", frames, codec="wrapped_avframe")
    video.write_bytes(video.read_bytes()[:-5000])
    with pytest.warns(UserWarning, match="going on with the frames before|assuming") as said:
        assert len(build_colmap_database(video, database).groups[0]) == 5
    assert any("frame 5" in str(warning.message) for warning in said)


@pytest.mark.skipif(sys.platform == "win32", reason="it refuses such names")
@pytest.mark.parametrize("name", [":memory:", "file:a?mode=ro", "50% [a].db"])
def test_a_databases_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Walk(4, (240, 320)).save(tmp_path / "[photos]")
    report = build_colmap_database("[photos]", name, map="[models]", max_features=400)
    assert [model.photos for model in report.models] == [4]
    assert {path.name for path in tmp_path.iterdir()} == {name, "[photos]", "[models]"}


def test_a_photo_past_the_limit_is_refused_from_its_header(photos, database):
    with (photos / "ortho.pgm").open("wb") as file:
        file.write(b"P5 60000 60000 255\n")
        file.truncate(60000**2 if sys.platform == "linux" else 1000)  # where that takes no room
    with pytest.warns(UserWarning, match="cannot read ortho.pgm: .* exceeds limit"):
        assert build_colmap_database(photos, database, pairs="sequential", overlap=1).photos == 10


def test_names_beyond_ascii_are_drawn_apart(database, tmp_path):
    pictures = set()
    for name in "Bär", "Bür", "東京", "大阪":
        (tmp_path / name).mkdir()
        Image.new("L", (40, 30)).save(tmp_path / name / f"{name}.png")
        build_colmap_database(tmp_path / name, tmp_path / f"{name}.db", picture=tmp_path / "a.bmp")
        pictures.add((tmp_path / "a.bmp").read_bytes())
    assert len(pictures) == 4


def test_pixels_that_are_not_square_get_a_note(database, tmp_path):
    header = b"YUV4MPEG2 W16 H16 F30:1 A4:3 Cmono XCOLORRANGE=FULL\nFRAME\n"
    (tmp_path / "clip.y4m").write_bytes(header + bytes(256))
    with pytest.warns(UserWarning, match=r"not square \(aspect 4:3\)"):
        build_colmap_database(tmp_path / "clip.y4m", database)
