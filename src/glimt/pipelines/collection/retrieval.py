"""Image retrieval by preemptive matching (Wu 2013, "Towards Linear-time Incremental Structure from
Motion"): a photo's likeliest partners are those that match the most of its coarsest features.

Photos are taken in batches, and each batch is compared with itself and all before it. Each photo's
list of partners is stored after every batch, so a resumed job, or one with new photos, goes on from
there.

An entry of a list is a key: the score in the high bits and the partner's number in the low ones, or
0 for none. In the store that number is the image id. Here it is the place in name order, from 1, so
that ties do not depend on when photos were added.
"""

import math
from collections.abc import Collection
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.features.matching.pairs import match_pairs
from glimt.pipelines.collection.executors import Executor
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.store import Store
from glimt.pipelines.collection.verification import MAX_DISTANCE
from glimt.runtime.call import Call
from glimt.runtime.device import Device

COARSE_FEATURES = 256
NUMBER_BITS = 31
_NUMBER = (1 << NUMBER_BITS) - 1
_BATCHES = 8  # enough to show progress and to share among workers, if their sizes stay within:
_SMALLEST_BATCH, _LARGEST_BATCH = 16, 1024
_ROWS_PER_LAUNCH = 1 << 21  # each takes under 100 bytes


class CoarseSet(NamedTuple):
    """Some photos' coarsest descriptors, padded to one length."""

    order: NDArray[np.int64]  # a photo is compared only with those of a lower one
    numbers: NDArray[np.int64]
    counts: NDArray[np.int32]
    descriptors: NDArray[np.uint8]  # (photos, length, 128)

    def part(self, photos: slice) -> "CoarseSet":
        return CoarseSet._make(field[photos] for field in self)


class Ranked(NamedTuple):
    earlier: NDArray[np.int64]  # for each of those photos, as `best_keys` gives
    later: NDArray[np.int64]
    pairs: int


class RankBlock(NamedTuple):
    """Each photo of `later` against each of `earlier` that has a lower `order`."""

    earlier: CoarseSet
    later: CoarseSet
    width: int
    window: int = 1

    def compute(self, device: Device) -> Ranked:
        earlier, later = self.earlier, self.later
        rows, columns = np.nonzero(earlier.order[:, None] < later.order)
        length = earlier.descriptors.shape[1]
        starts = rows * length, (columns + len(earlier.order)) * length
        ranges = np.column_stack(
            [starts[0], earlier.counts[rows], starts[1], later.counts[columns]]
        )
        backwards = earlier.numbers[rows] > later.numbers[columns]  # the ratio test is one-sided
        ranges[backwards] = np.roll(ranges[backwards], 2, axis=1)
        scores = np.zeros((len(earlier.order), len(later.order)), np.int64)
        both = np.concatenate([earlier.descriptors, later.descriptors]).reshape(-1, 128)
        with Call(device, None) as call:
            descriptors, step = call.input(both), _ROWS_PER_LAUNCH // length
            for at in range(0, len(ranges), step):
                some = slice(at, at + step)
                found = match_pairs(descriptors, ranges[some], max_distance=MAX_DISTANCE)
                scores[rows[some], columns[some]] = found.counts.numpy()
        for_earlier, for_later = (
            best_keys(np.where(t, t << NUMBER_BITS | others.numbers, 0), self.width, self.window)
            for t, others in ((scores, later), (scores.T, earlier))
        )
        return Ranked(for_earlier, for_later, len(ranges))


def best_keys(keys: NDArray[np.int64], width: int, window: int) -> NDArray[np.int64]:
    """Each row's greatest, in order, filled up with 0. Of each `window` consecutive numbers, only
    the best counts."""
    if window > 1:
        keys = np.take_along_axis(keys, np.lexsort((-keys, (keys & _NUMBER) // window)), axis=1)
        keys[np.diff((keys & _NUMBER) // window, prepend=-1) == 0] = 0
    padded = np.pad(keys, ((0, 0), (0, max(width - keys.shape[1], 0))))
    return np.sort(padded, axis=1)[:, : -width - 1 : -1]


def similar_photos(
    store: Store, ids: NDArray[np.int64], count: int, window: int, executor: Executor, meter: Meter
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each of `ids`, which are in name order: up to `count` partners' ids and their scores.

    Both are (N, count), the best first, and 0 where there is none. At most one partner comes from
    each `window` consecutive photos.
    """
    with meter.stage("database"):
        stored = store.candidates()
        is_short = any(len(keys) < count for keys in stored.values())
        if is_short or store.state().get("stretch", 1) != window:
            store.forget_candidates(stored)
            store.set_state("stretch", window)
            stored = {}
    id_of = np.concatenate([[0], ids])
    number_of = np.zeros(ids.max() + 1, np.int64)
    number_of[ids] = np.arange(1, len(ids) + 1)
    order = ids[np.argsort([image_id not in stored for image_id in ids.tolist()], kind="stable")]
    best = np.zeros((len(ids), max([count, *map(len, stored.values())])), np.int64)
    for row, image_id in enumerate(order[: len(stored)].tolist()):
        best[row] = _renumbered(stored[image_id], number_of)
    if len(stored) < len(ids):
        with meter.stage("database"):
            coarse = _coarse_features(store, order, number_of[order], meter)
        _rank(store, coarse, id_of, best, len(stored), window, executor, meter)
    best = best[np.argsort(number_of[order]), :count]
    return id_of[best & _NUMBER], best >> NUMBER_BITS


def similar_across(
    store: Store,
    ids: NDArray[np.int64],
    groups: NDArray[np.int64],
    count: int,
    executor: Executor,
    meter: Meter,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """As `similar_photos`, but only photos of different groups are compared. Nothing is stored."""
    order = np.argsort(groups, kind="stable")
    with meter.stage("database"):
        coarse = _coarse_features(store, ids[order], order + 1, meter)._replace(order=groups[order])
    batches = [slice(at, at + _LARGEST_BATCH) for at in range(0, len(ids), _LARGEST_BATCH)]
    plan = [(a, b) for a in batches for b in batches if coarse.order[a][0] < coarse.order[b][-1]]
    blocks = (RankBlock(coarse.part(a), coarse.part(b), count) for a, b in plan)
    best = np.zeros((len(ids), count), np.int64)
    same_group = sum(math.comb(size, 2) for size in np.bincount(groups).tolist())
    meter.start("Ranking pairs", math.comb(len(ids), 2) - same_group)
    with closing(executor.compute(blocks, "first pass")) as results:
        for both, ranked in zip(plan, results, strict=True):
            for batch, found in zip(both, ranked[:2], strict=True):
                best[order[batch]] = best_keys(np.hstack([best[order[batch]], found]), count, 1)
            meter.advance(ranked.pairs)
    return np.concatenate([[0], ids])[best & _NUMBER], best >> NUMBER_BITS


def forget_lists_with(store: Store, image_ids: Collection[int]) -> None:
    """Those photos' own, and the lists that they leave a gap in. The rest stay true."""
    is_gone = set(image_ids)
    store.forget_candidates(
        image_id
        for image_id, keys in store.candidates().items()
        if not is_gone.isdisjoint([image_id, *(keys & _NUMBER).tolist()])
    )


def _renumbered(keys: NDArray[np.int64], new_numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.asarray(keys & ~_NUMBER | new_numbers[keys & _NUMBER])


def _rank(
    store: Store,
    coarse: CoarseSet,
    id_of: NDArray[np.int64],
    best: NDArray[np.int64],
    finished: int,
    window: int,
    executor: Executor,
    meter: Meter,
) -> None:
    """Fills in `best`, whose first `finished` photos have been compared with each other."""
    total, width = best.shape
    meter.start("Ranking pairs", math.comb(total, 2), math.comb(finished, 2))
    batch_size = min(max(total // _BATCHES, _SMALLEST_BATCH), _LARGEST_BATCH)

    def batch(start: int) -> CoarseSet:
        return coarse.part(slice(start, start + batch_size))

    plan = [
        (earlier, later)
        for later in range(finished, total, batch_size)
        for earlier in range(0, min(later + batch_size, total), batch_size)
    ]
    blocks = (RankBlock(batch(earlier), batch(later), width, window) for earlier, later in plan)
    saved = best.copy()
    with closing(executor.compute(blocks, "first pass")) as results:
        for (earlier, later), ranked in zip(plan, results, strict=True):
            for start, found in (earlier, ranked.earlier), (later, ranked.later):
                keys = np.sort(np.hstack([best[start : start + batch_size], found]), axis=1)
                keys[np.diff(keys, prepend=0) == 0] = 0  # a partner whose own list was lost
                best[start : start + batch_size] = best_keys(keys, width, window)
            meter.advance(ranked.pairs)
            if earlier + batch_size >= (end := min(later + batch_size, total)):
                is_new = (best[:end] != saved[:end]).any(axis=1) | (np.arange(end) >= later)
                owners = id_of[coarse.numbers[:end][is_new]].tolist()
                lists = _renumbered(best[:end][is_new], id_of)
                with meter.stage("database"):
                    store.set_candidates(dict(zip(owners, lists, strict=True)))
                saved[:end] = best[:end]


def _coarse_features(
    store: Store, ids: NDArray[np.int64], numbers: NDArray[np.int64], meter: Meter
) -> CoarseSet:
    counts = np.zeros(len(ids), np.int32)
    descriptors = np.zeros((len(ids), COARSE_FEATURES, 128), np.uint8)
    meter.start("Reading features", len(ids))
    for row, image_id in enumerate(ids.tolist()):
        coarsest = store.features(image_id)[1][:COARSE_FEATURES]
        counts[row] = len(coarsest)
        descriptors[row, : len(coarsest)] = coarsest
        meter.advance(1)
    return CoarseSet(np.arange(len(ids)), numbers, counts, descriptors)
