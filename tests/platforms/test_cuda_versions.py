"""Drivers, GPUs and compilers that do and do not go together."""

import threading

import pytest

import glimt
from glimt.runtime import discovery
from glimt.runtime.backends import cuda_driver, cuda_versions


def test_the_driver_lists_its_gpus(nvidia_driver):
    nvidia_driver((12, 8), capability=121)
    assert cuda_driver.version() == (12, 8)
    assert cuda_driver.gpus() == [("NVIDIA Toy", 121)]


def test_a_context_is_made_if_there_is_a_driver(nvidia_driver):
    nvidia_driver(None)
    cuda_driver.make_context(0)
    nvidia_driver((12, 8), capability=121)
    before = cuda_driver.library().contexts_made()
    cuda_driver.make_context(0)
    assert cuda_driver.library().contexts_made() == before + 1


@pytest.mark.parametrize(
    ("named", "variable", "expected"),
    [(None, "", [0]), (None, "CUDA:2", [2]), ("cuda:1", "cpu", [1]), (None, "cpu", [])],
)
def test_only_the_gpu_that_will_be_tried_starts_early(monkeypatch, named, variable, expected):
    started, done = [], threading.Event()
    monkeypatch.setenv("GLIMT_DEVICE", variable)
    monkeypatch.setattr(cuda_driver, "make_context", lambda i: (started.append(i), done.set()))
    monkeypatch.setattr(discovery, "is_installed", lambda _: True)
    monkeypatch.setattr(discovery, "_lister_of", lambda _: list)
    monkeypatch.setattr(discovery, "_listed", {})
    with discovery.starting_cuda(named):
        done.wait(10 if expected else 0.02)
    assert started == expected


@pytest.mark.parametrize(
    ("driver", "capability", "cupy", "chosen"),
    [
        ((12, 4), 90, 12, (12, 9)),
        ((13, 0), 90, 12, (12, 9)),
        ((13, 0), 90, 13, (13, 0)),
        ((13, 0), 61, 13, (12, 9)),
        ((13, 0), 110, 12, (13, 0)),
    ],
)
def test_of_two_compilers_one_that_works_is_taken(nvrtc_wheels, driver, capability, cupy, chosen):
    nvrtc_wheels((12, 9), (13, 0))
    assert cuda_versions.compiler_for(driver, capability, cupy).version == chosen


SWAP = "pip uninstall cupy-cuda{}x, then install glimt with the 'cuda{}' extra"


@pytest.mark.parametrize(
    ("driver", "capability", "cupy", "compilers", "cause", "remedy"),
    [
        (
            *((12, 4), 90, 13, [(13, 0)]),
            "the driver, for CUDA 12.4, is too old for CUDA 13",
            "update it to 580 or later, or " + SWAP.format(13, 12),
        ),
        (
            *((12, 4), 90, 12, [(13, 0)]),
            "the driver, for CUDA 12.4, is too old for CUDA 13",
            "update it to 580 or later, or install glimt with the 'cuda12' extra",
        ),
        ((12, 4), 61, 13, [(13, 0)], "too old for CUDA 13", SWAP.format(13, 12)),
        (
            *((11, 8), 86, 12, [(12, 9)]),
            "the driver, for CUDA 11.8, is too old for CUDA 12",
            "update the driver to 528 or later, or install glimt with the 'opencl' extra",
        ),
        ((11, 4), 35, 12, [(12, 9)], "too old", "install glimt with the 'opencl' extra"),
        ((13, 0), 61, 13, [(13, 0)], "6.1, is too old for NVRTC 13.0", SWAP.format(13, 12)),
        (
            *((12, 8), 120, 12, [(12, 4)]),
            "12.0, is too new for NVRTC 12.4",
            "pip install --upgrade nvidia-cuda-nvrtc-cu12, and PyTorch if that pins it",
        ),
        ((13, 0), 110, 12, [(12, 9)], "11.0, is too new for NVRTC 12.9", SWAP.format(12, 13)),
        (
            *((14, 0), 140, 13, [(12, 9), (13, 0)]),
            "14.0, is too new for NVRTC 13.0",
            "pip install --upgrade nvidia-cuda-nvrtc, and PyTorch if that pins it",
        ),
        ((13, 0), 90, 13, [], "is missing", "install glimt with the 'cuda13' extra"),
    ],
)
def test_a_mismatch_is_named_with_its_remedy(
    nvrtc_wheels, driver, capability, cupy, compilers, cause, remedy
):
    nvrtc_wheels(*compilers)
    with pytest.raises(glimt.DeviceError) as refusal:
        cuda_versions.compiler_for(driver, capability, cupy)
    assert cause in str(refusal.value)
    assert str(refusal.value).endswith(f": {remedy}")
