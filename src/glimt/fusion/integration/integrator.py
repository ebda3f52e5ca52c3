"""A frame's two launches: a survey that finds the blocks which it touches, and their update."""

import operator
from typing import NamedTuple

import numpy as np

from glimt.fusion.blocks import SIDE, Blocks
from glimt.fusion.integration.frames import HEADER, Sensor
from glimt.fusion.placement import Record
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.source import struct_type

_SURVEY = Kernel(
    "fusion/integration/survey_frame.c",
    "survey_frame",
    gpu={"TEAM_X": 64, "TEAM_Y": 4, "TILE_W": 64},
    cpu={"TILE_W": 4096},
)
_UPDATE = Kernel("fusion/integration/update_voxels.c", "update_voxels", gpu={"TEAM_X": 256})

_TOUCH = struct_type(HEADER, "Touch")
_READING = struct_type("fusion/integration/readings.h", "Reading")
_BYTE = np.dtype(np.uint8)
_COUNTERS = 12  # as in frame.h
_REACH = 812  # as in find_blocks.h
_FIRST_ROOM = 1 << 14  # blocks that one frame may touch, before the lists grow


class Frame(NamedTuple):
    """A frame on the device."""

    depth: Array
    color: Array | None
    sensor: Sensor
    placement: Record
    origin: tuple[int, ...]  # the camera's block
    sign: int  # 1 to add it, -1 to subtract it


class Survey(NamedTuple):
    """What a frame would change."""

    touched: int  # blocks
    added: int  # of those, that do not exist yet
    checksum: int  # of its depths and colours
    bounds: list[int]  # of the added blocks, as in frame.h
    update: Launch  # but for its tiles, and unless the blocks must move


class Integrator:
    """Keeps a frame's buffers for the next. Use it inside the device's scope."""

    _are_zeros: bool  # the hash set and the counters, as a survey needs them

    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self._device = blocks, blocks.device
        self._readings = Array.empty(self._device, (0,), _READING)
        self._counted = self._device.pinned_bytes(4 * _COUNTERS).view(np.int32)
        self._make_lists(_FIRST_ROOM)

    def survey(self, frame: Frame) -> Survey:
        """Changes nothing of the volume. It waits for the device, to learn how much must grow."""
        depth, color, sensor = frame[:3]
        device, blocks, (height, width) = self._device, self._blocks, depth.shape[:2]
        if self._readings.shape[0] < height * width:
            self._readings = Array.empty(device, (height * width,), _READING)
        if not self._are_zeros:
            self._make_lists(self._room)
        pixel = _BYTE if color is None else color.dtype
        kernel = _SURVEY.on(device, DEPTH=depth.dtype, PIXEL=pixel, HAS_LENSES=sensor.has_lenses)
        rows = sensor.searched_rows + ceil_div(height, kernel.team[1])
        while True:
            self._are_zeros = False
            kernel(
                (ceil_div(width, kernel["TILE_W"]), rows),
                *(depth, color, self._readings, *blocks.lookup),
                *(self._seen, self._touches, self._counters, blocks.count, 2 * self._room),
                *(sensor.searched_rows, sensor.record, frame.placement),
            ).run()
            update = self._update_launch(frame)  # while a GPU is busy
            device.download(self._counted, self._counters)
            touched, added, checksum, overflowed, out_of_reach, too_bright, *bounds = (
                self._counted.tolist()
            )
            if too_bright:
                raise ValueError(
                    "color is a float image with values far outside the expected range of 0 to 1: "
                    "divide it by its white level, or pass uint8"
                )
            if out_of_reach:
                metres = _REACH * SIDE * float(sensor.record["voxel_size"])
                raise ValueError(
                    f"the depth reaches over {metres:.3g} m from the camera, which is "
                    f"{_REACH * SIDE:,} voxels: lower depth_range, or raise voxel_size"
                )
            if not overflowed and touched <= self._room:
                return Survey(touched, added, checksum, bounds, update)
            self._make_lists(4 * self._room)

    def update(self, frame: Frame, survey: Survey) -> None:
        """Adds or subtracts the frame that was surveyed last."""
        blocks, launch = self._blocks, survey.update
        if blocks.reserve(blocks.count + survey.added, frame.color is not None):
            launch = self._update_launch(frame)
        launch.tiles = survey.touched, 1, 1
        try:
            launch.run()
            if survey.added:
                lowest = [*map(operator.sub, frame.origin, survey.bounds[:3])]
                highest = [*map(operator.add, frame.origin, survey.bounds[3:])]
                blocks.count_in(survey.added, lowest, highest)
        except KeyboardInterrupt:
            blocks.rebuild_table()  # it may name blocks that were never counted in
            raise
        self._are_zeros = survey.touched > 0

    def _update_launch(self, frame: Frame) -> Launch:
        blocks = self._blocks
        return _UPDATE.on(self._device, HAS_LENSES=frame.sensor.has_lenses)(
            (0,),
            *(self._readings, self._touches, self._seen, self._counters, *blocks.lookup),
            *(blocks.distances, blocks.colors, blocks.count),
            *(frame.sign, frame.sensor.record, frame.placement),
        )

    def _make_lists(self, room: int) -> None:
        self._room, self._touches, self._seen, self._counters = (
            room,
            Array.empty(self._device, (room,), _TOUCH),
            Array.from_host(self._device, np.zeros(2 * room, np.uint32)),
            Array.from_host(self._device, np.zeros(_COUNTERS, np.int32)),
        )
        self._are_zeros = True
