"""Photos or a video to what the mapper takes: cameras, keypoints and verified matches."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.io.colmap.model.encoding import HALF_PIXEL
from glimt.io.colmap.records import pair_ids
from glimt.pipelines.collection import resuming
from glimt.pipelines.collection.front_end import FrontEnd, open_front_end
from glimt.pipelines.collection.options import FrontEndOptions
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.store import Store
from glimt.pipelines.collection.verification import inverted
from glimt.pipelines.reconstruction.cameras import (
    Calibration,
    StoredCamera,
    lacking_model,
    starting_cameras,
)
from glimt.pipelines.reconstruction.mapper.scene import MatchedScene
from glimt.pipelines.reconstruction.pairs import Candidates, Pairs, grow_pairs


class Matched(NamedTuple):
    scene: MatchedScene
    folder: Path  # what the names are relative to
    left_out: dict[str, str]  # photos that never reach the mapper, and why
    pairs: int  # all that were matched, verified or not
    features: int


def match_photos(
    options: FrontEndOptions, calibration: Calibration | None = None, meter: Meter | None = None
) -> Matched:
    with open_front_end(options, meter) as front_end:
        front_end.extract()
        pairs = _matched_pairs(front_end)
        front_end.stop_workers()
        with front_end.meter.stage("choosing pairs"):
            store, database = front_end.store, front_end.database
            written = database.cameras_as_written() if database else {}
            edited = {i for i, now in store.cameras().items() if written.get(i, now) != now}
            scene, left_out = scene_of(store, front_end.ids, pairs, calibration, edited)
        unreadable = {n: f"it cannot be read: {why}" for n, why in front_end.unreadable.items()}
        folder = front_end.collection.folder
        return Matched(scene, folder, unreadable | left_out, len(pairs), store.feature_count())


def scene_of(
    store: Store,
    ids: dict[str, int],
    pairs: NDArray[np.int64],
    calibration: Calibration | None,
    edited: set[int],
) -> tuple[MatchedScene, dict[str, str]]:
    """Of the photos in `ids`, which is in name order, and of these (P, 2) image ids.

    Nothing in it depends on the ids. Also returns the photos whose camera the mapper lacks.
    """
    photos, records = store.photos(), store.cameras()
    camera_ids = {name: photos[name].camera_id for name in ids}
    left_out = {n: why for n, i in camera_ids.items() if (why := lacking_model(records[i]))}
    names = [name for name in ids if name not in left_out]
    if not names:
        name, reason = next(iter(left_out.items()))
        raise ValueError(f"none of the photos can be placed; as for {name}, {reason}")
    stored = [StoredCamera(i, records[i], i in edited) for i in map(camera_ids.__getitem__, names)]
    starts, camera_of = starting_cameras(stored, calibration)

    id_of = np.array([ids[name] for name in names])
    place = np.full(max(ids.values()) + 1, -1)
    place[id_of] = np.arange(len(names))
    ends = np.unique(np.sort(place[pairs], axis=1), axis=0)
    ends = ends[(ends[:, 0] >= 0) & (ends[:, 0] != ends[:, 1])]
    ends = ends[_inlier_counts(store, id_of[ends]) > 0]
    views = [
        inverted(view) if first > second else view
        for view, (first, second) in zip(
            store.two_views(pair_ids(id_of[ends])), id_of[ends].tolist(), strict=True
        )
    ]
    scene = MatchedScene(
        cameras=[start.camera for start in starts],
        sizes=[start.size for start in starts],
        focal_source=[start.focal_source for start in starts],
        fixed=[start.is_fixed for start in starts],
        names=names,
        camera_of=camera_of,
        keypoints=[store.xy(image_id) - np.float32(HALF_PIXEL) for image_id in id_of.tolist()],
        pairs=ends.astype(np.int32),
        matches=[np.ascontiguousarray(view.inliers) for view in views],
    )
    return scene, left_out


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


def _inlier_counts(store: Store, pairs: NDArray[np.int64]) -> NDArray[np.int64]:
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
