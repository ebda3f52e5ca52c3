import dataclasses

import cv2
import numpy as np
import pytest

import glimt
from benchmarks import accuracy
from glimt.features.sift import pyramid
from tests.features.common import (
    CAMERA,
    SMALL,
    assert_agrees,
    assert_same_features,
    cosines,
    described_by_opencv,
)
from tests.helpers import arrays_of, assert_same_bytes, assert_same_on_all_devices, random_image


def first_of_each_point(features, most):
    _, first, point = np.unique(features.xy, axis=0, return_index=True, return_inverse=True)
    return features[np.arange(len(features)) - first[point] < most]


@pytest.mark.parametrize(("keep", "sign"), [("coarse", -1), ("fine", 1)])
def test_a_cap_keeps_the_coarsest_or_the_finest(device, keep, sign):
    everything = glimt.SIFT(device=device)(SMALL)
    expected = everything[np.argsort(sign * everything.scale, kind="stable")]
    assert_same_bytes(glimt.SIFT(keep=keep, device=device)(SMALL), expected)
    assert_same_bytes(glimt.SIFT(keep=keep, max_features=40, device=device)(SMALL), expected[:40])


@pytest.mark.parametrize("octaves", [1, 3, 99])
def test_fewer_octaves_leave_out_the_coarsest(device, octaves):
    everything = glimt.SIFT(device=device)(SMALL)
    expected = everything[everything.octave < octaves - 1]
    assert_same_features(glimt.SIFT(octaves=octaves, device=device)(SMALL), expected)


@pytest.mark.parametrize("most", [1, 2, 50])
def test_max_orientations_keeps_the_first_of_each_point(device, most):
    everything = glimt.SIFT(device=device)(CAMERA)
    expected = first_of_each_point(everything, most)
    assert (len(expected) < len(everything)) == (most < 50)
    assert_same_features(glimt.SIFT(max_orientations=most, device=device)(CAMERA), expected)


def test_upright_equals_opencv_at_the_angle_0(device):
    upright = glimt.SIFT(upright=True, device=device)(SMALL)
    assert_same_bytes(upright.xy, first_of_each_point(glimt.SIFT()(SMALL), 1).xy)
    assert not upright.angle.any()
    assert np.abs(upright.descriptors - described_by_opencv(SMALL, upright)).max() <= 1


@pytest.mark.parametrize("first_octave", [-1, 0])
def test_the_corner_origin_only_moves_positions(device, first_octave):
    mask = np.random.default_rng(0).random(SMALL.shape) < 0.7
    centre, corner = (
        glimt.SIFT(origin=origin, first_octave=first_octave, device=device)(SMALL, mask=mask)
        for origin in ("center", "corner")
    )
    assert_same_bytes(corner, dataclasses.replace(centre, xy=centre.xy + np.float32(0.5)))
    assert (centre.origin, corner[:9].origin) == ("center", "corner")
    assert corner.to_opencv()[0][0].pt == pytest.approx(centre.to_opencv()[0][0].pt)


@pytest.mark.parametrize("normalization", ["l2", "root"])
def test_float_descriptors_are_the_bytes_before_rounding(normalization):
    as_bytes, as_floats = (
        glimt.SIFT(dtype=dtype, normalization=normalization)(SMALL) for dtype in ("u1", np.float32)
    )
    floats = as_floats.descriptors
    assert floats.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(floats, axis=1), 1, atol=1e-4)
    np.testing.assert_array_equal(np.rint(512 * floats).clip(0, 255), as_bytes.descriptors)
    assert len(np.unique(floats)) > 10_000
    assert len(glimt.match(as_floats, as_floats)) == len(floats)
    np.testing.assert_array_equal(as_floats.to_opencv()[1], 512 * floats)
    with pytest.raises(TypeError, match="dtype is float64"):
        glimt.SIFT(dtype=float)


@pytest.mark.parametrize("first_octave", [-2, -3])
def test_enlarging_further_is_doubling_again(device, first_octave, monkeypatch):
    image, factor = (
        random_image(np.random.default_rng(0), (40, 51), np.uint8),
        2 ** (-1 - first_octave),
    )
    ours = glimt.SIFT(first_octave=first_octave, contrast_threshold=0.01, device=device)(image)
    enlarged = np.float32(image) / 255
    for _ in range(-1 - first_octave):
        enlarged = cv2.resize(enlarged, None, fx=2, fy=2)
    monkeypatch.setattr(pyramid, "_INPUT_BLUR", 0.5 * factor)
    theirs = glimt.SIFT(contrast_threshold=0.01, device=device)(enlarged)
    moved = dataclasses.replace(ours, xy=(ours.xy + 0.5) * factor - 0.5, scale=ours.scale * factor)
    assert ours.octave.min() == first_octave
    assert_agrees(moved, theirs)


@pytest.mark.parametrize("first_octave", [1, 2])
def test_starting_higher_finds_the_same_coarse_features(device, first_octave):
    everything = glimt.SIFT(first_octave=0, device=device)(CAMERA)
    theirs = everything[everything.octave >= first_octave]
    ours = glimt.SIFT(first_octave=first_octave, device=device)(CAMERA)
    partner = accuracy.partners(ours, theirs)
    assert np.mean(partner >= 0) > 0.9
    assert len(ours) == pytest.approx(len(theirs), rel=0.05)
    pairs = ours.descriptors[partner >= 0], theirs.descriptors[partner[partner >= 0]]
    assert np.median(cosines(*pairs)) > 0.999
    assert len(glimt.SIFT(first_octave=9, device=device)(CAMERA)) == 0


def test_all_devices_give_the_same_bytes():
    choices = [
        {"first_octave": -2, "octaves": 2, "max_orientations": 1, "keep": "coarse"},
        {"first_octave": 2, "upright": True, "dtype": np.float32, "origin": "corner"},
    ]
    assert_same_on_all_devices(
        lambda device: [
            array
            for options in choices
            for array in arrays_of(glimt.SIFT(device=device, **options)(SMALL))
        ]
    )


def test_time_for_each_stage(device):
    sift = glimt.SIFT(device=device)
    plain, timed = sift(SMALL), sift(SMALL, timings=True)
    assert plain.timings is None
    assert_same_bytes(plain, timed)
    stages = "planning,upload,scale space,extrema,refinement,sort,orientation,descriptors,download"
    assert list(timed.timings) == stages.split(",")
    assert min(timed.timings.values()) > 0
    assert "descriptors" not in sift.detect(SMALL, timings=True).timings


def test_repr_shows_what_was_chosen():
    assert repr(glimt.SIFT(dtype="f4", layers=4)) == "glimt.SIFT(layers=4, dtype='float32')"
