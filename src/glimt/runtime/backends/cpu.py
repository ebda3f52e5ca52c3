"""The `cpu` device: kernels compiled by the clang in the ziglang wheel, run on a thread pool."""

import ctypes
import functools
import importlib.util
import os
import platform
import subprocess
import sys
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.runtime import source
from glimt.runtime.backends.cache import cached_binary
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

_FLAGS = ["-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"]
_FLAGS += ["-fwrapv", "-fno-stack-protector", "-Werror=implicit-function-declaration"]
_FLAGS += ["-shared", "-s"]
if sys.platform == "linux":
    _FLAGS += ["-nostdlib"]  # spares zig building a C library; the loader finds memcpy in Python's
_CACHE_LINE = 64
# Enough claims to even out the load, and few enough to keep neighbouring tiles together.
_CLAIMS_PER_THREAD = 16

_PROBE = "EXPORT void probe(int *out) { out[0] = VECTOR, out[1] = DOT_WIDTH, out[2] = DOT_BIAS; }"

# Python sees a Ctrl-C only between calls, so `run` returns 1 each second, and goes on from `tile`.
# work: the next tile to claim, the tiles in all and per claim, and the tiles along x and y.
_ENTRY = """
struct Arguments {{ {fields} }};
EXPORT int run(const struct Arguments *a, i64 *work, i64 *tile) {{
  extern i64 time(void *);
  const i64 claim = work[2], across = work[3], down = work[4], second = time(0);
  for (i64 t = *tile, left = (claim - t % claim) % claim;; left--) {{
    if (!left) t = __atomic_fetch_add(work, left = claim, __ATOMIC_RELAXED);
    if (t >= __atomic_load_n(work + 1, __ATOMIC_RELAXED)) return 0;
    {name}(t % across, t / across % down, t / across / down, across, {arguments});
    *tile = ++t;
    if (time(0) != second) return 1;
  }}
}}
"""
_Work, _Tile = ctypes.c_int64 * 5, ctypes.c_int64 * 1


def candidates() -> list[Candidate]:
    return [Candidate("cpu", _processor()[0], False, CpuDevice)]


class CpuDevice(Device):
    prelude = "runtime/backends/cpu.h"
    dlpack_device = (DLPACK_CPU, 0)

    def __init__(self) -> None:
        found = (ctypes.c_int * 3)()
        text = source.assemble(self.prelude, (), {"TEAM_X": 1, "TEAM_Y": 1})
        _load("a test kernel", text + _PROBE).probe(found)
        threads = _thread_count()
        traits = Traits(
            "cpu", threads, vector=found[0], dot_width=found[1], dot_bias=found[2], host_memory=True
        )
        super().__init__("cpu", f"{_processor()[0]}, {threads} threads", traits)

    def synchronize(self) -> None:
        """Launches finish before they return."""

    def allocate(self, nbytes: int) -> Buffer:
        # The system would promise the memory, then kill the process when it is touched.
        if nbytes > 1 << 28 and nbytes > _available_memory():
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
        fields = "".join(f"{p.c_type} {'*' * p.is_pointer}{p.name}; " for p in variant.parameters)
        arguments = ", ".join(f"a->{p.name}" for p in variant.parameters)
        entry = _ENTRY.format(fields=fields, name=variant.name, arguments=arguments)
        return _load(variant.name, variant.text() + entry).run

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


def _system_table(name: str) -> dict[str, str]:
    """A `key: value` file of Linux's /proc; empty on other systems."""
    path = Path("/proc", name)
    lines = path.read_text().splitlines() if path.exists() else []
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def _available_memory() -> float:
    return float(_system_table("meminfo").get("MemAvailable", "inf").split()[0]) * 1024


@functools.cache
def _processor() -> tuple[str, str]:
    """The model's name, and its instruction sets."""
    table = _system_table("cpuinfo")
    model = table.get("model name") or platform.processor() or platform.machine()
    return model, table.get("flags") or table.get("Features") or platform.node()


@functools.cache
def _compiler() -> Path:
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise DeviceError("its compiler is not installed: pip install ziglang")
    return Path(package.origin).with_name("zig.exe" if sys.platform == "win32" else "zig")


def _load(label: str, text: str) -> ctypes.CDLL:
    compiler_build = _compiler().stat().st_size  # tells releases apart without starting one
    inputs = repr((compiler_build, _processor(), _FLAGS, text))
    path = cached_binary(f"{label} for cpu", inputs, lambda: _compile(label, text))
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise DeviceError(
            f"cannot load a compiled kernel ({error}): set GLIMT_CACHE_DIR to a folder that may "
            "hold programs"
        ) from None


def _compile(label: str, text: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="glimt-") as folder:
        Path(folder, "kernel.c").write_text(text, encoding="utf-8")
        done = subprocess.run(
            [_compiler(), "cc", *_FLAGS, "-o", "kernel.so", "kernel.c"],
            cwd=folder,
            env={**os.environ, "ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise DeviceError(f"{label} does not compile for cpu:\n{done.stderr}")
        return Path(folder, "kernel.so").read_bytes()
