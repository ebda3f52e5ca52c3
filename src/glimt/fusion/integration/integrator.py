"""A frame's three launches: prepare its pixels, find the blocks that it touches, update those."""

from typing import NamedTuple

import numpy as np

from glimt.fusion.blocks import SIDE, Blocks
from glimt.fusion.integration.frames import HEADER, Record
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div
from glimt.runtime.source import struct_type

_PREPARE = Kernel(
    "fusion/integration/prepare_pixels.c",
    "prepare_pixels",
    gpu={"TEAM_X": 64, "TEAM_Y": 4, "TILE_W": 64},
    cpu={"TILE_W": 4096},
)
_FIND = Kernel(
    "fusion/integration/find_blocks.c",
    "find_blocks",
    gpu={"TEAM_X": 128, "TILE": 128},
    cpu={"TILE": 1024},
)
_UPDATE = Kernel("fusion/integration/update_voxels.c", "update_voxels", gpu={"TEAM_X": 256})

_TOUCH = struct_type(HEADER, "Touch")
_PLANES, _COUNTERS = 4, 5  # as in frame.h
_REACH, _SPACING = 812, 4  # as in find_blocks.c
_WIDEST_STRIDE = 4
_FIRST_ROOM = 1 << 14  # blocks that one frame may touch, before the lists grow


class Survey(NamedTuple):
    """What a frame would change."""

    touched: int  # blocks
    added: int  # of those, that do not exist yet
    checksum: int  # of a sample of its depths and colours


class Integrator:
    """Keeps a frame's buffers for the next. Use it inside the device's scope."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self._device = blocks, blocks.device
        self._planes = Array.empty(self._device, (0,), np.int32)
        self._counters = Array.empty(self._device, (_COUNTERS,), np.int32)
        self._make_room(_FIRST_ROOM)

    def survey(self, depth: Array, color: Array | None, sensor: Record, placed: Record) -> Survey:
        """Changes nothing of the volume. It waits for the device, to learn how much must grow."""
        height, width = depth.shape[:2]
        if self._planes.size < _PLANES * depth.size:
            self._planes = Array.empty(self._device, (_PLANES * depth.size,), np.int32)
        pixel = np.dtype(np.uint8) if color is None else color.dtype
        prepare = _PREPARE.on(self._device, DEPTH=depth.dtype, PIXEL=pixel)
        tiles = ceil_div(width, prepare["TILE_W"]), ceil_div(height, prepare["TEAM_Y"])
        find, stride = _FIND.on(self._device), _stride(sensor)
        samples = ceil_div(width, stride) * ceil_div(height, stride)
        while True:
            seen, counters, blocks = self._seen, self._counters, self._blocks
            prepare(
                tiles,
                depth,
                color,
                self._planes,
                seen,
                counters,
                len(seen),
                tiles[0] * tiles[1],
                sensor,
            ).run()
            find(
                (ceil_div(samples, find["TILE"]),),
                *(self._planes, *blocks.lookup, seen, self._touches, counters),
                *(blocks.count, len(seen), stride, sensor, placed),
            ).run()
            touched, added, checksum, overflowed, out_of_reach = counters.numpy().tolist()
            if out_of_reach:
                raise ValueError(
                    f"the depth reaches over {_REACH * SIDE * float(sensor['voxel_size']):.3g} m "
                    f"from the camera, which is {_REACH * SIDE:,} voxels: lower depth_range, or "
                    "raise voxel_size"
                )
            if not overflowed and touched <= len(self._touches):
                return Survey(touched, added, checksum)
            self._make_room(4 * len(self._touches))

    def update(self, survey: Survey, sensor: Record, placed: Record, sign: int) -> None:
        """Adds the frame that was surveyed last, or subtracts it."""
        blocks = self._blocks
        blocks.reserve(blocks.count + survey.added, bool(sensor["channels"]))
        _UPDATE.on(self._device)(
            (survey.touched,),
            *(self._planes, self._touches, *blocks.lookup, blocks.distances, blocks.colors),
            *(blocks.count, sign, sensor, placed),
        ).run()
        blocks.count += survey.added

    def _make_room(self, touches: int) -> None:
        self._seen, self._touches = (
            Array.empty(self._device, (2 * touches,), np.uint32),
            Array.empty(self._device, (touches,), _TOUCH),
        )


def _stride(sensor: Record) -> int:
    """Between the pixels whose rays are followed: at the furthest depth, half a block."""
    camera = sensor["camera"]
    focal = min(float(camera["fx"]), float(camera["fy"]))
    pixels = _SPACING * float(sensor["voxel_size"]) * focal / float(sensor["furthest"])
    return min(max(int(pixels), 1), _WIDEST_STRIDE)
