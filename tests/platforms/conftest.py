"""Stand-ins for NVIDIA's libraries, compiled here, so that the real loading code runs."""

import shutil
import sys

import pytest

from glimt.runtime.backends import clang, cuda_driver, host, nvrtc

EXPORT = "__declspec(dllexport)" if sys.platform == "win32" else ""
DRIVER = """
EXPORT int cuInit(int flags) { return STATUS; }
EXPORT int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
static int contexts;
EXPORT int contexts_made(void) { return contexts; }
EXPORT int cuDevicePrimaryCtxRetain(void **context, int gpu) { contexts += gpu == 7; return 0; }
EXPORT int cuDeviceGetCount(int *count) { *count = 1; return 0; }
EXPORT int cuDeviceGet(int *handle, int index) { *handle = 7; return 0; }
EXPORT int cuGetErrorName(int status, const char **name) { *name = "CUDA_ERROR"; return 0; }
EXPORT int cuDeviceGetName(char *name, int size, int handle) {
  __builtin_memcpy(name, "NVIDIA Toy", 11);
  return 0;
}
EXPORT int cuDeviceGetAttribute(int *value, int which, int handle) {
  *value = handle != 7 ? 0 : which == 75 ? CAPABILITY / 10 : CAPABILITY % 10;
  return 0;
}
"""
COMPILER = """
static const int known[] = {KNOWN};
EXPORT int nvrtcVersion(int *major, int *minor) { *major = MAJOR, *minor = MINOR; return 0; }
EXPORT int nvrtcGetNumSupportedArchs(int *count) { *count = sizeof known / 4; return 0; }
EXPORT int nvrtcGetSupportedArchs(int *to) { __builtin_memcpy(to, known, sizeof known); return 0; }
"""
KNOWN = {(12, 4): "50, 61, 75, 89, 90", (12, 9): "50, 61, 75, 90, 120", (13, 0): "75, 90, 110, 120"}


def compiled(text, **defines):
    lines = [f"#define {name} {value}\n" for name, value in {"EXPORT": EXPORT, **defines}.items()]
    return clang.shared_library("a stand-in", "".join(lines) + text, host.target())


@pytest.fixture
def nvidia_driver(cpu, monkeypatch):
    """With a version of None there is no driver."""

    def install(version, capability=90, status=0):
        path = "absent-library"
        if version:
            number = version[0] * 1000 + version[1] * 10
            path = compiled(DRIVER, VERSION=number, CAPABILITY=capability, STATUS=status)
        monkeypatch.setattr(cuda_driver, "LIBRARY", str(path))
        cuda_driver.library.cache_clear()

    yield install
    cuda_driver.library.cache_clear()


@pytest.fixture
def nvrtc_wheels(cpu, monkeypatch, tmp_path):
    """The only compilers that there are."""

    def install(*versions):
        for major, minor in versions:
            path = tmp_path / nvrtc.IN_WHEELS[major].replace("*", "x86_64")
            path.parent.mkdir(parents=True)
            shutil.copy(
                compiled(COMPILER, MAJOR=major, MINOR=minor, KNOWN=KNOWN[major, minor]), path
            )
        inside = {major: f"{tmp_path.name}/{name}" for major, name in nvrtc.IN_WHEELS.items()}
        monkeypatch.setattr(nvrtc, "IN_WHEELS", inside)
        monkeypatch.syspath_prepend(tmp_path.parent)
        monkeypatch.setattr(nvrtc, "_of_a_toolkit", lambda: None)

    return install
