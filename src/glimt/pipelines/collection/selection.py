"""Which pairs of photos are matched."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from glimt.io.colmap.database import PAIR_BASE
from glimt.util import arguments

METHODS = ("exhaustive", "sequential", "similar")
ALL_PAIRS_UP_TO = 300  # photos, for "auto"
MOST_EXHAUSTIVE = 10_000


@dataclass(frozen=True)
class Selection:
    methods: frozenset[str]  # or "auto" alone; none for only a list
    overlap: int
    candidates: int
    pair_list: Path | None

    @staticmethod
    def checked(pairs: str, overlap: int, candidates: int, pair_list: Path | None) -> "Selection":
        methods = set(pairs.split("+")) if isinstance(pairs, str) else {""}
        if pairs != "auto" and not methods <= set(METHODS):
            raise ValueError(
                f"pairs={pairs!r} must be auto, {', '.join(METHODS)}, or several such as "
                "sequential+similar; a file of pairs goes in --pair-list"
            )
        return Selection(
            frozenset(() if pairs == "auto" and pair_list else methods),
            arguments.integer("overlap", overlap, 1, 1000),
            arguments.integer("candidates", candidates, 1, 1000),
            pair_list,
        )

    def methods_for(self, photos: int) -> frozenset[str]:
        if "auto" in self.methods:
            return frozenset(METHODS[:1] if photos <= ALL_PAIRS_UP_TO else METHODS[1:])
        if "exhaustive" in self.methods and photos > MOST_EXHAUSTIVE:
            raise ValueError(
                f"{photos:,} photos make {math.comb(photos, 2):,} pairs, and exhaustive matching "
                f"takes at most {MOST_EXHAUSTIVE:,} photos: use --pairs similar"
            )
        return self.methods


def pair_numbers(
    selection: Selection,
    methods: frozenset[str],
    ids: dict[str, int],
    listed: list[tuple[str, str]],
    similar: NDArray[np.int64],
) -> NDArray[np.int64]:
    """COLMAP's numbers of the pairs, in order and each once. `ids` is in the photos' order."""
    sequence = np.fromiter(ids.values(), np.int64)
    if "exhaustive" in methods:
        sequence.sort()
        rows = (sequence[i] * PAIR_BASE + sequence[i + 1 :] for i in range(len(sequence)))
        return np.concatenate(list(rows))
    known = [(ids[a], ids[b]) for a, b in listed if a in ids and b in ids and a != b]
    parts = [np.array(known, np.int64).reshape(-1, 2), similar]
    if "sequential" in methods:
        gaps = range(1, selection.overlap + 1)
        parts += [np.column_stack([sequence[:-gap], sequence[gap:]]) for gap in gaps]
    pairs = np.concatenate(parts)
    return np.unique(pairs.min(axis=1) * PAIR_BASE + pairs.max(axis=1))
