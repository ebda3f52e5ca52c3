"""OpenCL devices with small allocations, or without float64, as integrated GPUs are."""

import dataclasses
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import glimt
from benchmarks.scene import Walk
from glimt.cli import main
from glimt.estimation.bundle import positioning
from glimt.runtime import discovery
from glimt.runtime.array import Array
from tests import scenes, workload
from tests.helpers import assert_same_bytes, digest, random_image, run_python
from tests.pretend import Pretend
from tests.workload.bundle import small_model

MB = 1 << 20
# These name their device for float64 work, or start below the calls that choose one.
IN_FLOAT64 = {"adjustment", "clouds", "global_positioning", "substitution", "sums"}
PARTS = sorted(workload.PARTS.keys() - IN_FLOAT64)


@pytest.fixture
def modest(cpu, monkeypatch):
    """The first OpenCL device with these traits."""
    device = next((d for d in glimt.devices() if d.name == "opencl:0"), None)
    if device is None:
        pytest.skip("needs OpenCL")

    def make(**traits):
        monkeypatch.setattr(device, "traits", dataclasses.replace(device.traits, **traits))
        return device

    return make


def test_an_array_over_the_limit_is_refused_with_both_sizes(modest):
    device = modest(largest_allocation=MB)
    assert glimt.asarray(np.ones(MB, np.uint8), device=device).numpy().all()
    with pytest.raises(glimt.DeviceError, match=r"1,048,577 bytes.* only 1,048,576: .*'cpu'"):
        glimt.asarray(np.ones(MB + 1, np.uint8), device=device)


def test_the_pool_does_not_round_up_past_the_drivers_limit(modest):
    device = modest(largest_allocation=MB + 1)
    assert device.allocate(MB + 1).owner.size == MB + 1


def test_arrays_that_fit_apart_need_not_fit_together(modest):
    arrays = Array.empty_together(modest(largest_allocation=MB), *[((MB,), np.uint8)] * 3)
    assert [array.nbytes for array in arrays] == [MB] * 3


def test_temporaries_that_fit_apart_need_not_fit_together(modest, cpu):
    image = random_image(np.random.default_rng(0), (500, 517), np.uint8)
    device = modest(largest_allocation=image.nbytes + 4096)
    found = glimt.top_hat(image, glimt.disk(2), device=device)
    assert_same_bytes(found, glimt.top_hat(image, glimt.disk(2), device=cpu))


@pytest.fixture(scope="module")
def frames():
    walk = Walk(4, (120, 160))
    return np.array([walk.photo(number).convert("L") for number in range(4)])


def test_sift_takes_fewer_frames_at_once(modest, cpu, frames, recwarn):
    sift = glimt.SIFT(device=modest(largest_allocation=glimt.SIFT().bytes_needed((120, 160))))
    for found, expected in zip(
        sift.batch(frames), glimt.SIFT(device=cpu).batch(frames), strict=True
    ):
        assert_same_bytes(found, expected)
    assert not recwarn


def test_sift_hands_a_photo_that_is_too_large_to_the_cpu(modest, cpu, frames):
    device = modest(largest_allocation=MB)
    sift, expected = glimt.SIFT(device=device), glimt.SIFT(device=cpu)(frames[0])
    for run in sift, lambda frame: sift.batch([frame])[0]:
        with pytest.warns(UserWarning, match="SIFT runs on cpu .* 1,048,576 bytes"):
            assert_same_bytes(run(frames[0]), expected)
    with pytest.raises(glimt.DeviceError, match=r"in one piece.*first_octave"):
        sift(glimt.asarray(frames[0], device=device))


@pytest.fixture
def single(cpu, monkeypatch):
    """The best device is a GPU without float64. It lists its kernels, and runs none."""
    gpu = Pretend(processors=8, float64=False)
    gpu.name, gpu.prelude = "opencl:9", "runtime/backends/opencl.h"
    monkeypatch.delenv("GLIMT_DEVICE", raising=False)
    monkeypatch.setattr(discovery, "_best", [gpu])
    return gpu


def test_no_kernel_for_such_a_device_names_a_double(single, tmp_path):
    """Its compiler would refuse one, even in a function that is never called."""
    for part in PARTS:
        workload.run(part, single)
    workload.run("clouds", None)
    for number, variant in enumerate(single.variants):
        (tmp_path / f"{number}.c").write_text(variant.text(), "utf-8")
    command = [sys.executable, "-m", "ziglang", "clang", "-E", "-P", "-w", *os.listdir(tmp_path)]
    text = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout.decode()
    assert text.count("__kernel") >= len(single.variants) > 150
    assert not re.findall(r".*\bdouble\d*\b.*", text)


def test_adjustment_and_positioning_go_to_the_cpu(single, cpu):
    rng = np.random.default_rng(0)
    model, rays = small_model(rng), scenes.rays_of_a_path(rng, "orbit", 4, 8)[:3]
    for call in (
        lambda device: glimt.bundle_adjust(model, device=device).reconstruction.points,
        lambda device: positioning.position_globally(*rays, 4, 8, device=device)[0],
    ):
        assert_same_bytes(call(single), call(cpu))
    assert not single.variants


POINTS = np.random.default_rng(0).random((50, 3))


@pytest.mark.parametrize(
    "call",
    [
        lambda points, **where: glimt.KDTree(points, **where).query(points, 2)[0],
        lambda points, **where: glimt.estimate_normals(points, k=5, **where),
        lambda points, **where: glimt.voxel_downsample(points, 0.5, **where),
        lambda points, **where: glimt.remove_outliers(points, k=3, **where),
        lambda points, **where: glimt.icp(points, points, max_distance=1, **where).T_target_source,
    ],
    ids=["KDTree", "estimate_normals", "voxel_downsample", "remove_outliers", "icp"],
)
def test_float64_points_go_to_the_cpu_unless_the_device_is_named(single, cpu, call):
    assert_same_bytes(call(POINTS), call(POINTS, device=cpu))
    assert not single.variants
    with pytest.raises(glimt.DeviceError, match="has no float64"):
        call(POINTS, device=single)


def test_float32_points_stay(single):
    assert glimt.KDTree(np.float32(POINTS)).device is single


def test_a_command_takes_a_float64_cloud_to_the_cpu(single, tmp_path, capsys):
    np.save(tmp_path / "cloud.npy", POINTS)
    assert main.run(["neighbors", str(tmp_path / "cloud.npy")]) == 0
    said = "".join(capsys.readouterr())
    assert ", on cpu" in said
    assert "opencl" not in said


WITHOUT_FLOAT64 = """
    import dataclasses, re, sys, glimt
    from glimt.runtime import source
    device = glimt.get_device("opencl")
    device.traits = dataclasses.replace(device.traits, float64=False)
    build = device.build

    def build_without_doubles(variant):
        # As such a device's compiler does, this refuses the type wherever the text names it.
        text = "#undef cl_khr_fp64\\n#define double no_float64\\n" + variant.text()
        variant.text = lambda: text
        return build(variant)

    device.build = build_without_doubles
"""


@pytest.mark.large
@pytest.mark.parametrize("part", PARTS)
def test_without_float64_a_stage_runs_on_the_cpu(modest, cpu, part):
    code = """
    from tests import helpers, workload
    try:
        print(helpers.digest(workload.run(sys.argv[1], device)))
    except glimt.DeviceError as error:
        print(error)
    """
    said = run_python(WITHOUT_FLOAT64 + code, part)
    assert said == digest(workload.run(part, cpu))
