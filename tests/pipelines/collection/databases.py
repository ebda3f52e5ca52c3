"""Looking into COLMAP databases."""

import sqlite3
from contextlib import closing

import pytest

pycolmap = pytest.importorskip("pycolmap")

PAIR_BASE = 2147483647
COLMAPS_TABLES = (
    *("cameras", "rigs", "rig_sensors", "frames", "frame_data", "images", "pose_priors"),
    *("keypoints", "descriptors", "matches", "two_view_geometries"),
)


def query(path, text):
    with closing(sqlite3.connect(path)) as sql, sql:
        return sql.execute(text).fetchall()


def contents(path):
    """Every row of COLMAP's tables, once the file has proved sound."""
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert query(path, "PRAGMA foreign_key_check") == []
    rows = {table: query(path, f"SELECT * FROM {table} ORDER BY 1") for table in COLMAPS_TABLES}
    for table in ("frames", "frame_data", "keypoints", "descriptors"):
        assert len(rows[table]) == len(rows["images"])
    assert [row[0] for row in rows["matches"]] == [row[0] for row in rows["two_view_geometries"]]
    return rows


def by_name(path):
    """Each photo's features and each pair's geometry, whatever the photos' ids."""
    rows = contents(path)
    names = {row[0]: row[1] for row in rows["images"]}
    found = {names[row[0]]: row[1:] for row in rows["descriptors"]}
    for number, *geometry in rows["two_view_geometries"]:
        found[frozenset(names[i] for i in divmod(number, PAIR_BASE))] = geometry
    return found


def pairs_in(path):
    return {key for key in by_name(path) if isinstance(key, frozenset)}
