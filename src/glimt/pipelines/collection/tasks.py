"""The work that needs a device. Each result depends on its own photos alone, wherever it runs."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac.two_view import TwoView, verify_pairs
from glimt.features.matching.pairs import match_pairs
from glimt.features.sift.api import SIFT
from glimt.io.colmap.database import Extracted
from glimt.io.colmap.records import keypoints_of
from glimt.io.images.photos import Photo, read_photo
from glimt.pipelines.collection.settings import PairSettings, PhotoSettings
from glimt.runtime.call import Call
from glimt.runtime.device import Device

MAX_DISTANCE = 351.0  # COLMAP's limit of 0.7 radians, between descriptors 512 long
ID_BITS = 31
ID_MASK = (1 << ID_BITS) - 1
_ROWS_A_LAUNCH = 1 << 21  # of the first pass; each takes under 100 bytes


class Unreadable(NamedTuple):
    name: str
    reason: str


class Decoded(NamedTuple):
    name: str
    photo: Photo


def decode(folder: Path, name: str, settings: PhotoSettings) -> Decoded | Unreadable:
    if name != (spelled := name.encode(errors="backslashreplace").decode()):
        return Unreadable(spelled, "its name is not UTF-8")
    try:
        return Decoded(name, read_photo(folder / name, settings.max_size))
    except ValueError as error:
        return Unreadable(name, str(error))


def sift_for(settings: PhotoSettings, device: Device) -> SIFT:
    return SIFT(
        max_features=settings.max_features,
        keep="coarse",  # as COLMAP does; the first pass counts on this order
        contrast_threshold=settings.contrast_threshold,
        max_orientations=2,
        normalization="root",
        origin="corner",
        max_size=settings.max_size,
        too_large="skip",
        device=device,
    )


def extract(decoded: Decoded | Unreadable, sift: SIFT) -> Extracted | Unreadable:
    if isinstance(decoded, Unreadable):
        return decoded
    name, photo = decoded
    try:
        found = sift(photo.gray)
    except ValueError as error:
        return Unreadable(name, str(error))
    return Extracted(name, photo.facts, keypoints_of(found, photo.reduction), found.descriptors)


class Verified(NamedTuple):
    ids: NDArray[np.int64]
    views: list[TwoView]
    seconds: float


class PairBlock(NamedTuple):
    ids: NDArray[np.int64]  # (P, 2)
    ranges: NDArray[np.int32]  # (P, 4), into the two arrays below
    descriptors: NDArray[np.uint8]
    xy: NDArray[np.float32]
    settings: PairSettings

    def run(self, device: Device) -> Verified:
        start = time.perf_counter()
        with Call(device, None) as call:
            views = verify_pairs(
                call.input(self.descriptors),
                call.input(self.xy),
                self.ranges,
                max_distance=MAX_DISTANCE,
                **vars(self.settings),
            )
        return Verified(self.ids, views, time.perf_counter() - start)


class CoarseSet(NamedTuple):
    """Some photos' coarsest descriptors, padded to one length."""

    ids: NDArray[np.int64]
    counts: NDArray[np.int32]
    descriptors: NDArray[np.uint8]  # (photos, length, 128)


class Ranked(NamedTuple):
    ids: NDArray[np.int64]
    best: NDArray[np.int64]  # for each of those photos, as `best_keys` gives
    pairs: int


class RankBlock(NamedTuple):
    """Each photo of `later` against each of `earlier` that has a lower id."""

    earlier: CoarseSet
    later: CoarseSet
    width: int
    stretch: int = 1

    def run(self, device: Device) -> Ranked:
        earlier, later = self.earlier, self.later
        rows, columns = np.nonzero(earlier.ids[:, None] < later.ids)
        length = earlier.descriptors.shape[1]
        starts = rows * length, (columns + len(earlier.ids)) * length
        ranges = np.column_stack(
            [starts[0], earlier.counts[rows], starts[1], later.counts[columns]]
        )
        scores = np.zeros((len(earlier.ids), len(later.ids)), np.int64)
        both = np.concatenate([earlier.descriptors, later.descriptors]).reshape(-1, 128)
        with Call(device, None) as call:
            descriptors, step = call.input(both), _ROWS_A_LAUNCH // length
            for at in range(0, len(ranges), step):
                some = slice(at, at + step)
                found = match_pairs(descriptors, ranges[some], max_distance=MAX_DISTANCE)
                scores[rows[some], columns[some]] = found.counts.numpy()
        best = [
            best_keys(np.where(table, table << ID_BITS | others.ids, 0), self.width, self.stretch)
            for table, others in ((scores, later), (scores.T, earlier))
        ]
        return Ranked(np.concatenate([earlier.ids, later.ids]), np.concatenate(best), len(ranges))


def best_keys(keys: NDArray[np.int64], width: int, stretch: int) -> NDArray[np.int64]:
    """Each row's greatest, in order, filled up with 0. A key is a score above a photo's id.

    Of each `stretch` consecutive ids, only the best counts.
    """
    if stretch > 1:
        keys = np.take_along_axis(keys, np.lexsort((-keys, (keys & ID_MASK) // stretch)), axis=1)
        keys[np.diff((keys & ID_MASK) // stretch, prepend=-1) == 0] = 0
    padded = np.pad(keys, ((0, 0), (0, max(width - keys.shape[1], 0))))
    return np.sort(padded, axis=1)[:, : -width - 1 : -1]
