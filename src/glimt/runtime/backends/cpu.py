"""The `cpu` device: kernels compiled by the clang in the ziglang wheel, run on a thread pool."""

import ctypes
import os
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.runtime import source
from glimt.runtime.backends import clang, host, thread_pool
from glimt.runtime.device import (
    DLPACK_CPU,
    Buffer,
    Candidate,
    Device,
    Dispatch,
    Program,
    Region,
    Traits,
)
from glimt.runtime.errors import DeviceError, out_of_memory
from glimt.util.threads import cores

_CACHE_LINE = 64
_FIRST_BYTE: Any = ctypes.c_char.from_buffer

_PROBE = """
EXPORT void probe(int *out) {
  out[0] = VECTOR, out[1] = DOT_WIDTH, out[2] = DOT_BIAS, out[3] = HAS_FMA;
}
"""

_ENTRY = """
struct Arguments {{ {fields} }};
EXPORT void run(const struct Arguments *a, int x, int y, int z, int across) {{
  {name}(x, y, z, across, {arguments});
}}
"""


def candidates() -> list[Candidate]:
    return [Candidate("cpu", host.processor()[0], False, CpuDevice)]


class CpuDevice(Device):
    prelude = "runtime/backends/cpu.h"
    dlpack_device = (DLPACK_CPU, 0)

    def __init__(self) -> None:
        self._target = host.target()
        found = (ctypes.c_int * 4)()
        library = self._load("the thread pool", runtime_text())
        library.probe(found)
        self._launch = thread_pool.launcher(library)
        threads = min(_thread_count(), thread_pool.MOST_THREADS)
        vector, dot_width, dot_bias, has_fma = found
        traits = Traits(
            "cpu",
            threads,
            vector=vector,
            dot_width=dot_width,
            dot_bias=dot_bias,
            host_memory=True,
            emulates_fma=not has_fma,
        )
        super().__init__("cpu", f"{host.processor()[0]}, {threads} threads", traits)

    def synchronize(self) -> None:
        """Launches finish before they return."""

    def allocate(self, nbytes: int) -> Buffer:
        # The system would promise the memory, then kill the process when it is touched.
        if nbytes > 1 << 28 and nbytes > host.available_memory():
            raise out_of_memory(self, nbytes)
        try:
            memory = np.empty(nbytes + _CACHE_LINE, np.uint8)
        except MemoryError:
            raise out_of_memory(self, nbytes) from None
        address = ctypes.addressof(_FIRST_BYTE(memory))  # quicker than memory.ctypes.data
        skipped = -address % _CACHE_LINE
        return Buffer(memory[skipped:], address + skipped)

    def upload(self, target: Region, source: NDArray[Any], wait: bool = True) -> None:
        _as_numpy(target)[...] = source

    def download(self, target: NDArray[Any], source: Region, wait: bool = True) -> None:
        target[...] = _as_numpy(source)

    def export(self, array: Region) -> AbstractContextManager[Any]:
        return nullcontext(_as_numpy(array))

    def build(self, variant: Program) -> Any:
        return self._load(variant.name, with_entry(variant)).run

    def _load(self, label: str, text: str) -> ctypes.CDLL:
        path = clang.shared_library(label, text, self._target, host.processor())
        try:
            return ctypes.CDLL(str(path))
        except OSError as error:
            raise DeviceError(
                f"cannot load a compiled kernel ({error}): set GLIMT_CACHE_DIR to a folder that "
                "may hold programs"
            ) from None

    def launch(self, launch: Dispatch) -> None:
        is_main = threading.get_ident() == threading.main_thread().ident
        tiles, threads = map(int, launch.tiles), self.traits.processors
        self._launch(launch.variant.program, launch.packed, *tiles, threads, is_main)


def runtime_text() -> str:
    """The thread pool, and the function `probe` that reports the prelude's choices."""
    defines = {"TEAM_X": 1, "TEAM_Y": 1, "MOST_THREADS": thread_pool.MOST_THREADS}
    return source.assemble(CpuDevice.prelude, (thread_pool.PATH,), defines) + _PROBE


def with_entry(variant: Program) -> str:
    """The kernel's text, and the function `run` that makes one tile."""
    fields = "".join(f"{p.c_type} {'*' * p.is_pointer}{p.name}; " for p in variant.parameters)
    arguments = ", ".join(f"a->{p.name}" for p in variant.parameters)
    return variant.text() + _ENTRY.format(fields=fields, name=variant.name, arguments=arguments)


def _as_numpy(array: Region) -> NDArray[Any]:
    return np.ndarray(array.shape, array.dtype, array.buffer.owner, array.offset, array.strides)


def _thread_count() -> int:
    if chosen := os.environ.get("GLIMT_THREADS", "").strip():
        if not chosen.isdecimal() or int(chosen) < 1:
            raise DeviceError(f"GLIMT_THREADS={chosen!r} must be a whole number of at least 1")
        return int(chosen)
    return cores()
