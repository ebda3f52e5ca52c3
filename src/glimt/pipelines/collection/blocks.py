"""Cutting a list of pairs into blocks that need few photos each, and matching those."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from glimt.io.colmap.database import PAIR_BASE, Database
from glimt.pipelines.collection.flow import Meter, Writer
from glimt.pipelines.collection.runners import Runner, loaded_ahead
from glimt.pipelines.collection.settings import PairSettings
from glimt.pipelines.collection.tasks import PairBlock, Verified

FEATURES_A_BLOCK = 1 << 20  # 136 bytes each: this bounds the device's memory
_FEWEST_PAIRS, _MOST_PAIRS = 8, 4096
_BLOCK_SECONDS = 1.0  # the work that a kill loses, and the wait after Ctrl-C


def match_all(
    database: Database,
    numbers: NDArray[np.int64],
    max_features: int,
    settings: PairSettings,
    runner: Runner,
    meter: Meter,
) -> None:
    def load(ids: NDArray[np.int64]) -> PairBlock:
        photos, places = np.unique(ids, return_inverse=True)
        xy, descriptors = zip(*map(database.features, photos.tolist()), strict=True)
        counts = np.array([len(positions) for positions in xy])
        spans = np.column_stack([np.cumsum(counts) - counts, counts]).astype(np.int32)
        ranges = spans[places].reshape(-1, 4)
        return PairBlock(ids, ranges, np.concatenate(descriptors), np.concatenate(xy), settings)

    def write(results: list[Verified]) -> None:
        for result in results:
            database.add_pairs(result.ids, result.views, settings.min_inliers)

    with meter.stage("choosing pairs"):
        cutter = Cutter(numbers, FEATURES_A_BLOCK // max_features, runner.workers)
    with (
        Writer(write, 2, meter) as writer,
        closing(loaded_ahead(load, cutter, meter)) as blocks,
        closing(runner.run(blocks, "matching")) as results,
    ):
        for result in results:
            writer.put(result)
            cutter.pace(len(result.ids), result.seconds)
            meter.advance(len(result.ids))


class Cutter:
    """Gives (P, 2) ids, block by block. Blocks grow until one takes about a second."""

    def __init__(self, numbers: NDArray[np.int64], most_photos: int, workers: int) -> None:
        self._numbers = numbers[np.argsort(_places_on_curve(numbers, most_photos))]
        self._most_photos = most_photos
        share = len(numbers) // (4 * workers) if workers > 1 else _MOST_PAIRS
        self._most_pairs = min(max(share, _FEWEST_PAIRS), _MOST_PAIRS)
        self._pairs = _FEWEST_PAIRS

    def pace(self, pairs: int, seconds: float) -> None:
        fitting = int(pairs * _BLOCK_SECONDS / max(seconds, 1e-6))
        self._pairs = min(max(fitting, _FEWEST_PAIRS), self._most_pairs)

    def __iter__(self) -> Iterator[NDArray[np.int64]]:
        start = 0
        while start < len(self._numbers):
            ids = np.column_stack(np.divmod(self._numbers[start : start + self._pairs], PAIR_BASE))
            first_uses = np.sort(np.unique(ids, return_index=True)[1]) // 2
            if len(first_uses) > self._most_photos:
                ids = ids[: first_uses[self._most_photos]]
            start += len(ids)
            yield ids


def _places_on_curve(numbers: NDArray[np.int64], most_photos: int) -> NDArray[np.int64]:
    """Along a Z-order curve through the matrix of pairs, any stretch uses few rows and columns."""
    first, second = np.divmod(numbers, PAIR_BASE)
    photos = int(second.max()) + 1
    rank = np.arange(photos)
    if photos > most_photos and len(numbers) < photos**2 // 4:
        # File names need not follow the scene. This puts photos that are paired near each other.
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        ends = first.astype(np.int32), second.astype(np.int32)
        graph = csr_array((np.ones(len(numbers), np.int8), ends), (photos, photos))
        rank[reverse_cuthill_mckee(graph)] = np.arange(photos)
    spread = sum((rank >> bit & 1) << 2 * bit for bit in range(photos.bit_length()))
    a, b = np.asarray(spread)[first], np.asarray(spread)[second]
    return np.asarray(np.minimum(a, b) << 1 | np.maximum(a, b))
