import sys

import pytest

import glimt
from glimt.runtime.discovery import get_device
from tests.helpers import run_python

ASK = """
    import glimt
    from glimt.runtime.discovery import survey
    assert not any(sys.argv[1] in str(device) for device in glimt.devices())
    problem = next(f.problem for f in survey() if f.name.startswith(sys.argv[1]))
    try:
        glimt.asarray([1], device=sys.argv[1])
    except glimt.DeviceError as error:
        assert problem in str(error)
        print(error)
"""


def test_importing_loads_nothing_heavy():
    loaded = run_python("from glimt import *; import sys; print(*sys.modules)")
    heavy = {
        "PIL",
        "cuda",
        "cupy",
        "cv2",
        "pyopencl",
        "rich",
        "scipy",
        "skimage",
        "typer",
        "ziglang",
    }
    assert not heavy & set(loaded.split())


def test_the_order_of_choice(device, monkeypatch):
    monkeypatch.delenv("GLIMT_DEVICE", raising=False)
    assert glimt.asarray([1]).device is glimt.devices()[0]
    monkeypatch.setenv("GLIMT_DEVICE", str(device).upper())
    assert glimt.asarray([1]).device is device
    monkeypatch.setenv("GLIMT_DEVICE", "tpu")
    with pytest.raises(ValueError, match="GLIMT_DEVICE='tpu'"):
        glimt.asarray([1])
    assert get_device(str(device)) is device


def test_wrong_names(device):
    with pytest.raises(glimt.DeviceError, match=f"use .*{device}"):
        get_device(device.name.split(":")[0] + ":99")
    with pytest.raises(ValueError, match="'cuda', 'opencl' or 'cpu'"):
        get_device("gpu")
    with pytest.raises(TypeError, match="device=0"):
        get_device(0)


def test_the_simulator_is_never_listed():
    assert not any("Oclgrind" in device.description for device in glimt.devices())


@pytest.mark.parametrize(
    ("name", "module", "remedy"),
    [("cuda", "cupy", "'cuda13' extra"), ("opencl", "pyopencl", "'opencl' extra")],
)
def test_a_missing_package_names_the_extra(name, module, remedy):
    remedy = "'opencl' extra" if sys.platform == "darwin" else remedy
    assert remedy in run_python(f"\n    import sys; sys.modules['{module}'] = None" + ASK, name)


def test_no_nvidia_gpu():
    pytest.importorskip("cupy")
    output = run_python("\n    import sys" + ASK, "cuda", CUDA_VISIBLE_DEVICES="")
    assert "no NVIDIA GPU found" in output


def test_no_nvrtc(device):
    if not device.name.startswith("cuda"):
        pytest.skip("needs an NVIDIA GPU")
    code = """
    import sys
    from glimt.runtime.backends import nvrtc
    nvrtc.compilers = lambda preferred: ()"""
    assert "NVRTC, CUDA's compiler, is missing" in run_python(code + ASK, "cuda")


def test_no_opencl_driver():
    pytest.importorskip("pyopencl")
    code = """
    import sys, pyopencl
    pyopencl.get_platforms = list"""
    assert "OpenCL driver" in run_python(code + ASK, "opencl")


def test_an_opencl_device_that_cannot_compile(device):
    if device.name != "opencl:0":
        pytest.skip("needs OpenCL")
    output = run_python("\n    import sys" + ASK, "opencl", PYOPENCL_BUILD_OPTIONS="-Dcount=1")
    assert "cannot compile" in output
    assert "device='cpu'" in output
