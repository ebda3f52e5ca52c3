"""What the extras ask for, on each platform and beside PyTorch."""

import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from glimt.util.extras import how_to_install
from tests.helpers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
NVIDIA = {"cuda-bindings", "PyNvVideoCodec"}
WITHOUT_WHEELS = {
    ("linux", "x86_64"): set(),
    ("linux", "aarch64"): {"pycolmap"},
    ("win32", "AMD64"): set(),
    ("win32", "ARM64"): {"lazrs", "pi-heif", "pycolmap", "pyopencl", "python-neo-lzf"},
    ("darwin", "arm64"): NVIDIA,
    ("darwin", "x86_64"): {*NVIDIA, "pycolmap"},
}


@pytest.mark.parametrize("platform", WITHOUT_WHEELS, ids="-".join)
def test_just_what_has_no_wheel_is_left_out(platform):
    environment = dict(zip(("sys_platform", "platform_machine"), platform, strict=True))
    wanted = [Requirement(line) for lines in EXTRAS.values() for line in lines]
    left_out = {
        package.name
        for package in wanted
        if package.marker and not package.marker.evaluate(environment) and not package.extras
    }
    assert left_out == WITHOUT_WHEELS[platform]


def test_an_extra_that_brings_nothing_here_says_so(monkeypatch):
    lines = ["here; extra == 'a'", "there; sys_platform == 'other' and extra == 'b'", "always"]
    monkeypatch.setattr(metadata, "requires", lambda _: lines)
    assert how_to_install("a") == "pip install 'glimt[a]'"
    assert how_to_install("b") == "the extra 'b' has no there for this platform"
