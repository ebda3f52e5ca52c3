"""Older processors than this one, chosen with GLIMT_CPU, give the same bytes."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import glimt
from glimt.cli.devices import remarks
from glimt.runtime.backends import host
from glimt.runtime.backends.cpu import CpuDevice
from glimt.runtime.discovery import DeviceStatus
from glimt.runtime.kernel import Kernel
from tests import workload
from tests.helpers import digest

FUSED = Kernel(str(Path(__file__).with_name("fused.c")), "fused", gpu={})


@pytest.fixture
def without_fma(cpu, monkeypatch):
    if host.target().architecture != "x86_64":
        pytest.skip("every 64-bit Arm processor has FMA")
    monkeypatch.setenv("GLIMT_CPU", "x86-64")
    return CpuDevice()


def nearest_float(exact):
    guess = np.float32(float(exact))
    around = np.nextafter(guess, np.float32([-np.inf, guess, np.inf]))
    return min(around, key=lambda v: (abs(Fraction(float(v)) - exact), v.view("u4") & 1))


def test_fma_is_exact_without_the_instruction(without_fma):
    rng = np.random.default_rng(0)
    a, b, c = (rng.normal(size=(3, 512)) * 2.0 ** rng.integers(-70, 20, (3, 512))).astype("f4")
    c[:64] = -a[:64] * b[:64]
    # Sums a hair to either side of halfway between two floats, where rounding twice goes wrong.
    tiny = rng.integers(1, 9, 192) * 2.0**-23
    a[64:256], b[64:256] = (1 + tiny) * rng.choice([-1, 1], 192), (1 - tiny) * 2.0**-24
    c[64:256] = rng.uniform(1, 2, 192) * rng.choice([-1, 1], 192)
    exact = (Fraction(x) * Fraction(y) + Fraction(z) for x, y, z in np.stack([a, b, c], 1).tolist())
    expected = np.array([nearest_float(value) for value in exact])
    assert (expected != (a.astype("f8") * b + c).astype("f4")).sum() > 50
    a[-4:], b[-4:], c[-4:] = [np.inf, np.inf, 3e38, -0.0], [1, 0, 2, 1], [1, 1, 1, -0.0]
    expected[-4:] = np.inf, np.nan, np.inf, -0.0

    arrays = [glimt.asarray(values, device=without_fma) for values in (a, b, c, a, a)]
    FUSED.on(without_fma)((1,), *arrays, 512).run()
    for found in arrays[3:]:
        np.testing.assert_array_equal(found.numpy(), expected)
        assert np.signbit(found.numpy()[-1])


@pytest.mark.parametrize(
    "part",
    [p if p == "sift" else pytest.param(p, marks=pytest.mark.large) for p in workload.PARTS],
)
def test_the_first_64_bit_processor_gives_the_same_bytes(without_fma, cpu, part):
    assert digest(workload.run(part, without_fma)) == digest(workload.run(part, cpu))


def test_the_list_of_devices_says_that_it_is_slow(without_fma):
    assert "no FMA" in remarks(DeviceStatus("cpu", "Old", without_fma))


@pytest.mark.parametrize("name", ["x86-64 -o stolen", "pentium9"])
def test_an_unknown_processor_is_named(cpu, monkeypatch, name):
    monkeypatch.setenv("GLIMT_CPU", name)
    with pytest.raises(glimt.DeviceError, match=name):
        CpuDevice()
