"""Which device a call on NumPy arrays takes, on a machine whose best device is a GPU."""

import dataclasses

import numpy as np
import pytest

import glimt
from glimt.runtime import discovery, placement
from tests.pretend import Pretend

GRAY, COLOR = np.zeros((1080, 1920), np.uint8), np.zeros((720, 1280, 3), np.uint8)
LIGHT = {
    "erode": lambda **where: glimt.erode(GRAY, (5, 3), **where),
    "gaussian_blur": lambda **where: glimt.gaussian_blur(GRAY, 1, **where),
    "box_blur": lambda **where: glimt.box_blur(GRAY, 51, **where),
    "correlate": lambda **where: glimt.correlate(GRAY, np.eye(3), **where),
    "sobel": lambda **where: glimt.sobel(GRAY, "x", **where),
    "to_gray": lambda **where: glimt.to_gray(COLOR, **where),
    "yuv_to_rgb": lambda **where: glimt.yuv_to_rgb(GRAY, "nv12", **where),
    "label": lambda **where: glimt.label(GRAY, **where).labels,
    "remove_small": lambda **where: glimt.remove_small(GRAY[:240, :320], 9, **where),
    "fill_holes": lambda **where: glimt.fill_holes(GRAY, **where),
    "where": lambda **where: glimt.where(COLOR[..., 0], COLOR, 0, **where),
    "blend": lambda **where: glimt.blend(COLOR, 0, 0.5, **where),
    "distance_transform": lambda **where: glimt.distance_transform(GRAY[:240, :320], **where),
    "canny": lambda **where: glimt.canny(GRAY[:240, :320], 50, 150, **where),
    "median_blur": lambda **where: glimt.median_blur(GRAY, 5, **where),
    "bilateral_blur": lambda **where: glimt.bilateral_blur(GRAY[:64, :64], 2, 25, **where),
    "threshold": lambda **where: glimt.threshold(GRAY, "otsu", **where),
    "adaptive_threshold": lambda **where: glimt.adaptive_threshold(GRAY, 15, **where),
    "histogram": lambda **where: glimt.histogram(GRAY, **where),
    "clahe": lambda **where: glimt.clahe(GRAY[:240, :320], **where),
    "resize": lambda **where: glimt.resize(COLOR, (300, 400), **where),
    "preprocess": lambda **where: glimt.preprocess(COLOR, (64, 64), **where),
}
HEAVY = {
    "gaussian_blur": lambda: glimt.gaussian_blur(GRAY, 20),
    "correlate": lambda: glimt.correlate(GRAY, np.eye(15)),
    "erode": lambda: glimt.erode(GRAY, glimt.disk(40)),
    "warp": lambda: glimt.warp(COLOR, np.eye(3), interpolation="cubic"),
    "canny": lambda: glimt.canny(GRAY, 50, 150),
    "median_blur": lambda: glimt.median_blur(GRAY, 15),
    "bilateral_blur": lambda: glimt.bilateral_blur(GRAY, 2, 25),
    "clahe": lambda: glimt.clahe(GRAY),
    "match": lambda: glimt.match(GRAY[:9, :128], GRAY[:9, :128]),
}


@pytest.fixture
def gpu(monkeypatch):
    """It lists what ran on it. The host has four cores."""
    if not any(device.name == "cpu" for device in glimt.devices()):
        pytest.skip("needs the cpu device")
    pretend, cpu = Pretend(processors=132), glimt.get_device("cpu")
    monkeypatch.delenv("GLIMT_DEVICE", raising=False)
    monkeypatch.setattr(discovery, "_best", [pretend])
    monkeypatch.setitem(discovery._opened, "cuda:9", pretend)
    monkeypatch.setattr(cpu, "traits", dataclasses.replace(cpu.traits, processors=4))
    return pretend


@pytest.mark.parametrize("name", LIGHT)
def test_a_light_call_stays_on_the_host(gpu, name):
    assert isinstance(LIGHT[name](), np.ndarray)
    assert not gpu.variants


@pytest.mark.parametrize("name", HEAVY)
def test_a_heavy_call_goes_to_the_gpu(gpu, name):
    HEAVY[name]()
    assert gpu.variants


@pytest.mark.parametrize("name", LIGHT)
@pytest.mark.parametrize("way", ["device", "variable", "no cpu"])
def test_the_users_choice_is_obeyed(gpu, name, way, monkeypatch):
    if way == "variable":
        monkeypatch.setenv("GLIMT_DEVICE", "cuda:9")
    if way == "no cpu":
        monkeypatch.setattr(placement, "_usable_cpu", lambda: None)
    LIGHT[name](**({"device": gpu} if way == "device" else {}))
    assert gpu.variants


def test_a_stream_or_an_array_on_the_gpu_settles_it(gpu):
    assert placement.is_open(None, None, (GRAY, None))
    assert not placement.is_open(None, 0, (GRAY, None))
    glimt.erode(GRAY, (3, 3), out=glimt.Array.empty(gpu, GRAY.shape, GRAY.dtype))
    assert gpu.variants


def test_heavy_work_on_a_tiny_image_stays_on_the_host(gpu):
    glimt.warp(COLOR[:16, :16], np.eye(3), interpolation="cubic")
    assert not gpu.variants
