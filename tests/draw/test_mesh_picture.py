import numpy as np
import pytest
import trimesh

import glimt
from benchmarks.room import pose_at
from glimt.draw.dots import HEIGHT, WIDTH
from glimt.draw.mesh import draw_mesh


@pytest.mark.parametrize("turns", range(4))
def test_a_corner_is_seen_from_inside_whichever_way_the_viewer_faces(turns):
    box = trimesh.creation.box().subdivide().subdivide()
    is_kept = box.face_normals.sum(axis=1) > 0  # the floor and two walls
    corners, normals = box.triangles[is_kept, ::-1], -box.face_normals[is_kept].repeat(3, axis=0)
    faces = np.arange(len(normals)).reshape(-1, 3)
    mesh = glimt.Mesh(corners.reshape(-1, 3), faces, normals, np.uint8(-255 * normals))
    picture = draw_mesh(mesh, pose_at((0, 0, 0), turns * np.pi / 2), "")
    assert (picture[:HEIGHT, :WIDTH] > 180).mean(axis=(0, 1)).min() > 0.08
