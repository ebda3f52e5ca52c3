import dataclasses
import itertools
import pickle

import cv2
import numpy as np
import pytest
import skimage.data
from scipy.spatial.distance import cdist

import glimt
from glimt.features.matching import nearest, one_pair
from glimt.runtime.kernel import Kernel
from tests.helpers import assert_same_bytes, assert_same_on_all_devices, random_image


def brute_force(a, b, ratio=0.8, cross_check=True, max_distance=None):
    squared = cdist(a, b, "sqeuclidean")
    rows, partner = np.arange(len(a)), squared.argmin(1)
    lengths = np.sqrt(np.sort(squared, axis=1)[:, :2].astype(np.float32))
    keep = lengths[:, 0] <= (np.inf if max_distance is None else max_distance)
    if ratio is not None:
        keep &= (lengths[:, 0] < np.float32(ratio) * lengths[:, -1]) & (len(b) > 1)
    if cross_check:
        keep &= squared.argmin(0)[partner] == rows
    return glimt.Matches(np.int32([rows, partner]).T[keep], lengths[keep, 0])


def random_cases(dtype, count):
    """Whole numbers, so that float32 is exact too, from few enough values that ties are common."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        length = rng.choice([1, 3, 16, 33, 64, 128, 128, 128, 200])
        values = [[0, 255], [0, 1], np.arange(256)][rng.integers(3)]
        a, b = (
            rng.choice(values, (rng.integers(1, rng.choice([3, 70, 700])), length)) for _ in "ab"
        )
        for _ in range(len(b) // 2):
            b[rng.integers(len(b)), 1:] = a[rng.integers(len(a)), 1:]
        options = {
            "ratio": [None, 0.8, 1][rng.integers(3)],
            "cross_check": rng.random() < 0.6,
            "max_distance": [None, None, 0, 100][rng.integers(4)],
        }
        yield a.astype(dtype), b.astype(dtype), options


@pytest.mark.parametrize("teams", [None, 3], ids=["many teams", "few teams"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_it_equals_brute_force(device, dtype, teams, monkeypatch):
    if teams:  # each then visits several tiles along both axes
        monkeypatch.setattr(nearest, "_parts", lambda _, x, y, *__: (min(x, 2), min(y, 2)))
        monkeypatch.setattr(one_pair, "_idle", {})
    for a, b, options in random_cases(dtype, 100):
        assert_same_bytes(glimt.match(a, b, device=device, **options), brute_force(a, b, **options))


def test_tensor_cores_of_either_shape_equal_the_portable_kernel(device, monkeypatch):
    if not device.traits.integer_mma:
        pytest.skip("needs tensor cores")

    def results():
        cases = random_cases(np.uint8, 40)
        return [glimt.match(a, b, device=device, **options).indices for a, b, options in cases]

    usual, mma = results(), nearest._NEAREST_MMA
    turing = Kernel(mma.path, mma.name, gpu={**mma.shape(device), "TURING_SHAPE": 1})
    monkeypatch.setattr(nearest, "_NEAREST_MMA", turing)
    monkeypatch.setattr(one_pair, "_idle", {})  # or the kept launches would run
    assert_same_bytes(results(), usual)
    monkeypatch.setattr(device, "traits", dataclasses.replace(device.traits, integer_mma=False))
    assert_same_bytes(results(), usual)


def test_device_arrays_of_changing_sizes_keep_their_own_results(device):
    rng = np.random.default_rng(5)
    pool = rng.integers(0, 256, (1100, 128), np.uint8)
    sizes = (1024, 1000), (513, 1024), (600, 520), (1, 512), (512, 1), (257, 3), (1025, 1100)
    sets = [(pool[:rows], rng.permutation(pool)[:columns]) for rows, columns in sizes]
    found = [glimt.match(*(glimt.asarray(x, device=device) for x in pair)) for pair in sets]
    for matches, pair in zip(found, sets, strict=True):
        on_host = glimt.Matches(matches.indices.numpy(), matches.distances.numpy())
        assert_same_bytes(on_host, brute_force(*pair))


@pytest.mark.parametrize("length", [128, 32768])
def test_the_largest_distances(device, length):
    extremes = np.uint8([[0], [255]]).repeat(length, axis=1)
    for a, b in [
        (extremes[:1], extremes[1:]),
        (extremes[1:], extremes[:1]),
        (extremes, extremes[::-1]),
    ]:
        assert_same_bytes(
            glimt.match(a, b, ratio=None, device=device), brute_force(a, b, ratio=None)
        )


def test_real_features_match_as_opencvs_matcher_says(device):
    a, b = (glimt.SIFT()(photo) for photo in skimage.data.stereo_motorcycle()[:2])
    pairs = cv2.BFMatcher().knnMatch(a.to_opencv()[1], b.to_opencv()[1], k=2)
    expected = [m for m, n in pairs if m.distance < 0.8 * n.distance]
    matches = glimt.match(a, b, cross_check=False, device=device)
    assert matches.indices.tolist() == [[m.queryIdx, m.trainIdx] for m in expected]
    np.testing.assert_allclose(matches.distances, [m.distance for m in expected], rtol=1e-6)
    source, target = matches.points(a, b)
    assert np.mean(np.abs(source - target)[:, 1] < 2) > 0.9  # the pair is rectified


def test_plain_sift_and_rootsift_are_never_matched(tmp_path):
    image = skimage.data.camera()[100:220, 150:300]
    plain, sift = glimt.SIFT()(image), glimt.SIFT(normalization="root")
    root = sift(image)
    root.save(tmp_path / "root.npz")
    for same in (
        root[:50].numpy(),
        sift.batch([image])[0],
        sift.describe(image, plain),
        glimt.Features.load(tmp_path / "root.npz"),
        pickle.loads(pickle.dumps(root)),
    ):
        assert len(glimt.match(root, same)) == len(same)
        with pytest.raises(ValueError, match="a has normalization='l2' and b has 'root'"):
            glimt.match(plain, same)
    with pytest.raises(ValueError, match=r"features\[1\] has normalization='root' and features\[0"):
        glimt.match_pairs([plain, root], [(0, 0), (1, 0)])
    like_with_like = glimt.match_pairs([plain, root, root.descriptors], [(0, 0), (1, 1), (1, 2)])
    assert list(map(len, like_with_like)) == [len(plain)] * 3
    assert len(glimt.match(dataclasses.replace(root, normalization=None), root)) == len(root)


def test_floats_are_close_to_float64_and_the_same_everywhere():
    rng = np.random.default_rng(1)
    a = 1000 + rng.normal(size=(150, 257)).astype(
        np.float32
    )  # far from 0, where norms would cancel
    b = a[::-1] + rng.normal(0, 0.1, a.shape).astype(np.float32)
    matches, expected = glimt.match(a, b), brute_force(a, b)
    assert_same_bytes(matches.indices, expected.indices)
    np.testing.assert_allclose(matches.distances, expected.distances, rtol=2e-6)
    assert_same_on_all_devices(lambda device: glimt.match(a, b, device=device))


def test_descriptors_that_are_not_finite_match_nothing(device):
    a = np.float32([[np.nan, 0], [1, 1], [np.inf, 0], [-np.nan, 9]])
    b = np.float32([[np.inf, 0], [-np.nan, 1], [1, 2], [9, 9]])
    for options in ({}, {"ratio": None, "cross_check": False}):
        assert glimt.match(a, b, device=device, **options).indices.tolist() == [[1, 2]]


def test_none_one_and_ties(device):
    def pairs(a, b, **options):
        a, b = (np.uint8(values).reshape(-1, 1).repeat(128, 1) for values in (a, b))
        return glimt.match(a, b, device=device, **options).indices

    assert pairs([], [1, 2]).shape == pairs([1], []).shape == pairs([1], [1]).shape == (0, 2)
    assert pairs([1], [1], ratio=None).tolist() == [[0, 0]]
    assert pairs([9] * 300 + [5] * 400, [7] * 600, ratio=None).tolist() == [[0, 0]]
    assert pairs([5], [9] * 300 + [5] * 400, ratio=None).tolist() == [[0, 300]]


def test_a_second_nearest_at_any_place_near_the_nearest_counts(device):
    a = np.full((1, 128), 100, np.uint8)
    for best, gap in itertools.product([0, 7, 8, 133, 255, 298], [-9, -7, -1, 1, 2, 8, 128]):
        b = np.zeros((300, 128), np.uint8)
        b[best], b[(best + gap) % 300] = 110, 111
        assert not glimt.match(a, b, device=device)
        assert glimt.match(a, b, ratio=0.92, device=device).indices.tolist() == [[0, best]]


def test_device_input_at_any_alignment(device):
    a, b = random_image(np.random.default_rng(2), (2, 90, 128), np.uint8)
    shifted = glimt.asarray(np.append(np.uint8(0), a), device=device).part(1, a.shape)
    matches = glimt.match(shifted, glimt.asarray(b, device=device)[::-1], ratio=0.98)
    assert matches.indices.device is device
    assert_same_bytes(matches, brute_force(a, b[::-1], ratio=0.98))
    source, target = matches.points(shifted, b[::-1])
    assert_same_bytes([source, target], [a[matches.indices[:, 0]], b[::-1][matches.indices[:, 1]]])


def matches_a_shuffle(device, count, length, monkeypatch):
    rng = np.random.default_rng(3)
    a, order = random_image(rng, (count, length), np.uint8), rng.permutation(count)
    sizes, allocate = [], device.allocate
    monkeypatch.setattr(device, "allocate", lambda n: sizes.append(n) or allocate(n))
    indices = glimt.match(a[order], a, device=device).indices
    np.testing.assert_array_equal(indices, np.column_stack([np.arange(count), order]))
    return sum(sizes) / count


def test_memory_is_linear(device, monkeypatch):
    assert matches_a_shuffle(device, 12_000, 16, monkeypatch) < 3000


@pytest.mark.large
def test_a_hundred_thousand_each(device, monkeypatch):
    assert matches_a_shuffle(device, 100_000, 128, monkeypatch) < 3000


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"b": np.zeros((3, 5), np.uint8)}, ValueError, "4 uint8 .* 5 uint8"),
        ({"b": np.zeros((3, 4), np.float32)}, ValueError, "4 uint8 .* 4 float32"),
        ({"b": np.zeros((3, 4))}, TypeError, "b is float64"),
        ({"a": np.zeros(4, np.uint8)}, ValueError, r"a has shape \(4,\)"),
        ({"ratio": 0}, ValueError, "ratio=0"),
        ({"ratio": 80}, ValueError, "ratio=80"),
        ({"max_distance": -1}, ValueError, "max_distance=-1"),
    ],
)
def test_wrong_arguments_are_named(options, error, message):
    zeros = np.zeros((3, 4), np.uint8)
    with pytest.raises(error, match=message):
        glimt.match(**{"a": zeros, "b": zeros, **options})
