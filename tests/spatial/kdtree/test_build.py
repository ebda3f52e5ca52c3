import numpy as np
import pytest

import glimt
from tests.spatial.kdtree.test_kdtree import KINDS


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
