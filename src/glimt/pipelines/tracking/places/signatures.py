"""Place recognition by Hamming embedding (Jégou et al. 2008), with hashing for a vocabulary.

Random projections put each descriptor into a bucket of four small tables, and give it a 64-bit
code. Two views resemble each other by the buckets in which their codes are near. That takes a
thousand comparisons, where matching them takes a million, and it needs no training.
"""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div

SIGNATURE_WORDS, _HASH_WORDS = 2048, 3  # as in places.h
_FIRST_SLOTS = 256
_HASH = Kernel(
    "pipelines/tracking/places/hash_features.c",
    "hash_features",
    gpu={"TEAM_X": 128, "TILE": 8},
    cpu={"TILE": 8},
)
_FILL = Kernel("pipelines/tracking/places/fill_signature.c", "fill_signature", gpu={"TEAM_X": 256})
_SCORE = Kernel(
    "pipelines/tracking/places/score_places.c",
    "score_places",
    gpu={"TEAM_X": 128, "TILE": 1},
    cpu={"TILE": 256},
)


def signing(descriptors: Array, count: Array, signature: Array) -> list[Launch]:
    """The launches that make the signature of the first `count[0]` descriptors."""
    device = descriptors.device
    directions = Array.from_host(device, _directions())
    hashes = Array.empty(device, (len(descriptors), _HASH_WORDS), np.uint32)
    kernel = _HASH.on(device)
    tiles = (ceil_div(len(descriptors), kernel["TILE"]),)
    return [
        kernel(tiles, descriptors, count, directions, hashes),
        _FILL.on(device)((1,), hashes, count, signature),
    ]


class Places:
    """The signature of the view in each slot."""

    def __init__(self, device: Device) -> None:
        self._device, self._count = device, 0
        self._allocate(_FIRST_SLOTS)

    def room_for(self, slot: int) -> Array:
        """Where the caller must copy that slot's signature to, as float32 words."""
        if slot >= len(self._signatures):
            old = self._signatures
            self._allocate(2 * slot)
            copy_into(self._signatures.part(0, old.shape), old)
        self._count = max(self._count, slot + 1)
        return self._signatures.part(4 * SIGNATURE_WORDS * slot, (SIGNATURE_WORDS,), np.float32)

    def clear(self) -> None:
        self._count = 0

    def start_scoring(self, signature: Array) -> Callable[[], NDArray[np.int32]]:
        """Until the next start, the result waits for the queue and gives each slot's score."""
        device, count, kernel = self._device, self._count, _SCORE.on(self._device)
        arriving = self._arrived[:count]
        if count:
            arrays = self._signatures, signature.part(0, (), np.int32), self._scores
            kernel((ceil_div(count, kernel["TILE"]),), *arrays, count).run()
            device.download(arriving, self._scores.part(0, (count,)), wait=False)

        def scores() -> NDArray[np.int32]:
            device.marker()()
            return arriving.copy()

        return scores

    def _allocate(self, slots: int) -> None:
        self._signatures = Array.empty(self._device, (slots, SIGNATURE_WORDS), np.int32)
        self._scores = Array.empty(self._device, (slots,), np.int32)
        self._arrived = self._device.pinned_bytes(4 * slots).view(np.int32)


@functools.cache
def _directions() -> NDArray[np.float32]:
    """Random, but at right angles to the average descriptor, so that each splits them in half.

    A patch is as likely as its mirror image, and as its negative turned half round. So the average
    is the same under both, and a direction that sums to 0 over each such orbit is blind to it.
    Saved maps hold signatures, so these must never change: NumPy promises that of RandomState.
    """
    entries = np.arange(128).reshape(4, 4, 8)  # row, column, orientation
    turned, mirrored = entries[::-1, ::-1].ravel(), entries[::-1][..., -np.arange(8)].ravel()
    signs = np.random.RandomState(0).randint(0, 2, (128, 128)) * 2 - 1
    orbits = signs + signs[turned] + signs[mirrored] + signs[turned][mirrored]
    return (4 * signs - orbits).astype(np.float32)
