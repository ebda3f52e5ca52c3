"""What the operating system says of this machine's processor and memory."""

import ctypes
import functools
import os
import platform
import re
import sys
import sysconfig
from pathlib import Path

from glimt.runtime.backends.clang import Target
from glimt.runtime.errors import DeviceError


def target() -> Target:
    """Of this process, which under emulation is not of the machine's architecture."""
    is_windows = sys.platform == "win32"
    machine = sysconfig.get_platform().removeprefix("win-") if is_windows else platform.machine()
    architecture = {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)
    if sys.maxsize < 1 << 32:
        raise DeviceError("it needs a 64-bit Python")
    cpu = os.environ.get("GLIMT_CPU", "").strip()
    if not re.fullmatch(r"[\w.+-]*", cpu):
        raise DeviceError(f"GLIMT_CPU={cpu!r} must be clang's name for a processor, or unset")
    if sys.platform == "darwin":
        # Every Apple chip has all that the kernels use, and clang may not know the newest.
        usual = "apple-m1" if architecture == "aarch64" else "native"
        return Target("macos", architecture, cpu or usual)
    return Target("windows" if is_windows else "linux", architecture, cpu or "native")


@functools.cache
def processor() -> tuple[str, str]:
    """The model's name, and what else decides its instruction sets."""
    if sys.platform == "win32":
        import winreg

        path = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            name, family = (
                winreg.QueryValueEx(key, field)[0]
                for field in ("ProcessorNameString", "Identifier")
            )
        has = ctypes.windll.kernel32.IsProcessorFeaturePresent
        return name.strip(), family + "".join(str(int(bool(has(n)))) for n in range(64))
    if sys.platform == "darwin":
        return _sysctl("machdep.cpu.brand_string"), _sysctl("machdep.cpu.leaf7_features")
    table = _system_table("cpuinfo")
    model = table.get("model name") or platform.machine()
    return model, table.get("flags") or table.get("Features") or platform.node()


def available_memory() -> float:
    """In bytes. Windows refuses what it cannot provide, and macOS swaps, so neither needs this."""
    return float(_system_table("meminfo").get("MemAvailable", "inf").split()[0]) * 1024


def _system_table(name: str) -> dict[str, str]:
    """A `key: value` file of Linux's /proc; empty on other systems."""
    path = Path("/proc", name)
    has_it = sys.platform == "linux" and path.exists()
    lines = path.read_text("ascii", "replace").splitlines() if has_it else []
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def _sysctl(name: str) -> str:
    """A text of macOS's; empty if it has none of that name."""
    text = ctypes.create_string_buffer(4096)
    size, nothing = ctypes.c_size_t(len(text) - 1), ctypes.c_size_t(0)
    ctypes.CDLL(None).sysctlbyname(name.encode(), text, ctypes.byref(size), None, nothing)
    return text.value.decode(errors="replace")
