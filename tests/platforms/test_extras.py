"""What the extras ask for, on each platform and beside PyTorch."""

import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from glimt.util.extras import how_to_install
from tests.helpers import ROOT, run_python

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
NVIDIA_12 = {"cupy-cuda12x", "nvidia-cuda-nvrtc-cu12"}
NVIDIA = {*NVIDIA_12, "cupy-cuda13x", "nvidia-cuda-nvrtc", "PyNvVideoCodec"}
WITHOUT_WHEELS = {
    ("linux", "x86_64", "3.12"): set(),
    ("linux", "aarch64", "3.12"): {"pycolmap"},
    ("win32", "AMD64", "3.12"): set(),
    ("win32", "ARM64", "3.12"): {
        *NVIDIA_12,
        "lazrs",
        "pi-heif",
        "pycolmap",
        "pyopencl",
        "python-neo-lzf",
    },
    ("darwin", "arm64", "3.12"): NVIDIA,
    ("darwin", "x86_64", "3.12"): {*NVIDIA, "pycolmap"},
    ("linux", "aarch64", "3.13"): {"pycolmap", "PyNvVideoCodec"},
    ("linux", "x86_64", "3.14"): set(),
    ("linux", "x86_64", "3.15"): {"lazrs", "pi-heif", "pycolmap", "PyNvVideoCodec"},
}


@pytest.mark.parametrize("platform", WITHOUT_WHEELS, ids="-".join)
def test_just_what_has_no_wheel_is_left_out(platform):
    keys = "sys_platform", "platform_machine", "python_version"
    environment = dict(zip(keys, platform, strict=True))
    wanted = [Requirement(line) for lines in EXTRAS.values() for line in lines]
    kept = [each for each in wanted if not each.marker or each.marker.evaluate(environment)]
    assert {each.name for each in wanted} - {each.name for each in kept} == WITHOUT_WHEELS[platform]


@pytest.mark.parametrize(
    "pins",
    [
        pytest.param({"nvidia-cuda-nvrtc-cu12": "12.4.127"}, id="2.6"),
        pytest.param({"nvidia-cuda-nvrtc-cu12": "12.8.93", "cuda-bindings": "12.9.4"}, id="2.10"),
        pytest.param(
            {"nvidia-cuda-nvrtc": "13.0.88", "cuda-toolkit": "13.0.2", "cuda-bindings": "13.0.3"},
            id="2.11",
        ),
    ],
)
def test_both_cuda_extras_accept_what_pytorch_pins(pins):
    for package in map(Requirement, EXTRAS["cuda12"] + EXTRAS["cuda13"]):
        assert package.name not in pins or pins[package.name] in package.specifier


@pytest.mark.parametrize("extra", ["cuda12", "cuda13"])
@pytest.mark.parametrize(("python", "may_pin"), [("3.14", False), ("3.15", True)])
def test_a_cupy_that_pins_cuda_bindings_is_a_last_resort(extra, python, may_pin):
    asked = [package for package in map(Requirement, EXTRAS[extra]) if "cupy" in package.name]
    here = {"sys_platform": "linux", "python_version": python}
    assert all("14.3.0" in p.specifier for p in asked if p.marker.evaluate(here)) == may_pin


def test_an_extra_that_brings_nothing_here_says_so(monkeypatch):
    lines = ["here; extra == 'a'", "there; sys_platform == 'other' and extra == 'b'", "always"]
    monkeypatch.setattr(metadata, "requires", lambda _: lines)
    assert how_to_install("a") == 'pip install "glimt[a]"'  # cmd has no single quotes
    assert how_to_install("b").startswith("the extra 'b' has no there for this platform and Python")


def test_a_command_does_not_load_pydantic():
    (typer,) = (Requirement(line) for line in PROJECT["dependencies"] if line.startswith("typer"))
    if metadata.version("typer") not in typer.specifier:
        pytest.skip("needs a typer that glimt would install")
    code = """
    import sys
    from glimt.cli.main import run
    assert run(["match", "absent.png", "absent.png", "--device", "cpu"]) == 1
    print(*sys.modules)
    """
    assert not {"pydantic", "matplotlib", "scipy", "trimesh"} & set(run_python(code).split())
