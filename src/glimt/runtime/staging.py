"""Host arrays through a GPU in bands, so that copying and working overlap.

Bands take turns on a few queues. While one is on the bus or in a kernel, the host moves the next
into pinned memory and the last out of it. Several threads share that copying.

A small array goes whole: the driver stages it faster than Python can queue bands or wake threads.
"""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.device import Device
from glimt.runtime.interchange import is_plain_host
from glimt.runtime.kernel import ceil_div
from glimt.runtime.plan import Parameters, Plan, kept_memory
from glimt.util.threads import in_background

_LARGEST_BAND = 1 << 22  # bytes
_SLOTS = 4
MOST_STAGED_BYTES = 1 << 26
ROW_PERIOD = 16  # if a reach is a multiple of this, so is the first row that each band reads


class Band(NamedTuple):
    read: tuple[slice, ...]
    written: tuple[slice, ...]
    skipped: int  # elements at the start of the band's result that belong to the band before


def bands_of(shape: tuple[int, ...], itemsize: int, row_axis: int, reach: int | None) -> list[Band]:
    """A result's row needs `reach` rows on each side; None means that frames cannot be cut."""
    total = math.prod(shape) * itemsize
    size = _LARGEST_BAND if total <= _LARGEST_BAND else min(ceil_div(total, 2), _LARGEST_BAND)
    axis = next(
        (a for a in range(row_axis) if math.prod(shape[a + 1 :]) * itemsize <= size), row_axis
    )
    length, inner = shape[axis], math.prod(shape[axis + 1 :])
    halo = (reach or 0) if axis == row_axis else 0
    count = ceil_div(length * inner * itemsize, size)
    count = (
        1 if axis == row_axis and reach is None else max(1, min(count, length // (8 * halo + 1)))
    )
    period = ROW_PERIOD if halo >= ROW_PERIOD else 1
    cuts = [*(length * part // count // period * period for part in range(count)), length]
    bands = []
    for index in np.ndindex(shape[:axis]):
        outer = tuple(slice(i, i + 1) for i in index)
        for start, stop in itertools.pairwise(cuts):
            first = max(0, start - halo)
            read = (*outer, slice(first, stop + halo))
            bands.append(Band(read, (*outer, slice(start, stop)), (start - first) * inner))
    return bands


class _Slot:
    """One queue's pinned buffers, and the band that is under way on it."""

    def __init__(self, device: Device) -> None:
        self.queue = device.side_queue()
        self._device = device
        self._pinned: dict[str, NDArray[np.uint8]] = {}
        self.unfinished: tuple[Callable[[], None], NDArray[Any], NDArray[Any]] | None = None

    def pinned_like(self, purpose: str, values: NDArray[Any]) -> NDArray[Any]:
        memory = self._pinned.get(purpose)
        if memory is None or len(memory) < values.nbytes:
            size = 1 << (values.nbytes - 1).bit_length()
            memory = self._pinned[purpose] = self._device.pinned_bytes(size)
        return np.ndarray(values.shape, values.dtype.newbyteorder("="), memory)

    def finish(self) -> None:
        if self.unfinished is not None:
            wait, arrived, wanted = self.unfinished
            wait()
            self.unfinished = None
            if arrived is not wanted:
                wanted[...] = arrived


class _Slots(threading.local):
    def __init__(self) -> None:
        self.of: dict[Device, list[_Slot]] = {}


_slots = _Slots()


def run_in_bands(
    device: Device,
    plan_for: Callable[[tuple[int, ...]], Plan],
    bands: Sequence[Band],
    source: NDArray[Any],
    target: NDArray[Any],
    parameters: Parameters | None,
) -> None:
    """`source` and `target` have one shape, and do not overlap."""

    def queue_band(leaving: NDArray[Any], arriving: NDArray[Any], skipped: int) -> None:
        pixels = kept_memory(device, "in", leaving.nbytes).part(0, leaving.shape, leaving.dtype)
        device.upload(pixels, leaving, wait=False)
        results = kept_memory(device, "out", leaving.size * arriving.itemsize)
        plan_for(leaving.shape).run(pixels, results.part(0, (), arriving.dtype), parameters)
        wanted = results.part(skipped * arriving.itemsize, arriving.shape, arriving.dtype)
        device.download(arriving, wanted, wait=False)

    if len(bands) == 1 and is_plain_host(source) and is_plain_host(target):
        queue_band(source, target, 0)
        device.marker()()
        return
    if device not in _slots.of:
        _slots.of[device] = [_Slot(device) for _ in range(_SLOTS)]
    slots = _slots.of[device][: len(bands)]
    reads_directly, writes_directly = (
        is_plain_host(a) and device.is_pinned(a) for a in (source, target)
    )
    if reads_directly or writes_directly:
        device.marker()()  # the caller's own queued copies may still be using them
    shares = not (reads_directly and writes_directly)

    def make_ready(slot: _Slot, pixels: NDArray[Any], leaving: NDArray[Any]) -> None:
        slot.finish()
        if leaving is not pixels:
            leaving[...] = pixels

    try:
        for first in range(0, len(bands), len(slots)):
            wave = []
            for slot, band in zip(slots, bands[first : first + len(slots)], strict=False):
                pixels = source[band.read]
                wave.append(
                    (slot, pixels, pixels if reads_directly else slot.pinned_like("in", pixels))
                )
            with closing(_in_turn([partial(make_ready, *work) for work in wave], shares)) as ready:
                for number in ready:
                    (slot, _, leaving), band = wave[number], bands[first + number]
                    wanted = target[band.written]
                    arriving = wanted if writes_directly else slot.pinned_like("out", wanted)
                    with slot.queue:
                        queue_band(leaving, arriving, band.skipped)
                        slot.unfinished = device.marker(), arriving, wanted
    finally:
        list(_in_turn([slot.finish for slot in slots], shares))


def _in_turn(tasks: list[Callable[[], None]], shares: bool) -> Generator[int, None, None]:
    """Each task's number, once it is done. With `shares`, other threads run all but the first."""
    started = in_background(tasks[1:], _SLOTS) if shares else []
    try:
        for number, task in enumerate(tasks):
            if 0 < number <= len(started) and not started[number - 1].cancel():
                started[number - 1].result()
            else:
                task()
            yield number
    finally:
        for future in started:
            if not future.cancel():
                future.exception()  # waits, so that nothing is still writing
