"""SIFT of an image that stays in one place on the device, as launches that a pipeline can record
with its own. Nothing is copied out, and the host need not wait for the count."""

import numpy as np

from glimt.features.sift.api import SIFT
from glimt.features.sift.budget import budget_for, capacity_needed, first_budget, larger_budget
from glimt.features.sift.detection import BAD_FRAME, COUNTERS, FEATURES
from glimt.features.sift.gate import Gate
from glimt.features.sift.sources import Frames
from glimt.features.sift.workspace import (
    BLURRING,
    DESCRIBING,
    EXTREMA,
    ORIENTING,
    SORTING,
    Workspace,
)
from glimt.image.color.gray import gray_layout
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.kernel import Launch

_STAMP = 1  # a frame with values out of range leaves this in the status
_ANY_DEPTH = 1e-4, 1e5


class ResidentSIFT:
    """Run `searching`, then `describing`; then give the downloaded `status` to `count`.

    The features are in `workspace.block`. That is None for an image too small to have any.
    It starts with room for at least `extrema`, since growing means recording the launches again.
    """

    def __init__(self, sift: SIFT, image: Array, extrema: int) -> None:
        self._settings, self._image = sift._settings, image
        self._layout = gray_layout(image.shape, "auto")
        self._source = Frames(image, self._layout)
        self.status = Array.from_host(image.device, np.zeros((1, COUNTERS), np.int32))
        self.workspace: Workspace | None = None
        extent = self._source.extent(self._settings)
        if extent.octaves:
            usual = first_budget(extent, self._settings, 1, False).capacity
            self._budget = budget_for(extent, self._settings, max(usual, extrema))
            self._allocate()

    def searching(self) -> list[Launch]:
        """From the image to its extrema."""
        if self.workspace is None:
            return []
        gray, launches = self.workspace.graying(self._image, self._layout)
        frame = gray.part(0, (1, *self._source.size))
        launches += self.workspace.pyramid.loading(frame, self.status, _STAMP)
        return launches + self.workspace.launches((BLURRING, EXTREMA))

    def describing(self, metres: Array) -> list[Launch]:
        """From the extrema to the features that have a depth."""
        if self.workspace is None:
            return []
        gate = Gate(self._source.size, None, None, metres, None, _ANY_DEPTH)
        refining = self.workspace.refining(gate.arguments(Call(metres.device, None), 0, 1))
        return [refining, *self.workspace.launches((SORTING, ORIENTING, DESCRIBING))]

    def count(self, status: list[int]) -> int | None:
        """The features found. None if a buffer was full: it has grown, so get new launches."""
        if status[BAD_FRAME] == _STAMP:
            self.status.device.upload(self.status, np.zeros(self.status.shape, np.int32))
            raise self._source.out_of_range(0)
        capacity = self.workspace.capacity if self.workspace else 0
        needed = capacity_needed([status], capacity, self._settings)
        if needed <= capacity:
            return self._settings.capped(status[FEATURES])
        self._budget = larger_budget(self._budget.extent, needed, self._settings, False)
        self._allocate()
        return None

    def _allocate(self) -> None:
        extent, capacity, nbytes = self._budget
        memory = Array.empty(self._image.device, (nbytes,), np.uint8)
        self.workspace = Workspace(
            memory, self.status, extent, capacity, self._settings, is_lasting=True
        )
