"""Views of the volume, by ray casting."""

from typing import Any, NamedTuple

import numpy as np

from glimt.fusion.blocks import Blocks
from glimt.fusion.placement import placement_of
from glimt.geometry.camera import Camera, camera_record
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div
from glimt.runtime.source import struct_type
from glimt.util.public import public

_BOUND = Kernel(
    "fusion/rendering/bound_rays.c",
    "bound_rays",
    gpu={"TEAM_X": 16, "TEAM_Y": 8, "TILE_W": 16},
    cpu={"TILE_W": 1024},
)
_CAST = Kernel(
    "fusion/rendering/cast_rays.c",
    "cast_rays",
    gpu={"TEAM_X": 16, "TEAM_Y": 16, "TILE_W": 16, "TILE_H": 16},
    cpu={"TILE_W": 16, "TILE_H": 16},
)
_VIEWPOINT = struct_type("fusion/rendering/viewpoint.h", "Viewpoint")
_CELLS = 64  # of the range map, along the longer side
_ZEROS = np.zeros(2 * (_CELLS + 2) ** 2, np.int32)


@public
class Rendering(NamedTuple):
    """What a camera would see of a `TSDFVolume`. All three are 0 where it sees no surface.

    Attributes
    ----------
    depth : (H, W) float32
        z, in metres.
    normals : (H, W, 3) float32
        Of length 1, in the world's axes.
    color : (H, W, 3) uint8 RGB, or None if no frame had colour
    """

    depth: Any
    normals: Any
    color: Any


def cast_rays(
    blocks: Blocks,
    camera: Camera,
    pose: tuple[float, ...],
    size: tuple[int, int],
    *,
    depth_range: tuple[float, float],
    voxel_size: float,
    truncation: float,
    with_colors: bool,
) -> list[Array | None]:
    """The parts of a `Rendering`."""
    device = blocks.device
    side = ceil_div(max(size), _CELLS)
    rows, columns = (ceil_div(length, side) + 2 for length in size)
    fields = *depth_range, voxel_size, truncation / voxel_size, 1 / side, columns, rows
    view = np.array((camera_record(camera, np.float32, size), *fields), _VIEWPOINT)
    placed = placement_of(pose, voxel_size)[0]
    ranges = Array.empty(device, (2 * rows * columns,), np.int32)
    device.upload(ranges, _ZEROS[: len(ranges)], wait=False)
    bound = _BOUND.on(device)
    tiles = ceil_div(blocks.count, bound["TILE_W"])
    bound((tiles,), blocks.coordinates, ranges, blocks.count, view, placed).run()
    parts: list[Array | None] = [
        Array.empty(device, size, np.float32),
        Array.empty(device, (*size, 3), np.float32),
        Array.empty(device, (*size, 3), np.uint8) if with_colors else None,
    ]
    kernel = _CAST.on(device)
    kernel(
        (ceil_div(size[1], kernel["TILE_W"]), ceil_div(size[0], kernel["TILE_H"])),
        *(*blocks.lookup, blocks.distances, blocks.colors if with_colors else None),
        *(ranges, *parts, view, placed),
    ).run()
    return parts
