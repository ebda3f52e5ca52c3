"""A launch as the CUDA driver wants it, and recorded sequences as CUDA graphs."""

import ctypes
import struct
import weakref
from collections.abc import Sequence
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p

from glimt.runtime.backends import cuda_driver
from glimt.runtime.backends.dependencies import direct_dependencies, on_longest_chain
from glimt.runtime.device import Dispatch
from glimt.runtime.errors import DeviceError

_GRID_LIMIT = 65535  # along y and z
_FIRST_TILE = struct.Struct("ii")  # the two parameters that cuda.h adds to every kernel
_NO_OFFSET = _FIRST_TILE.pack(0, 0)
_USE_NODE_PRIORITY = 8  # CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY
_PRIORITY = 8  # CU_LAUNCH_ATTRIBUTE_PRIORITY


class ArgumentBlock:
    """Arguments as one struct, for the driver's `extra`. The driver copies them at the call."""

    def __init__(self) -> None:
        self._bytes = ctypes.create_string_buffer(4096)
        self._size = c_size_t()
        pointer, size, end = 1, 2, 0  # CU_LAUNCH_PARAM_*
        self._extra = (c_size_t * 5)(
            pointer, ctypes.addressof(self._bytes), size, ctypes.addressof(self._size), end
        )
        self._address = ctypes.addressof(self._extra)

    def holding(self, packed: bytes) -> int:
        self._bytes.raw = packed
        self._size.value = len(packed)
        return self._address


def grids(launch: Dispatch) -> list[tuple[tuple[int, ...], bytes]]:
    """Grids within CUDA's limits that cover the launch, each with its arguments."""
    across, down, deep = launch.tiles
    if down <= _GRID_LIMIT and deep <= _GRID_LIMIT:
        return [(launch.tiles, launch.packed + _NO_OFFSET)]
    return [
        (
            (across, min(down - y, _GRID_LIMIT), min(deep - z, _GRID_LIMIT)),
            launch.packed + _FIRST_TILE.pack(y, z),
        )
        for z in range(0, deep, _GRID_LIMIT)
        for y in range(0, down, _GRID_LIMIT)
    ]


class Graph:
    """Launches that overlap wherever their signatures allow."""

    def __init__(self, launches: Sequence[Dispatch], processors: int) -> None:
        driver = cuda_driver.library()
        graph, self._executable = c_void_p(), c_void_p()
        _check(driver.cuGraphCreate(byref(graph), 0))
        try:
            _add_nodes(graph, launches, processors)
            flags = c_uint64(_USE_NODE_PRIORITY)
            _check(driver.cuGraphInstantiateWithFlags(byref(self._executable), graph, flags))
        finally:
            driver.cuGraphDestroy(graph)
        self._launch = driver.cuGraphLaunch
        weakref.finalize(self, driver.cuGraphExecDestroy, self._executable).atexit = False

    def launch(self, stream: int) -> None:
        _check(self._launch(self._executable, c_void_p(stream)))


class _KernelNode(ctypes.Structure):
    """CUDA_KERNEL_NODE_PARAMS_v2."""

    _fields_ = (
        ("function", c_void_p),
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("parameters", c_void_p),
        ("extra", c_void_p),
        ("kernel", c_void_p),
        ("context", c_void_p),
    )


def _add_nodes(graph: c_void_p, launches: Sequence[Dispatch], processors: int) -> None:
    driver = cuda_driver.library()
    dependencies = direct_dependencies(launches)
    critical = on_longest_chain(dependencies)
    urgent = (c_uint64 * 8)()  # CUlaunchAttributeValue, a union in which the priority is an int
    _check(driver.cuCtxGetStreamPriorityRange(byref(c_int()), urgent))
    block = ArgumentBlock()
    nodes: list[list[c_void_p]] = []
    for launch, parents, is_critical in zip(launches, dependencies, critical, strict=True):
        earlier = [node for parent in parents for node in nodes[parent]]
        before = (c_void_p * len(earlier))(*earlier) if earlier else None, c_size_t(len(earlier))
        nodes.append([])
        for grid, packed in grids(launch):
            variant, node = launch.variant, c_void_p()
            extra = block.holding(packed)
            spec = _KernelNode(variant.program, tuple(grid), (*variant.team, 1), extra=extra)
            _check(driver.cuGraphAddKernelNode_v2(byref(node), graph, *before, byref(spec)))
            # Otherwise each short kernel would queue behind every block of a long one.
            if is_critical or launch.teams <= 2 * processors:
                _check(driver.cuGraphKernelNodeSetAttribute(node, _PRIORITY, urgent))
            nodes[-1].append(node)


def failure(action: str, cause: object) -> DeviceError:
    is_memory = "memory" in str(cause).lower() and "illegal" not in str(cause).lower()
    remedy = "free some of the GPU's memory" if is_memory else "restart the process"
    return DeviceError(f"{action} failed on CUDA ({cause}): {remedy}")


def _check(status: int) -> None:
    if status:
        raise failure("a graph", cuda_driver.error_name(status))
