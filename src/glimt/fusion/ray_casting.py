"""Views of the volume, by ray casting."""

from typing import Any, NamedTuple

import numpy as np

from glimt.fusion.blocks import SIDE, Blocks
from glimt.fusion.placement import placement_of
from glimt.geometry.camera import Camera, camera_record
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div
from glimt.runtime.source import struct_type
from glimt.util.public import public

_CAST = Kernel(
    "fusion/cast_rays.c",
    "cast_rays",
    gpu={"TEAM_X": 8, "TEAM_Y": 16, "TILE_W": 8, "TILE_H": 16},  # a warp's rays stay together
    cpu={"TILE_W": 16, "TILE_H": 16},
)
_VIEWPOINT = struct_type("fusion/cast_rays.c", "Viewpoint")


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
    placed, origin = placement_of(pose, voxel_size)
    box = SIDE * (np.array([blocks.lowest, blocks.highest]) - origin) + [[-2], [SIDE + 1]]
    fields = camera_record(camera, np.float32, size), *box, *depth_range, truncation / voxel_size
    parts: list[Array | None] = [
        Array.empty(device, size, np.float32),
        Array.empty(device, (*size, 3), np.float32),
        Array.empty(device, (*size, 3), np.uint8) if with_colors else None,
    ]
    kernel = _CAST.on(device)
    kernel(
        (ceil_div(size[1], kernel["TILE_W"]), ceil_div(size[0], kernel["TILE_H"])),
        *(*blocks.lookup, blocks.distances, blocks.colors if with_colors else None, *parts),
        *(np.array(fields, _VIEWPOINT), placed),
    ).run()
    return parts
