"""Voxel hashing: the arrays that `blocks.h` describes, and how they grow."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, ceil_div

SIDE, VOXELS = 8, 512  # as in blocks.h
FURTHEST_BLOCK = 1 << 27  # so that a voxel's coordinates fit an int
_FIRST_CAPACITY = 1024

_INSERT = Kernel(
    "fusion/insert_blocks.c", "insert_blocks", gpu={"TEAM_X": 128, "TILE": 128}, cpu={"TILE": 8192}
)


class Contents(NamedTuple):
    """The blocks on the host."""

    coordinates: NDArray[np.int32]
    distances: NDArray[np.int32]
    colors: NDArray[np.int32] | None


class Blocks:
    """Use it inside the device's scope. An allocation that fails leaves it as it was."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.count = 0
        self.coordinates = Array.empty(device, (1, 3), np.int32)
        self.distances = Array.empty(device, (1, 2, VOXELS), np.int32)
        self.colors: Array | None = None
        self.table = zeros(device, (2,))
        self._order: tuple[Array, int] | None = None

    @classmethod
    def holding(cls, device: Device, contents: Contents) -> "Blocks":
        blocks = cls(device)
        if len(contents.coordinates):
            blocks.count = len(contents.coordinates)
            blocks.coordinates = Array.from_host(device, contents.coordinates)
            blocks.distances = Array.from_host(device, contents.distances)
            blocks.table = blocks._table_for(blocks.count)
            if contents.colors is not None:
                blocks.colors = Array.from_host(device, contents.colors)
        return blocks

    @property
    def nbytes(self) -> int:
        arrays = self.coordinates, self.distances, self.colors, self.table
        return sum(array.nbytes for array in arrays if array is not None)

    @property
    def lookup(self) -> tuple[Array, int, Array]:
        """The first arguments of the kernels' `find_block`."""
        return self.table, len(self.table) - 1, self.coordinates

    def reserve(self, count: int, with_colors: bool) -> None:
        """Make room for `count` blocks in all. The new ones' voxels are undefined."""
        if count > len(self.coordinates):
            capacity = max(2 * count, _FIRST_CAPACITY)
            self.coordinates, self.distances, self.colors, self.table = (
                self._grown(self.coordinates, capacity),
                self._grown(self.distances, capacity),
                None if self.colors is None else self._grown(self.colors, capacity),
                self._table_for(capacity),
            )
        if with_colors and self.colors is None:
            colors = Array.empty(self.device, (len(self.coordinates), 4, VOXELS), np.int32)
            _clear(self._used(colors))
            self.colors = colors

    def order(self) -> tuple[Array, int]:
        """The blocks' indices by z, y and x, and how many blocks from the origin they reach."""
        if self._order is None or len(self._order[0]) != self.count:
            coordinates = self._used(self.coordinates).numpy()
            reach = int(np.abs(coordinates).max(initial=0)) + 1
            self._order = Array.from_host(self.device, _sorted_order(coordinates)), reach
        return self._order

    def contents(self) -> Contents:
        """In order, and without the blocks that no frame has a share in."""
        coordinates, distances = (self._used(a).numpy() for a in (self.coordinates, self.distances))
        order = _sorted_order(coordinates)
        order = order[distances[:, 1].any(axis=1)[order]]
        colors = None if self.colors is None else self._used(self.colors).numpy()[order]
        return Contents(coordinates[order], distances[order], colors)

    def _used(self, array: Array) -> Array:
        return array.part(0, (self.count, *array.shape[1:]))

    def _grown(self, array: Array, capacity: int) -> Array:
        grown = Array.empty(self.device, (capacity, *array.shape[1:]), array.dtype)
        copy_into(self._used(grown), self._used(array))
        return grown

    def _table_for(self, capacity: int) -> Array:
        table, kernel = zeros(self.device, (2 << capacity.bit_length(),)), _INSERT.on(self.device)
        tiles = (ceil_div(self.count, kernel["TILE"]),)
        kernel(tiles, self.coordinates, table, len(table) - 1, self.count).run()
        return table


def grid_near(T_world_camera: Floats, voxel_size: float) -> tuple[NDArray[Any], Floats]:  # noqa: N803
    """The block by a camera, and ``T_grid_camera``, from metres to voxels.

    That grid has the block's first voxel at its origin. Kernels work in it, so float32 serves
    however far the camera is from the world's origin.
    """
    place = T_world_camera[:3, 3] / voxel_size
    origin = np.rint(place / SIDE)
    if np.abs(origin).max() > FURTHEST_BLOCK // 2:
        raise ValueError(
            f"T_world_camera lies at {T_world_camera[:3, 3].tolist()}; with this voxel_size it "
            f"must be within {FURTHEST_BLOCK // 2 * SIDE * voxel_size:.3g} of the origin"
        )
    return origin, poses.from_parts(
        T_world_camera[:3, :3] / voxel_size, place - SIDE * origin - 0.5
    )


def zeros(device: Device, shape: tuple[int, ...]) -> Array:
    array = Array.empty(device, shape, np.int32)
    _clear(array)
    return array


def _clear(array: Array) -> None:
    zero = Array.from_host(array.device, np.zeros(1, np.int32))
    repeated = Array(array.device, zero.buffer, (array.size,), zero.dtype, 0, (0,))
    copy_into(array.part(0, (array.size,)), repeated)


def _sorted_order(coordinates: NDArray[np.int32]) -> NDArray[np.int32]:
    if not len(coordinates):
        return np.empty(0, np.int32)
    x, y, z = axes = np.ascontiguousarray(coordinates.T, np.int64)
    spans = (np.ptp(axes, axis=1) + 1).tolist()
    if math.prod(spans) >> 62:
        return np.lexsort(axes).astype(np.int32)
    keys = ((z - z.min()) * spans[1] + y - y.min()) * spans[0] + x  # one key sorts far faster
    return np.asarray(keys.argsort(), np.int32)
