import dataclasses

import cv2
import numpy as np
import pytest

import glimt
from glimt.features.sift import small_octaves
from tests.features.common import SMALL, spy_on
from tests.helpers import arrays_of, assert_same_bytes, assert_same_on_all_devices


def test_levels_equal_opencvs_blurs(device):
    space = glimt.SIFT(device=device).scale_space(SMALL)
    assert (space.octaves, space.layers, space.size) == (range(-1, 5), 3, SMALL.shape)
    level, present = cv2.resize(np.float32(SMALL), None, fx=2, fy=2), 1.0
    for octave in space.octaves:
        for number in range(6):
            sigma = space.scale(octave, number) / 2**octave
            assert sigma == pytest.approx(1.6 * 2 ** (number / 3))
            if octave < 0 or number:
                level = cv2.GaussianBlur(level, (0, 0), np.sqrt(sigma**2 - present**2))
            np.testing.assert_allclose(space.gaussian(octave, number), level, atol=1e-3)
            present = sigma
        level = space.gaussian(octave, 3)[:-1:2, :-1:2]


def test_differences_and_gradients(device):
    space = glimt.SIFT().scale_space(glimt.asarray(SMALL, device=device))
    host = space.numpy()
    assert space.gaussians[0].device is space.difference(0, 0).device is device
    for octave in (-1, 4):
        levels = host.gaussians[octave + 1]
        assert_same_bytes(space.difference(octave, 4), levels[5] - levels[4])
        length, angle = map(np.asarray, space.gradient(octave, 2))
        down, across = (2 * g[1:-1, 1:-1] for g in np.gradient(levels[2]))
        gradient = (length * np.exp(1j * angle))[1:-1, 1:-1]
        np.testing.assert_allclose(gradient, across + 1j * down, rtol=1e-4, atol=1e-9)
        assert not np.any([length[[0, -1]].any(), length[:, [0, -1]].any(), angle.min() < 0])
    with pytest.raises(ValueError, match="octave=5 must be an integer from -1 to 4"):
        space.gaussian(5, 0)
    with pytest.raises(ValueError, match="level=5 must be an integer from 0 to 4"):
        space.difference(0, 5)


def test_all_devices_give_the_same_bytes():
    def compute(device):
        space = glimt.SIFT(device=device).scale_space(SMALL)
        return [*space.gaussians, *space.gradient(0, 1, device=device)]

    assert_same_on_all_devices(compute)


@pytest.mark.parametrize("options", [{}, {"max_size": 200, "too_large": "skip"}], ids=str)
def test_saved_and_handed_back_it_gives_the_same_features(device, options, tmp_path):
    sift, depth = glimt.SIFT(device=device, **options), np.float32([[1, 9]])
    expected = sift(SMALL, depth=depth)
    space = sift.scale_space(glimt.asarray(SMALL, device=device))
    sift(SMALL[::-1])  # the copy must not be a view of reused memory
    space.save(tmp_path / "space.npz")
    for same in (space, glimt.ScaleSpace.load(tmp_path / "space.npz")):
        assert_same_bytes(sift(same, depth=depth), expected)
        assert_same_bytes(sift.describe(same, sift.detect(same, depth=depth)), expected)
        assert sift(same).skipped_octaves == expected.skipped_octaves == 2 * bool(options)
    assert isinstance(sift(space).xy, glimt.Array)


def test_other_thresholds_and_edited_levels_apply(device):
    space = glimt.SIFT(device=device).scale_space(SMALL)
    strict = glimt.SIFT(contrast_threshold=0.1, octaves=2, device=device)
    assert_same_bytes(strict(space), strict(SMALL))
    space.gaussians[0][:] = 0
    assert set(strict(space).octave) == {0}
    for wild in (np.nan, 1e9):
        space.gaussians[1][2, 7, 7] = wild
        with pytest.raises(ValueError, match="range of 0 to 255"):
            strict(space)


def test_one_that_does_not_suit_is_refused():
    space = glimt.SIFT().scale_space(SMALL)
    for name, value in (("layers", 4), ("sigma", 2), ("first_octave", 0)):
        with pytest.raises(ValueError, match=f"this SIFT has {name}={value}"):
            glimt.SIFT(**{name: value}).detect(space)
    with pytest.raises(ValueError, match=r"must be float32 \(6, 402, 466\)"):
        dataclasses.replace(space, gaussians=space.gaussians[1:])


def test_an_image_too_small_has_no_octaves(tmp_path):
    sift = glimt.SIFT()
    sift.scale_space(SMALL[:2]).save(tmp_path / "none.npz")
    space = glimt.ScaleSpace.load(tmp_path / "none.npz")
    assert (len(space.octaves), len(sift(space))) == (0, 0)


@pytest.mark.parametrize("options", [{}, {"layers": 4, "first_octave": 0}], ids=str)
def test_fusing_small_octaves_changes_nothing(device, options, monkeypatch):
    if device.traits.kind != "gpu":
        pytest.skip("only GPUs fuse")
    results, frames = [], np.stack([SMALL[:97, :131], SMALL[-97:, -131:]])
    for below, fused in ((0, False), (10**9, True)):
        monkeypatch.setattr(small_octaves, "_SMALL_BELOW", below)
        sift = glimt.SIFT(device=device, **options)
        calls = spy_on(device, monkeypatch)
        gaussians = sift.scale_space(frames[0]).gaussians
        names = {launch.variant.name for name, a in calls if name == "record" for launch in a[0]}
        assert ("blur_small_octaves" in names) == fused
        results.append([*gaussians, *(a for f in sift.batch(frames) for a in arrays_of(f))])
    assert_same_bytes(*results)
