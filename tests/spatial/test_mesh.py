import numpy as np
import pytest
import trimesh

import glimt


def squares(*places):
    """Each place is a corner's x, y and z, and a side."""
    unit = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    vertices = np.concatenate([unit * side + corner for *corner, side in places])
    faces = np.concatenate([np.add([[0, 1, 2], [0, 2, 3]], 4 * n) for n in range(len(places))])
    return glimt.Mesh(vertices, faces, colors=np.arange(vertices.size).reshape(-1, 3))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_the_area_is_trimeshs(dtype):
    random = np.random.default_rng(0)
    vertices = random.uniform(-3000, 3000, (500, 3)).astype(dtype)
    faces = random.integers(0, 500, (40_000, 3))
    expected = trimesh.Trimesh(vertices, faces, process=False).area
    assert glimt.Mesh(vertices, faces).area == pytest.approx(expected, rel=1e-5)


def test_with_a_gap_only_the_strays_go():
    stray, near, further = (0.5, 0, 0.7, 0.1), (-0.15, 0, -0.05, 0.1), (-0.3, 0, 0, 0.1)
    mesh = squares(stray, (0, 0, 0, 2), near, further)
    assert mesh.without_small_pieces(0.5).area == pytest.approx(4)
    kept = mesh.without_small_pieces(0.5, gap=0.1)
    np.testing.assert_array_equal(kept.vertices[kept.faces], mesh.vertices[mesh.faces[2:]])
    np.testing.assert_array_equal(kept.colors, mesh.colors[4:])
    assert not len(kept.without_small_pieces(5, gap=0.1).without_small_pieces(1, gap=1).faces)
    with pytest.raises(ValueError, match="gap=1e-09 is too small"):
        mesh.without_small_pieces(0.5, gap=1e-9)
