"""Marching cubes over the blocks: count, take the prefix sum, emit."""

import numpy as np

from glimt.fusion.blocks import SIDE, VOXELS, Blocks
from glimt.fusion.meshing.cases import case_table
from glimt.primitives.scan.offsets import offsets_of
from glimt.runtime.array import Array
from glimt.runtime.errors import DeviceError
from glimt.runtime.kernel import Kernel, constant

_COUNT = Kernel("fusion/meshing/count_surface.c", "count_surface", gpu={"TEAM_X": 128})
_EMIT = Kernel("fusion/meshing/emit_surface.c", "emit_surface", gpu={"TEAM_X": 128})
_FLOAT32_REACH = 1 << 15  # voxels from the origin; within it, float32 holds 1/256 of a voxel
_MOST_VERTICES = 2**31 - 1


def extract_mesh(blocks: Blocks, voxel_size: float, with_colors: bool) -> list[Array | None]:
    """Vertices, faces, normals and colours, in the order of the blocks' coordinates."""
    device, count = blocks.device, blocks.count
    order, reach = blocks.order()
    position = np.dtype(np.float32 if reach * SIDE <= _FLOAT32_REACH else np.float64)
    if position == np.float64 and not device.traits.float64:
        raise DeviceError(
            f"a mesh so far from the origin needs float64, which {device} lacks: use device='cpu'"
        )
    ranks, marks, cases, counts = Array.empty_together(
        device,
        ((count,), np.int32),
        ((count, VOXELS), np.int32),
        ((count, VOXELS), np.uint8),
        ((2 * count,), np.int32),
    )
    tables = order, constant(device, case_table()), ranks, marks, cases
    _COUNT.on(device)((count,), *blocks.lookup, blocks.distances, *tables, counts).run()
    offsets, total = offsets_of(counts)
    vertices = int(offsets.part(count * offsets.dtype.itemsize, ()).numpy())
    if vertices > _MOST_VERTICES:
        raise ValueError(f"the mesh would have {vertices:,} vertices; int32 cannot number them")
    parts: list[Array | None] = [
        Array.empty(device, (vertices, 3), position),
        Array.empty(device, (total - vertices, 3), np.int32),
        Array.empty(device, (vertices, 3), np.float32),
        Array.empty(device, (vertices, 3), np.uint8) if with_colors else None,
    ]
    voxels = blocks.distances, blocks.colors if with_colors else None
    emit = _EMIT.on(device, VERTEX=position)
    emit((count,), *blocks.lookup, *voxels, *tables, offsets, *parts, voxel_size).run()
    return parts
