"""`glimt.Mesh`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.util import arguments
from glimt.util.public import public

_FLOAT32_GROWTH = (
    64  # of the coordinates; beyond it, a transform would cost over 6 of their 24 bits
)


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

    def without_small_pieces(self, area: float) -> "Mesh":
        """Without the connected components of under `area` square metres, as NumPy arrays."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        area = arguments.number("area", area, 0)
        faces, count = np.asarray(self.faces), len(self.vertices)
        ends = faces[:, :2].ravel(), faces[:, 1:].ravel()
        edges = coo_array((np.ones(len(ends[0]), bool), ends), (count, count))
        pieces, piece_of = connected_components(edges, directed=False)
        areas = np.bincount(piece_of[faces[:, 0]], self._face_areas(), pieces)
        kept = (areas >= area)[piece_of]
        numbers = np.cumsum(kept, dtype=np.int32) - 1
        vertices, normals, colors = (
            None if part is None else np.asarray(part)[kept]
            for part in (self.vertices, self.normals, self.colors)
        )
        return Mesh(vertices, numbers[faces[kept[faces[:, 0]]]], normals, colors)

    def _face_areas(self) -> NDArray[Any]:
        vertices = np.asarray(self.vertices)
        a, b, c = (vertices.take(corner, axis=0) for corner in np.asarray(self.faces).T)
        return np.asarray(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)
