"""`glimt.Mesh`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.util import arguments
from glimt.util.public import public

_FLOAT32_GROWTH = 64  # of the coordinates, which costs 6 of their 24 bits
_FACES_AT_ONCE = 1 << 14
_MOST_CUBES = 1 << 20  # along an axis, so that three coordinates fit one integer


@public
@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """Triangles that share their vertices.

    Attributes
    ----------
    vertices : (N, 3) float array
    faces : (M, 3) int32
        Each triangle's vertices, anticlockwise as seen from outside.
    normals : (N, 3) float32, or None
    colors : (N, 3) uint8 RGB, or None

    Examples
    --------
    >>> mesh = glimt.Mesh(np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0]]), np.int32([[0, 1, 2]]))
    >>> mesh, mesh.area
    (<glimt.Mesh: 3 vertices, 1 faces>, 0.5)
    """

    vertices: Any
    faces: Any
    normals: Any = None
    colors: Any = None

    def __post_init__(self) -> None:
        for name in ("vertices", "faces", "normals", "colors"):
            values = getattr(self, name)
            if values is None and name in ("normals", "colors"):
                continue
            if not hasattr(values, "shape"):
                values = vars(self)[name] = np.asarray(values)
            shape, rows = tuple(values.shape), self.faces if name == "faces" else self.vertices
            if shape[1:] != (3,) or shape[0] != len(rows):
                wanted = "N" if rows is values else len(rows)
                raise ValueError(f"{name} has shape {shape}; it must be ({wanted}, 3)")

    def __repr__(self) -> str:
        return f"<glimt.Mesh: {len(self.vertices):,} vertices, {len(self.faces):,} faces>"

    @property
    def area(self) -> float:
        return float(self._face_areas().sum(dtype=np.float64))

    def transformed(self, matrix: Any) -> "Mesh":
        """Moved by a rigid (4, 4) transform, as NumPy arrays.

        float32 vertices become float64 if they would lose precision, as in map coordinates.
        """
        pose, points = poses.checked_pose("matrix", matrix), np.asarray(self.vertices)
        moved = poses.apply(pose, points)
        reach, old_reach = (np.abs(each).max(initial=0) for each in (moved, points))
        if points.dtype == np.float32 and reach <= _FLOAT32_GROWTH * old_reach:
            moved = moved.astype(np.float32)
        normals, colors = (
            None if a is None else np.asarray(a) for a in (self.normals, self.colors)
        )
        normals = None if normals is None else normals @ pose[:3, :3].T.astype(np.float32)
        return Mesh(moved, np.asarray(self.faces), normals, colors)

    def without_small_pieces(self, area: float, *, gap: float = 0) -> "Mesh":
        """Without the connected components of under `area` square metres, as NumPy arrays.

        With a `gap`, in metres, only strays go: pieces count as one where their vertices lie in
        touching cubes of that side.
        """
        area, gap = arguments.number("area", area, 0), arguments.number("gap", gap, 0)
        faces, points = np.asarray(self.faces), np.asarray(self.vertices)
        if gap and len(points):
            piece_of = _clusters(points, faces, gap)
        else:
            piece_of = _components(len(points), faces[:, :2].ravel(), faces[:, 1:].ravel())
        areas = np.bincount(piece_of[faces[:, 0]], self._face_areas(), len(points))
        kept = (areas >= area)[piece_of]
        numbers = np.cumsum(kept, dtype=np.int32) - 1
        vertices, normals, colors = (
            None if part is None else np.asarray(part).compress(kept, axis=0)
            for part in (points, self.normals, self.colors)
        )
        faces = numbers.take(faces.compress(kept.take(faces[:, 0]), axis=0))
        return Mesh(vertices, faces, normals, colors)

    def _face_areas(self) -> NDArray[Any]:
        """By coordinate and in parts that stay in the cache, which is five times as fast."""
        points, faces = np.asarray(self.vertices), np.asarray(self.faces)
        axes = np.ascontiguousarray(points.T, np.result_type(points, np.float32))
        areas = np.empty(len(faces), axes.dtype)
        for start in range(0, len(faces), _FACES_AT_ONCE):
            part = slice(start, start + _FACES_AT_ONCE)
            a, b, c = (axes.take(corner, axis=1) for corner in faces[part].T)
            (x, y, z), (u, v, w) = b - a, c - a
            squares = (y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2
            areas[part] = np.sqrt(squares) / 2
        return areas


def _components(count: int, first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """The component of each node of a graph, whose edges join `first` to `second`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return np.asarray(connected_components(edges, directed=False)[1])


def _clusters(points: NDArray[Any], faces: NDArray[Any], side: float) -> NDArray[Any]:
    """The component of each vertex, in the graph of cubes that touch or that share a face."""
    axes = np.ascontiguousarray(points.T)
    cubes = (axes - axes.min(axis=1, keepdims=True)) / side
    if not cubes.max() < _MOST_CUBES - 1:
        raise ValueError(f"gap={side:g} is too small for the mesh's extent, or that is not finite")
    x, y, z = cubes.astype(np.int64)
    keys, cube_of = np.unique(x + _MOST_CUBES * (y + _MOST_CUBES * z), return_inverse=True)
    steps = (np.array(list(np.ndindex(3, 3, 3))) - 1) @ _MOST_CUBES ** np.arange(3)
    wanted = keys[:, None] + steps
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    touching = np.nonzero(keys[found] == wanted)
    corners = cube_of.astype(np.int32).take(faces)
    spanning = corners[(corners[:, 0] != corners[:, 1]) | (corners[:, 1] != corners[:, 2])]
    first = np.concatenate([touching[0], spanning[:, :2].ravel()])
    second = np.concatenate([found[touching], spanning[:, 1:].ravel()])
    return _components(len(keys), first, second).take(cube_of)
