"""Each photo's likeliest partners: those that match the most of its coarsest features.

Photos are taken in stripes, by id, and each stripe is compared with itself and all before it. The
lists are stored after each stripe, so a resumed run, or one with new photos, goes on from there.
"""

import math
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from glimt.io.colmap.database import Database
from glimt.pipelines.collection.flow import Meter
from glimt.pipelines.collection.runners import Runner
from glimt.pipelines.collection.tasks import ID_MASK, CoarseSet, RankBlock, best_keys

COARSE_FEATURES = 256
_STRIPES = 8  # for progress and for the workers' sake, as long as the sides stay within these:
_SHORTEST_SIDE, _LONGEST_SIDE = 16, 1024


def similar_pairs(
    database: Database,
    ids: NDArray[np.int64],
    count: int,
    stretch: int,
    runner: Runner,
    meter: Meter,
) -> NDArray[np.int64]:
    """(P, 2) of `ids`, which are in order: each with up to `count` others, one a `stretch`."""
    with meter.stage("database"):
        stored = database.candidates()
        is_short = any(len(keys) < count for keys in stored.values())
        if is_short or database.state().get("stretch", 1) != stretch:
            database.forget_candidates()
            database.set_state("stretch", stretch)
            stored = {}
    width = max([count, *map(len, stored.values())])
    best = np.zeros((len(ids), width), np.int64)
    for row, image_id in enumerate(ids[: len(stored)].tolist()):
        best[row] = stored[image_id]
    if len(stored) < len(ids):
        _rank(database, ids, best, len(stored), stretch, runner, meter)
    rows, columns = np.nonzero(best[:, :count])
    return np.column_stack([ids[rows], best[rows, columns] & ID_MASK])


def _rank(
    database: Database,
    ids: NDArray[np.int64],
    best: NDArray[np.int64],
    finished: int,
    stretch: int,
    runner: Runner,
    meter: Meter,
) -> None:
    total, width = best.shape
    with meter.stage("database"):
        coarse = _coarse_features(database, ids, meter)
    meter.start("Ranking pairs", math.comb(total, 2), math.comb(finished, 2))
    side = min(max(total // _STRIPES, _SHORTEST_SIDE), _LONGEST_SIDE)

    def part(start: int) -> CoarseSet:
        return CoarseSet(*(field[start : start + side] for field in coarse))  # type: ignore[arg-type]

    plan = [
        (earlier, later)
        for later in range(finished, total, side)
        for earlier in range(0, min(later + side, total), side)
    ]
    blocks = (RankBlock(part(earlier), part(later), width, stretch) for earlier, later in plan)
    saved = best.copy()
    with closing(runner.run(blocks, "first pass")) as results:
        for (earlier, later), ranked in zip(plan, results, strict=True):
            rows = np.searchsorted(ids, ranked.ids)
            split = min(side, total - earlier)  # a photo may be on both sides of a block
            for some in (slice(split), slice(split, None)):
                keys = np.hstack([best[rows[some]], ranked.best[some]])
                best[rows[some]] = best_keys(keys, width, stretch)
            meter.advance(ranked.pairs)
            if earlier + side >= (end := min(later + side, total)):
                is_new = (best[:end] != saved[:end]).any(axis=1) | (np.arange(end) >= later)
                with meter.stage("database"):
                    database.set_candidates(
                        zip(ids[:end][is_new].tolist(), best[:end][is_new], strict=True)
                    )
                saved[:end] = best[:end]


def _coarse_features(database: Database, ids: NDArray[np.int64], meter: Meter) -> CoarseSet:
    counts = np.zeros(len(ids), np.int32)
    descriptors = np.zeros((len(ids), COARSE_FEATURES, 128), np.uint8)
    meter.start("Reading features", len(ids))
    for row, image_id in enumerate(ids.tolist()):
        coarsest = database.features(image_id)[1][:COARSE_FEATURES]
        counts[row] = len(coarsest)
        descriptors[row, : len(coarsest)] = coarsest
        meter.advance(1)
    return CoarseSet(ids, counts, descriptors)
