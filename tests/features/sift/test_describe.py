import dataclasses

import numpy as np
import pytest

import glimt
from tests.features.common import CAMERA, SMALL, cosines, described_by_opencv
from tests.helpers import arrays_of, assert_same_bytes, assert_same_on_all_devices


def rows_of(features):
    return np.column_stack([features.xy, features.scale, features.angle])


@pytest.mark.parametrize(
    "options", [{}, {"origin": "corner", "max_features": 70}, {"first_octave": 1}], ids=str
)
def test_detecting_then_describing_equals_one_call(device, options):
    sift, depth = glimt.SIFT(device=device, **options), np.float32([[1, 2], [9, 3]])
    whole, keypoints = sift(SMALL, depth=depth), sift.detect(SMALL, depth=depth)
    assert keypoints.descriptors is keypoints[:3].numpy().descriptors is None
    assert_same_bytes(sift.describe(SMALL, keypoints), whole)
    assert_same_bytes(sift.describe(SMALL, keypoints[::-2]), whole[::-2])
    from_rows = sift.describe(SMALL, rows_of(keypoints))
    for name in ("xy", "scale", "angle", "octave", "layer", "descriptors"):
        assert_same_bytes(getattr(from_rows, name), getattr(whole, name))

    image = glimt.asarray(SMALL, device=device)
    on_device = sift.describe(image, sift.detect(image, depth=depth))
    assert on_device.xy.device is on_device.descriptors.device is device
    assert_same_bytes(on_device, whole)


@pytest.mark.parametrize("first_octave", [-1, 0])
def test_without_angles_each_gets_its_strongest(device, first_octave):
    sift = glimt.SIFT(max_orientations=1, first_octave=first_octave, device=device)
    whole = sift(SMALL)
    for keypoints in (rows_of(whole)[:, :3], dataclasses.replace(whole, angle=None)):
        described = sift.describe(SMALL, keypoints)
        assert_same_bytes(
            [described.angle, described.descriptors], [whole.angle, whole.descriptors]
        )
    upright = glimt.SIFT(upright=True, first_octave=first_octave, device=device)
    assert_same_bytes(
        upright.describe(SMALL, rows_of(upright(SMALL))[:, :3]).descriptors,
        upright(SMALL).descriptors,
    )


def test_any_keypoints_are_described_as_opencv_does(device):
    rng = np.random.default_rng(0)
    rows = rng.uniform((0, 0, 0.9, -20), (511, 511, 20, 20), (300, 4))
    rows[0, 2] = 1  # OpenCV doubles the image only if a keypoint needs that
    ours = glimt.SIFT(device=device).describe(CAMERA, rows)
    np.testing.assert_array_equal(ours.xy, np.float32(rows[:, :2]))
    np.testing.assert_allclose(np.exp(1j * ours.angle), np.exp(1j * rows[:, 3]), atol=1e-5)
    assert np.all((ours.angle >= 0) & (ours.angle < 2 * np.pi))
    own_scale = 1.6 * 2 ** (ours.octave + ours.layer / 3)
    assert np.abs(np.log2(own_scale / ours.scale)).max() <= 1 / 6
    assert cosines(ours.descriptors, described_by_opencv(CAMERA, ours)).min() > 0.995


def test_features_from_other_settings_or_with_new_scales_are_placed_again():
    sift = glimt.SIFT()
    found = glimt.SIFT(layers=4, first_octave=0, origin="corner")(SMALL)
    for keypoints in (found, dataclasses.replace(found, scale=2 * found.scale)):
        rows = rows_of(keypoints) - (0.5, 0.5, 0, 0)
        described = sift.describe(SMALL, keypoints)
        assert described.origin == "corner"
        assert_same_bytes(described.descriptors, sift.describe(SMALL, rows).descriptors)


def test_a_square_is_an_upright_keypoint(device):
    sift = glimt.SIFT(device=device)
    rows = np.random.default_rng(0).uniform((0, 0, 1, 0), (232, 200, 9, 0), (50, 4)).round(1)
    half = 6 * rows[:, 2:3]
    squares = sift.describe(SMALL, rectangles=np.hstack([rows[:, :2] - half, rows[:, :2] + half]))
    points = sift.describe(SMALL, rows_of(squares))
    np.testing.assert_allclose(rows_of(squares), rows, atol=1e-4)
    assert np.abs(squares.descriptors.astype(int) - points.descriptors).max() <= 1


def brute_force_descriptor(level, centre, cell):
    down, across = np.gradient(level.astype(float))
    gradient = (across * cell[0] + 1j * down * cell[1])[1:-1, 1:-1]
    y, x = np.mgrid[1 : level.shape[0] - 1, 1 : level.shape[1] - 1]
    column, row = (x - centre[0]) / cell[0], (y - centre[1]) / cell[1]
    weight = np.abs(gradient) * np.exp(-(column**2 + row**2) / 8)
    rows, columns = (1 - np.abs(v[..., None] - (np.arange(4) - 1.5)) for v in (row, column))
    turns = 1 - np.abs((-np.angle(gradient)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4)
    shares = (share.clip(0) for share in (rows, columns, turns))
    sums = np.einsum("yx,yxr,yxc,yxo->rco", weight, *shares, optimize=True).ravel()
    sums = sums.clip(0, 0.2 * np.linalg.norm(sums))
    return (512 * sums / np.linalg.norm(sums)).clip(0, 255)


def test_rectangles_equal_brute_force(device):
    rng, sift = np.random.default_rng(0), glimt.SIFT(device=device)
    centres, sizes = rng.uniform(0, 200, (12, 2)), rng.uniform(8, 150, (12, 2))
    space = sift.scale_space(SMALL)
    found = sift.describe(space, rectangles=np.hstack([centres - sizes / 2, centres + sizes / 2]))
    for index, (octave, layer) in enumerate(zip(found.octave, found.layer, strict=True)):
        centre, cell = (
            np.rint((centres[index] + 0.25) / 2.0**octave),
            sizes[index] / 2.0**octave / 4,
        )
        expected = brute_force_descriptor(space.gaussian(octave, layer), centre, cell)
        np.testing.assert_allclose(found.descriptors[index], expected, atol=1)


def test_extreme_keypoints_give_the_same_bytes_on_all_devices():
    rows = [[x, y, s] for x in (-0.5, 232.5) for y in (-0.5, 99, 200.5) for s in (0.01, 3, 500)]
    boxes = [[0, 0, 0.2, 0.2], [-100, 50, 330, 54], [0, 0, 232, 200], [200, -9, 203, 209]]

    def compute(device):
        sift = glimt.SIFT(device=device)
        return arrays_of(sift.describe(SMALL, rows)) + arrays_of(
            sift.describe(SMALL, rectangles=boxes)
        )

    assert_same_on_all_devices(compute)


def test_no_keypoints_and_no_gradient(device):
    sift = glimt.SIFT(device=device)
    for image in (SMALL, SMALL[:1]):
        for none in ([], np.zeros((0, 3)), sift.detect(SMALL)[:0]):
            assert sift.describe(image, none).descriptors.shape == (0, 128)
    flat = sift.describe(np.zeros_like(SMALL), [[50, 50, 2]])
    assert (flat.angle.tolist(), flat.descriptors.any()) == ([0], False)
    with pytest.raises(ValueError, match="too small to describe"):
        sift.describe(SMALL[:1], [[0, 0, 2]])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either keypoints or rectangles"),
        ({"keypoints": [[1, 2]]}, r"shape \(1, 2\).*x, y, scale"),
        ({"keypoints": [[1, 2, 3], [1, np.nan, 3]]}, r"keypoints\[1\] must be finite"),
        ({"keypoints": [[1, 2, 3], [233, 2, 3]]}, r"keypoints\[1\] must be centred in the image"),
        ({"keypoints": [[1, 2, 0]]}, r"keypoints\[0\] must have a scale"),
        ({"keypoints": [[1, 2, 1e6]]}, r"keypoints\[0\] is too large"),
        ({"rectangles": [[9, 9, 5, 20]]}, r"rectangles\[0\] must end right of"),
        ({"rectangles": [[-9000, 9, 9100, 10]]}, r"rectangles\[0\] is too large or too thin"),
    ],
)
def test_wrong_keypoints_are_named(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        glimt.SIFT().describe(SMALL, **given)


def test_keypoints_alone_cannot_be_matched():
    sift = glimt.SIFT()
    with pytest.raises(ValueError, match="b has no descriptors"):
        glimt.match(sift(SMALL), sift.detect(SMALL))


def test_a_float_image_out_of_range_is_refused():
    for method in (glimt.SIFT().scale_space, lambda i: glimt.SIFT().describe(i, [[5, 5, 2]])):
        with pytest.raises(ValueError, match="range of 0 to 1"):
            method(np.float32(SMALL))
