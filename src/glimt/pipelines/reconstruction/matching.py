"""Photos or a video to what the mapper takes: cameras, keypoints and verified matches."""

import dataclasses
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.io.colmap.database import Database
from glimt.io.colmap.foreign import open_foreign_database
from glimt.io.colmap.model.encoding import HALF_PIXEL
from glimt.io.colmap.records import image_ids, pair_ids
from glimt.io.video.reading import video_info
from glimt.pipelines.collection import resuming
from glimt.pipelines.collection.folders import Collection, find_photos
from glimt.pipelines.collection.front_end import FrontEnd, open_front_end
from glimt.pipelines.collection.masks import find_masks
from glimt.pipelines.collection.options import FrontEndOptions
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.store import Results
from glimt.pipelines.reconstruction.cameras import Calibration, SceneCameras, cameras_of
from glimt.pipelines.reconstruction.mapper.scene import MatchedScene
from glimt.pipelines.reconstruction.pairs import Candidates, Pairs, grow_pairs
from glimt.util.name_order import name_order


class Matched(NamedTuple):
    scene: MatchedScene
    unverified: list[NDArray[np.int32]]  # all the matches of each of its pairs
    collection: Collection
    left_out: dict[str, str]  # photos that never reach the mapper, and why
    pairs: int  # all that were matched, verified or not


def match_photos(
    options: FrontEndOptions, calibration: Calibration | None = None, meter: Meter | None = None
) -> Matched:
    calibration = calibration or Calibration()
    with open_front_end(options, meter) as front_end:
        front_end.extract()
        store, ids, database = front_end.store, front_end.ids, front_end.database
        edited = edited_cameras(database) if database else set()
        if calibration.is_fixed and not (calibration.camera or edited):
            raise ValueError(f"{options.database} has no calibrated camera to keep fixed")
        cameras = cameras_of(store, ids, calibration, edited)  # which may refuse, so it is first
        pairs = _matched_pairs(front_end)
        front_end.end_matching()
        with front_end.meter.stage("choosing pairs"):
            scene, unverified = scene_of(store, ids, pairs, cameras)
    if options.from_video:
        scene = _with_pixel_aspect(scene, float(video_info(options.source).pixel_aspect))
    unreadable = {name: f"it cannot be read: {why}" for name, why in front_end.unreadable.items()}
    return Matched(
        scene, unverified, front_end.collection, unreadable | cameras.left_out, len(pairs)
    )


def read_matches(options: FrontEndOptions, calibration: Calibration, meter: Meter) -> Matched:
    """From a database that another program made."""
    path, folder = options.database, options.source
    assert path is not None
    if options.from_video:
        raise ValueError(f"{path} was made by another program: give the folder of its photos")
    with meter.stage("database"), open_foreign_database(path) as database:
        photos, (matched, inliers) = database.photos(), database.pairs()
        if not inliers.any():
            raise ValueError(
                f"{path} was made by another program, so glimt only maps it, and it has no "
                "verified pairs: run that program's matcher, or choose another database"
            )
        ids = {name: photos[name].image_id for name in sorted(photos, key=name_order)}
        if missing := [name for name in ids if not (folder / name).is_file()]:
            raise ValueError(
                f"{folder} lacks {len(missing):,} of the photos in {path}, such as {missing[0]}: "
                "give the folder that its names are relative to"
            )
        known = {number for number, each in database.cameras().items() if each.has_prior_focal}
        if calibration.is_fixed and not (calibration.camera or known):
            raise ValueError(f"{path} has no calibrated camera to keep fixed")
        edited = known if calibration.is_fixed else set()
        cameras = cameras_of(database, ids, calibration, edited, options.for_photos.single_camera)
        scene, unverified = scene_of(database, ids, image_ids(matched), cameras)
        found = find_photos(folder, path, options.masks)
        masks = find_masks(options.masks, scene.names) if options.masks else {}
    if masks:
        warnings.warn(
            f"the matches in {path} are used as they are: the masks only go with the copies",
            stacklevel=2,
        )
    absent = {name: f"it is not in {path}" for name in found.names if name not in ids}
    return Matched(
        scene, unverified, found._replace(masks=masks), absent | cameras.left_out, len(matched)
    )


def edited_cameras(database: Database) -> set[int]:
    written = database.cameras_as_written()
    return {number for number, now in database.cameras().items() if written.get(number, now) != now}


def scene_of(
    store: Results,
    ids: dict[str, int],
    pairs: NDArray[np.int64],
    cameras: SceneCameras,
) -> tuple[MatchedScene, list[NDArray[np.int32]]]:
    """Of these (P, 2) image ids, all of which the store has; and each pair's unverified matches.

    Nothing in it depends on the ids.
    """
    names, starts = cameras.names, cameras.starts
    id_of = np.array([ids[name] for name in names])
    place = np.full(max(id_of.max(), pairs.max(initial=0)) + 1, -1)
    place[id_of] = np.arange(len(names))
    ends = np.unique(np.sort(place[pairs], axis=1), axis=0)
    ends = ends[(ends[:, 0] >= 0) & (ends[:, 0] != ends[:, 1])]
    ends = ends[_inlier_counts(store, id_of[ends]) > 0]
    numbers, is_backwards = pair_ids(id_of[ends]), (np.diff(id_of[ends])[:, 0] < 0).tolist()

    def in_name_order(lists: list[NDArray[np.int32]]) -> list[NDArray[np.int32]]:
        both = zip(lists, is_backwards, strict=True)
        return [np.ascontiguousarray(some[:, ::-1] if swaps else some) for some, swaps in both]

    scene = MatchedScene(
        cameras=[start.camera for start in starts],
        sizes=[start.size for start in starts],
        focal_source=[start.focal_source for start in starts],
        fixed=[start.is_fixed for start in starts],
        names=names,
        camera_of=cameras.camera_of,
        keypoints=[store.xy(image_id) - np.float32(HALF_PIXEL) for image_id in id_of.tolist()],
        pairs=ends.astype(np.int32),
        matches=in_name_order(store.inliers(numbers)),
    )
    return scene, in_name_order(store.matches(numbers))


def _with_pixel_aspect(scene: MatchedScene, aspect: float) -> MatchedScene:
    """A pixel that is wider than it is high makes fy the longer focal length."""
    cameras = [
        camera if source == "given" else dataclasses.replace(camera, fy=camera.fx * aspect)
        for camera, source in zip(scene.cameras, scene.focal_source, strict=True)
    ]
    return dataclasses.replace(scene, cameras=cameras)


def _matched_pairs(front_end: FrontEnd) -> NDArray[np.int64]:
    """(P, 2) image ids, each pair once."""
    options, database = front_end.options, front_end.database
    is_grown = options.selection.pairs == "auto" and options.selection.pair_list is None
    choice = front_end.selection_record(["grown"] if is_grown else None)
    if database:
        resuming.note_selection(database, choice)
    if is_grown:
        matcher = _Matcher(front_end)
        pairs = matcher.ids[grow_pairs(matcher, options.selection.overlap)]
    else:
        pairs = np.unique(np.sort(front_end.selected_pairs(), axis=1), axis=0)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        front_end.match(pairs)
    if database and options.update:
        resuming.forget_unselected_pairs(database, pair_ids(pairs))
    return pairs


def _inlier_counts(store: Results, pairs: NDArray[np.int64]) -> NDArray[np.int64]:
    """For (P, 2) image ids, all of which the store has."""
    stored, inliers = store.pairs()
    return inliers[np.searchsorted(stored, pair_ids(pairs))]


class _Matcher:
    """The front end, for photos that are numbered in name order."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self.ids = np.fromiter(front_end.ids.values(), np.int64)
        self.feature_counts = np.array([len(front_end.store.xy(i)) for i in self.ids.tolist()])

    def similar(self, groups: NDArray[np.int64] | None = None) -> Candidates:
        front_end, options = self._front_end, self._front_end.options
        count = options.selection.candidates
        if groups is None:
            partners, scores = front_end.similar_photos(count)
        else:
            partners, scores = front_end.similar_across(groups, count)
        place = np.zeros(self.ids.max() + 1, np.int64)
        place[self.ids] = np.arange(len(self.ids))
        rows, columns = np.nonzero(partners)
        return Candidates(rows, place[partners[rows, columns]], scores[rows, columns])

    def inliers(self, pairs: Pairs) -> NDArray[np.int64]:
        self._front_end.match(self.ids[pairs])
        with self._front_end.meter.stage("choosing pairs"):
            return _inlier_counts(self._front_end.store, self.ids[pairs])
