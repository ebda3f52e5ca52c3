"""A launch as the CUDA driver wants it, and recorded sequences as CUDA graphs."""

import ctypes
import struct
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from cuda.bindings import driver

from glimt.runtime.backends.dependencies import direct_dependencies, on_longest_chain
from glimt.runtime.device import Dispatch
from glimt.runtime.errors import DeviceError

_GRID_LIMIT = 65535  # along y and z
_FIRST_TILE = struct.Struct("ii")  # the two parameters that cuda.h adds to every kernel
_NO_OFFSET = _FIRST_TILE.pack(0, 0)


class ArgumentBlock:
    """Arguments as one struct, for the driver's `extra`. The driver copies them at the call."""

    def __init__(self) -> None:
        self._bytes = ctypes.create_string_buffer(4096)
        self._size = ctypes.c_size_t()
        pointer, size, end = 1, 2, 0  # CU_LAUNCH_PARAM_*
        self._extra = (ctypes.c_size_t * 5)(
            pointer, ctypes.addressof(self._bytes), size, ctypes.addressof(self._size), end
        )
        self._address = ctypes.addressof(self._extra)

    def holding(self, packed: bytes) -> int:
        self._bytes.raw = packed
        self._size.value = len(packed)
        return self._address


def grids(launch: Dispatch) -> Iterator[tuple[tuple[int, ...], bytes]]:
    """Grids within CUDA's limits that cover the launch, each with its arguments."""
    across, down, deep = launch.tiles
    if down <= _GRID_LIMIT and deep <= _GRID_LIMIT:
        yield launch.tiles, launch.packed + _NO_OFFSET
        return
    for z in range(0, deep, _GRID_LIMIT):
        for y in range(0, down, _GRID_LIMIT):
            grid = (across, min(down - y, _GRID_LIMIT), min(deep - z, _GRID_LIMIT))
            yield grid, launch.packed + _FIRST_TILE.pack(y, z)


class Graph:
    """Launches that overlap wherever their signatures allow."""

    def __init__(self, launches: Sequence[Dispatch], processors: int) -> None:
        (graph,) = _checked(driver.cuGraphCreate(0))
        try:
            _add_nodes(graph, launches, processors)
            flags = driver.CUgraphInstantiate_flags.CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY
            (self._executable,) = _checked(driver.cuGraphInstantiate(graph, int(flags)))
        finally:
            driver.cuGraphDestroy(graph)
        weakref.finalize(self, driver.cuGraphExecDestroy, self._executable).atexit = False

    def launch(self, stream: int) -> None:
        _checked(driver.cuGraphLaunch(self._executable, stream))


def _add_nodes(graph: Any, launches: Sequence[Dispatch], processors: int) -> None:
    dependencies = direct_dependencies(launches)
    critical = on_longest_chain(dependencies)
    urgent = driver.CUkernelNodeAttrValue()
    _, urgent.priority = _checked(driver.cuCtxGetStreamPriorityRange())
    priority = driver.CUkernelNodeAttrID.CU_LAUNCH_ATTRIBUTE_PRIORITY
    block = ArgumentBlock()
    nodes: list[list[Any]] = []
    for launch, parents, is_critical in zip(launches, dependencies, critical, strict=True):
        before = [node for parent in parents for node in nodes[parent]]
        nodes.append([])
        for grid, packed in grids(launch):
            spec = driver.CUDA_KERNEL_NODE_PARAMS()
            spec.func = driver.CUfunction(launch.variant.program)
            spec.gridDimX, spec.gridDimY, spec.gridDimZ = grid
            spec.blockDimX, spec.blockDimY, spec.blockDimZ = *launch.variant.team, 1
            spec.extra = block.holding(packed)
            (node,) = _checked(driver.cuGraphAddKernelNode(graph, before, len(before), spec))
            # Otherwise each short kernel would queue behind every block of a long one.
            if is_critical or launch.teams <= 2 * processors:
                _checked(driver.cuGraphKernelNodeSetAttribute(node, priority, urgent))
            nodes[-1].append(node)


def failure(action: str, cause: object) -> DeviceError:
    is_memory = "memory" in str(cause).lower() and "illegal" not in str(cause).lower()
    remedy = "free some of the GPU's memory" if is_memory else "restart the process"
    return DeviceError(f"{action} failed on CUDA ({cause}): {remedy}")


def _checked(returned: tuple[Any, ...]) -> tuple[Any, ...]:
    if returned[0]:
        raise failure("a graph", returned[0].name)
    return returned[1:]
