"""The buffers and recorded launches that serve frames of one size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glimt.features.sift.block import FeatureBlock
from glimt.features.sift.description import describing
from glimt.features.sift.detection import Detector
from glimt.features.sift.gate import OPEN
from glimt.features.sift.pyramid import Extent, Pyramid
from glimt.features.sift.settings import Settings
from glimt.features.sift.small_octaves import blurring, groups
from glimt.image.color.gray import gray_launch
from glimt.runtime.arena import Arena
from glimt.runtime.array import Array
from glimt.runtime.kernel import Launch, build_all, record, run_all
from glimt.runtime.layout import Layout
from glimt.runtime.plan import OpenLaunch, stand_in

BLURRING, EXTREMA = "scale space", "extrema"
SORTING, ORIENTING, DESCRIBING = "sort", "orientation", "descriptors"


class Buffers:
    """For up to `capacity` extrema in each frame."""

    def __init__(self, take: Arena, extent: Extent, capacity: int, settings: Settings) -> None:
        self.pyramid = Pyramid(take, extent, settings)
        self.detector = Detector(take, self.pyramid, capacity)
        room = settings.capped(capacity)
        self.block = FeatureBlock(take, extent.frames, room, settings.dtype)


class Workspace(Buffers):
    """Recording is slow, so it waits for the launches' second use, unless `is_lasting`."""

    def __init__(
        self,
        memory: Array,
        status: Array,
        extent: Extent,
        capacity: int,
        settings: Settings,
        *,
        is_lasting: bool,
    ) -> None:
        super().__init__(Arena(memory.device, memory.buffer), extent, capacity, settings)
        self.capacity = capacity
        self.status = status = status.part(0, (extent.frames, status.shape[1]))
        self.table = table = Array.from_host(memory.device, self.pyramid.table())
        self._is_lasting = is_lasting
        self._recorded: dict[tuple[str, ...], Callable[[], None] | None] = {}

        self._launches: list[tuple[str, Launch]] = []
        for group in groups(self.pyramid):
            blurs = blurring(self.pyramid, group, table)
            self._launches += ((BLURRING, step) for step in blurs)
            self._launches.append((EXTREMA, self.detector.searching(group, table, status)))
        sorting, orienting = self.detector.listing(table, status, self.block)
        found = self.block.keypoints, self.block.descriptors
        self._launches += [
            *((SORTING, step) for step in sorting),
            *((ORIENTING, step) for step in orienting),
            (DESCRIBING, describing(self.pyramid, table, status, *found, settings.origin)),
        ]
        self._refining_all = self.detector.refining(table, status, OPEN)
        self._loading: dict[np.dtype[Any], tuple[OpenLaunch, list[Launch]]] = {}
        build_all([self._refining_all, *(launch for _, launch in self._launches)])

    def graying(self, pixels: Array, layout: Layout) -> tuple[Array, list[Launch]]:
        """The grey pixels of plain frames, and the launches that make them."""
        if layout.channels == 1:
            return pixels, []
        shape = self.pyramid.extent[:3]
        gray = Array.empty(pixels.device, shape, pixels.dtype)
        return gray, [gray_launch(pixels, gray, layout._replace(frames=shape[0]))]

    def load(self, pixels: Array, layout: Layout, stamp: int) -> None:
        """Runs from plain frames to the pyramid's first level."""
        gray, converting = self.graying(pixels, layout)
        for launch in converting:
            launch.run()
        if gray.dtype not in self._loading:
            frames = stand_in(gray.device, self.pyramid.extent[:3], gray.dtype)
            launches = self.pyramid.loading(frames, self.status, stamp)
            build_all(launches)
            self._loading[gray.dtype] = OpenLaunch(launches[0], "src", "stamp"), launches[1:]
        first, others = self._loading[gray.dtype]
        first.run(gray, stamp)
        for launch in others:
            launch.run()

    def refining(self, gate: tuple[Any, ...]) -> Launch:
        """It is never recorded, so that the mask and the depth may be anywhere."""
        if gate is OPEN:
            return self._refining_all
        return self.detector.refining(self.table, self.status, gate)

    def launches(self, stages: tuple[str, ...]) -> list[Launch]:
        return [launch for stage, launch in self._launches if stage in stages]

    def sequence(self, stages: tuple[str, ...]) -> Callable[[], None]:
        """A function that runs these stages."""
        replay = self._recorded.get(stages)
        if replay is None:
            launches = self.launches(stages)
            if not self._is_lasting and stages not in self._recorded:
                self._recorded[stages] = None
                return lambda: run_all(launches)
            replay = self._recorded[stages] = record(self.status.device, launches)
        return replay
