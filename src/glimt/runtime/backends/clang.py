"""Compiling for a CPU, with the clang and the linkers in the ziglang wheel.

A kernel becomes a shared library that borrows the few C functions it needs from the process. So no
headers and no C library are read or built, and any system can compile for any other.
"""

import functools
import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from glimt.runtime.backends.cache import cached_binary
from glimt.runtime.errors import DeviceError

_FLAGS = ["-O2", "-nostdinc", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"]
_FLAGS += ["-fwrapv", "-fsigned-char", "-fno-stack-protector", "-fno-spell-checking"]
_FLAGS += ["-Werror=implicit-function-declaration"]

# The thread pool's functions, and those that clang may call by itself, by their Windows library.
# It calls those of arithmetic only for a processor that lacks the instruction.
_MEMORY = "memcpy", "memmove", "memset", "memcmp"
_ARITHMETIC = "floor", "floorf", "rint", "rintf", "trunc", "truncf", "fma"
_WINDOWS_EXPORTS = {
    "ucrtbase": ["_time64", *_MEMORY, *_ARITHMETIC],
    "ntdll": ["__chkstk"],
    "kernel32": ["SwitchToThread"],
}


class Target(NamedTuple):
    system: Literal["linux", "macos", "windows"]
    architecture: str  # as LLVM names it: x86_64, aarch64
    cpu: str  # one of clang's -march or -mcpu names, or "native"

    def flags(self) -> list[str]:
        flags = [f"-mcpu={self.cpu}"]
        if self.architecture == "x86_64":
            # Tuned for a model, clang unrolls far more, and may halve AVX-512's vectors.
            flags = [f"-march={self.cpu}", "-mtune=generic"]
        if self.architecture == "aarch64":
            flags.append("-mno-outline-atomics")  # those would be calls into libgcc
        if self.system == "windows":
            triple = f"--target={self.architecture}-pc-windows-msvc"
            return [*flags, triple, "-fno-ms-compatibility"]
        if self.system == "macos":
            return [*flags, f"--target={self.architecture}-apple-macos11"]
        return [*flags, f"--target={self.architecture}-linux-gnu", "-fPIC"]


def shared_library(label: str, text: str, target: Target, processor: object = None) -> Path:
    """`processor` tells apart the machines to which "native" means different things."""
    inputs = repr((_release(), target.flags(), processor, _FLAGS, text))
    return cached_binary(f"{label} for cpu", inputs, lambda: _compile(label, text, target))


def _compile(label: str, text: str, target: Target) -> bytes:
    def build(folder: Path) -> None:
        (folder / "kernel.c").write_text(text, encoding="utf-8")
        _zig(label, folder, "clang", *_FLAGS, *target.flags(), "-c", "kernel.c", "-o", "kernel.o")
        _zig(label, folder, *_linking(target, folder), "kernel.o")

    return _output_of(build)


def _linking(target: Target, folder: Path) -> list[str]:
    if target.system == "linux":
        return ["ld.lld", "-shared", "-s", "-z", "noexecstack", "-o", "output"]
    if target.system == "macos":  # zig's own linker, which signs the code as Apple's chips demand
        triple = f"{target.architecture}-macos.11.0"
        return ["cc", "-target", triple, "-shared", "-nostdlib", "-o", "output"]
    for name in _WINDOWS_EXPORTS:
        (folder / f"{name}.lib").write_bytes(_import_library(name, target.architecture))
    options = ["/dll", "/noentry", "/nodefaultlib", "/noimplib", "/Brepro", "/out:output"]
    return ["lld-link", *options, *(f"{name}.lib" for name in _WINDOWS_EXPORTS)]


@functools.cache
def _import_library(name: str, architecture: str) -> bytes:
    """What a Windows linker needs in place of the DLL of that name."""
    definition = "\n".join([f"LIBRARY {name}.dll", "EXPORTS", *_WINDOWS_EXPORTS[name]])
    machine = "arm64" if architecture == "aarch64" else "i386:x86-64"

    def build(folder: Path) -> None:
        (folder / "exports.def").write_text(definition, encoding="ascii")
        _zig(name, folder, "dlltool", "-m", machine, "-d", "exports.def", "-l", "output")

    inputs = repr((_release(), machine, definition))
    return cached_binary(f"{name}.lib", inputs, lambda: _output_of(build)).read_bytes()


def _output_of(build: Callable[[Path], None]) -> bytes:
    # On Windows a virus scanner may still have a new file open, which then cannot be removed.
    with tempfile.TemporaryDirectory(prefix="glimt-", ignore_cleanup_errors=True) as folder:
        build(Path(folder))
        return Path(folder, "output").read_bytes()


def _zig(label: str, folder: Path, *arguments: str) -> None:
    """Names are relative to `folder`, so the tools never see the letters of a user's name."""
    done = subprocess.run(
        [_program(), *arguments],
        cwd=folder,
        env={**os.environ, "ZIG_GLOBAL_CACHE_DIR": "cache", "ZIG_LOCAL_CACHE_DIR": "cache"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
        # On Windows: no console, which costs a process, and under a GUI would open a window.
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
    if done.returncode:
        log = done.stderr.decode(errors="replace")
        raise DeviceError(f"{label} does not compile for cpu:\n{log}")


@functools.cache
def _program() -> Path:
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise DeviceError("its compiler is not installed: pip install ziglang")
    return Path(package.origin).with_name("zig.exe" if sys.platform == "win32" else "zig")


def _release() -> int:
    """Tells the compiler's releases apart without starting one."""
    return _program().stat().st_size
