"""The `cpu` device: kernels compiled by the clang in the ziglang wheel, run on a thread pool."""

import ctypes
import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.runtime import source
from glimt.runtime.backends import clang, host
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
from glimt.util.threads import cores, in_background

_CACHE_LINE = 64
# Enough claims to even out the load, and few enough to keep neighbouring tiles together.
_CLAIMS_PER_THREAD = 16

_PROBE = """
EXPORT void probe(int *out) {
  out[0] = VECTOR, out[1] = DOT_WIDTH, out[2] = DOT_BIAS, out[3] = HAS_FMA;
}
"""

# Python sees a Ctrl-C only between calls, so `run` returns 1 each second, and goes on from `tile`.
# work: the next tile to claim, the tiles in all and per claim, and the tiles along x and y.
_ENTRY = """
struct Arguments {{ {fields} }};
EXPORT int run(const struct Arguments *a, i64 *work, i64 *tile) {{
  const i64 claim = work[2], across = work[3], down = work[4], second = seconds_now();
  for (i64 t = *tile, left = (claim - t % claim) % claim;; left--) {{
    if (!left) t = __atomic_fetch_add(work, left = claim, __ATOMIC_RELAXED);
    if (t >= __atomic_load_n(work + 1, __ATOMIC_RELAXED)) return 0;
    {name}(t % across, t / across % down, t / across / down, across, {arguments});
    *tile = ++t;
    if (seconds_now() != second) return 1;
  }}
}}
"""
_Work, _Tile = ctypes.c_int64 * 5, ctypes.c_int64 * 1


def candidates() -> list[Candidate]:
    return [Candidate("cpu", host.processor()[0], False, CpuDevice)]


class CpuDevice(Device):
    prelude = "runtime/backends/cpu.h"
    dlpack_device = (DLPACK_CPU, 0)

    def __init__(self) -> None:
        self._target = host.target()
        found = (ctypes.c_int * 4)()
        text = source.assemble(self.prelude, (), {"TEAM_X": 1, "TEAM_Y": 1})
        self._load("a test kernel", text + _PROBE).probe(found)
        threads = _thread_count()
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
        address = memory.ctypes.data
        return Buffer(memory, address + -address % _CACHE_LINE)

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
        teams = launch.teams
        threads = min(self.traits.processors, teams)
        work = _Work(0, teams, max(1, teams // (threads * _CLAIMS_PER_THREAD)), *launch.tiles[:2])

        held = [launch]  # keeps its arrays alive, for threads that run on after a second Ctrl-C

        def take_tiles() -> None:
            tile = _Tile()
            while held[0].variant.program(held[0].packed, work, tile):
                pass

        helpers = in_background([take_tiles] * (threads - 1), self.traits.processors)
        try:
            take_tiles()
            _join(helpers)
        except BaseException:
            work[1] = 0  # the helpers stop after their tile, before the memory is used again
            _join(helpers)
            raise
        held.clear()  # a cancelled task lingers in the pool, and must not keep the arrays alive


def with_entry(variant: Program) -> str:
    """The kernel's text, and the function `run` that each thread calls."""
    fields = "".join(f"{p.c_type} {'*' * p.is_pointer}{p.name}; " for p in variant.parameters)
    arguments = ", ".join(f"a->{p.name}" for p in variant.parameters)
    return variant.text() + _ENTRY.format(fields=fields, name=variant.name, arguments=arguments)


def _join(helpers: list[Any]) -> None:
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def _as_numpy(array: Region) -> NDArray[Any]:
    memory = array.buffer.owner
    offset = array.buffer.address - memory.ctypes.data + array.offset
    return np.ndarray(array.shape, array.dtype, memory, offset, array.strides)


def _thread_count() -> int:
    if chosen := os.environ.get("GLIMT_THREADS", "").strip():
        if not chosen.isdecimal() or int(chosen) < 1:
            raise DeviceError(f"GLIMT_THREADS={chosen!r} must be a whole number of at least 1")
        return int(chosen)
    return cores()
