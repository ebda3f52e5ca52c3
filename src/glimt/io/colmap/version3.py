"""A copy of a database for COLMAP 3, which cannot open COLMAP 4's.

One layout serves every 3.x: a version ignores the tables and columns that only others have. Those
that know rigs and frames make one for each camera and photo.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from glimt.io.colmap import rows
from glimt.io.colmap.database import Database
from glimt.io.colmap.file import application_id, remove_logs
from glimt.io.colmap.model.cameras import MODELS
from glimt.util.files import check_output, replace_file, temporary_in

_APPLICATION_ID = b"glm3"
_MODELS = list(MODELS)[:12]
_ARRAY = "rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB"
_OF_IMAGE = "image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE"
_OF_PAIR = "pair_id INTEGER PRIMARY KEY NOT NULL"
_NO_MATRIX = "zeroblob(72)"  # older versions cannot read a blob that is left out
_NO_TURN = f"x'{np.array([1, 0, 0, 0], '<f8').tobytes().hex()}'"

_COPYING = f"""
PRAGMA main.journal_mode = OFF;
PRAGMA main.application_id = {int.from_bytes(_APPLICATION_ID)};
PRAGMA main.user_version = 3900;
BEGIN;
CREATE TABLE cameras (
    camera_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, model INTEGER NOT NULL,
    width INTEGER NOT NULL, height INTEGER NOT NULL, params BLOB,
    prior_focal_length INTEGER NOT NULL);
CREATE TABLE images (
    image_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, name TEXT NOT NULL UNIQUE,
    camera_id INTEGER NOT NULL REFERENCES cameras (camera_id),
    prior_qw REAL, prior_qx REAL, prior_qy REAL, prior_qz REAL,
    prior_tx REAL, prior_ty REAL, prior_tz REAL);
CREATE TABLE pose_priors (
    {_OF_IMAGE}, position BLOB, coordinate_system INTEGER NOT NULL, position_covariance BLOB);
CREATE TABLE keypoints ({_OF_IMAGE}, {_ARRAY});
CREATE TABLE descriptors ({_OF_IMAGE}, {_ARRAY});
CREATE TABLE matches ({_OF_PAIR}, {_ARRAY});
CREATE TABLE two_view_geometries (
    {_OF_PAIR}, {_ARRAY}, config INTEGER NOT NULL, F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB);

INSERT INTO cameras
    SELECT camera_id, model, width, height, params, prior_focal_length FROM source.cameras
    WHERE camera_id IN (SELECT camera_id FROM source.images);
INSERT INTO images (image_id, name, camera_id) SELECT image_id, name, camera_id FROM source.images;
INSERT INTO pose_priors
    SELECT corr_data_id, position, coordinate_system, position_covariance FROM source.pose_priors
    WHERE coordinate_system >= 0 AND corr_sensor_type = {rows.CAMERA_SENSOR};
INSERT INTO keypoints SELECT image_id, rows, cols, data FROM source.keypoints;
INSERT INTO descriptors SELECT image_id, rows, cols, data FROM source.descriptors;
INSERT INTO matches SELECT pair_id, rows, cols, data FROM source.matches;
INSERT INTO two_view_geometries
    SELECT pair_id, rows, cols, data, config,
        ifnull(F, {_NO_MATRIX}), ifnull(E, {_NO_MATRIX}), ifnull(H, {_NO_MATRIX}),
        ifnull(qvec, {_NO_TURN}), ifnull(tvec, zeroblob(24))
    FROM source.two_view_geometries;
"""


def check_models(models: Iterable[str]) -> None:
    if unknown := set(models) - set(_MODELS):
        raise ValueError(
            f"COLMAP 3 has no camera model {min(unknown)}: it can map such photos only with a "
            "model such as OPENCV or OPENCV_FISHEYE"
        )


def check_target(path: Path) -> None:
    """Only an earlier copy may be replaced."""
    check_output(path, ())
    is_taken = path.exists() and (path.stat().st_size or not path.is_file())
    if is_taken and application_id(path) != _APPLICATION_ID:
        raise ValueError(f"{path} exists and is not a copy that glimt made: choose another name")


def write_copy(database: Database, path: Path) -> None:
    photos, cameras = database.photos().values(), database.cameras()
    check_models(cameras[photo.camera_id].model for photo in photos)
    check_target(path)
    database.release()
    target = path.resolve()
    with temporary_in(target.parent) as draft:
        try:
            with closing(sqlite3.connect(draft)) as sql:
                sql.execute("ATTACH ? AS source", (str(database.real_path),))
                sql.executescript(_COPYING)
                # Before pose_priors there were these columns.
                sql.executemany(
                    "UPDATE images SET prior_tx = ?, prior_ty = ?, prior_tz = ? WHERE image_id = ?",
                    [(*photo.position, photo.image_id) for photo in photos if photo.position],
                )
                sql.commit()
        except sqlite3.DatabaseError as error:
            raise OSError(f"cannot write {path}: {error}") from None
        remove_logs(target)  # SQLite would replay the earlier copy's into this one
        replace_file(draft, target)
