"""A camera's place in the grid of voxels, in numbers that float32 can hold."""

import struct

import numpy as np
from numpy.typing import NDArray

from glimt.fusion.blocks import FURTHEST_BLOCK, SIDE
from glimt.runtime.source import struct_type

_PLACEMENT, _LAYOUT = struct_type("fusion/placement.h", "Placement"), struct.Struct("24f3i")
_FURTHEST_CAMERA = FURTHEST_BLOCK // 2 * SIDE  # voxels

Record = NDArray[np.void]


def placement_of(pose: tuple[float, ...], voxel_size: float) -> tuple[Record, tuple[int, ...]]:
    """The struct of placement.h, and its origin. `pose` is the 12 numbers of ``T_world_camera``.

    It runs for every frame, and plain floats take a tenth of NumPy's time.
    """
    a, b, c, x, d, e, f, y, g, h, i, z = pose
    up, down = 1 / voxel_size, voxel_size
    if max(abs(x), abs(y), abs(z)) * up > _FURTHEST_CAMERA:
        raise ValueError(
            f"T_world_camera lies at {[x, y, z]}; with this voxel_size it must be within "
            f"{_FURTHEST_CAMERA * voxel_size:.3g} of the origin"
        )
    x, y, z = x * up, y * up, z * up
    origin = round(x / SIDE), round(y / SIDE), round(z / SIDE)
    x, y, z = x - SIDE * origin[0] - 0.5, y - SIDE * origin[1] - 0.5, z - SIDE * origin[2] - 0.5
    packed = _LAYOUT.pack(
        *(a * up, b * up, c * up, x),
        *(d * up, e * up, f * up, y),
        *(g * up, h * up, i * up, z),
        *(a * down, d * down, g * down, -(a * x + d * y + g * z) * down),
        *(b * down, e * down, h * down, -(b * x + e * y + h * z) * down),
        *(c * down, f * down, i * down, -(c * x + f * y + i * z) * down),
        *origin,
    )
    return np.frombuffer(packed, _PLACEMENT), origin
