"""Many lists of matches from the host, sent to the device in batches of bounded memory."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac.engine import Matched
from glimt.runtime.array import Array

_SLOTS = {"gpu": 1 << 22, "cpu": 1 << 18}  # sets times their longest; Ctrl-C waits for a launch
_MOST_SETS = 1 << 14


def batches(
    sources: Array,
    targets: Array,
    starts: NDArray[np.integer],
    matches: Sequence[NDArray[np.int32]],
    cameras: NDArray[np.void] | None = None,
) -> Iterator[tuple[NDArray[np.intp], Matched]]:
    """Which sets each batch has, and their matches. Lists of like length go together.

    `starts` is (sets, 2): the rows of `sources` and `targets` from which a set's matches count.
    `cameras` is (sets, 2) records.
    """
    device, counts = sources.device, np.array([len(some) for some in matches], np.int32)
    order = np.argsort(-counts, kind="stable")
    while len(order):
        most = max(int(counts[order[0]]), 1)
        chosen, order = np.split(
            order, [np.clip(_SLOTS[device.traits.kind] // most, 1, _MOST_SETS)]
        )
        indices = np.empty((len(chosen), most, 2), np.int32)
        for row, which in zip(indices, chosen.tolist(), strict=True):
            row[: len(matches[which])] = matches[which]
        ranges = np.repeat(starts[chosen], 2, axis=1).astype(np.int32)
        sent = [Array.from_host(device, some) for some in (ranges, indices, counts[chosen])]
        lenses = None if cameras is None else Array.from_host(device, cameras[chosen])
        yield chosen, Matched(sources, targets, sent[0], sent[1], sent[2], lenses)
