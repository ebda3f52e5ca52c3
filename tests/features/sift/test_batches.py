import numpy as np
import pytest

import glimt
from glimt.features.sift import extractor
from tests.features.common import CAMERA, SMALL
from tests.helpers import assert_same_bytes

FRAMES = np.stack([CAMERA[y : y + 70, 200:293] for y in range(90, 440, 50)])
FRAMES[2] = 90


def assert_each_same(batch, singles):
    for together, alone in zip(batch, singles, strict=True):
        assert_same_bytes(together, alone)


@pytest.mark.parametrize(
    "options",
    [{}, {"max_features": 9, "keep": "fine", "upright": True, "dtype": "f4"}, {"first_octave": 1}],
    ids=str,
)
def test_a_batch_equals_its_frames_one_by_one(device, options):
    rng, sift = np.random.default_rng(0), glimt.SIFT(device=device, **options)
    masks, depths = rng.random(FRAMES.shape) < 0.8, rng.uniform(0, 5, (7, 9, 11)).astype("f4")
    singles = [sift(f, mask=m, depth=d) for f, m, d in zip(FRAMES, masks, depths, strict=True)]
    assert sum(map(len, singles)) > 5
    arrays = [glimt.asarray(a, device=device) for a in (FRAMES, masks, depths)]
    for images, mask, depth in ((FRAMES, masks, depths), arrays, map(list, arrays)):
        assert_each_same(sift.batch(images, mask=mask, depth=depth), singles)
    assert_each_same(sift.batch(FRAMES, mask=masks, depth=list(depths)), singles)
    for images in (FRAMES, list(FRAMES)):
        assert_each_same(
            sift.batch(images, mask=masks[0]), [sift(f, mask=masks[0]) for f in FRAMES]
        )


def test_colour_and_a_batch_too_long_for_one_pass(device, monkeypatch):
    monkeypatch.setattr(extractor, "MOST_FRAMES", 3)
    sift, color = glimt.SIFT(device=device), np.stack([FRAMES, FRAMES[::-1], FRAMES], axis=-1)
    depths = np.arange(7, dtype=np.uint16).reshape(7, 1, 1)
    gate = {"depth_scale": 0.5}
    singles = [sift(f, depth=d, **gate) for f, d in zip(color, depths, strict=True)]
    assert_each_same(sift.batch(color, depth=depths, **gate), singles)
    planar = color.transpose(0, 3, 1, 2)
    for images, axis in ((planar, 1), (list(planar), 0)):
        assert_each_same(sift.batch(images, depth=list(depths), channel_axis=axis, **gate), singles)


def test_a_list_may_mix_sizes_and_types(device):
    sift = glimt.SIFT(device=device)
    images = [*FRAMES[:2], SMALL, SMALL[:1], SMALL[:1], FRAMES[3] / 255, FRAMES[4]]
    assert_each_same(sift.batch(images), map(sift, images))
    assert sift.batch([]) == sift.batch(FRAMES[:0]) == []


def test_one_crowded_frame_grows_the_buffers(device):
    y, x = np.mgrid[:240, :240]
    dots = np.uint8(127 + 120 * np.cos(x * np.pi / 7) * np.cos(y * np.pi / 7))
    images = [CAMERA[:240, 200:440], dots]
    singles = [glimt.SIFT(device=device)(image) for image in images]
    assert len(singles[1]) > 4096
    assert_each_same(glimt.SIFT(device=device).batch(images), singles)
    tight = glimt.SIFT(memory_limit=2 * glimt.SIFT().bytes_needed(dots.shape), device=device)
    assert_each_same(tight.batch(images), singles)


@pytest.mark.parametrize(
    ("images", "gate", "message"),
    [
        (SMALL, {}, "which is one image"),
        (np.dstack([SMALL] * 3), {}, "which is one image"),
        ([FRAMES[..., None]], {}, "itself a batch"),
        (FRAMES, {"mask": FRAMES[:2]}, r"mask has shape \(2, 70, 93\)"),
        (FRAMES, {"depth": np.ones((70, 93))}, r"must be \(7, H, W\)"),
        (FRAMES, {"depth": [np.ones((70, 93))]}, "one for each of the 7"),
        (FRAMES / np.float32([255] * 5 + [1, 255])[:, None, None], {}, r"images\[5\] is a float"),
    ],
)
def test_wrong_batches_are_named(images, gate, message):
    with pytest.raises(ValueError, match=message):
        glimt.SIFT().batch(images, **gate)
