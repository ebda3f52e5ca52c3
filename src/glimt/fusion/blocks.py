"""Voxel hashing: the arrays that `blocks.h` describes, and how they grow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.errors import DeviceError
from glimt.runtime.kernel import Kernel

SIDE, VOXELS = 8, 512  # as in blocks.h
FURTHEST_BLOCK = 1 << 27  # so that a voxel's coordinates fit an int
_FIRST_CAPACITY = 1024
_SMALL = 8192  # blocks; a scan passes that size so soon that doubling would mostly copy

_MOVE = Kernel("fusion/move_blocks.c", "move_blocks", gpu={"TEAM_X": 256})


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
        self.lowest = self.highest = [0, 0, 0]  # the corners of a box that holds all blocks
        self.coordinates = Array.empty(device, (1, 3), np.int32)
        self.distances = Array.empty(device, (1, 2, VOXELS), np.int32)
        self.colors: Array | None = None
        self.table = self._empty_table(1)

    @classmethod
    def holding(cls, device: Device, contents: Contents) -> "Blocks":
        blocks, places = cls(device), contents.coordinates
        if len(places):
            blocks.coordinates = Array.from_host(device, places)
            blocks.distances = Array.from_host(device, contents.distances)
            if contents.colors is not None:
                blocks.colors = Array.from_host(device, contents.colors)
            blocks.count_in(len(places), places.min(axis=0).tolist(), places.max(axis=0).tolist())
            blocks.rebuild_table()
        return blocks

    @property
    def nbytes(self) -> int:
        arrays = self.coordinates, self.distances, self.colors, self.table
        return sum(array.nbytes for array in arrays if array is not None)

    @property
    def lookup(self) -> tuple[Array, int, Array]:
        """The first arguments of the kernels' `find_block`."""
        return self.table, self.table.shape[0] - 1, self.coordinates

    def reserve(self, count: int, with_colors: bool) -> bool:
        """Make room for `count` blocks in all, and say whether that took new arrays.

        The new blocks' voxels are undefined.
        """
        is_full, lacks_colors = (
            count > self.coordinates.shape[0],
            with_colors and self.colors is None,
        )
        if is_full:
            growth = 4 if count < _SMALL else 2
            if self.device.traits.host_memory:
                growth *= 2  # there copying is slow, and pages cost nothing until they are written
            try:
                self._move(max(growth * count, _FIRST_CAPACITY))
            except DeviceError:
                self._move(count + count // 8)
        if lacks_colors:
            colors = Array.empty(self.device, (len(self.coordinates), 4, VOXELS), np.int32)
            if self.count:
                self.device.upload(self.used(colors), np.zeros((self.count, 4, VOXELS), np.int32))
            self.colors = colors
        return is_full or lacks_colors

    def count_in(self, added: int, lowest: list[int], highest: list[int]) -> None:
        """Take on the next blocks of the arrays, which lie between these corners."""
        if self.count:
            lowest, highest = [*map(min, lowest, self.lowest)], [*map(max, highest, self.highest)]
        self.count, self.lowest, self.highest = self.count + added, lowest, highest

    def rebuild_table(self) -> None:
        table = self._empty_table(len(self.coordinates))
        self._enter(table, (None, None, None))
        self.table = table

    def contents(self) -> Contents:
        """In order, and without the blocks whose weights are all 0."""
        coordinates, distances = (self.used(a).numpy() for a in (self.coordinates, self.distances))
        order = np.lexsort(coordinates.T)
        order = order[distances[:, 1].max(axis=1)[order] > 0]
        colors = None if self.colors is None else self.used(self.colors).numpy()[order]
        return Contents(coordinates[order], distances[order], colors)

    def used(self, array: Array) -> Array:
        return array.part(0, (self.count, *array.shape[1:]))

    def _move(self, capacity: int) -> None:
        def room(*shape: int) -> Array:
            return Array.empty(self.device, (capacity, *shape), np.int32)

        grown = room(3), room(2, VOXELS), None if self.colors is None else room(4, VOXELS)
        table = self._empty_table(capacity)
        self._enter(table, grown)
        (self.coordinates, self.distances, self.colors), self.table = grown, table

    def _enter(self, table: Array, copies: Sequence[Array | None]) -> None:
        arrays = self.coordinates, self.distances, self.colors
        _MOVE.on(self.device)((self.count,), *arrays, *copies, table, len(table) - 1).run()

    def _empty_table(self, capacity: int) -> Array:
        return Array.from_host(self.device, np.zeros(2 << capacity.bit_length(), np.int32))
