import itertools

import numpy as np
import pytest

import glimt
from glimt.features.matching import nearest
from glimt.features.matching import pairs as batched
from glimt.features.matching.pairs import match_pairs
from tests.helpers import assert_same_bytes, random_image


def listed(descriptors, ranges, device, **options):
    with device.scope():
        found = match_pairs(glimt.asarray(descriptors, device=device), ranges, **options)
        indices, distances, counts = (array.numpy() for array in found)
    return [glimt.Matches(i[:n], d[:n]) for i, d, n in zip(indices, distances, counts, strict=True)]


@pytest.mark.parametrize("few_teams", [False, True])
@pytest.mark.parametrize(("dtype", "length"), [(np.uint8, 128), (np.uint8, 5), (np.float32, 7)])
def test_each_pair_gets_what_match_gives(device, dtype, length, few_teams, monkeypatch):
    if few_teams:
        monkeypatch.setattr(nearest, "_parts", lambda _, x, y, *__: (min(x, 2), min(y, 2)))
    rng = np.random.default_rng(0)
    descriptors = random_image(rng, (1200, length), dtype)[rng.integers(1200, size=2000)]
    descriptors[:, 0] = rng.integers(0, 9, 2000)
    ranges = rng.integers(0, 1200, (30, 4), np.int32)
    ranges[:, 1::2] = rng.choice([0, 1, 2, 63, 64, 65, 256, 300, 777], (30, 2))
    ranges[0], ranges[1] = (0, 777, 1223, 777), (2000, 0, 2000, 0)
    for options in ({}, {"ratio": None, "max_distance": 5}, {"ratio": 1, "cross_check": False}):
        found = listed(descriptors, ranges, device, **options)
        assert len(found[0]) > 20
        for matches, (a, rows, b, columns) in zip(found, ranges, strict=True):
            sets = descriptors[a : a + rows], descriptors[b : b + columns]
            assert_same_bytes(matches, glimt.match(*sets, device=device, **options))


def test_no_pairs_and_no_descriptors(device):
    nothing = np.zeros((0, 128), np.uint8)
    assert listed(nothing, np.zeros((0, 4), np.int32), device) == []
    assert list(map(len, listed(nothing, np.zeros((3, 4), np.int32), device))) == [0, 0, 0]


@pytest.mark.parametrize("ranges", [[[0, 5, 6, 5]], [[-1, 2, 0, 2]], [[0, 1, 2]]])
def test_ranges_outside_the_descriptors_are_refused(cpu, ranges):
    with pytest.raises(ValueError, match="ranges"):
        listed(np.zeros((10, 4), np.uint8), np.int32(ranges), cpu)


def test_the_public_call_takes_host_and_device_sets(device, monkeypatch):
    monkeypatch.setattr(batched, "_GPU_CHUNK", 4096)  # several chunks
    monkeypatch.setattr(batched, "_CPU_CHUNK_PER_THREAD", 1024)
    rng = np.random.default_rng(1)
    pool = random_image(rng, (400, 32), np.uint8)
    sets = [pool[rng.permutation(400)[:count]][::-1] for count in (300, 0, 7, 130)]
    pairs = [*itertools.product([3, 0, 1], repeat=2), (1, 1)]
    expected = [glimt.match(sets[i], sets[j]) for i, j in pairs]
    on_device = [glimt.asarray(values[::-1], device=device)[::-1] for values in sets]
    for given, kind in ((sets, np.ndarray), ([sets[0], *on_device[1:]], glimt.Array)):
        found = glimt.match_pairs(given, iter(pairs), device=device)
        for matches, wanted in zip(found, expected, strict=True):
            assert type(matches.indices) is kind
            assert_same_bytes(matches, wanted)
    assert glimt.match_pairs(sets, [], device=device) == glimt.match_pairs([], []) == []


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(0, 3)], "pairs holds 3; with 3 sets"),
        ([(-1, 0)], "pairs holds -1"),
        ((0, 1), r"must be \(P, 2\) integers"),
        ([(0.0, 1.0)], r"must be \(P, 2\) integers"),
        ([(0, 2)], r"features\[0\] has 4 uint8 .* features\[2\] has 5"),
    ],
)
def test_wrong_pairs_are_named(pairs, message):
    with pytest.raises(ValueError, match=message):
        glimt.match_pairs([np.zeros((3, length), np.uint8) for length in (4, 4, 5)], pairs)
