import re

import numpy as np
import pytest

import glimt
from tests.features.common import CAMERA, SMALL, spy_on
from tests.helpers import assert_same_bytes


def test_changing_sizes_reuse_the_memory_of_the_largest(device, monkeypatch):
    images = [SMALL[: 201 - 9 * i, 5 * i :] for i in (*range(11), 10, 10, 3, 0)]
    expected = [glimt.SIFT(device=device)(image) for image in images]
    sift = glimt.SIFT(device=device)
    sift(SMALL)
    calls = spy_on(device, monkeypatch)
    for image, features in zip(images, expected, strict=True):
        assert_same_bytes(sift(image), features)
    assert max(sizes[0] for name, sizes in calls if name == "allocate") < sift.nbytes / 50
    assert sift.nbytes == sift.bytes_needed(SMALL.shape)
    assert_same_bytes(sift(CAMERA), glimt.SIFT(device=device)(CAMERA))


def test_what_is_allocated_is_what_was_promised(device, monkeypatch):
    sift, image = glimt.SIFT(), glimt.asarray(CAMERA, device=device)
    calls = spy_on(device, monkeypatch)
    features = sift(image)
    allocated = sum(sizes[0] for name, sizes in calls if name == "allocate") - 156 * len(features)
    assert 0.99 * sift.nbytes < allocated <= sift.nbytes == sift.bytes_needed(CAMERA.shape)
    for height, width in ((480, 640), (1080, 1920), (6000, 8000)):
        assert sift.bytes_needed((height, width)) < 200 * height * width


@pytest.mark.parametrize("limit", [{"max_size": 465}, {"memory_limit": 5e6}], ids=str)
def test_past_a_limit_it_refuses_with_the_bytes_or_skips(device, limit):
    sift = glimt.SIFT(device=device, **limit)
    with pytest.raises(ValueError, match=f"over {next(iter(limit))}=.*too_large='skip'") as error:
        sift(SMALL)
    needed = int(re.search(r"needs ([\d,]+) bytes", str(error.value))[1].replace(",", ""))
    assert sift.nbytes < 100_000
    assert sift(SMALL[:99, :99]).skipped_octaves == 0
    enough = glimt.SIFT(memory_limit=needed, max_size=466, device=device)
    assert_same_bytes(enough(SMALL), glimt.SIFT(device=device)(SMALL))
    with pytest.raises(ValueError, match="memory_limit"):
        glimt.SIFT(memory_limit=needed - 1, device=device)(SMALL)

    skipping = glimt.SIFT(too_large="skip", device=device, **limit)
    for image, skipped in ((SMALL, 1), (CAMERA, 2), (SMALL[:99, :99], 0)):
        features = skipping(image)
        assert features.skipped_octaves == skipped
        assert ("skipped" in repr(features)) == bool(skipped)
        assert_same_bytes(features, glimt.SIFT(first_octave=skipped - 1, device=device)(image))
    assert skipping.nbytes <= 5e6


def test_skipping_keeps_the_coarsest_octave_and_stops_at_it():
    sift = glimt.SIFT(octaves=3, max_size=300, too_large="skip")
    assert set(sift(SMALL).octave) == {0, 1}
    with pytest.raises(ValueError, match=r"from octave 1.*over max_size=300"):
        sift(np.zeros((700, 700), np.uint8))


def test_growing_buffers_keep_to_the_limit(device):
    y, x = np.mgrid[:256, :256]
    dots = np.uint8(127 + 120 * np.cos(x * np.pi / 7) * np.cos(y * np.pi / 7))
    limit = glimt.SIFT().bytes_needed(dots.shape)
    with pytest.raises(ValueError, match="over memory_limit"):
        glimt.SIFT(memory_limit=limit, device=device)(dots)
    sift = glimt.SIFT(memory_limit=limit, too_large="skip", device=device)
    skipped = [sift(image).skipped_octaves for image in (dots, CAMERA[:256, :256], dots)]
    assert skipped == [1, 0, 1]
    assert sift.nbytes <= limit
    assert_same_bytes(sift.describe(dots, sift.detect(dots)), sift(dots))


def test_fifty_megapixels_in_little_memory(device):
    photo = np.repeat(np.repeat(CAMERA, 14, axis=0), 14, axis=1)
    sift = glimt.SIFT(memory_limit=400e6, too_large="skip", device=device)
    features, original = sift(photo), glimt.SIFT(device=device)(CAMERA)
    estimate = glimt.find_homography(*glimt.match(features, original).points(features, original))
    assert features.skipped_octaves == 3
    np.testing.assert_allclose(14 * estimate.matrix[:2, :2], np.eye(2), atol=0.01)


def test_results_are_whole_and_compact_when_the_count_jumps(device):
    sift, few = glimt.SIFT(device=device), np.where(np.indices(SMALL.shape)[1] < 60, SMALL, 0)
    for image in (SMALL, SMALL[::-1], few, SMALL, 0 * SMALL, SMALL):
        features = sift(glimt.asarray(image, device=device))
        assert_same_bytes(features, glimt.SIFT(device=device)(image))
        assert features.xy.offset <= 2 * 128 * len(features)
