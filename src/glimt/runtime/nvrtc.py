"""Compiling for CUDA, which needs no GPU."""

import functools
from pathlib import Path

from cuda.bindings import nvrtc
from cuda.core import Program, ProgramOptions

from glimt.runtime.cache import cached_binary
from glimt.runtime.errors import DeviceError

# The same bytes everywhere: no fused operation that the source does not ask for, no flushing.
_OPTIONS = {"fma": False, "ftz": False, "prec_div": True, "prec_sqrt": True, "std": "c++17"}


@functools.cache
def version() -> tuple[int, int]:
    try:
        _, major, minor = nvrtc.nvrtcVersion()
    except Exception as error:
        raise DeviceError(
            "NVRTC, CUDA's compiler, is missing: install glimt with the 'cuda12' or 'cuda13' extra"
        ) from error
    return major, minor


def cubin(label: str, text: str, architecture: str) -> Path:
    def compile_binary() -> bytes:
        try:
            options = ProgramOptions(arch=architecture, **_OPTIONS)
            return bytes(Program(text, "c++", options).compile("cubin").code)
        except Exception as error:
            raise DeviceError(
                f"NVRTC {version()[0]} cannot compile {label} for {architecture}; GPUs older than "
                f"Turing need the 'cuda12' extra:\n{error}"
            ) from None

    inputs = repr((version(), architecture, _OPTIONS, text))
    return cached_binary(f"{label} for {architecture}", inputs, compile_binary)
