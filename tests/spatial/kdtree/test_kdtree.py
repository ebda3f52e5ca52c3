import dataclasses
import pickle
import weakref

import numpy as np
import pytest
from scipy.spatial import cKDTree

import glimt
from tests.helpers import assert_same_bytes, digest
from tests.spatial import reference

CLOUDS = [
    "bun_zipper_res2.ply",
    "cloud_bin_0.pcd",
    "lamppost.pcd",
    "lidar_pair/source.ply",
    "lidar_pair/target.ply",
    "room_scan1.pcd",
]
KINDS = {
    "uniform": lambda rng, shape: rng.uniform(-1, 1, shape),
    "lattice": lambda rng, shape: rng.integers(-3, 4, shape) / 2,
    "all scales": lambda rng, shape: rng.normal(size=shape) * 10 ** rng.uniform(-8, 8, shape),
    "flat": lambda rng, shape: rng.random(shape) * (np.arange(shape[1]) == 0),
}


def random_points(count, dimensions=3, seed=0):
    return np.random.default_rng(seed).random((count, dimensions), np.float32)


def check_against_brute_force(device, dtype, dimensions, ks, trials, with_radius=True):
    rng = np.random.default_rng(dimensions)
    for trial in range(trials):
        make = list(KINDS.values())[trial % len(KINDS)]
        count = int(2 ** rng.uniform(0, 12.5))
        points, queries = (make(rng, (n, dimensions)).astype(dtype) for n in (count, 37))
        queries[:5], queries[5:8] = points[rng.integers(count, size=5)], queries[5:8] * 1e4
        tree = glimt.KDTree(points, leaf_size=int(2 ** rng.uniform(0, 8)), device=device)
        # Radii that some point lies at exactly.
        radii = reference.ranked(points, queries)[0][np.arange(37), rng.integers(count, size=37)]
        for k in ks:
            bound = rng.choice([np.inf, radii[-1]])
            found = tree.query(queries, k, distance_upper_bound=bound)
            assert_same_bytes(list(found), reference.nearest(points, queries, k, bound))
        if with_radius:
            expected = reference.within(points, queries, radii)
            assert_same_bytes(tree.query_radius(queries, radii), expected)
            assert tree.count_radius(queries, radii).tolist() == np.diff(expected[0]).tolist()


def test_float32_in_3d_equals_brute_force(device):
    check_against_brute_force(device, np.float32, 3, (1, 2, 8, 12, 17, 32, 65, 257), 40)


def test_float64_in_2d_equals_brute_force(device):
    check_against_brute_force(device, np.float64, 2, (5, 31, 32), 20)


@pytest.mark.parametrize("dimensions", range(1, 9))
def test_every_dimension_equals_brute_force(device, dimensions):
    if "pthread" in device.description and dimensions not in (3, 8):
        pytest.skip("PoCL takes seconds to compile each dimension")
    check_against_brute_force(device, np.float32, dimensions, (7,), 8, with_radius=False)


@pytest.mark.parametrize("name", CLOUDS)
def test_real_clouds_agree_with_scipy(device, data, name):
    points = glimt.read_cloud(data / "clouds" / name).points
    jitter = np.random.default_rng(0).normal(0, 0.05, points[::7].shape) * points.std()
    queries = np.concatenate([points[::3], points[::7] + jitter.astype(np.float32)])
    distances, indices = glimt.KDTree(points, device=device).query(queries, 8)
    np.testing.assert_allclose(distances, cKDTree(points).query(queries, 8)[0], rtol=1e-6)
    gaps = np.linalg.norm(points[indices] - queries[:, None], axis=2)
    np.testing.assert_allclose(distances, gaps, rtol=1e-6)


def test_every_device_gives_these_bytes(device):
    """Enough points for several tiles, and enough queries to be sorted."""
    points, queries = random_points(140_000), random_points(40_000, seed=1)
    tree = glimt.KDTree(points, device=device)
    results = [*tree.query(queries), *tree.query(queries, 8)]
    assert_same_bytes(
        [part[:20] for part in results[2:]], reference.nearest(points, queries[:20], 8)
    )
    results += tree.query(queries, 32, distance_upper_bound=0.035)
    results += dataclasses.astuple(tree.query_radius(queries, 0.02))
    assert digest(results) == "99f03ebd2c8497e6"


def test_shapes_and_padding_are_scipys(device):
    points = np.float32([[0, 0, 0], [1, 0, 0], [0, 2, 0]])
    tree, theirs = glimt.KDTree(points, device=device), cKDTree(points)
    for shape in ((3,), (0, 3), (1, 3), (2, 0, 3), (2, 4, 5, 3)):
        for k in (1, 2, 5):
            for bound in (np.inf, 2, 1, 0):
                x = np.zeros(shape)
                ours = tree.query(x, k, distance_upper_bound=bound)
                for a, b in zip(ours, theirs.query(x, k, distance_upper_bound=bound), strict=True):
                    assert np.shape(a) == np.shape(b)
                    np.testing.assert_array_equal(a, b)
    distance, index = tree.query([0, 3, 0])
    assert (type(distance), type(index)) == (np.float32, np.int32)
    assert tree.count_radius(np.zeros((2, 2, 3)), [1, np.inf]).tolist() == [[2, 3], [2, 3]]


def test_two_points_repeated_100_000_times_tie_by_index(device):
    points = np.tile(np.float32([[0, 0, 0], [2, 0, 0]]), (100_000, 1))
    tree = glimt.KDTree(points, device=device)
    # Without pruning by index, each of these would visit 100,000 points.
    distances, indices = tree.query(points, 4)
    assert not distances.any()
    np.testing.assert_array_equal(indices, np.tile([[0, 2, 4, 6], [1, 3, 5, 7]], (100_000, 1)))
    assert (tree.query(np.tile(np.float32([1, 5, 0]), (100_000, 1)), 4)[1] == [0, 1, 2, 3]).all()
    assert (tree.count_radius(points, 1) == 100_000).all()


@pytest.mark.parametrize("case", ["line", "outlier", "far queries"])
def test_awkward_clouds_are_searched_exactly(device, case):
    points, queries = random_points(200_000), random_points(100_000, seed=1)
    if case == "line":
        points = points[:, :1] * np.float32([1, 2, -1])
        queries = points[::2] + np.float32(1e-4)
    elif case == "outlier":
        points[777] = queries[0] = 1e6
    else:
        queries = (queries - 0.5) * 1e4
    found = glimt.KDTree(points, device=device).query(queries, 3)
    expected = reference.nearest(points, queries[::10_000], 3)
    assert_same_bytes([part[::10_000] for part in found], expected)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
def test_an_unusable_point_is_named_or_skipped(device, value):
    points, queries = random_points(300), random_points(20, seed=1)
    points[[41, 250], [1, 2]] = value
    with pytest.raises(ValueError, match=r"row 41 of points.*skip_invalid=True"):
        glimt.KDTree(points, device=device)
    tree = glimt.KDTree(points, skip_invalid=True, device=device)
    points[[41, 250]] = np.nan
    assert_same_bytes(list(tree.query(queries, 300)), reference.nearest(points, queries, 300))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(tree)).data, points)


def test_a_query_that_is_not_finite_has_no_neighbours(device):
    tree = glimt.KDTree(random_points(500), device=device)
    queries = random_points(40_000, seed=1)
    queries[[0, 1, 2], [0, 1, 2]] = np.nan, np.inf, -np.inf
    distances, indices = tree.query(queries, 2)
    assert (distances[:3] == np.inf).all()
    assert (indices[:3] == 500).all()
    assert (indices[3:] < 500).all()
    assert tree.count_radius(queries[:4], np.inf).tolist() == [0, 0, 0, 500]


@pytest.mark.parametrize(
    ("count", "k"), [(0, 1), (0, 3), (1, 2), (5, 8), (2000, 3000), (4000, 3000)]
)
def test_few_points_and_many_neighbours(device, count, k):
    points, queries = random_points(count), random_points(4, seed=1)
    tree = glimt.KDTree(points, device=device)
    for x in (queries, queries[:0]):
        assert_same_bytes(list(tree.query(x, k)), reference.nearest(points, x, k))
        assert_same_bytes(tree.query_radius(x, 0.5), reference.within(points, x, 0.5))


def test_map_coordinates_get_float64_answers(device):
    points = np.stack(np.mgrid[:30, :30], -1).reshape(-1, 2) * 0.01 + (500_000, 5_000_000)
    distances, indices = glimt.KDTree(points, device=device).query(np.add(points, (0.001, 0)), 2)
    assert distances.dtype == np.float64
    np.testing.assert_array_equal(indices[:, 0], np.arange(900))
    np.testing.assert_allclose(distances[:870], [[0.001, 0.009]] * 870, atol=1e-9)


def test_the_nearest_are_found_when_they_are_stored_last(device):
    points = np.zeros((1000, 3), np.float32)
    points[:, 1] = np.linspace(0.9, 0.1, 1000)
    tree = glimt.KDTree(points, device=device)
    backwards = list(range(999, -1, -1))
    assert tree.query([0, 0, 0], 32, distance_upper_bound=1)[1].tolist() == backwards[:32]
    found = tree.query_radius([[0, 0, 0], [9, 9, 9]], 1)
    assert [indices.tolist() for _, indices in found] == [backwards, []]


def test_a_result_too_large_for_memory_is_refused_with_its_size(device):
    points = random_points(500_000)
    tree = glimt.KDTree(points, device=device)
    with pytest.raises(glimt.DeviceError, match=r"250,000,000,000 neigh.* 2,000,000,000,000 bytes"):
        tree.query_radius(points, 2)
    with pytest.raises(glimt.DeviceError, match="smaller k"):
        tree.query(points, 500_000)
    assert tree.query(points[7])[1] == 7


@pytest.mark.parametrize("leaf_size", [None, 1])
def test_a_tree_and_its_build_take_under_64_bytes_a_point(cpu, leaf_size, monkeypatch):
    points = random_points(2**17 + 1)  # the count that pads the nodes most
    allocate, changes = cpu.allocate, []

    def counted(nbytes):
        buffer = allocate(nbytes)
        changes.append(nbytes)
        weakref.finalize(buffer.owner, changes.append, -nbytes)
        return buffer

    monkeypatch.setattr(cpu, "allocate", counted)
    tree = glimt.KDTree(points, leaf_size=leaf_size, device=cpu)
    peak = np.cumsum(changes).max()
    assert tree.nbytes < peak < 64 * len(points)


@pytest.mark.parametrize(
    ("shape", "bounds", "dtype"),
    [
        ((5, 3, 11), ((0, 1), (1, 0), (-0.3, 0.7)), np.float32),
        ((37, 21), ((1.1, -0.1), (0, 1)), np.float64),
        ((0, 4), ((0, 1), (0, 1)), np.float64),
    ],
)
def test_a_grid_equals_queries_at_its_cell_centres(device, shape, bounds, dtype):
    points = random_points(300, len(shape)).astype(dtype)
    tree = glimt.KDTree(points, device=device)
    edges = [np.linspace(*pair, n + 1) for pair, n in zip(bounds[::-1], shape, strict=True)]
    centres = np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges), indexing="ij")
    expected = tree.query(np.stack(centres[::-1], -1), 3, distance_upper_bound=0.15)
    distances, indices = tree.query_grid(shape, bounds, 3, distance_upper_bound=0.15)
    np.testing.assert_array_equal(indices, expected[1], strict=True)
    np.testing.assert_allclose(distances, expected[0], atol=4 * np.finfo(dtype).eps)


def test_device_input_gives_device_results_from_any_layout_and_type(device):
    points, queries = random_points(200), np.arange(24, dtype=np.int32).reshape(8, 3) % 2
    expected = reference.nearest(points, queries.astype(np.float32), 2)
    columns = glimt.asarray(np.repeat(points, 2, axis=1), device=device)[:, ::2]
    tree = glimt.KDTree(columns)
    found = tree.query(glimt.asarray(queries, device=device), 2)
    assert tree.device is device
    assert {type(part) for part in (*found, *tree.query_grid((1, 1, 1), [(0, 1)] * 3))} == {
        glimt.Array
    }
    assert_same_bytes(list(found), expected)
    stored = np.asfortranarray(points.astype(">f4"))
    tree = glimt.KDTree(stored, device=device)
    stored[:] = 0
    assert_same_bytes(list(tree.query(queries.tolist(), 2)), expected)


def test_a_tree_moves_between_devices_and_pickles(device):
    points, queries = random_points(5000), random_points(50, seed=1)
    expected = reference.nearest(points, queries, 8)
    for other in glimt.devices():
        moved = glimt.KDTree(points, leaf_size=9, device=other).to(device)
        for tree in (moved, pickle.loads(pickle.dumps(moved))):
            assert (tree.device, tree.leaf_size, len(tree), tree.m) == (device, 16, 5000, 3)
            assert_same_bytes(list(tree.query(queries, 8)), expected)


def test_a_pickle_outlives_its_device_and_names_a_newer_format():
    state = glimt.KDTree(random_points(9)).__getstate__()
    tree = glimt.KDTree.__new__(glimt.KDTree)
    tree.__setstate__(state | {"device": "cuda:99"})
    assert tree.query(state["points"][4])[1] == 4
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        tree.__setstate__(state | {"format": 2})


def test_float64_is_refused_by_a_device_without_it(device, monkeypatch):
    monkeypatch.setattr(device, "traits", dataclasses.replace(device.traits, float64=False))
    with pytest.raises(glimt.DeviceError, match="no float64"):
        glimt.KDTree(np.zeros((4, 3)), device=device)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda t: glimt.KDTree(np.zeros((5, 9))), ValueError, "9 dimensions.*1 to 8"),
        (lambda t: glimt.KDTree(np.zeros(5)), ValueError, r"\(N, D\)"),
        (lambda t: glimt.KDTree([["a"]]), TypeError, "real numbers"),
        (lambda t: glimt.KDTree(t.data, leaf_size=0), ValueError, "leaf_size=0"),
        (lambda t: glimt.KDTree(np.broadcast_to(0.0, (2**30, 3))), ValueError, "the most is"),
        (lambda t: t.query(np.broadcast_to(0.0, (2**30, 3))), ValueError, "the most is"),
        (lambda t: t.query(np.zeros((4, 2))), ValueError, r"\(\.\.\., 3\)"),
        (lambda t: t.query(t.data, 0), ValueError, "k=0"),
        (lambda t: t.query(t.data, 2.5), TypeError, "k=2.5"),
        (lambda t: t.query(t.data, distance_upper_bound=np.nan), ValueError, "bound=nan"),
        (lambda t: t.query_radius(t.data, -1), ValueError, "r=-1"),
        (lambda t: t.query_radius(t.data, [1, 1]), ValueError, "one a query"),
        (lambda t: t.count_radius(t.data, [1, np.nan, 1]), ValueError, "r holds nan"),
        (lambda t: t.query_grid((4, 4), [(0, 1)] * 3), ValueError, r"\(D, H, W\)"),
        (lambda t: t.query_grid((4, 4, 4), (0, 1)), ValueError, r"\(z0, z1\)"),
        (lambda t: t.query_grid((9999,) * 3, [(0, 1)] * 3), ValueError, "in parts"),
    ],
)
def test_wrong_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call(glimt.KDTree(random_points(3)))


def test_neighbours_can_be_sliced(device):
    points = random_points(300)
    tree = glimt.KDTree(points, device=device)
    for queries in (points[:9], glimt.asarray(points[:9], device=device)):
        found = tree.query_radius(queries, 0.2)
        for run in (slice(1), slice(2, -3), slice(7, 99), slice(5, 2), slice(20, None)):
            assert type(found[run].offsets) is type(found.offsets)
            assert_same_bytes(found[run], tree.query_radius(points[:9][run], 0.2))
    with pytest.raises(ValueError, match="step 1"):
        found[::2]
    for index in (1.0, [0, 1], np.arange(2)):
        with pytest.raises(TypeError, match="an integer or a slice"):
            found[index]
