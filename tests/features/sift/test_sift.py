import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import skimage.data

import glimt
from benchmarks import accuracy
from glimt.features.sift import budget, extractor, pyramid
from tests.features.common import CAMERA, SMALL, assert_agrees, assert_same_features, spy_on
from tests.helpers import (
    arrays_of,
    assert_same_bytes,
    assert_same_on_all_devices,
    digest,
    random_image,
)

RICH = {"layers": 4, "contrast_threshold": 0.02, "normalization": "root"}


@pytest.mark.parametrize("name", ["camera", "coins", "chelsea", "text"])
def test_agreement_with_opencv(device, name):
    gray = glimt.to_gray(getattr(skimage.data, name)())
    ours, theirs = glimt.SIFT(device=device)(gray), accuracy.opencv_features(gray)
    assert_agrees(ours, theirs)

    partner = accuracy.partners(ours, theirs)
    ours, theirs = ours[partner >= 0], theirs[partner[partner >= 0]]
    np.testing.assert_allclose(ours.response, theirs.response, rtol=2e-3)
    np.testing.assert_array_equal([ours.octave, ours.layer], [theirs.octave, theirs.layer])
    # A pixel on the edge of a bin can move an angle a little, and the descriptor with it.
    same_angle = np.abs(ours.angle - theirs.angle) < 1e-3
    assert same_angle.mean() > 0.9
    assert np.abs(ours.descriptors.astype(int) - theirs.descriptors)[same_angle].max() <= 1


@pytest.mark.parametrize(
    "name", ["affine/graf/img1.ppm", "affine/boat/img1.pgm", "photos/cudasift/left.pgm"]
)
def test_agreement_with_opencv_on_larger_photos(device, data, name):
    gray = glimt.to_gray(glimt.read_image(data / name))
    assert_agrees(glimt.SIFT(device=device)(gray), accuracy.opencv_features(gray))


@pytest.mark.parametrize(
    ("layers", "sigma", "contrast", "edge"), [(4, 1.6, 0.02, 5), (1, 3, 0.01, 20)]
)
def test_options_mean_what_opencvs_do(layers, sigma, contrast, edge):
    sift = glimt.SIFT(layers=layers, sigma=sigma, contrast_threshold=contrast, edge_threshold=edge)
    options = {"nOctaveLayers": layers, "contrastThreshold": contrast, "edgeThreshold": edge}
    assert_agrees(sift(CAMERA), accuracy.opencv_features(CAMERA, sigma=sigma, **options))


@pytest.mark.parametrize(("name", "popsift"), [("graf", (1916, 0.729)), ("boat", (6756, 0.867))])
def test_correct_matches_on_the_oxford_sets(data, name, popsift):
    folder = data / "affine" / name
    theirs = accuracy.correct_matches(folder, lambda gray: accuracy.opencv_features(gray, bias=0))
    assert np.all(
        np.array(accuracy.correct_matches(folder, glimt.SIFT())) >= 0.99 * np.array(theirs)
    )
    assert np.all(np.array(accuracy.correct_matches(folder, glimt.SIFT(**RICH))) > popsift)


@pytest.mark.parametrize("first_octave", [-1, 0])
def test_blobs_are_found_where_they_are_at_their_size(device, first_octave):
    blobs = np.array([[40.3, 50.6, 3], [120.0, 41.25, 5], [101.7, 130.1, 12]])
    y, x = np.mgrid[:200, :190]
    image = sum(np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (2 * s * s)) for cx, cy, s in blobs)
    features = glimt.SIFT(first_octave=first_octave, device=device)(image)
    for *centre, size in blobs:
        offsets = np.linalg.norm(features.xy - centre, axis=1)
        assert offsets.min() < 0.02 * size
        # A difference of Gaussians peaks half a layer below the blob's own sigma.
        assert features.scale[offsets.argmin()] == pytest.approx(size * 2 ** (-1 / 6), rel=0.03)
    assert features.octave.min() >= first_octave


def test_without_doubling_it_agrees_with_opencv_on_a_doubled_image(device, monkeypatch):
    doubled = cv2.resize(CAMERA.astype(np.float32), None, fx=2, fy=2)
    monkeypatch.setattr(pyramid, "_INPUT_BLUR", 1.0)  # as doubling leaves it
    ours = glimt.SIFT(first_octave=0, device=device)(doubled / 255)
    ours = dataclasses.replace(ours, xy=ours.xy / 2 - 0.25, scale=ours.scale / 2)
    assert_agrees(ours, accuracy.opencv_features(CAMERA))


def test_a_quarter_turn_turns_the_features(device):
    sift = glimt.SIFT(device=device)
    upright, turned = sift(SMALL), sift(np.rot90(SMALL, -1))
    pairs = glimt.match(upright[upright.octave < 0], turned).indices
    upright, turned = upright[upright.octave < 0][pairs[:, 0]], turned[pairs[:, 1]]
    assert len(pairs) > 100
    expected = np.column_stack([len(SMALL) - 1 - upright.xy[:, 1], upright.xy[:, 0]])
    np.testing.assert_allclose(turned.xy, expected, atol=0.01)
    np.testing.assert_allclose((turned.angle - upright.angle) % (2 * np.pi), np.pi / 2, atol=0.01)


@pytest.mark.parametrize("options", [{}, {"first_octave": 0, "normalization": "root"}], ids=str)
def test_all_devices_give_the_same_bytes(options):
    rng = np.random.default_rng(0)
    sizes = [(6, 6), (11, 300), (129, 23), (128, 128), (97, 261)]
    images = [CAMERA, *(cv2.blur(random_image(rng, size, np.uint8), (2, 2)) for size in sizes)]
    assert_same_on_all_devices(
        lambda device: [
            a for i in images for a in arrays_of(glimt.SIFT(device=device, **options)(i))
        ]
    )


def test_all_machines_give_the_same_bytes(device):
    sift = glimt.SIFT(device=device)
    left, right = (sift(photo) for photo in skimage.data.stereo_motorcycle()[:2])
    matches = glimt.match(left, right, device=device)
    assert [digest(result) for result in (left, right, matches)] == [
        "73051e132d93259f",
        "3518fc8d4e901240",
        "b780865f6c49da11",
    ]


def test_the_fields(device):
    features = glimt.SIFT(device=device)(SMALL)
    count = len(features)
    assert features.found == count > 100
    kinds = [(a.shape[1:], a.dtype) for a in arrays_of(features)[:-1]]
    assert kinds == [((2,), "f4"), *[((), "f4")] * 3, *[((), "i4")] * 2, ((128,), "u1")]
    assert np.all(np.diff(features.response) <= 0)
    assert np.all((features.angle >= 0) & (features.angle.astype(float) < 2 * np.pi))
    assert len(np.unique(np.column_stack([features.xy, features.angle]), axis=0)) == count
    assert len(np.unique(features.xy, axis=0)) < count

    on_device = glimt.SIFT()(glimt.asarray(SMALL, device=device))
    assert on_device.xy.device is on_device.descriptors.device is device
    assert_same_bytes(on_device.numpy(), features)
    assert_same_bytes(on_device[[5, 2]], features[[5, 2]])
    assert_same_bytes(pickle.loads(pickle.dumps(on_device)), features)


def test_root_normalization(device):
    plain, root = (glimt.SIFT(normalization=n, device=device)(SMALL) for n in ("l2", "root"))
    assert_same_bytes(plain.xy, root.xy)
    # Squared, since the root magnifies the plain descriptor's rounding near 0.
    total = plain.descriptors.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(
        (root.descriptors / 512) ** 2 * total, plain.descriptors, rtol=0.02, atol=1
    )


def test_types_and_channels(device):
    color = skimage.data.astronaut()[:150, 150:300]
    gray = glimt.to_gray(color)
    sift = glimt.SIFT(device=device)
    expected = sift(gray)
    for same in (
        color,
        np.dstack([color, gray]),
        gray[..., None],
        gray[None, ..., None],
        gray.T.copy().T,
    ):
        assert_same_bytes(sift(same), expected)
    assert_same_bytes(sift(color.transpose(2, 0, 1), channel_axis=0), expected)
    for close in (gray / 255, (gray * np.uint16(257)).astype(">u2")):
        assert_agrees(sift(close), expected)


def test_a_cap_keeps_exactly_the_strongest_every_time(device):
    noise = random_image(np.random.default_rng(0), (512, 512), np.uint8)
    everything = glimt.SIFT(device=device)(noise)
    sift = glimt.SIFT(max_features=50, device=device)
    for _ in range(20):
        capped = sift(noise)
        assert_same_bytes(capped, everything[:50])
    assert capped.found == len(everything) > 500
    assert_same_bytes(glimt.SIFT(max_features=10**12, device=device)(noise), everything)


def test_buffers_grow_and_the_result_is_the_same(device, monkeypatch):
    expected = glimt.SIFT(device=device)(SMALL)
    monkeypatch.setattr(extractor, "first_budget", lambda e, s, *_: budget.budget_for(e, s, 7))
    sift = glimt.SIFT(device=device)
    assert_same_bytes([*arrays_of(sift(SMALL)), *arrays_of(sift(SMALL))], arrays_of(expected) * 2)


def test_a_flood_of_equal_features(device):
    y, x = np.mgrid[:256, :256]
    dots = np.uint8(127 + 120 * np.cos(x * np.pi / 7) * np.cos(y * np.pi / 7))
    features = glimt.SIFT(device=device)(dots)
    assert len(features) > budget._LEAST_CAPACITY
    assert len(np.unique(features.xy.round(), axis=0)) == len(
        np.unique(accuracy.opencv_features(dots).xy.round(), axis=0)
    )
    assert_same_bytes(glimt.SIFT(max_features=999)(dots), features[:999])


def test_the_mask_applies_before_the_cap(device):
    mask = np.zeros(CAMERA.shape, bool)
    mask[100:245, 180:325] = True
    everything = glimt.SIFT(device=device)(CAMERA)
    x, y = np.floor(everything.xy + 0.5).astype(int).T
    allowed = everything[mask[y, x]]
    sift = glimt.SIFT(max_features=40, device=device)
    for given in (mask, mask * 0.5, glimt.asarray(mask * np.uint8(255), device=device)):
        masked = sift(CAMERA, mask=given)
        assert_same_features(masked, allowed[:40])
        assert masked.found == len(allowed) > 40
    assert_same_bytes(sift(CAMERA), everything[:40])
    with pytest.raises(ValueError, match=r"mask has shape \(512, 511\)"):
        sift(CAMERA, mask=mask[:, 1:])


@pytest.mark.parametrize("shape", [(201, 233), (1, 1), (2, 500), (0, 9)])
def test_featureless_images_give_empty_results(device, shape):
    sift = glimt.SIFT(device=device)
    before = sift(glimt.asarray(SMALL, device=device))
    kept = digest(before)
    for image in (
        np.full(shape, 90, np.uint8),
        glimt.asarray(np.zeros(shape, np.uint8), device=device),
    ):
        none = sift(image)
        assert (none.xy.shape, none.descriptors.shape, none.found) == ((0, 2), (0, 128), 0)
        for a, b in ((none, before), (before, none), (none, none)):
            assert not glimt.find_homography(*glimt.match(a, b).points(a, b)).ok
        assert none.to_opencv()[0] == ()
    assert digest(before) == digest(sift(SMALL)) == kept


@pytest.mark.parametrize("value", [2.1, 255, -3, np.nan, np.inf])
def test_floats_out_of_range_are_refused(device, value):
    sift = glimt.SIFT(device=device)
    good = SMALL / np.float32(255)
    bad = good.copy()
    bad[-1, -1] = value
    with pytest.raises(ValueError, match="range of 0 to 1"):
        sift(glimt.asarray(bad, device=device))
    assert_same_bytes(sift(good), glimt.SIFT(device=device)(good))


def test_a_warm_frame_allocates_only_its_result_and_reads_back_once(device, monkeypatch):
    sift, image = glimt.SIFT(), glimt.asarray(SMALL, device=device)
    sift(image)
    calls = spy_on(device, monkeypatch)
    sift(image)
    assert [name for name, _ in calls] == ["download", "allocate"]


def test_a_stream_of_device_images_gives_what_each_gives_alone(device):
    """One that is like the last starts early. The dots then overflow the buffers."""
    photo, (y, x) = skimage.data.astronaut()[:256, :256], np.mgrid[:256, :256]
    dots = np.uint8(127 + 120 * np.cos(x * np.pi / 7) * np.cos(y * np.pi / 7))
    sift = glimt.SIFT(device=device)
    for image in photo, photo[::-1], photo[..., 0], dots, photo[..., 1], photo[:99], photo:
        on_device = glimt.asarray(np.ascontiguousarray(image), device=device)
        expected = glimt.SIFT(device=device)(image)
        assert_same_bytes(arrays_of(sift(on_device).numpy()), arrays_of(expected))
        with pytest.raises(ValueError, match="mask has shape"):
            sift(on_device, mask=np.ones((3, 3), bool))


def test_too_little_memory(device, monkeypatch):
    sift, allocate = glimt.SIFT(device=device), device.allocate
    expected = sift(SMALL)
    monkeypatch.setattr(device, "allocate", lambda n: allocate(n if n < 10**8 else n * 10**4))
    with pytest.raises(glimt.DeviceError, match=r"cannot allocate [\d,]+ bytes: .*smaller"):
        sift(np.zeros((5800, 8700), np.uint8))
    assert_same_bytes(sift(SMALL), expected)


@pytest.mark.large
def test_fifty_megapixels(device):
    one = glimt.SIFT(device=device)(np.tile(CAMERA, (3, 3)))
    many = glimt.SIFT(device=device)(np.tile(CAMERA, (12, 16)))

    def fine_in_tile(features, row, column):
        inside = (features.xy // 512 == (column, row)).all(axis=1)
        return features[inside & (features.octave < 1)]

    expected, last = fine_in_tile(one, 1, 1), fine_in_tile(many, 10, 14)
    assert len(expected) > 500
    assert_same_bytes([last.descriptors, last.angle], [expected.descriptors, expected.angle])


def test_threads_share_one_object(device):
    sift = glimt.SIFT(device=device)
    images = [SMALL[: 100 + 20 * (i % 2), i : i + 100] for i in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(map(digest, pool.map(sift, images))) == [digest(sift(i)) for i in images]


def test_pickling_keeps_the_options(device):
    sift = glimt.SIFT(max_features=np.int64(9), device=device)
    expected = sift(SMALL)
    assert_same_bytes(pickle.loads(pickle.dumps(sift))(SMALL), expected)


def test_opencv_describes_our_keypoints_as_we_do():
    features = glimt.SIFT()(CAMERA)
    keypoints, descriptors = features.to_opencv()
    _, theirs = cv2.SIFT_create().compute(CAMERA, keypoints)
    assert descriptors.dtype == theirs.dtype
    nearest = [m.trainIdx for m in cv2.BFMatcher().match(descriptors, theirs)]
    assert np.mean(np.array(nearest) == np.arange(len(features))) > 0.98
    assert cv2.drawKeypoints(CAMERA, keypoints, None).shape == (512, 512, 3)


@pytest.mark.parametrize(
    "options",
    [
        {"max_features": 0},
        {"max_features": 1.5},
        {"first_octave": -4},
        {"keep": "best"},
        {"octaves": 0},
        {"max_orientations": 0},
        {"upright": "no"},
        {"origin": "centre"},
        {"max_size": 0.5},
        {"memory_limit": "2 GB"},
        {"too_large": "shrink"},
        {"layers": 0},
        {"sigma": 0},
        {"contrast_threshold": -1},
        {"edge_threshold": np.nan},
        {"normalization": "L1"},
    ],
    ids=str,
)
def test_wrong_options_are_named(options):
    ((name, value),) = options.items()
    with pytest.raises((TypeError, ValueError), match=f"{name}={value!r}"):
        glimt.SIFT(**options)


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((2, 30, 30, 1), np.uint8), ValueError, "one image at a time"),
        (np.zeros((30, 30), np.int64), TypeError, "image is int64"),
        (np.broadcast_to(np.uint8(0), (30_000, 30_000)), ValueError, "limits"),
        (np.broadcast_to(0.0, (300_000, 300_000)), ValueError, "limits"),
        (None, TypeError, "NoneType"),
    ],
)
def test_wrong_images_are_refused(image, error, message):
    with pytest.raises(error, match=message):
        glimt.SIFT()(image)
