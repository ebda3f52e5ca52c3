"""`glimt.reconstruct` with a database: its own, and other programs'."""

import shutil
import sys

import numpy as np
import pytest

import glimt
from benchmarks.scene import Walk
from tests.pipelines.collection.databases import pycolmap, query
from tests.pipelines.reconstruction.checks import (
    assert_same_model,
    files_in,
    misplacement,
    reconstruct,
)


def test_a_stopped_run_and_added_photos_give_the_model_of_a_run_without(tmp_path):
    walk, photos, out = Walk(15, (180, 240)), tmp_path / "photos", tmp_path / "scene"
    options, totals = {"out": out, "undistort": False, "database": out / "scene.db"}, {}

    def stop(task, done, total):
        if task == "Matching pairs" and done:
            raise KeyboardInterrupt

    walk.save(photos, range(2, 15))
    with pytest.raises(KeyboardInterrupt):
        reconstruct(photos, **options, progress=stop)
    walk.save(photos, [0, 1])
    resumed = reconstruct(photos, **options, progress=lambda t, _, total: totals.update({t: total}))
    assert totals["Finding features"] == 2
    assert resumed.pairs < 15 * 14 / 2
    assert_same_model(resumed.models[0], reconstruct(photos).models[0])
    totals.clear()
    reconstruct(photos, **options, progress=lambda task, _, total: totals.update({task: total}))
    assert not {"Finding features", "Matching pairs"} & set(totals)


def test_the_database_of_glimt_colmap_serves_with_its_calibration(walk_folder, usual, tmp_path):
    database = tmp_path / "scene.db"
    glimt.build_colmap_database(walk_folder, database, max_features=500)
    assert_same_model(reconstruct(walk_folder, database=database).models[0], usual.models[0])
    with pytest.raises(ValueError, match="no calibrated camera"):
        reconstruct(walk_folder, database=database, fix_camera=True)
    query(
        database, f"UPDATE cameras SET params = x'{np.array([325.0, 160, 120, 0]).tobytes().hex()}'"
    )
    (model,) = reconstruct(walk_folder, database=database, fix_camera=True).models
    assert model.cameras == (glimt.Camera(325, 325, 159.5, 119.5),)


@pytest.fixture(scope="module")
def colmaps(walk_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("colmaps") / "their 50% #1.db"
    options = pycolmap.FeatureExtractionOptions(sift={"max_num_features": 300})
    pycolmap.extract_features(path, walk_folder, extraction_options=options)
    pycolmap.match_exhaustive(path)
    return path


def test_colmaps_database_is_mapped_and_left_as_it_is(colmaps, photos, walk, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycolmap", None)
    shutil.copy(photos / "0000.jpg", photos / "later.jpg")
    before = files_in(colmaps.parent)
    report = reconstruct(photos, database=colmaps, update=True)
    assert files_in(colmaps.parent) == before
    assert (len(report.models[0].names), list(report.left_out)) == (6, ["later.jpg"])
    assert misplacement(report.models[0], walk) < 0.1


def test_a_fisheye_overrides_colmaps_camera_and_masks_get_a_note(colmaps, walk_folder, tmp_path):
    glimt.write_image(mask := tmp_path / "mask.png", np.ones((240, 320), bool))
    with pytest.warns(UserWarning, match="the masks only go with the copies"):
        report = reconstruct(walk_folder, database=colmaps, camera_model="fisheye", masks=mask)
    (model,) = report.models
    assert (len(model.names), {camera.model for camera in model.cameras}) == (6, {"fisheye"})


def test_a_database_as_hloc_writes_it(colmaps, walk_folder, tmp_path):
    """It has COLMAP 3's tables, no descriptors, and keypoints of two columns."""
    path = shutil.copy(colmaps, tmp_path / "hloc.db")
    for table in "descriptors", "pose_priors", "frame_data", "frames", "rig_sensors", "rigs":
        query(path, f"DROP TABLE {table}")
    for number, data in query(path, "SELECT image_id, data FROM keypoints"):
        xy = np.frombuffer(data, np.float32).reshape(-1, 6)[:, :2].tobytes().hex()
        query(path, f"UPDATE keypoints SET cols = 2, data = x'{xy}' WHERE image_id = {number}")
    assert_same_model(*(reconstruct(walk_folder, database=p).models[0] for p in (path, colmaps)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE two_view_geometries SET config = 7", "it has no verified pairs"),
        ("DROP TABLE keypoints", "cannot read .* as a COLMAP database"),
        ("DELETE FROM keypoints WHERE image_id = 2", "keypoints that it does not have"),
        ("UPDATE keypoints SET data = x'00'", "of keypoints is cut"),
        ("UPDATE images SET name = 'x/' || name", "lacks 6 of the photos"),
        ("UPDATE cameras SET model = 7", "the model FOV, which glimt lacks"),
    ],
)
def test_what_is_wrong_with_one_is_named(colmaps, walk_folder, tmp_path, change, message):
    query(path := shutil.copy(colmaps, tmp_path / "damaged.db"), change)
    with pytest.raises(ValueError, match=message):
        reconstruct(walk_folder, database=path, out=tmp_path / "scene")
    assert not (tmp_path / "scene").exists()
