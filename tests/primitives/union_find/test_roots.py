from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from glimt.primitives.union_find.roots import roots_of, singletons
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div

NODES, TILE = 50_000, 256
UNITE = Kernel(
    str(Path(__file__).with_name("unite_edges.c")),
    "unite_edges",
    gpu={"TEAM_X": TILE, "TILE": TILE},
    cpu={"TILE": TILE},
)
GRAPHS = {
    "sparse": lambda rng: rng.integers(0, NODES, (NODES // 2, 2)),
    "dense": lambda rng: rng.integers(0, NODES, (4 * NODES, 2)),
    "chain": lambda _: np.arange(NODES - 1, 0, -1)[:, None] - (0, 1),
    "star": lambda rng: np.column_stack([rng.permutation(NODES), np.full(NODES, NODES - 1)]),
}


@pytest.mark.parametrize("graph", GRAPHS)
def test_roots_are_the_least_members_of_scipys_components(device, graph):
    edges = GRAPHS[graph](np.random.default_rng(0)).astype(np.int32)
    with device.scope():
        parents, tiles = singletons(device, NODES), (ceil_div(len(edges), TILE),)
        UNITE.on(device)(tiles, Array.from_host(device, edges), parents, len(edges)).run()
        roots = roots_of(parents).numpy()
    labels = connected_components(coo_array((np.ones(len(edges)), edges.T), (NODES,) * 2), False)[1]
    np.testing.assert_array_equal(roots, np.unique(labels, return_index=True)[1][labels])
