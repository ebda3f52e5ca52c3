"""Compiling for CUDA, which needs no GPU.

NVRTC is loaded by its path. An environment may hold two, such as PyTorch's 13 and the 12 that an
older driver needs, and NVIDIA's own loader would always take the newer.
"""

import ctypes
import functools
import sys
from collections.abc import Iterator
from contextlib import suppress
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

from glimt.runtime.backends.cache import cached_binary
from glimt.runtime.errors import DeviceError

# The same bytes everywhere: no fused operation that the source does not ask for, no flushing.
_OPTIONS = "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true", "--std=c++17"

# Where NVIDIA's wheels put the library of each major version, and the one that it loads by name.
if sys.platform == "win32":
    IN_WHEELS = {
        13: "nvidia/cu13/bin/*/nvrtc64_130_0.dll",
        12: "nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll",
    }
    _BUILTINS = "nvrtc-builtins64_*.dll"
else:
    IN_WHEELS = {13: "nvidia/cu13/lib/libnvrtc.so.13", 12: "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"}
    _BUILTINS = "libnvrtc-builtins.so.*"


class Compiler:
    def __init__(self, path: Path) -> None:
        for builtins in path.parent.glob(_BUILTINS):
            ctypes.CDLL(str(builtins))  # the system would not look for it in this folder
        self._library = library = ctypes.CDLL(str(path))
        major, minor, count = c_int(), c_int(), c_int()
        library.nvrtcVersion(byref(major), byref(minor))
        library.nvrtcGetNumSupportedArchs(byref(count))
        capabilities = (c_int * count.value)()
        library.nvrtcGetSupportedArchs(capabilities)
        self.version = major.value, minor.value
        self.capabilities = tuple(capabilities)  # the compute capabilities, times 10

    def __str__(self) -> str:
        return "NVRTC {}.{}".format(*self.version)

    def cubin(self, label: str, text: str, architecture: str) -> Path:
        options = [*_OPTIONS, f"--gpu-architecture={architecture}"]
        inputs = repr((self.version, options, text))
        label = f"{label} for {architecture}"
        return cached_binary(label, inputs, lambda: self._compile(label, text, options))

    def _compile(self, label: str, text: str, options: list[str]) -> bytes:
        library, program = self._library, c_void_p()
        library.nvrtcCreateProgram(byref(program), text.encode(), b"kernel.cu", 0, None, None)
        try:
            encoded = (c_char_p * len(options))(*map(str.encode, options))
            if library.nvrtcCompileProgram(program, len(options), encoded):
                log = self._fetch(program, "ProgramLog")[:-1].decode(errors="replace")
                raise DeviceError(f"{self} cannot compile {label}:\n{log}")
            return self._fetch(program, "CUBIN")
        finally:
            library.nvrtcDestroyProgram(byref(program))

    def _fetch(self, program: c_void_p, what: str) -> bytes:
        size = c_size_t()
        self._library[f"nvrtcGet{what}Size"](program, byref(size))
        content = ctypes.create_string_buffer(size.value)
        self._library[f"nvrtcGet{what}"](program, content)
        return content.raw


def compilers(preferred: int | None = None) -> Iterator[Compiler]:
    """Those that are installed, each loaded when it is reached: wheels', then a toolkit's."""
    for major in sorted(IN_WHEELS, key=lambda major: major != preferred):
        for folder in sys.path:
            yield from map(_loaded, Path(folder).absolute().glob(IN_WHEELS[major]))
    if found := _of_a_toolkit():
        yield _loaded(found)


def cubin(label: str, text: str, architecture: str) -> Path:
    """By the newest compiler, for looking at the code that a GPU would get."""
    compiler = next(compilers(), None)
    if compiler is None:
        raise DeviceError(
            "NVRTC, CUDA's compiler, is missing: install glimt with the 'cuda12' or 'cuda13' extra"
        )
    return compiler.cubin(label, text, architecture)


@functools.cache
def _loaded(path: Path) -> Compiler:
    try:
        return Compiler(path)
    except OSError as error:
        raise DeviceError(f"{path} does not load ({error}): reinstall it") from None


def _of_a_toolkit() -> Path | None:
    """Conda's or the system's, found as CuPy finds it."""
    with suppress(ImportError, RuntimeError):
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return Path(load_nvidia_dynamic_lib("nvrtc").abs_path)
    return None
