"""Marching cubes over the blocks: classify, sort, count, take the prefix sum, emit."""

import functools
import math

import numpy as np

from glimt.fusion.blocks import SIDE, VOXELS, Blocks
from glimt.fusion.meshing.cases import case_table
from glimt.image.rgbd import FLOAT32_REACH
from glimt.primitives.scan.offsets import offsets_of
from glimt.primitives.sort.merge_sort import Sorter
from glimt.runtime.array import Array
from glimt.runtime.errors import DeviceError
from glimt.runtime.kernel import Kernel, constant
from glimt.runtime.source import struct_type

_CLASSIFY = Kernel("fusion/meshing/classify_voxels.c", "classify_voxels", gpu={"TEAM_X": 64})
_COUNT = Kernel("fusion/meshing/count_surface.c", "count_surface", gpu={"TEAM_X": 64})
_EMIT = Kernel("fusion/meshing/emit_surface.c", "emit_surface", gpu={"TEAM_X": 128})
_ROW_SURFACE = struct_type("fusion/meshing/neighborhood.h", "RowSurface")
_ROWS, _AROUND = 64, 27  # as in neighborhood.h
_MOST_VERTICES = 2**31 - 1


def extract_mesh(blocks: Blocks, voxel_size: float, with_colors: bool) -> list[Array | None]:
    """Vertices, faces, normals and colours, in the order of the blocks' coordinates."""
    device, count, position = blocks.device, blocks.count, _position_type(blocks)
    neighbors, sides, ranks, surfaces, cases, counts = Array.empty_together(
        device,
        ((count, _AROUND), np.int32),
        ((count, _ROWS), np.uint16),
        ((count,), np.int32),
        ((count, _ROWS), _ROW_SURFACE),
        ((count, VOXELS), np.uint8),
        ((2 * count,), np.int32),
    )
    order = _classify(blocks, neighbors, sides)
    tables = order, constant(device, case_table()), ranks, surfaces, cases
    _COUNT.on(device)((count,), neighbors, sides, *tables, counts).run()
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
    voxels = blocks.coordinates, blocks.distances, blocks.colors if with_colors else None
    emit = _EMIT.on(device, VERTEX=position)
    emit((count,), *voxels, neighbors, *tables, offsets, *parts, voxel_size).run()
    return parts


def _position_type(blocks: Blocks) -> np.dtype[np.floating]:
    if SIDE * (max(map(abs, blocks.lowest + blocks.highest)) + 1) <= FLOAT32_REACH:
        return np.dtype(np.float32)
    if not blocks.device.traits.float64:
        raise DeviceError(
            f"a mesh so far from the origin needs float64, which {blocks.device} lacks: "
            "use device='cpu'"
        )
    return np.dtype(np.float64)


def _classify(blocks: Blocks, neighbors: Array, sides: Array) -> Array:
    """Fills the two arrays, and returns the blocks' indices by z, y and x."""
    device = blocks.device
    sorter = Sorter(functools.partial(Array.empty, device), (blocks.count,))
    count = Array.empty(device, (1,), np.int32)
    spans = [high - low + 1 for low, high in zip(blocks.lowest, blocks.highest, strict=True)]
    _CLASSIFY.on(device)(
        (blocks.count,),
        *(*blocks.lookup, blocks.distances, neighbors, sides, sorter.keys, count),
        *(*blocks.lowest, *spans[:2]),
    ).run()
    if math.prod(spans) >> 63:  # the keys have overflowed
        order = np.lexsort(blocks.used(blocks.coordinates).numpy().T)
        return Array.from_host(device, order.astype(np.int32))
    sorting = sorter.sorting(count)
    for launch in sorting.launches:
        launch.run()
    return sorting.order
