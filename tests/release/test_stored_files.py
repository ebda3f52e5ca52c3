"""What the release stored opens whole, and its finished work is not done again."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import glimt
from glimt.cli.main import run
from tests.release.samples import TRACK_FLAGS, assert_holds, observed


@pytest.mark.parametrize(
    ("kind", "file"), [("Features", "features.npz"), ("ScaleSpace", "scale_space.npz")]
)
def test_an_archive_opens_whole_and_survives_saving_again(stored, kind, file):
    load = getattr(glimt, kind).load
    assert_holds(observed(load(file)), stored[kind])
    load(file).save("again.npz")
    assert_holds(observed(load("again.npz")), stored[kind])


def colmaps_rows():
    tables = "cameras", "images", "keypoints", "descriptors", "matches", "two_view_geometries"
    with closing(sqlite3.connect("scene.db")) as sql:
        return [sql.execute(f"SELECT * FROM {table} ORDER BY 1").fetchall() for table in tables]


def model_files():
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path().glob("sparse/0/*")
    }


def test_the_database_and_its_model_resume_with_nothing_redone(stored):
    pytest.importorskip("pycolmap")
    rows, model, then = colmaps_rows(), model_files(), stored["CollectionReport"]["value"]
    report = glimt.build_colmap_database("photos", "scene.db", map="sparse", max_features=300)
    assert (report.new_photos, report.new_pairs) == (0, 0)
    kept = "photos", "features", "pairs", "verified_pairs", "groups"
    assert_holds(observed(report)["value"], {name: then[name] for name in kept})
    assert [(m.photos, m.points) for m in report.models] == [(5, then["models"][0]["points"])]
    assert (colmaps_rows(), model_files()) == (rows, model)


def test_the_database_takes_one_more_photo_and_keeps_the_rest(stored):
    pytest.importorskip("pycolmap")
    before = colmaps_rows()
    glimt.write_image("photos/more.png", glimt.read_image(min(Path("photos").iterdir()))[10:, 10:])
    report = glimt.build_colmap_database("photos", "scene.db", max_features=300)
    assert (report.new_photos, report.new_pairs) == (1, 5)
    assert all(set(old) <= set(new) for old, new in zip(before, colmaps_rows(), strict=True))


def shape_of(value):
    """A JSON value with each leaf replaced by its kind."""
    if isinstance(value, dict):
        return {key: shape_of(each) for key, each in value.items()}
    return "number" if type(value) in (int, float) else type(value).__name__


def test_track_replaces_the_releases_report_with_one_that_has_all_its_fields(stored):
    path = Path("tracked/report.json")
    then = json.loads(path.read_bytes())
    assert run(["track", "recording", "--out", "tracked", *TRACK_FLAGS]) == 0
    now = json.loads(path.read_bytes())
    assert now["timings"] != then["timings"]
    assert_holds(shape_of(now), shape_of(then) | {"timings": {}})
    assert (now["frames"], now["tracked"]) == (then["frames"], then["tracked"])
