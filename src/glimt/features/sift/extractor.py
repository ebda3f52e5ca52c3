"""Running frames through SIFT's stages on one device, in memory that is reused."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from glimt.features.sift.block import no_features
from glimt.features.sift.budget import (
    TABLE_BYTES,
    Budget,
    budget_for,
    capacity_needed,
    first_budget,
    larger_budget,
)
from glimt.features.sift.detection import BAD_FRAME, COUNTERS, FEATURES
from glimt.features.sift.gate import Gate
from glimt.features.sift.pyramid import Extent
from glimt.features.sift.results import Features
from glimt.features.sift.settings import Settings
from glimt.features.sift.sources import Frames, Source
from glimt.features.sift.workspace import (
    BLURRING,
    DESCRIBING,
    EXTREMA,
    ORIENTING,
    SORTING,
    Workspace,
)
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.errors import DeviceError
from glimt.runtime.layout import Layout
from glimt.util.stopwatch import Stopwatch

MOST_FRAMES = 64
# Pixels of the finest octave that a batch takes at once. A CPU gains nothing from more frames.
_PIXELS_AT_ONCE = {"gpu": 1 << 26, "cpu": 1 << 19}
_SIZES_KEPT = 8


class Extractor:
    """Every size of frame works in the same block of memory, which grows to suit the largest."""

    def __init__(self, device: Device, settings: Settings) -> None:
        self.device, self._settings = device, settings
        self._memory = Array.empty(device, (0,), np.uint8)
        self._workspaces: dict[Extent, Workspace] = {}
        self._status = Array.from_host(device, np.zeros((MOST_FRAMES, COUNTERS), np.int32))
        self._counts = device.pinned_bytes(self._status.nbytes).view(np.int32).reshape(-1, COUNTERS)
        # A frame out of range leaves this in `status`, which then needs no clearing.
        self._stamp = 0
        self._last: tuple[Hashable, Layout, Extent] | None = None

    @property
    def nbytes(self) -> int:
        return self._memory.nbytes + TABLE_BYTES

    def start_like_last(self, image: Array, kind: Hashable) -> Workspace | None:
        """Starts on a plain image at once, so that the device works while the host plans.

        That needs the last image to have been of the same `kind`: shape, type and channel axis.
        Give the result, None if nothing was started, to `features`.
        """
        if self._last is None or self._last[0] != kind:
            return None
        workspace = self._workspaces.get(self._last[2])
        if workspace is not None:
            workspace.load(image, self._last[1], self._next_stamp())
            _run(workspace, (BLURRING, EXTREMA), None)
        return workspace

    def remember(self, kind: Hashable, source: Frames) -> None:
        self._last = kind, source.layout, source.extent(self._settings)

    def features(
        self,
        call: Call,
        source: Source,
        gate: Gate,
        *,
        describes: bool,
        timed: bool,
        started: Workspace | None = None,
    ) -> list[Features]:
        results: list[Features] = []
        while len(results) < source.count:
            first = len(results)
            results += self._next_frames(call, source, gate, first, describes, timed, started)
        return results

    def blurred(self, call: Call, source: Source) -> Workspace | None:
        """With one frame's pyramid filled; None if the frame is too small to have one."""
        budget = self._first_budget(source, 1)
        if budget is None:
            return None
        workspace = self._workspace_for(budget)
        source.load(source.upload(call, 0, 1), workspace, self._next_stamp())
        _run(workspace, () if source.is_blurred else (BLURRING,), None)
        self._read_counts(source, 0, workspace, self._ask_for_counts(workspace))
        return workspace

    def _next_frames(
        self,
        call: Call,
        source: Source,
        gate: Gate,
        first: int,
        describes: bool,
        timed: bool,
        started: Workspace | None,
    ) -> list[Features]:
        settings, stopwatch = self._settings, Stopwatch(self.device) if timed else None
        kind = settings.dtype if describes else None, gate.has_depth
        labels: dict[str, Any] = {
            "normalization": settings.normalization if describes else None,
            "origin": settings.origin,
        }
        budget = self._first_budget(source, source.count - first)
        if budget is None:
            fields = no_features(call, *kind)
            return [Features(**fields, **labels, found=0, timings={} if timed else None)]

        while True:
            workspace = self._workspace_for(budget)
            if workspace is not started:
                self._search(call, source, first, workspace, stopwatch)
            started = None
            _list_keypoints(call, gate, first, workspace, stopwatch)
            # The counts are final, so the host can prepare the results while the device describes.
            wait = self._ask_for_counts(workspace)
            if describes:
                _run(workspace, (DESCRIBING,), stopwatch)
            counters = self._read_counts(source, first, workspace, wait)
            needed = capacity_needed(counters, workspace.capacity, settings)
            if needed <= workspace.capacity:
                break
            budget = larger_budget(budget.extent, needed, settings, self._may_skip(source))
            if budget.nbytes > self.device.traits.largest_allocation:
                alone = budget.extent._replace(frames=1)
                budget = budget_for(alone, settings, budget.capacity)

        found = [row[FEATURES] for row in counters]
        counts = [settings.capped(count) for count in found]
        copies = workspace.block.copies(call, workspace.status, counts, *kind)
        if stopwatch:
            stopwatch.lap("download")
        skipped = budget.extent.first_octave - settings.first_octave
        return [
            Features(
                **fields,
                **labels,
                found=count,
                skipped_octaves=skipped,
                timings=stopwatch.per_item(len(counts)) if stopwatch else None,
            )
            for fields, count in zip(copies, found, strict=True)
        ]

    def _search(
        self,
        call: Call,
        source: Source,
        first: int,
        workspace: Workspace,
        stopwatch: Stopwatch | None,
    ) -> None:
        """Finds the extrema of as many frames as the workspace takes."""
        if stopwatch:
            stopwatch.lap("planning")
        uploaded = source.upload(call, first, len(workspace.status))
        if stopwatch:
            stopwatch.lap("upload")
        source.load(uploaded, workspace, self._next_stamp())
        if stopwatch:
            stopwatch.lap(BLURRING)
        _run(workspace, (EXTREMA,) if source.is_blurred else (BLURRING, EXTREMA), stopwatch)

    def _next_stamp(self) -> int:
        self._stamp = self._stamp % (2**31 - 1) + 1
        return self._stamp

    def _ask_for_counts(self, workspace: Workspace) -> Callable[[], None]:
        """Returns what waits for them."""
        return self.device.start_download(self._counts[: len(workspace.status)], workspace.status)

    def _read_counts(
        self, source: Source, first: int, workspace: Workspace, wait: Callable[[], None]
    ) -> list[list[int]]:
        wait()
        counters: list[list[int]] = self._counts[: len(workspace.status)].tolist()
        for frame, row in enumerate(counters):
            if row[BAD_FRAME] == self._stamp:
                raise source.out_of_range(first + frame)
        return counters

    def _may_skip(self, source: Source) -> bool:
        return self._settings.too_large == "skip" and not source.is_blurred

    def _first_budget(self, source: Source, frames_left: int) -> Budget | None:
        extent = source.extent(self._settings)
        if not extent.octaves:
            return None
        frames = min(frames_left, frames_at_once(self.device, extent))
        budget = first_budget(extent, self._settings, frames, self._may_skip(source))
        while budget.nbytes > self.device.traits.largest_allocation and frames > 1:
            frames //= 2
            budget = first_budget(extent, self._settings, frames, self._may_skip(source))
        return budget

    def _workspace_for(self, budget: Budget) -> Workspace:
        extent, capacity, nbytes = budget
        is_first = not self._memory.size
        workspace = self._workspaces.pop(extent, None)
        if workspace is None or workspace.capacity < capacity:
            workspace = None  # it holds the memory too
            if nbytes > self._memory.shape[0]:
                self._grow(nbytes)
            if len(self._workspaces) >= _SIZES_KEPT:
                del self._workspaces[next(iter(self._workspaces))]
            workspace = Workspace(
                self._memory, self._status, extent, capacity, self._settings, is_lasting=is_first
            )
        self._workspaces[extent] = workspace
        return workspace

    def _grow(self, nbytes: int) -> None:
        self._workspaces.clear()
        self._memory = Array.empty(self.device, (0,), np.uint8)  # frees the old block first
        try:
            self._memory = Array.empty(self.device, (nbytes,), np.uint8)
        except DeviceError as error:
            raise type(error)(
                f"{error}; or give SIFT a higher first_octave, or a memory_limit with "
                "too_large='skip'"
            ) from None


def frames_at_once(device: Device, extent: Extent) -> int:
    rows, columns = extent.size_of(min(extent.first_octave, 0))
    return max(1, min(MOST_FRAMES, _PIXELS_AT_ONCE[device.traits.kind] // max(rows * columns, 1)))


def _list_keypoints(
    call: Call, gate: Gate, first: int, workspace: Workspace, stopwatch: Stopwatch | None
) -> None:
    gate_arguments = gate.arguments(call, first, len(workspace.status))  # while the device is busy
    if stopwatch:
        stopwatch.lap("upload")
    workspace.refining(gate_arguments).run()
    if stopwatch:
        stopwatch.lap("refinement")
    _run(workspace, (SORTING, ORIENTING), stopwatch)


def _run(workspace: Workspace, stages: tuple[str, ...], stopwatch: Stopwatch | None) -> None:
    if stopwatch is None:
        workspace.sequence(stages)()
        return
    for stage in stages:
        replay = workspace.sequence((stage,))
        stopwatch.lap("planning")
        replay()
        stopwatch.lap(stage)
