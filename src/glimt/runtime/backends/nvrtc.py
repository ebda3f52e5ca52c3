"""Compiling for CUDA, which needs no GPU."""

import functools
from pathlib import Path

from cuda.bindings import nvrtc

from glimt.runtime.backends.cache import cached_binary
from glimt.runtime.errors import DeviceError

# The same bytes everywhere: no fused operation that the source does not ask for, no flushing.
_OPTIONS = "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true", "--std=c++17"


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
    options = [*_OPTIONS, f"--gpu-architecture={architecture}"]
    inputs = repr((version(), options, text))
    return cached_binary(
        f"{label} for {architecture}", inputs, lambda: _compile(label, text, options)
    )


def _compile(label: str, text: str, options: list[str]) -> bytes:
    _, program = nvrtc.nvrtcCreateProgram(text.encode(), b"kernel.cu", 0, [], [])
    try:
        (failed,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
        if failed:
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            raise DeviceError(
                f"NVRTC {version()[0]} cannot compile {label} with {options[-1]}; GPUs older than "
                f"Turing need the 'cuda12' extra:\n{log[:-1].decode(errors='replace')}"
            )
        binary = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, binary)
        return bytes(binary)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
