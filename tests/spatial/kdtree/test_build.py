import numpy as np
import pytest

import glimt
from glimt.spatial.kdtree.build import sampled_splitters
from glimt.spatial.points import axis_keys
from tests.helpers import assert_same_bytes
from tests.spatial import reference
from tests.spatial.kdtree.test_kdtree import KINDS, random_points


def leaves_of(points, rows, places, leaf_size):
    """The tree by its definition: the left child gets the lowest along the widest axis."""
    if places == leaf_size or not len(rows):
        return [sorted(rows.tolist())] if len(rows) else []
    along = points[rows, np.ptp(points[rows], axis=0).argmax()]
    rows, half = rows[np.lexsort((rows, along))], places // 2
    return [
        leaf
        for child in (rows[:half], rows[half:])
        for leaf in leaves_of(points, child, half, leaf_size)
    ]


@pytest.mark.parametrize(("dtype", "dimensions"), [(np.float32, 3), (np.float64, 2)])
@pytest.mark.parametrize("kind", KINDS)
def test_every_node_is_split_at_its_median(device, dtype, dimensions, kind):
    rng = np.random.default_rng(0)
    for count, leaf_size, skipped in ((8193, 8, 0), (16384, 4096, 0), (53_001, 32, 9000)):
        points = KINDS[kind](rng, (count, dimensions)).astype(dtype)
        points[rng.choice(count, skipped, replace=False), -1] = np.nan
        rows = np.flatnonzero(~np.isnan(points[:, -1]))
        tree = glimt.KDTree(points, leaf_size=leaf_size, skip_invalid=skipped > 0, device=device)
        order = tree._tree.indices.numpy()[: len(rows)].tolist()
        found = [sorted(order[i : i + leaf_size]) for i in range(0, len(rows), leaf_size)]
        assert found == leaves_of(points, rows, 1 << (len(rows) - 1).bit_length(), leaf_size)
        np.testing.assert_array_equal(tree.data[rows], points[rows])
        lowest, expected = tree._tree.lowest.numpy(), [leaf[0] for leaf in found]
        for level in range(tree._tree.depth, -1, -1):
            assert lowest[1 << level :][: len(expected)].tolist() == expected
            expected = [min(expected[i : i + 2]) for i in range(0, len(expected), 2)]


def test_a_leaf_may_be_larger_than_a_teams_subtree(device):
    points = random_points(5000, 8)
    found = glimt.KDTree(points, leaf_size=4096, device=device).query(points[::500], 7)
    assert_same_bytes(list(found), reference.nearest(points, points[::500], 7, np.inf))


@pytest.mark.parametrize("kind", KINDS)
def test_no_bin_is_crowded(device, kind):
    """One team selects among the points of a median's bin, so their number bounds its time."""
    if device.traits.kind == "cpu":
        pytest.skip("the CPU's bins are of equal width")
    points = KINDS[kind](np.random.default_rng(0), (1 << 17, 3)).astype(np.float32)
    points[0], points[1::64] = -1e9, 0
    with device.scope():
        keys, _ = axis_keys(glimt.asarray(points, device=device), range(3))
        splitters = sampled_splitters(keys, len(points), points.dtype).numpy()
    for along, edges in zip(points.T, splitters[:, 1:], strict=True):
        ranks = np.argsort(np.argsort(along, kind="stable"))[edges["tied_from"]]
        sizes = np.diff(np.sort(ranks), prepend=0, append=len(points))
        assert sizes.max() < 8 * sizes.mean()
