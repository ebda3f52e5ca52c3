"""The copy for COLMAP 3. GLIMT_TEST_COLMAP3 lists folders that each hold an old pycolmap."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD

import glimt
from benchmarks.scene import Walk
from glimt.io.colmap.foreign import sqlite_uri
from tests.helpers import full_disk, run_python

pytest.importorskip("pycolmap")

OLD_ONES = [*filter(None, os.environ.get("GLIMT_TEST_COLMAP3", "").split(os.pathsep))]
PLACE = 48.5, 11.25, 520.0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, walk = tmp_path_factory.mktemp("colmap3"), Walk(5, (240, 320))
    (folder / "photos").mkdir()
    located = Image.Exif()
    located.get_ifd(IFD.GPSInfo).update(
        {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (48, 30, 0), GPS.GPSAltitude: 520.0}
        | {GPS.GPSLongitudeRef: "E", GPS.GPSLongitude: (11, 15, 0)}
    )
    for number in range(5):
        tags = {"exif": located} if number == 1 else {}
        walk.photo(number).save(folder / f"photos/{number}.jpg", quality=95, **tags)
    Image.new("L", (320, 240)).save(folder / "photos/blank.jpg")
    export(folder, folder / "old.db")
    return folder


def export(folder, target, **options):
    glimt.build_colmap_database(
        folder / "photos", folder / "new.db", export_colmap3=target, single_camera=True, **options
    )


def selected(path, query):
    with closing(sqlite3.connect(path)) as sql:
        return sql.execute(f"SELECT {query}").fetchall()


def test_it_holds_what_the_database_does(folder):
    for query in (
        "* FROM cameras",
        "image_id, name, camera_id FROM images ORDER BY image_id",
        "* FROM keypoints",
        "image_id, rows, cols, data FROM descriptors",
        "* FROM matches",
        "pair_id, rows, data, config FROM two_view_geometries",
        "pair_id, F, H FROM two_view_geometries WHERE H > zeroblob(72) AND F > zeroblob(72)",
    ):
        assert selected(folder / "old.db", query) == selected(folder / "new.db", query) != []
    ((image_id, position),) = selected(folder / "old.db", "image_id, position FROM pose_priors")
    assert tuple(np.frombuffer(position)) == PLACE
    query = f"name, prior_tx, prior_ty, prior_tz FROM images WHERE image_id = {image_id}"
    assert selected(folder / "old.db", query) == [("1.jpg", *PLACE)]
    sizes = "DISTINCT length(F), length(E), length(H), length(qvec), length(tvec)"
    assert selected(folder / "old.db", f"{sizes} FROM two_view_geometries") == [
        (72, 72, 72, 32, 24)
    ]


@pytest.mark.parametrize("old", OLD_ONES, ids=os.path.basename)
def test_colmap_3_maps_it(folder, tmp_path, old):
    code = """
    import json, os, sys
    sys.path.insert(0, sys.argv[1])
    import pycolmap
    pycolmap.logging.minloglevel = 3
    models = pycolmap.incremental_mapping(*sys.argv[2:])
    model = max(models.values(), key=lambda model: model.num_reg_images())
    facts = model.num_reg_images(), model.num_points3D(), model.compute_mean_reprojection_error()
    print(json.dumps([pycolmap.__version__, *facts]))
    """
    export(folder, tmp_path / "old.db")
    said = run_python(code, old, tmp_path / "old.db", folder / "photos", tmp_path / "sparse")
    version, photos, points, error = json.loads(said.splitlines()[-1])
    assert int(version.split(".")[0]) < 4
    assert (photos, points > 300, error < 0.5) == (5, True, True)


def test_only_an_earlier_copy_is_replaced(folder, tmp_path):
    target = tmp_path / "it's 写真?.db" if os.name != "nt" else tmp_path / "it's 写真.db"
    export(folder, target)
    first = target.read_bytes()
    Path(f"{target}-wal").write_bytes(b"left by COLMAP")
    export(folder, target)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [first]
    target.write_text("mine")
    with pytest.raises(ValueError, match="not a copy that glimt made"):
        export(folder, target)
    assert target.read_text() == "mine"
    with pytest.raises(ValueError, match="named twice"):
        export(folder, folder / "new.db")


def test_a_full_disk_keeps_the_earlier_copy(folder, tmp_path):
    from glimt.io.colmap.database import Database
    from glimt.io.colmap.version3 import write_copy

    export(folder, tmp_path / "old.db")
    before = (tmp_path / "old.db").read_bytes()
    refused = pytest.raises(OSError, match=r"cannot write .*old\.db")
    with closing(Database(folder / "new.db")) as database, full_disk(100_000), refused:
        write_copy(database, tmp_path / "old.db")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_camera_model_that_colmap_3_lacks_is_refused_before_any_work(folder, tmp_path):
    with pytest.raises(ValueError, match="COLMAP 3 has no camera model EUCM"):
        glimt.build_colmap_database(
            folder / "photos", tmp_path / "a.db", export_colmap3=tmp_path / "b", camera_model="EUCM"
        )
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PurePosixPath("/a b/c?#%.db"), "file:///a%20b/c%3F%23%25.db"),
        (PureWindowsPath(r"C:\ü\c.db"), "file:///C:/%C3%BC/c.db"),
        (PureWindowsPath(r"\\server\share\c.db"), "file:////server/share/c.db"),
    ],
)
def test_paths_as_sqlite_takes_them(path, uri):
    assert sqlite_uri(path) == uri
