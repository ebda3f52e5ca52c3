"""Pair selection: exhaustive, sequential, by image retrieval, or from a list."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from glimt.util import arguments

Pairing = Literal["auto", "exhaustive", "sequential", "similar", "sequential+similar"]
METHODS = ("exhaustive", "sequential", "similar")
ALL_PAIRS_UP_TO = 300  # photos, for "auto"
MOST_EXHAUSTIVE = 10_000


@dataclass(frozen=True, kw_only=True)
class Selection:
    pairs: str = "auto"
    overlap: int = 10
    candidates: int = 40
    pair_list: Path | None = None

    def __post_init__(self) -> None:
        methods = set(self.pairs.split("+")) if isinstance(self.pairs, str) else {""}
        if methods != {"auto"} and not methods <= set(METHODS):
            raise ValueError(
                f"pairs={self.pairs!r} must be auto, {', '.join(METHODS)}, or several such as "
                "sequential+similar; a file of pairs goes in --pair-list"
            )
        vars(self).update(
            overlap=arguments.integer("overlap", self.overlap, 1, 1000),
            candidates=arguments.integer("candidates", self.candidates, 1, 1000),
        )

    def methods_for(self, photos: int) -> list[str]:
        """Those that apply beside the list, if there is one."""
        methods = sorted(set(self.pairs.split("+")))
        if methods == ["auto"]:
            usual = METHODS[:1] if photos <= ALL_PAIRS_UP_TO else METHODS[1:]
            return [] if self.pair_list else list(usual)
        if "exhaustive" in methods and photos > MOST_EXHAUSTIVE:
            raise ValueError(
                f"{photos:,} photos make {math.comb(photos, 2):,} pairs, and exhaustive matching "
                f"takes at most {MOST_EXHAUSTIVE:,} photos: use --pairs similar"
            )
        return ["exhaustive"] if "exhaustive" in methods else methods


def sequential_pairs(ids: NDArray[np.int64], overlap: int) -> NDArray[np.int64]:
    """(P, 2): each of the ids with the next `overlap`."""
    gaps = range(1, max(min(overlap, len(ids)), 1) + 1)
    return np.concatenate([np.column_stack([ids[:-gap], ids[gap:]]) for gap in gaps])
