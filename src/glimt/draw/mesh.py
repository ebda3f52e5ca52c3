"""A mesh in its colours, and as bare shape."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.draw.canvas import side_by_side
from glimt.draw.dots import HEIGHT, WIDTH, nearest_dots, painted
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.spatial.mesh import Mesh

_TILT, _PAN = 0.5, 0.45  # radians, from the viewer's orientation
_LIGHT = np.array([-0.15, -0.42, -0.89])  # from behind the viewer, and a little above
_CLAY = np.array([226, 220, 208])
_STRAYS = 0.001  # of the vertices may lie beyond each edge
_DOT = 2  # pixels
_MOST_DOTS = 1 << 22
_SAMPLES = 20_000  # which choose the view and the dots' spacing


def draw_mesh(mesh: Mesh, T_viewer_world: Floats, caption: str) -> NDArray[Any]:  # noqa: N803
    """Without perspective, from above. The viewer's y is down, and it faces a wall.

    Faces are seen from the front only, so a room's near walls and its ceiling hide nothing. Each is
    drawn as a grid of dots, fine enough to leave no gaps.
    """
    view = _best_view(mesh, T_viewer_world)
    points, normals = poses.apply(view, mesh.vertices), mesh.normals @ np.float32(view[:3, :3].T)
    faces = mesh.faces.compress(normals[:, 2].take(mesh.faces) @ np.ones(3) < 0, axis=0)
    faces = faces if len(faces) else mesh.faces
    some = slice(None, None, len(faces) // _SAMPLES + 1)
    low, high = np.quantile(points[faces[some, 0], :2], [_STRAYS, 1 - _STRAYS], axis=0)
    zoom = 0.94 * min((WIDTH, HEIGHT) / np.maximum(high - low, 1e-6))
    places = (points - (*(low + high) / 2, points[0, 2])) * zoom + (WIDTH / 2, HEIGHT / 2, 0)
    corners = places.astype(np.float32).take(faces, axis=0)
    edge = np.quantile(np.abs(corners[some, 0, :2] - corners[some, 1, :2]).max(axis=1), 0.95)
    weights = _grid(int(max(1, min(np.ceil(edge / _DOT * 1.2), np.sqrt(_MOST_DOTS / len(faces))))))
    dots = (weights @ corners).reshape(-1, 3)
    shown = nearest_dots(dots[:, :2], dots[:, 2], _DOT)
    face, sample = np.divmod(shown[shown >= 0], len(weights))

    def blended(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray((weights[sample, None] @ values.take(faces[face], axis=0))[:, 0])

    light = (blended(normals) @ _LIGHT).clip(0, 1)[:, None]
    colors = blended(mesh.colors) * (0.75 + 0.25 * light), _CLAY * (0.2 + 0.8 * light)
    pictures = [painted(shown >= 0, each) for each in colors]
    return np.asarray(side_by_side(pictures, f"{caption}, in colour and as bare shape")[0])


def _best_view(mesh: Mesh, T_viewer_world: Floats) -> Floats:  # noqa: N803
    """Of the two slanted views of each wall, the one that the most surface faces."""
    pans = np.add.outer(np.arange(4) * np.pi / 2, (_PAN, -_PAN)).reshape(-1, 1)
    tilted, panned = poses.from_twist(_TILT * np.eye(6)[0]), poses.from_twist(pans * np.eye(6)[1])
    views = tilted @ panned @ T_viewer_world
    normals = mesh.normals[:: len(mesh.normals) // _SAMPLES + 1]
    return np.asarray(views[(-views[:, 2, :3] @ normals.T).clip(min=0).sum(axis=1).argmax()])


def _grid(count: int) -> NDArray[np.float32]:
    """The corners' weights for the centres of a triangle's parts, with `count` along each edge."""
    steps = [(i, j, count - 1 - i - j) for i in range(count) for j in range(count - i)]
    return np.float32((np.array(steps) + 1 / 3) / count)  # type: ignore[return-value]
