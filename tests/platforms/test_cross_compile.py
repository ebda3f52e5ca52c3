"""The kernels compile and link for the systems that this machine is not."""

import functools
import itertools
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import glimt
from glimt.runtime.backends import clang
from glimt.runtime.backends.cpu import runtime_text, with_entry
from glimt.util.threads import cores
from tests.pretend import Pretend, kernels_in

pytestmark = pytest.mark.usefixtures("cpu")

WINDOWS = clang.Target("windows", "x86_64", "x86-64-v3")
MACOS = clang.Target("macos", "aarch64", "apple-m1")
LINUX_ARM = clang.Target("linux", "aarch64", "neoverse-n1")
MAIN = [WINDOWS, MACOS, LINUX_ARM]
# What the prelude makes of each processor.
TRAITS = {
    WINDOWS: {"vector": 8, "dot_width": 2},
    MACOS: {"vector": 4, "dot_width": 4},
    LINUX_ARM: {"vector": 4, "dot_width": 4},
    clang.Target("windows", "x86_64", "x86-64"): {"vector": 4, "dot_width": 2},
    clang.Target("windows", "x86_64", "znver4"): {"vector": 16, "dot_width": 4, "dot_bias": 128},
    clang.Target("windows", "aarch64", "cortex-x1"): {"vector": 4, "dot_width": 4},
    clang.Target("macos", "x86_64", "haswell"): {"vector": 8, "dot_width": 2},
    clang.Target("linux", "aarch64", "cortex-a72"): {"vector": 4, "dot_width": 2},
}


@functools.cache
def variants_for(target):
    return Pretend("cpu", processors=8, **TRAITS[target]).variants_of_workload()


def system_and_architecture(binary):
    def number(start, size):
        return int.from_bytes(binary[start : start + size], "little")

    if binary.startswith(b"MZ"):
        return "windows", {0x8664: "x86_64", 0xAA64: "aarch64"}[number(number(60, 4) + 4, 2)]
    if binary.startswith(b"\x7fELF"):
        return "linux", {62: "x86_64", 183: "aarch64"}[number(18, 2)]
    assert number(0, 4) == 0xFEEDFACF
    assert b"/usr/lib/libSystem.B.dylib" in binary  # dyld loads nothing without it
    return "macos", {0x1000007: "x86_64", 0x100000C: "aarch64"}[number(4, 4)]


def assert_links(variants, target):
    names = {with_entry(variant): variant.name for variant in variants}
    with ThreadPoolExecutor(cores()) as pool:
        for path in pool.map(lambda text: clang.shared_library(names[text], text, target), names):
            assert system_and_architecture(path.read_bytes()) == target[:2]


@pytest.mark.parametrize("target", MAIN, ids="-".join)
def test_every_family_links(target):
    """A family is a folder. The three systems take its kernels in turns, so that none is left."""
    turn, families = MAIN.index(target), defaultdict(dict)
    for variant in variants_for(target):
        families[Path(variant.paths[-1]).parent].setdefault(variant.name, variant)
    chosen = []
    for kernels in families.values():
        chosen += itertools.islice(itertools.cycle(kernels.values()), turn, max(len(kernels), 3), 3)
    assert_links(chosen, target)


@pytest.mark.parametrize("target", MAIN, ids="-".join)
def test_the_thread_pool_links(target):
    path = clang.shared_library("the thread pool", runtime_text(), target)
    assert system_and_architecture(path.read_bytes()) == target[:2]


def test_the_workload_has_every_kernel_that_is_only_for_cpus():
    assert kernels_in(".cpu.c") <= {variant.name for variant in variants_for(MACOS)}


@pytest.mark.large
@pytest.mark.parametrize("target", TRAITS, ids="-".join)
def test_every_variant_links(target):
    assert_links(variants_for(target), target)


@pytest.mark.parametrize("target", [WINDOWS, MACOS], ids="-".join)
def test_a_function_that_the_system_lacks_does_not_link(target):
    text = "void absent(void); void run(void) { absent(); }"
    with pytest.raises(glimt.DeviceError, match=r"undefined symbol: _?absent"):
        clang.shared_library("broken", text, target)
