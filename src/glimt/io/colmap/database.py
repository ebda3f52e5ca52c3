"""A COLMAP database as the store of a collection's features, cameras and pairs.

A photo, or a pair, is written in one transaction with all that belongs to it, so a job may be
killed at any moment. glimt's own tables say where the rows came from:

glimt_state       the format, and the settings that the rows were made with
glimt_photos      each photo's fingerprint, and the key under which it shares its camera
glimt_candidates  each photo's likeliest partners
glimt_cameras     each camera as glimt wrote it, to tell whether the user has calibrated it since
glimt_reserved    what a removed photo gets back if it returns: its id, and a calibrated camera
"""

import itertools
import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.two_view.verification import TwoView
from glimt.io.colmap import rows
from glimt.io.colmap.file import FORMAT, DatabaseFile
from glimt.io.colmap.records import PAIR_BASE, CameraRecord, ExtractedPhoto, PhotoRecord
from glimt.io.fingerprints import Fingerprint

_PAIR_TABLES = ("matches", "two_view_geometries")
_CAMERA_COLUMNS = "model, height, width, params, prior_focal_length"
# A database of the same format may lack these, so they are made before the first change.
_OPTIONAL_TABLES = (
    f"TABLE IF NOT EXISTS glimt_cameras (camera_id INTEGER PRIMARY KEY, {_CAMERA_COLUMNS})",
    """TABLE IF NOT EXISTS glimt_reserved (
        name TEXT PRIMARY KEY, digest TEXT, camera TEXT, image_id INTEGER, camera_id INTEGER)""",
    "INDEX IF NOT EXISTS glimt_reserved_by_digest ON glimt_reserved (digest)",
    "INDEX IF NOT EXISTS glimt_reserved_by_camera ON glimt_reserved (camera, camera_id)",
)
_ROWS_PER_STATEMENT = 64


class Database(DatabaseFile):
    keeps_poses = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._free_ids: dict[str, Iterator[int]] = {}

    def state(self) -> dict[str, Any]:
        state = {key: json.loads(text) for key, text in self._select("* FROM glimt_state")}
        if state.get("format") != FORMAT:
            raise ValueError(
                f"{self.path} has glimt's format {state.get('format')}, and this version reads "
                f"{FORMAT}: upgrade glimt, or choose another name"
            )
        return state

    def set_state(self, key: str, value: Any) -> None:
        with self.writing() as sql:
            sql.execute("REPLACE INTO glimt_state VALUES (?, ?)", (key, json.dumps(value)))

    def photos(self) -> dict[str, PhotoRecord]:
        query = f"""name, image_id, camera_id, gravity,
            CASE coordinate_system WHEN {rows.WGS84} THEN position END
            FROM images LEFT JOIN pose_priors ON corr_data_id = image_id
            AND corr_sensor_id = camera_id AND corr_sensor_type = {rows.CAMERA_SENSOR}
            ORDER BY image_id"""
        return {
            name: PhotoRecord(image_id, camera_id, *map(rows.vector_from, vectors))
            for name, image_id, camera_id, *vectors in self._select(query)
        }

    def fingerprints(self) -> dict[str, Fingerprint]:
        """Of the photos that glimt added."""
        query = "name, stamp, digest FROM glimt_photos JOIN images USING (name)"
        return {name: Fingerprint(stamp, digest) for name, stamp, digest in self._select(query)}

    def unfinished_photos(self) -> list[str]:
        """Those without features, which a failed write by an earlier version left."""
        query = "name FROM images WHERE image_id NOT IN (SELECT image_id FROM descriptors)"
        return [name for (name,) in self._select(query)]

    def restamp(self, stamps: Mapping[str, str]) -> None:
        with self.writing() as sql:
            changes = [(stamp, name) for name, stamp in stamps.items()]
            sql.executemany("UPDATE glimt_photos SET stamp = ? WHERE name = ?", changes)

    def cameras(self, table: str = "cameras") -> dict[int, CameraRecord]:
        found = self._select(f"camera_id, {_CAMERA_COLUMNS} FROM {table} ORDER BY camera_id")
        return {camera_id: rows.camera_from(*columns) for camera_id, *columns in found}

    def cameras_as_written(self) -> dict[int, CameraRecord]:
        """Of those that glimt has a record of."""
        with self.writing() as sql:
            _add_optional_tables(sql)
            return self.cameras("glimt_cameras")

    def has_rigs(self) -> bool:
        """Of several cameras, which only another program sets up."""
        return bool(self._select("1 FROM rig_sensors LIMIT 1"))

    def features(self, image_id: int) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        ((data,),) = self._select("data FROM descriptors WHERE image_id = ?", image_id)
        return self.xy(image_id), rows.array_from(128, data, np.uint8)

    def xy(self, image_id: int) -> NDArray[np.float32]:
        ((cols, data),) = self._select("cols, data FROM keypoints WHERE image_id = ?", image_id)
        return rows.array_from(max(cols, 2), data, np.float32)[:, :2]

    def feature_count(self) -> int:
        return int(self._select("total(rows) FROM keypoints")[0][0])

    def add_photos(self, photos: Sequence[ExtractedPhoto]) -> None:
        nbytes = sum(photo.keypoints.nbytes + photo.descriptors.nbytes for photo in photos)
        with self.writing(nbytes) as sql:
            _add_optional_tables(sql)
            for photo in photos:
                self._add_photo(sql, photo)

    def _add_photo(self, sql: sqlite3.Connection, photo: ExtractedPhoto) -> None:
        name, key = photo.name, photo.camera_key
        camera_id = self._existing_camera(photo) or self._add_camera(sql, photo.camera)
        sensor = {"ref_sensor_id": camera_id, "ref_sensor_type": rows.CAMERA_SENSOR}
        rig_id = self._first(
            "rig_id FROM rigs WHERE ref_sensor_id = ? AND ref_sensor_type = ?", *sensor.values()
        ) or self._add(sql, "rigs", sensor)
        reserved_id = self._first("image_id FROM glimt_reserved WHERE name = ?", name)
        image = {"image_id": reserved_id, "name": name, "camera_id": camera_id}
        _insert(sql, "images", image)
        image_id = self._first("last_insert_rowid()")
        data = {"data_id": image_id, "sensor_id": camera_id, "sensor_type": rows.CAMERA_SENSOR}
        _insert(
            sql, "frame_data", {"frame_id": self._add(sql, "frames", {"rig_id": rig_id}), **data}
        )
        if prior := rows.pose_prior_row(photo):
            self._add(sql, "pose_priors", prior | {f"corr_{k}": v for k, v in data.items()})
        _insert(sql, "keypoints", {"image_id": image_id, **rows.array_row(photo.keypoints)})
        descriptors = {"type": rows.SIFT_DESCRIPTORS, **rows.array_row(photo.descriptors)}
        _insert(sql, "descriptors", {"image_id": image_id, **descriptors})
        assert photo.fingerprint is not None
        sql.execute(
            "REPLACE INTO glimt_photos VALUES (?, ?, ?, ?)", (name, *photo.fingerprint, key)
        )
        sql.execute("DELETE FROM glimt_reserved WHERE name = ?", (name,))

    def _existing_camera(self, photo: ExtractedPhoto) -> int | None:
        """The one that the user calibrated for this photo or its like, else one to share."""
        calibrated = """camera_id FROM glimt_reserved AS r JOIN cameras USING (camera_id)
            WHERE height = ? AND width = ? AND """
        assert photo.fingerprint is not None
        size, key = photo.camera.size, photo.camera_key
        shared = "camera_id FROM glimt_photos JOIN images USING (name) WHERE camera = ?"
        return (
            self._first(calibrated + "digest = ?", *size, photo.fingerprint.digest)
            or self._first(calibrated + "name = ? AND r.camera IS ?", *size, photo.name, key)
            or self._first(shared, key)
            or (key and self._first(calibrated + "r.camera = ?", *size, key))
            or None
        )

    def _add_camera(self, sql: sqlite3.Connection, camera: CameraRecord) -> int:
        camera_id = self._add(sql, "cameras", rows.camera_row(camera))
        sql.execute("DELETE FROM glimt_cameras WHERE camera_id = ?", (camera_id,))
        _insert(sql, "glimt_cameras", {"camera_id": camera_id, **rows.camera_row(camera)})
        return camera_id

    def _add(self, sql: sqlite3.Connection, table: str, row: rows.Row) -> int:
        """Under the lowest free id, so that a row that is redone gets its old one."""
        if table not in self._free_ids:
            taken = {number for (number,) in self._select(f"rowid FROM {table}")}
            self._free_ids[table] = (n for n in itertools.count(1) if n not in taken)
        number = next(self._free_ids[table])
        _insert(sql, table, {"rowid": number, **row})
        return number

    def forget_photos(
        self, gone: Iterable[int], to_redo: Iterable[int], calibrated: Collection[int]
    ) -> None:
        """Removes both with all that refers to them, but for the cameras in `calibrated`.

        Those `to_redo` will get their ids back. Unfinished photos and pairs go too.
        """
        listed = "(SELECT image_id FROM forgotten)"
        with self.writing() as sql:
            _add_optional_tables(sql)
            sql.execute("CREATE TEMP TABLE forgotten (image_id INTEGER PRIMARY KEY, returns)")
            sql.execute("CREATE TEMP TABLE calibrated (camera_id INTEGER PRIMARY KEY)")
            sql.executemany("INSERT INTO forgotten VALUES (?, 0)", zip(gone))
            sql.executemany("INSERT INTO forgotten VALUES (?, 1)", zip(to_redo))
            sql.executemany("INSERT INTO calibrated VALUES (?)", zip(calibrated))
            sql.execute("""REPLACE INTO forgotten SELECT image_id, 1 FROM images
                WHERE image_id NOT IN (SELECT image_id FROM descriptors)""")
            sql.execute(
                "DELETE FROM matches WHERE pair_id NOT IN (SELECT pair_id FROM two_view_geometries)"
            )
            if self._first("1 FROM forgotten"):
                sql.execute("""REPLACE INTO glimt_reserved
                    SELECT name, digest, camera, CASE WHEN returns THEN image_id END, c.camera_id
                    FROM forgotten JOIN images USING (image_id) JOIN glimt_photos USING (name)
                    LEFT JOIN calibrated AS c USING (camera_id) WHERE returns OR c.camera_id""")
                is_listed = (
                    f"pair_id / {PAIR_BASE} IN {listed} OR pair_id % {PAIR_BASE} IN {listed}"
                )
                for deletion in (
                    *(f"{table} WHERE {is_listed}" for table in _PAIR_TABLES),
                    f"frame_data WHERE data_id IN {listed}",
                    "frames WHERE frame_id NOT IN (SELECT frame_id FROM frame_data)",
                    f"pose_priors WHERE corr_data_id IN {listed}",
                    f"images WHERE image_id IN {listed}",  # and so their keypoints and descriptors
                    "rigs WHERE rig_id NOT IN (SELECT rig_id FROM frames)",
                    """cameras WHERE camera_id NOT IN
                        (SELECT camera_id FROM images UNION SELECT camera_id FROM calibrated)""",
                    "glimt_cameras WHERE camera_id NOT IN (SELECT camera_id FROM cameras)",
                    "glimt_photos WHERE name NOT IN (SELECT name FROM images)",
                ):
                    sql.execute(f"DELETE FROM {deletion}")
            sql.execute("DROP TABLE forgotten")
            sql.execute("DROP TABLE calibrated")
            self._free_ids.clear()

    def pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        with self.reading() as sql:
            found = sql.execute("SELECT pair_id, rows FROM two_view_geometries ORDER BY pair_id")
            table = np.fromiter(itertools.chain.from_iterable(found), np.int64).reshape(-1, 2)
        return table[:, 0], table[:, 1]

    def matches(self, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]:
        return self._lists("matches", pair_ids)

    def inliers(self, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]:
        return self._lists("two_view_geometries", pair_ids)

    def _lists(self, table: str, pair_ids: NDArray[np.int64]) -> list[NDArray[np.int32]]:
        found = (self._select(f"data FROM {table} WHERE pair_id = ?", n) for n in pair_ids.tolist())
        return [rows.array_from(2, row[0][0] if row else None, np.int32) for row in found]

    def add_pairs(self, pair_ids: NDArray[np.int64], views: Sequence[TwoView]) -> None:
        pairs = list(zip(pair_ids.tolist(), views, strict=True))
        with self.writing(sum(2 * view.matches.nbytes + 512 for view in views)) as sql:
            matches = [{"pair_id": n, **rows.array_row(view.matches)} for n, view in pairs]
            _insert(sql, "matches", *matches)
            numbered = zip(pair_ids.tolist(), rows.geometry_rows(views), strict=True)
            geometries = [{"pair_id": n, **row} for n, row in numbered]
            _insert(sql, "two_view_geometries", *geometries)

    def forget_pairs(self, pair_ids: NDArray[np.int64]) -> None:
        with self.writing() as sql:
            for table in _PAIR_TABLES:
                sql.executemany(f"DELETE FROM {table} WHERE pair_id = ?", zip(pair_ids.tolist()))

    def candidates(self) -> dict[int, NDArray[np.int64]]:
        found = self._select("* FROM glimt_candidates")
        return {image_id: np.frombuffer(best, "<i8") for image_id, best in found}

    def set_candidates(self, lists: Mapping[int, NDArray[np.int64]]) -> None:
        with self.writing() as sql:
            sql.executemany(
                "REPLACE INTO glimt_candidates VALUES (?, ?)",
                ((image_id, best.astype("<i8").tobytes()) for image_id, best in lists.items()),
            )

    def forget_candidates(self, image_ids: Iterable[int]) -> None:
        with self.writing() as sql:
            sql.executemany("DELETE FROM glimt_candidates WHERE image_id = ?", zip(image_ids))

    def _select(self, query: str, *values: Any) -> list[Any]:
        with self.reading() as sql:
            return sql.execute(f"SELECT {query}", values).fetchall()

    def _first(self, query: str, *values: Any) -> int | None:
        found = self._select(f"{query} LIMIT 1", *values)
        return found[0][0] if found else None


def _add_optional_tables(sql: sqlite3.Connection) -> None:
    for definition in _OPTIONAL_TABLES:
        sql.execute(f"CREATE {definition}")


def _insert(sql: sqlite3.Connection, table: str, *new: rows.Row) -> None:
    """The rows all have the same columns. Many share a statement, since each statement has to wait
    for Python's interpreter lock."""
    for start in range(0, len(new), _ROWS_PER_STATEMENT):
        some = new[start : start + _ROWS_PER_STATEMENT]
        marks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
        values = [value for row in some for value in row.values()]
        sql.execute(f"INSERT INTO {table} ({', '.join(some[0])}) VALUES {marks}", values)
