"""A database that COLMAP or hloc made, of any version, for reading only. It needs no pycolmap."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from glimt.io.colmap import rows
from glimt.io.colmap.file import APPLICATION_ID, application_id
from glimt.io.colmap.records import PAIR_BASE, CameraRecord, PhotoRecord

_IS_VERIFIED = f"config NOT IN ({rows.DEGENERATE}, {rows.WATERMARK})"


def is_foreign_database(path: Path) -> bool:
    return application_id(path) not in (None, APPLICATION_ID)


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a URI with a host, so that of a Windows share goes into the path."""
    escaped = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{escaped}" if escaped.startswith("/") else f"file:///{escaped}"


@contextmanager
def open_foreign_database(path: Path) -> Iterator["ForeignDatabase"]:
    real = path.resolve()
    # Even to read, SQLite would leave a log's files beside a database that has none.
    is_in_use = any(real.with_name(real.name + end).exists() for end in ("-wal", "-journal"))
    address = f"{sqlite_uri(real)}?{'mode=ro' if is_in_use else 'immutable=1'}"
    try:
        with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as sql:
            sql.execute("BEGIN")
            yield ForeignDatabase(path, sql)
    except sqlite3.DatabaseError as error:
        raise ValueError(f"cannot read {path} as a COLMAP database: {error}") from None


class ForeignDatabase:
    """What a mapper needs of it, as `glimt.pipelines.collection.store.Results` describes."""

    def __init__(self, path: Path, sql: sqlite3.Connection) -> None:
        self._path, self._sql = path, sql
        self._counts = dict(sql.execute("SELECT image_id, rows FROM keypoints"))

    def photos(self) -> dict[str, PhotoRecord]:
        query = "SELECT name, image_id, camera_id FROM images JOIN cameras USING (camera_id)"
        found = self._sql.execute(query)
        return {name: PhotoRecord(image, camera, None, None) for name, image, camera in found}

    def cameras(self) -> dict[int, CameraRecord]:
        query = "SELECT camera_id, model, height, width, params, prior_focal_length FROM cameras"
        return {number: rows.camera_from(*row) for number, *row in self._sql.execute(query)}

    def xy(self, image_id: int) -> NDArray[np.float32]:
        xy = self._array("keypoints WHERE image_id = ?", image_id, np.float32)[:, :2]
        if not np.isfinite(xy).all():
            raise ValueError(f"{self._path} is damaged: image {image_id} has a keypoint at NaN")
        return xy

    def pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        query = f"SELECT pair_id, rows * ({_IS_VERIFIED}) FROM two_view_geometries ORDER BY pair_id"
        table = np.array(self._sql.execute(query).fetchall(), np.int64).reshape(-1, 2)
        return table[:, 0], table[:, 1]

    def matches(self, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]:
        return self._lists("matches", pair_ids)

    def inliers(self, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]:
        return self._lists("two_view_geometries", pair_ids)

    def _lists(self, table: str, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]:
        lists = []
        for pair_id in pair_ids.tolist():
            found = self._array(f"{table} WHERE pair_id = ?", pair_id, np.uint32)
            ids = divmod(pair_id, PAIR_BASE)
            if found.shape[1] != 2 or (found >= [self._counts.get(i, 0) for i in ids]).any():
                raise ValueError(
                    f"{self._path} is damaged: the matches of images {ids[0]} and {ids[1]} are of "
                    "keypoints that it does not have"
                )
            lists.append(found.view(np.int32))
        return lists

    def _array(self, where: str, key: int, dtype: type) -> NDArray[Any]:
        found = self._sql.execute(f"SELECT rows, cols, data FROM {where}", (key,)).fetchone()
        if not (found and found[0]):
            return np.empty((0, 2), dtype)
        count, cols, data = found
        if cols < 2 or not isinstance(data, bytes) or len(data) != 4 * count * cols:
            raise ValueError(f"{self._path} is damaged: row {key} of {where.split()[0]} is cut")
        return rows.array_from(cols, data, dtype)
