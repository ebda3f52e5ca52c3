"""NVIDIA GPUs, through CuPy's memory pool and streams.

Every buffer remembers the stream that used it last, and work on another stream waits for that one.
CuPy's pool makes freeing safe only on the stream that allocated. Any other buffer is *borrowed*,
and is held until the work that uses it is done.
"""

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import compress
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, runtime
from numpy.typing import NDArray

from glimt.runtime.backends import cuda_driver, cuda_versions
from glimt.runtime.backends.cuda_launch import ArgumentBlock, Graph, failure, grids
from glimt.runtime.device import (
    DLPACK_CUDA,
    NO_SCOPE,
    Buffer,
    Candidate,
    Device,
    Dispatch,
    Program,
    Region,
    Traits,
)
from glimt.runtime.errors import out_of_memory

_current_stream = cupy.cuda.get_current_stream


def candidates() -> list[Candidate]:
    return [
        Candidate(f"cuda:{index}", gpu.name, True, functools.partial(CudaDevice, index, gpu))
        for index, gpu in enumerate(cuda_driver.gpus())
    ]


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.arguments = ArgumentBlock()
        self.has_context = False
        self.stand_in: Any = None
        self.callers_stream: Any = None  # CuPy's current stream, while `stream=` replaces it


class CudaDevice(Device):
    prelude = "runtime/backends/cuda.h"

    def __init__(self, index: int, gpu: cuda_driver.Gpu) -> None:
        of_cupy = driver.get_build_version() // 1000
        self._compiler = cuda_versions.compiler_for(cuda_driver.version(), gpu.capability, of_cupy)
        processors = runtime.deviceGetAttribute(runtime.cudaDevAttrMultiProcessorCount, index)
        traits = Traits("gpu", processors, integer_mma=gpu.capability >= 75)
        super().__init__(f"cuda:{index}", gpu.name, traits)
        self.index = index
        self.dlpack_device = (DLPACK_CUDA, index)
        self._architecture = f"sm_{gpu.capability}"
        self._thread = _PerThread()
        self._held: deque[tuple[Any, list[Buffer]]] = deque()
        self._held_lock = threading.Lock()
        self._load("a test kernel", 'extern "C" __global__ void probe() {}', "probe")

    def scope(self, stream: object = None) -> AbstractContextManager[Any]:
        self.refuse_after_fork()
        is_ready = self._thread.has_context and runtime.getDevice() == self.index
        if stream is None and is_ready and _current_stream().ptr != runtime.streamPerThread:
            return NO_SCOPE
        return self._switched(stream)

    @contextmanager
    def _switched(self, stream: object) -> Iterator[None]:
        thread = self._thread
        with cupy.cuda.Device(self.index):
            if not thread.has_context:
                runtime.free(0)  # binds the context to this thread, which driver calls need
                thread.has_context = True
            outer = thread.callers_stream
            thread.callers_stream = outer or _current_stream()
            try:
                chosen = _current_stream() if stream is None else _as_stream(stream)
                is_fleeting = type(stream) is int or chosen.ptr == runtime.streamPerThread
                with self._standing_in_for(chosen) if is_fleeting else chosen:
                    yield
            finally:
                thread.callers_stream = outer

    @contextmanager
    def _standing_in_for(self, stream: Any) -> Iterator[None]:
        """Work on a stream of our own, ordered after `stream` and before its later work.

        Buffers outlive a call, so they must not remember a bare handle, whose stream may be
        destroyed, or the per-thread stream, which is another in each thread.
        """
        own = self._thread.stand_in = self._thread.stand_in or self.side_queue()
        own.wait_event(_event_on(stream))
        try:
            with own:
                yield
        finally:
            stream.wait_event(_event_on(own))

    def queue_id(self) -> int:
        return int(_current_stream().ptr)

    def synchronize(self) -> None:
        with self.scope():
            runtime.deviceSynchronize()
            self._release_finished()

    def allocate(self, nbytes: int) -> Buffer:
        if self._held:
            self._release_finished()
        try:
            memory = cupy.cuda.alloc(nbytes)
        except (MemoryError, OverflowError):
            raise out_of_memory(self, nbytes) from None
        return Buffer(memory, memory.ptr, _current_stream())

    def pinned_bytes(self, nbytes: int) -> NDArray[np.uint8]:
        try:
            return np.frombuffer(cupy.cuda.alloc_pinned_memory(nbytes), np.uint8, nbytes)
        except runtime.CUDARuntimeError:
            raise out_of_memory("pinned host memory", nbytes) from None

    def is_pinned(self, values: NDArray[Any]) -> bool:
        return bool(runtime.pointerGetAttributes(values.ctypes.data).type == runtime.memoryTypeHost)

    def side_queue(self) -> Any:
        return cupy.cuda.Stream(non_blocking=True)

    def marker(self) -> Callable[[], None]:
        """It waits for the whole stream, later work included, which saves creating an event."""
        wait: Callable[[], None] = _current_stream().synchronize
        return wait

    def upload(self, target: Region, source: NDArray[Any], wait: bool = True) -> None:
        self._transfer(target, target.buffer.address + target.offset, source.ctypes.data, wait)

    def download(self, target: NDArray[Any], source: Region, wait: bool = True) -> None:
        self._transfer(source, target.ctypes.data, source.buffer.address + source.offset, wait)

    def start_download(self, target: NDArray[Any], source: Region) -> Callable[[], None]:
        self.download(target, source, wait=False)
        wait: Callable[[], None] = _event_on(_current_stream()).synchronize
        return wait

    def _transfer(self, array: Region, target: int, source: int, wait: bool) -> None:
        stream = _current_stream()
        self._take_over([array.buffer], stream)
        try:
            runtime.memcpyAsync(target, source, array.nbytes, runtime.memcpyDefault, stream.ptr)
            if wait:
                runtime.streamSynchronize(stream.ptr)
        except runtime.CUDARuntimeError as error:
            raise failure("a copy", error) from None
        if self._held:
            self._release_finished()

    def build(self, variant: Program) -> int:
        return self._load(variant.name, variant.text(), variant.name)

    def _load(self, label: str, text: str, name: str) -> int:
        binary = self._compiler.cubin(label, text, self._architecture).read_bytes()
        with self.scope():
            try:
                return int(driver.moduleGetFunction(driver.moduleLoadData(binary), name))
            except driver.CUDADriverError as error:
                raise failure(f"loading {label}", error) from None

    def launch(self, launch: Dispatch) -> None:
        stream = _current_stream()
        variant, block, borrowed = launch.variant, self._thread.arguments, []
        for array in compress(launch.arguments, variant.is_pointer):
            if array is not None and (array.buffer.stream is not stream or array.buffer.borrowed):
                borrowed += self._take_over([array.buffer], stream)
        team_x, team_y = variant.team
        for (x, y, z), packed in grids(launch):
            extra = block.holding(packed)
            try:
                driver.launchKernel(
                    variant.program, x, y, z, team_x, team_y, 1, 0, stream.ptr, 0, extra
                )
            except driver.CUDADriverError as error:
                raise failure(f"launching {variant.name}", error) from None
        if borrowed:
            self._hold(borrowed, stream)

    def record(self, launches: Sequence[Dispatch]) -> Callable[[], None]:
        if len(launches) == 1:
            return super().record(launches)
        graph = Graph(launches, self.traits.processors)
        buffers = {
            array.buffer
            for launch in launches
            for array in compress(launch.arguments, launch.variant.is_pointer)
            if array is not None
        }

        def replay() -> None:
            stream = _current_stream()
            borrowed = self._take_over(buffers, stream)
            graph.launch(stream.ptr)
            if borrowed:
                self._hold(borrowed, stream)

        return replay

    @staticmethod
    def index_holding(address: int) -> int:
        return int(runtime.pointerGetAttributes(address).device if address else runtime.getDevice())

    def borrow(self, foreign: Any) -> tuple[Any, ...]:
        """Share another library's array, ordered after the work that produces it.

        Returns its buffer, shape, type, offset and strides.
        """
        stream = _current_stream()
        if isinstance(foreign, cupy.ndarray):
            view, stream = foreign, self._thread.callers_stream or stream
        elif hasattr(foreign, "__dlpack__"):
            view = cupy.from_dlpack(foreign)  # the producer makes the current stream wait
        else:
            view = cupy.asarray(foreign)  # waits for the stream that the interface names
        buffer = Buffer((view, foreign), view.data.ptr, stream, borrowed=True)
        return buffer, view.shape, view.dtype, 0, view.strides

    @contextmanager
    def export(self, array: Region) -> Iterator[Any]:
        address = array.buffer.address + array.offset
        with self.scope():
            stream = _current_stream()
            self._take_over([array.buffer], stream)
            memory = cupy.cuda.UnownedMemory(address, array.nbytes, array.buffer, self.index)
            pointer = cupy.cuda.MemoryPointer(memory, 0)
            yield cupy.ndarray(array.shape, array.dtype, pointer, array.strides)

    def hand_back(self, array: Region) -> None:
        if isinstance(array.buffer.owner[1], cupy.ndarray):
            self._take_over([array.buffer], self._thread.callers_stream or _current_stream())
        else:  # DLPack does not say on which stream the owner will read
            array.buffer.stream.synchronize()

    def _take_over(self, buffers: Iterable[Buffer], stream: Any) -> list[Buffer]:
        """Order `stream` after the buffers' last use. Returns the borrowed ones."""
        borrowed = []
        for buffer in buffers:
            if buffer.stream is not stream and buffer.stream.ptr != stream.ptr:
                stream.wait_event(_event_on(buffer.stream))
                buffer.stream, buffer.borrowed = stream, True
            if buffer.borrowed:
                borrowed.append(buffer)
        return borrowed

    def _hold(self, buffers: list[Buffer], stream: Any) -> None:
        self._release_finished()
        self._held.append((_event_on(stream), buffers))

    def _release_finished(self) -> None:
        with self._held_lock:
            while self._held and self._held[0][0].done:
                self._held.popleft()


def _event_on(stream: Any) -> Any:
    return stream.record(cupy.cuda.Event(disable_timing=True))


def _as_stream(stream: Any) -> Any:
    if isinstance(stream, cupy.cuda.Stream | cupy.cuda.ExternalStream):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        return cupy.cuda.Stream.from_external(stream)
    handle = getattr(stream, "cuda_stream", stream)
    if type(handle) is not int or handle < 0:
        raise TypeError(f"stream={stream!r} must be a CuPy or PyTorch stream, or a stream's handle")
    return cupy.cuda.Stream.from_external(_StreamHandle(handle, stream))


class _StreamHandle:
    def __init__(self, handle: int, owner: object) -> None:
        self._handle, self._owner = handle, owner

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle
