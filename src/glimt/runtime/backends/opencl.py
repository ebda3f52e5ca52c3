"""OpenCL devices, through PyOpenCL. Each has one in-order queue."""

import functools
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.tools
from numpy.typing import NDArray

from glimt.runtime.backends.cache import compile_log
from glimt.runtime.backends.opencl_launch import Entry, lanes_of, with_offsets
from glimt.runtime.base_array import BaseArray
from glimt.runtime.copying import copy_into, downloaded
from glimt.runtime.device import (
    DLPACK_OPENCL,
    Buffer,
    Candidate,
    Device,
    Dispatch,
    Program,
    Region,
    Traits,
)
from glimt.runtime.errors import AllocationLimitError, DeviceError, out_of_memory

_COPIES_IN_FLIGHT = 16
_LANES_NEEDED = 256
_TEAM_MEMORY_NEEDED = 32 * 1024


def candidates() -> list[Candidate]:
    # Oclgrind, a simulator for finding faults, is far too slow for real work.
    found = [handle for handle in all_handles() if handle.platform.name != "Oclgrind"]
    if not found:
        raise DeviceError("no driver found: install your GPU maker's OpenCL driver")
    found.sort(key=lambda handle: not _is_gpu(handle))
    names = (f"opencl:{index}" for index in range(len(found)))
    return [
        Candidate(
            name, handle.name.strip(), _is_gpu(handle), functools.partial(_open, name, handle)
        )
        for name, handle in zip(names, found, strict=True)
    ]


def all_handles() -> list[Any]:
    def listed(query: Callable[[], Any]) -> list[Any]:
        try:
            return list(query())
        except cl.Error:  # how OpenCL says "none"
            return []

    return [handle for p in listed(cl.get_platforms) for handle in listed(p.get_devices)]


def _is_gpu(handle: Any) -> bool:
    return bool(handle.type & cl.device_type.GPU)


def _open(name: str, handle: Any) -> Device:
    if handle.max_work_group_size < _LANES_NEEDED or handle.local_mem_size < _TEAM_MEMORY_NEEDED:
        raise DeviceError(
            f"glimt needs work-groups of {_LANES_NEEDED} with {_TEAM_MEMORY_NEEDED} bytes of "
            "local memory: use device='cpu'"
        )
    device = OpenCLDevice(name, handle)
    sent = BaseArray.from_host(device, np.array([7, 0]))
    received = BaseArray.empty(device, (2,), np.int64)
    copy_into(received, sent)
    if downloaded(received)[0] != 7:
        raise DeviceError("a test kernel gave a wrong result: update the driver")
    return device


class OpenCLDevice(Device):
    prelude = "runtime/backends/opencl.h"
    dlpack_device = (DLPACK_OPENCL, 0)

    def __init__(self, name: str, handle: Any) -> None:
        floats = handle.single_fp_config
        traits = Traits(
            "gpu",
            handle.max_compute_units,
            team_memory=min(handle.local_mem_size, 48 * 1024),
            float64="cl_khr_fp64" in handle.extensions,
            flushes_denormals=not floats & cl.device_fp_config.DENORM,
            exact_division=bool(floats & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT),
            largest_allocation=handle.max_mem_alloc_size,
        )
        super().__init__(name, handle.name.strip(), traits)
        self._options = ["-cl-std=CL1.2", "-w"]
        if traits.exact_division:
            self._options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        is_nvidia = "cl_nv_device_attribute_query" in handle.extensions
        self._needs_flush = not (is_nvidia and sys.platform == "linux")  # that one submits at once
        if is_nvidia:
            self._options.append(f"-DNVIDIA_GENERATION={handle.compute_capability_major_nv}")
        self._memory_bytes = handle.global_mem_size
        self._context = cl.Context([handle])
        self._queue = cl.CommandQueue(self._context)
        self._pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(self._queue))
        self._copies: list[Any] = []
        self._compiler_lock = threading.Lock()  # Oclgrind crashes on two builds at once
        self._lock = threading.Lock()  # a kernel object holds its arguments between two calls

    def scope(self, stream: object = None) -> AbstractContextManager[Any]:
        self.refuse_after_fork()
        return super().scope(stream)

    def synchronize(self) -> None:
        self.refuse_after_fork()
        self._queue.finish()

    def allocate(self, nbytes: int) -> Buffer:
        largest = self.traits.largest_allocation
        if nbytes > self._memory_bytes:
            raise out_of_memory(self, nbytes)
        if nbytes > largest:
            raise AllocationLimitError.of(self, nbytes, largest)
        try:
            if nbytes > largest * 7 // 8:  # the pool could round it up, past the limit
                self._pool.free_held()
                return Buffer(cl.Buffer(self._context, cl.mem_flags.READ_WRITE, nbytes), 0)
            return Buffer(self._pool.allocate(max(nbytes, 1)), 0)
        except (cl.Error, MemoryError):
            raise out_of_memory(self, nbytes) from None

    def pinned_bytes(self, nbytes: int) -> NDArray[np.uint8]:
        try:
            memory = cl.Buffer(self._context, cl.mem_flags.ALLOC_HOST_PTR, nbytes)
            access = cl.map_flags.READ | cl.map_flags.WRITE
            mapped, _ = cl.enqueue_map_buffer(self._queue, memory, access, 0, (nbytes,), np.uint8)
        except cl.Error:
            raise out_of_memory(self, nbytes) from None
        return np.asarray(mapped)

    def is_pinned(self, values: NDArray[Any]) -> bool:
        owner: object = values
        while isinstance(owner, np.ndarray):
            owner = owner.base
        return isinstance(owner, cl.MemoryMap)

    def upload(self, target: Region, source: NDArray[Any], wait: bool = True) -> None:
        self._copy(target.buffer.owner, source, dst_offset=target.offset, is_blocking=wait)

    def download(self, target: NDArray[Any], source: Region, wait: bool = True) -> None:
        self._copy(target, source.buffer.owner, src_offset=source.offset, is_blocking=wait)

    def _copy(self, target: Any, source: Any, **options: Any) -> None:
        event = cl.enqueue_copy(self._queue, target, source, **options)
        if not options["is_blocking"]:
            # The event keeps the host's array alive, and PyOpenCL waits for one that is dropped.
            self._copies = [*self._copies[-_COPIES_IN_FLIGHT:], event]

    def marker(self) -> Callable[[], None]:
        return self._waiting_for(cl.enqueue_marker(self._queue))

    def start_download(self, target: NDArray[Any], source: Region) -> Callable[[], None]:
        where = {"src_offset": source.offset, "is_blocking": False}
        return self._waiting_for(cl.enqueue_copy(self._queue, target, source.buffer.owner, **where))

    def _waiting_for(self, event: Any) -> Callable[[], None]:
        """The result also holds the earlier copies' arrays."""
        events, self._copies = [*self._copies, event], []
        self._queue.flush()
        return lambda: cl.wait_for_events(events)

    def build(self, variant: Program) -> Any:
        """Drivers keep a cache of their own, so only the time taken tells a fresh compile."""
        notice = threading.Timer(
            0.25, compile_log.info, ("compiling %s for %s", variant.name, self)
        )
        notice.start()
        try:
            # Drivers fill the build log with chatter, even under -w.
            quiet = warnings.catch_warnings(action="ignore", category=cl.CompilerWarning)
            with self._compiler_lock, quiet:
                program = cl.Program(self._context, with_offsets(variant)).build(self._options)
                return Entry(self._queue, program, variant)
        except cl.Error as error:
            raise DeviceError(
                f"the driver cannot compile {variant.name}; update it, "
                f"or use device='cpu':\n{error}"
            ) from None
        finally:
            notice.cancel()

    def launch(self, launch: Dispatch) -> None:
        entry = launch.variant.program
        with self._lock:
            entry.set_arguments(launch.arguments)
            entry.enqueue(lanes_of(launch))
        if self._needs_flush:
            self._queue.flush()

    def record(self, launches: Sequence[Dispatch]) -> Callable[[], None]:
        """Each launch gets a kernel object of its own, whose arguments are set once.

        They run in order: on NVIDIA's driver, the events between branches cost more than they save.
        """
        steps = []
        for launch in launches:
            entry = Entry(self._queue, launch.variant.program.program, launch.variant)
            entry.set_arguments(launch.arguments)
            steps.append((entry, lanes_of(launch), launch))  # the launch keeps its arrays alive

        def replay() -> None:
            for entry, lanes, _ in steps:
                entry.enqueue(lanes)
            self._queue.flush()

        return replay
