import cv2
import numpy as np
import pytest

import glimt
from glimt.runtime import operation, staging
from tests.helpers import assert_same_bytes, random_image


@pytest.fixture
def small_bands(monkeypatch):
    monkeypatch.setattr(staging, "_LARGEST_BAND", 3000)
    operation._cached_job.cache_clear()
    yield
    operation._cached_job.cache_clear()


@pytest.mark.parametrize(
    "shape", [(301, 50), (150, 40, 1), (3, 100, 21, 1), (40, 5, 6, 1)], ids=str
)
@pytest.mark.parametrize("mode", ["mirror", "wrap", "constant"])
def test_bands_equal_the_whole(device, small_bands, shape, mode):
    image = random_image(np.random.default_rng(0), shape, np.float32)
    source, target = (glimt.pinned_empty(shape, np.float32, device=device) for _ in range(2))
    source[:] = image
    for run in (
        lambda a, **more: glimt.gaussian_blur(a, 1.5, mode=mode, **more),
        lambda a, **more: glimt.opening(a, (3, 2), anchor=(0, 1), iterations=2, mode=mode, **more),
        lambda a, **more: glimt.box_blur(a, (17, 34), mode=mode, **more),
    ):
        whole = run(glimt.asarray(image, device=device))
        assert_same_bytes(run(image, device=device), whole)
        assert_same_bytes(run(source, out=target, device=device), whole)
        assert_same_bytes(run(source, out=target[::-1], device=device).copy(), whole)


def test_bands_cover_the_image_once_and_read_their_halo():
    shape = (2, 1080, 1920, 3)
    bands, count = staging.bands_of(shape, 4, 1, 6), np.zeros(shape[:2], int)
    assert len(bands) > 4
    for band in bands:
        count[band.written] += 1
        read, written = band.read[-1], band.written[-1]
        assert (read.start, read.stop) == (max(written.start - 6, 0), written.stop + 6)
    assert (count == 1).all()


@pytest.mark.parametrize(("on_device", "rows"), [(False, 700), (False, 4300), (True, 700)])
def test_a_warm_call_allocates_and_compiles_nothing(device, on_device, rows, monkeypatch):
    image = random_image(np.random.default_rng(1), (rows, 1000), np.uint8)
    source, out = (
        glimt.asarray(image, device=device) if on_device else image.copy() for _ in range(2)
    )
    glimt.top_hat(source, (5, 3), out=out, device=device)
    for name in ("allocate", "pinned_bytes", "build"):
        monkeypatch.setattr(device, name, None)
    glimt.top_hat(source, (5, 3), out=out, device=device)
    monkeypatch.undo()
    assert_same_bytes(out, cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((5, 3))))


def test_pinned_memory_is_recognised(device):
    pinned = glimt.pinned_empty((4, 4), np.uint8, device=device)
    with device.scope():
        assert device.is_pinned(pinned[1:]) == (not device.traits.host_memory)
        assert not device.is_pinned(pinned.copy())
