"""Choosing the few views that a frame is compared with, however large the map."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.links.records import Flags


def nearest_views(
    views: NDArray[Any], among: Flags, pose: Floats, depth: float, count: int
) -> list[int]:
    """The slots whose view of a scene at this depth differs least from that at `pose`."""
    slots = among.nonzero()[0]
    gaps = views["pose"][slots].reshape(-1, 16)
    gaps -= pose.ravel()
    gaps *= gaps
    # Half the squared distance between two rotation matrices is about their squared angle.
    return _least(slots, gaps @ ((0.5, 0.5, 0.5, depth**-2) * 4), count)


def similar_views(scores: NDArray[np.int32], among: Flags, count: int) -> list[int]:
    """The slots that place recognition scored best. Those newer than the scores have none."""
    slots = among[: len(scores)].nonzero()[0]
    return _least(slots, (slots - (scores[slots].astype(np.int64) << 32)), count)  # ties by slot


def _least(slots: NDArray[Any], costs: NDArray[Any], count: int) -> list[int]:
    if len(slots) > 8 * count > 0:  # sorting them all would take longer
        some = costs.argpartition(count)[:count]
        slots, costs = slots[some], costs[some]
    chosen: list[int] = slots[costs.argsort(kind="stable")[:count]].tolist()
    return chosen
