"""Run glimt on another system, or freshly installed, and compare its results with this checkout's.

    python -m tests.platforms.compare windows|arm [commands] [workload] [tests]
    python -m tests.platforms.compare wheel|git [--python PROGRAM]

The first two need x86-64 Linux with micromamba, and Debian's wine and wine64, or qemu-user-static
and libc6-arm64-cross. Their Pythons are kept in GLIMT_EMULATED, by default build/emulated.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from tests.helpers import ROOT
from tests.platforms import commands
from tests.platforms.systems import Arm, Git, Native, Wheel, Windows

# They need only pytest, scikit-image and glimt's own dependencies.
CORE_TESTS = [
    "tests/runtime",
    "--ignore=tests/runtime/test_staging.py",  # which is for GPUs
    "tests/util",
    "tests/platforms/test_cuda_versions.py",
    "tests/platforms/test_device_notice.py",
    "tests/platforms/test_portability.py",
]


def compare_commands(system, folder):
    """On the other system, `match` and `reconstruct` each start with an empty cache of kernels."""
    problems, native = [], Native()
    here, there = folder / "here", folder / "Jürgen's 写真"
    commands.write_inputs(here, there)
    for name, (arguments, read) in commands.COMMANDS.items():
        if name in ("match", "reconstruct"):
            cache = system.path(there / f"cache of {name}")
        expected = read(native.glimt(*arguments, cwd=here), here)
        start = time.perf_counter()
        printed = system.glimt(*arguments, cwd=there, GLIMT_CACHE_DIR=cache)
        print(f"glimt {name}: {time.perf_counter() - start:.1f} s", flush=True)
        problems += commands.differences(name, expected, read(printed, there))
    expected = native.python("-c", commands.MATCHES, cwd=here)
    if system.python("-c", commands.MATCHES, cwd=there, GLIMT_CACHE_DIR=cache) != expected:
        problems.append("the matches differ")
    return problems


def compare_workload(system, _):
    """Every kernel, on tiny inputs."""
    ours, theirs = (
        dict(map(str.split, each.python("-m", "tests.workload", "cpu").splitlines()))
        for each in (Native(), system)
    )
    print(f"{len(ours)} parts of the workload ran", flush=True)
    return [f"the workload's {part} differs" for part in ours if ours[part] != theirs[part]]


def run_tests(system, folder):
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={system.path(folder / 'pytest')}"]
    variables = {"GLIMT_TEST_DATA": "", "GLIMT_TEST_DEVICES": "cpu", "GLIMT_DEVICE": ""}
    print(system.python("-m", "pytest", *options, *CORE_TESTS, **variables), end="", flush=True)
    return []


EMULATED, INSTALLED = {"windows": Windows, "arm": Arm}, {"wheel": Wheel, "git": Git}
CHECKS = {"commands": compare_commands, "workload": compare_workload, "tests": run_tests}


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("system", choices=EMULATED | INSTALLED)
    parser.add_argument("checks", nargs="*")
    parser.add_argument("--python", default=sys.executable)
    given = parser.parse_args()
    possible = list(CHECKS) if given.system in EMULATED else ["commands"]
    if unknown := set(given.checks) - set(possible):
        parser.error(f"{given.system} has no check {unknown.pop()}")
    with tempfile.TemporaryDirectory(prefix="glimt-") as folder:
        if given.system in EMULATED:
            home = Path(os.environ.get("GLIMT_EMULATED") or ROOT / "build/emulated").absolute()
            system = EMULATED[given.system](home / given.system)
        else:
            system = INSTALLED[given.system](Path(folder, "venv"), given.python)
        failed = False
        for name in given.checks or possible:
            for problem in CHECKS[name](system, Path(folder)):
                print(problem, file=sys.stderr, flush=True)
                failed = True
    if failed:
        sys.exit(f"{system.name} differs from this checkout")
    print(f"{system.name} agrees with this checkout")


if __name__ == "__main__":
    main()
