"""Matching a list of pairs in blocks that need few photos each.

Pairs follow a Z-order curve (Morton 1966) through their matrix, after a reverse Cuthill-McKee
ordering (1969) of the photos.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.features.matching.sets import joined
from glimt.io.colmap.records import CameraRecord, image_ids
from glimt.pipelines.collection.executors import Executor
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.settings import PairSettings
from glimt.pipelines.collection.store import Store
from glimt.pipelines.collection.verification import PairBlock, VerifiedBlock
from glimt.pipelines.collection.write_behind import Writer
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.util.groups import spans_of
from glimt.util.read_ahead import read_ahead

FEATURES_PER_BLOCK = 1 << 20  # 136 bytes each: this bounds the device's memory
_MOST_RESIDENT = 1 << 22
_FEWEST_PAIRS, _MOST_PAIRS = 8, 4096
_BLOCK_SECONDS = 1.0  # the work that a kill loses, and the wait after Ctrl-C


class Resident(NamedTuple):
    """All photos' features, on the device: otherwise each round of pairs uploads them again."""

    image_ids: NDArray[np.int64]  # rising
    spans: NDArray[np.int32]
    descriptors: Array
    xy: NDArray[np.float32]


def resident_features(store: Store, device: Device) -> Resident | None:
    """None if they are too many."""
    if store.feature_count() > min(_MOST_RESIDENT, device.traits.largest_allocation // 128):
        return None
    ids = sorted(photo.image_id for photo in store.photos().values())
    xy, descriptors = zip(*map(store.features, ids), strict=True)
    with device.scope():
        whole, spans = joined(device, dict(zip(map(str, ids), descriptors, strict=True)))
    return Resident(np.array(ids), spans, whole, np.concatenate(xy))


class Pace:
    """The pairs that make a block of about a second, going by the last block."""

    def __init__(self) -> None:
        self.pairs = _FEWEST_PAIRS

    def note(self, pairs: int, seconds: float) -> None:
        self.pairs = max(int(pairs * _BLOCK_SECONDS / max(seconds, 1e-6)), _FEWEST_PAIRS)


def match_in_blocks(
    store: Store,
    pair_ids: NDArray[np.int64],
    cameras: Mapping[int, CameraRecord],
    max_features: int,
    settings: PairSettings,
    executor: Executor,
    meter: Meter,
    pace: Pace,
    resident: Resident | None = None,
) -> int:
    """`cameras` has each image id's, in the order of the photos' names.

    Returns how many of the pairs only a watermark would have joined.
    """
    place = np.zeros(max(cameras) + 1, np.int64)
    place[list(cameras)] = np.arange(len(cameras))

    def load(pairs: NDArray[np.int64]) -> PairBlock:
        with meter.in_background("database"):
            if resident is None:
                ids = np.unique(pairs)
                descriptors: NDArray[np.uint8] | Array
                some_xy, some = zip(*map(store.features, ids.tolist()), strict=True)
                spans = spans_of([len(positions) for positions in some_xy])
                descriptors, xy = np.concatenate(some), np.concatenate(some_xy)
            else:
                ids, spans, descriptors, xy = resident
            by_name = np.take_along_axis(pairs, place[pairs].argsort(axis=1), axis=1)
            return PairBlock(
                image_ids=ids,
                cameras=[cameras[image_id] for image_id in ids.tolist()],
                spans=spans,
                descriptors=descriptors,
                xy=xy,
                pairs=np.searchsorted(ids, by_name),
                settings=settings,
                wants_poses=store.keeps_poses,
            )

    def write(results: list[VerifiedBlock]) -> None:
        for result in results:
            store.add_pairs(result.pair_ids, result.views)

    with meter.stage("choosing pairs"):
        most_photos = FEATURES_PER_BLOCK // max_features if resident is None else len(cameras)
        plan = BlockPlan(pair_ids, most_photos, executor.workers, pace)
    watermarked = 0
    with (
        Writer(write, 2, meter) as writer,
        closing(read_ahead(load, plan, threads=1, ahead=1)) as blocks,
        closing(executor.compute(meter.waiting("database", blocks), "matching")) as results,
    ):
        for result in results:
            writer.put(result)
            watermarked += result.watermarked
            pace.note(len(result.views), result.seconds)
            meter.advance(len(result.views))
    return watermarked


class BlockPlan:
    """Gives (P, 2) image ids, block by block."""

    def __init__(
        self, pair_ids: NDArray[np.int64], most_photos: int, workers: int, pace: Pace
    ) -> None:
        self._pair_ids = pair_ids[np.argsort(_z_order(pair_ids, most_photos))]
        self._most_photos = most_photos
        share = len(pair_ids) // (4 * workers) if workers > 1 else _MOST_PAIRS
        self._most_pairs = min(max(share, _FEWEST_PAIRS), _MOST_PAIRS)
        self._pace = pace

    def __iter__(self) -> Iterator[NDArray[np.int64]]:
        start = 0
        while start < len(self._pair_ids):
            ids = image_ids(self._pair_ids[start : start + min(self._pace.pairs, self._most_pairs)])
            first_uses = np.sort(np.unique(ids, return_index=True)[1]) // 2
            if len(first_uses) > self._most_photos:
                ids = ids[: first_uses[self._most_photos]]
            start += len(ids)
            yield ids


def _z_order(pair_ids: NDArray[np.int64], most_photos: int) -> NDArray[np.int64]:
    """Each pair's place on the curve, any stretch of which uses few rows and columns."""
    first, second = image_ids(pair_ids).T
    photos = int(second.max()) + 1
    rank = np.arange(photos)
    if photos > most_photos and len(pair_ids) < photos**2 // 4:
        # File names need not follow the scene. This puts photos that are paired near each other.
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        ends = first.astype(np.int32), second.astype(np.int32)
        graph = csr_array((np.ones(len(pair_ids), np.int8), ends), (photos, photos))
        rank[reverse_cuthill_mckee(graph)] = np.arange(photos)
    spread = sum((rank >> bit & 1) << 2 * bit for bit in range(photos.bit_length()))
    a, b = np.asarray(spread)[first], np.asarray(spread)[second]
    return np.asarray(np.minimum(a, b) << 1 | np.maximum(a, b))
