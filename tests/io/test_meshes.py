import numpy as np
import pytest
import trimesh

import glimt
from tests.helpers import full_disk

BALL = trimesh.creation.icosphere(2)
COLORS = np.random.default_rng(0).integers(0, 256, BALL.vertices.shape, np.uint8)
VERTICES, FACES = np.float32(BALL.vertices), np.int32(BALL.faces)
MESH = glimt.Mesh(VERTICES, FACES, VERTICES[::-1], COLORS)
NAMES = ["a.ply", "a.obj", "A.GLB"]


@pytest.mark.parametrize("name", NAMES)
def test_everything_comes_back(tmp_path, device, name):
    parts = (glimt.asarray(part, device=device) for part in vars(MESH).values())
    glimt.write_mesh(tmp_path / name, glimt.Mesh(*parts))
    (found,) = trimesh.load_scene(tmp_path / name, process=False).geometry.values()
    np.testing.assert_array_equal(found.faces, FACES)
    np.testing.assert_allclose(found.vertices, VERTICES, atol=1e-8)
    np.testing.assert_allclose(found.vertex_normals, MESH.normals, atol=1e-6)
    np.testing.assert_array_equal(found.visual.vertex_colors[:, :3], COLORS)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", NAMES)
def test_map_coordinates_keep_their_digits(tmp_path, name):
    far = BALL.vertices + np.array([500_000, 5_000_000, 0])
    glimt.write_mesh(tmp_path / name, glimt.Mesh(far, FACES))
    found = trimesh.load_mesh(tmp_path / name, process=False)
    np.testing.assert_allclose(found.vertices, far, rtol=0, atol=1e-6)


def test_an_empty_mesh_is_a_ply_with_nothing_in_it(tmp_path):
    empty = glimt.Mesh(VERTICES[:0], FACES[:0])
    glimt.write_mesh(tmp_path / "a.ply", empty)
    assert len(glimt.read_cloud(tmp_path / "a.ply")) == 0
    with pytest.raises(ValueError, match="no faces"):
        glimt.write_mesh(tmp_path / "a.glb", empty)


@pytest.mark.parametrize("name", NAMES)
def test_a_failure_keeps_the_old_file(tmp_path, name):
    (path := tmp_path / name).write_text("old")
    with full_disk(1000), pytest.raises(OSError, match=name):
        glimt.write_mesh(path, MESH)
    with pytest.raises(ValueError, match="integers from 0 to 161"):
        glimt.write_mesh(path, glimt.Mesh(VERTICES, FACES + 1))
    with pytest.raises(TypeError, match=r"must be a glimt\.Mesh"):
        glimt.write_mesh(path, VERTICES)
    with pytest.raises(ValueError, match="must end in one of"):
        glimt.write_mesh(tmp_path / "a.stl", MESH)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
