"""What a run reads from the database and adds to it.

COLMAP's own tables say what is finished: a photo that has descriptors, a pair that has a two-view
geometry. Each is written in one transaction with all that belongs to it. glimt's tables only say
where those came from, and are written first, so a run may be killed between any two statements.
"""

import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac.two_view import TwoView
from glimt.io.colmap import records
from glimt.io.colmap.file import FORMAT, DatabaseFile
from glimt.io.colmap.library import pycolmap
from glimt.io.images.photos import Fingerprint, PhotoFacts

PAIR_BASE = 2147483647  # COLMAP numbers a pair as lower id * PAIR_BASE + higher id
_PAIR_TABLES = ("matches", "two_view_geometries")


class Extracted(NamedTuple):
    name: str
    facts: PhotoFacts
    keypoints: NDArray[np.float32]
    descriptors: NDArray[np.uint8]


class StoredPhoto(NamedTuple):
    image_id: int
    fingerprint: Fingerprint | None  # None if another program added it


class Database(DatabaseFile):
    def state(self) -> dict[str, Any]:
        with self.sql() as sql:
            state = {
                key: json.loads(text) for key, text in sql.execute("SELECT * FROM glimt_state")
            }
        if state.get("format") != FORMAT:
            raise ValueError(
                f"{self.path} has glimt's format {state.get('format')}, and this version reads "
                f"{FORMAT}: upgrade glimt, or choose another name"
            )
        return state

    def set_state(self, key: str, value: Any) -> None:
        with self.sql() as sql:
            sql.execute("REPLACE INTO glimt_state VALUES (?, ?)", (key, json.dumps(value)))

    def photos(self) -> dict[str, StoredPhoto]:
        query = """SELECT name, image_id, stamp, digest FROM images LEFT JOIN glimt_photos
            USING (name) ORDER BY image_id"""
        with self.sql() as sql:
            return {
                name: StoredPhoto(image_id, stamp and Fingerprint(stamp, digest))
                for name, image_id, stamp, digest in sql.execute(query)
            }

    def cameras(self) -> list[tuple[Any, ...]]:
        """Each photo's, as it is stored."""
        query = "SELECT cameras.* FROM images JOIN cameras USING (camera_id) ORDER BY image_id"
        with self.sql() as sql:
            return sql.execute(query).fetchall()

    def restamp(self, stamps: dict[str, str]) -> None:
        with self.sql() as sql:
            sql.executemany(
                "UPDATE glimt_photos SET stamp = :stamp WHERE name = :name",
                ({"name": name, "stamp": stamp} for name, stamp in stamps.items()),
            )

    def feature_count(self) -> int:
        with self.reading() as colmap:
            return int(colmap.num_keypoints())

    def add_photos(self, photos: Sequence[Extracted], model: str, single_camera: bool) -> None:
        cameras = [records.camera_of(photo.facts, model) for photo in photos]
        keys = [
            "{1}x{0}".format(*photo.facts.size) if single_camera else key
            for photo, (_, key) in zip(photos, cameras, strict=True)
        ]
        with self.sql() as sql:
            sql.executemany(
                "REPLACE INTO glimt_photos VALUES (?, ?, ?, ?)",
                ((p.name, *p.facts.fingerprint, key) for p, key in zip(photos, keys, strict=True)),
            )
            query = """SELECT camera_id, rig_id FROM glimt_photos JOIN images USING (name)
                JOIN rigs ON ref_sensor_id = camera_id WHERE camera = ? LIMIT 1"""
            shared = {key: sql.execute(query, (key,)).fetchone() for key in set(keys)}
        nbytes = sum(photo.keypoints.nbytes + photo.descriptors.nbytes for photo in photos)
        with self.writing(nbytes) as colmap:
            for photo, (camera, _), key in zip(photos, cameras, keys, strict=True):
                if key is None or shared[key] is None:
                    shared[key] = _write_camera(colmap, camera)
                _write_photo(colmap, photo, *shared[key])

    def features(self, image_id: int) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        with self.reading() as colmap:
            positions = colmap.read_keypoints(image_id)[:, :2].reshape(-1, 2)
            return positions, colmap.read_descriptors(image_id).data.reshape(-1, 128)

    def pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The numbers of the finished pairs, in order, and how many inliers each has."""
        with self.sql() as sql:
            rows = sql.execute("SELECT pair_id, rows FROM two_view_geometries ORDER BY pair_id")
            table = np.fromiter(itertools.chain.from_iterable(rows), np.int64).reshape(-1, 2)
        return table[:, 0], table[:, 1]

    def add_pairs(self, ids: NDArray[np.int64], views: Sequence[TwoView], fewest: int) -> None:
        """As in COLMAP, a pair with under `fewest` matches is stored with none."""
        none = np.empty((0, 2), np.uint32)
        with self.writing(sum(2 * view.matches.nbytes + 256 for view in views)) as colmap:
            for (first, second), view in zip(ids.tolist(), views, strict=True):
                matches = view.matches.view(np.uint32) if len(view.matches) >= fewest else none
                geometry = records.geometry_of(view)
                colmap.write_matches(first, second, matches)
                colmap.write_two_view_geometry(first, second, geometry)

    def candidates(self) -> dict[int, NDArray[np.int64]]:
        with self.sql() as sql:
            rows = sql.execute("SELECT * FROM glimt_candidates")
            return {image_id: np.frombuffer(best, "<i8") for image_id, best in rows}

    def set_candidates(self, rows: Iterable[tuple[int, NDArray[np.int64]]]) -> None:
        with self.sql() as sql:
            sql.executemany(
                "REPLACE INTO glimt_candidates VALUES (?, ?)",
                ((image_id, best.astype("<i8").tobytes()) for image_id, best in rows),
            )

    def forget_candidates(self) -> None:
        with self.sql() as sql:
            sql.execute("DELETE FROM glimt_candidates")

    def forget_pairs(self) -> None:
        with self.sql() as sql:
            for table in _PAIR_TABLES:
                sql.execute(f"DELETE FROM {table}")

    def forget_photos(self, image_ids: Iterable[int]) -> None:
        """Removes them with all that refers to them, and whatever a failed write left behind."""
        gone = "(SELECT image_id FROM gone)"
        with self.sql() as sql:
            sql.execute("CREATE TEMP TABLE gone (image_id INTEGER PRIMARY KEY)")
            sql.executemany("INSERT INTO gone VALUES (?)", ((i,) for i in image_ids))
            sql.execute(
                "REPLACE INTO gone SELECT image_id FROM images "
                "EXCEPT SELECT image_id FROM descriptors"
            )
            sql.execute(
                "DELETE FROM matches WHERE pair_id NOT IN (SELECT pair_id FROM two_view_geometries)"
            )
            if not sql.execute("SELECT count(*) FROM gone").fetchone()[0]:
                return
            has_gone = f"pair_id / {PAIR_BASE} IN {gone} OR pair_id % {PAIR_BASE} IN {gone}"
            for deletion in (
                *(f"{table} WHERE {has_gone}" for table in _PAIR_TABLES),
                f"frame_data WHERE data_id IN {gone}",
                "frames WHERE frame_id NOT IN (SELECT frame_id FROM frame_data)",
                f"pose_priors WHERE corr_data_id IN {gone}",
                f"images WHERE image_id IN {gone}",  # and so their keypoints and descriptors
                "rigs WHERE rig_id NOT IN (SELECT rig_id FROM frames)",
                "cameras WHERE camera_id NOT IN (SELECT camera_id FROM images)",
                "glimt_photos WHERE name NOT IN (SELECT name FROM images)",
                "glimt_candidates",
            ):
                sql.execute(f"DELETE FROM {deletion}")


def _write_camera(colmap: Any, camera: Any) -> tuple[int, int]:
    """Its id, and that of a rig that holds it alone."""
    camera.camera_id = colmap.write_camera(camera)
    rig = pycolmap().Rig()
    rig.add_ref_sensor(camera.sensor_id)
    return camera.camera_id, colmap.write_rig(rig)


def _write_photo(colmap: Any, photo: Extracted, camera_id: int, rig_id: int) -> None:
    library = pycolmap()
    image = library.Image(name=photo.name, camera_id=camera_id)
    image.image_id = colmap.write_image(image)
    frame = library.Frame()
    frame.rig_id = rig_id
    frame.add_data_id(image.data_id)
    colmap.write_frame(frame)
    if (prior := records.pose_prior_of(photo.facts, image.data_id)) is not None:
        colmap.write_pose_prior(prior)
    colmap.write_keypoints(image.image_id, photo.keypoints)
    descriptors = library.FeatureDescriptors(library.FeatureExtractorType.SIFT, photo.descriptors)
    colmap.write_descriptors(image.image_id, descriptors)
