"""The case table of marching cubes (Lorensen and Cline 1987), derived from the cube's faces.

Bits 0, 1 and 2 of a corner's number are its x, y and z. Bit c of a case says that corner c is
inside. An edge is 8 times its axis, plus its lower corner.

The surface crosses each face in segments that cut off the runs of inside corners. That depends on
the face's own corners alone, so two cubes agree on the face between them, even where it is
ambiguous, and the mesh has no cracks. The segments join into loops, which are triangulated.
"""

import functools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_ROW = 16  # as in neighborhood.h: the count of triangles, then up to five of three edges each


@functools.cache
def case_table() -> NDArray[np.uint8]:
    table = np.zeros((256, _ROW), np.uint8)
    for case in range(256):
        edges = [edge for loop in _loops(case) for edge in next(_triangulations(loop))]
        table[case, : len(edges) + 1] = len(edges) // 3, *edges
    return table


def _edge(corner: int, other: int) -> int:
    return 8 * ((corner ^ other).bit_length() - 1) + min(corner, other)


@functools.cache
def _faces() -> list[list[int]]:
    """Each face's corners, anticlockwise as seen from outside the cube."""
    faces = []
    for axis in range(3):
        u, v = 1 << (axis + 1) % 3, 1 << (axis + 2) % 3
        faces += [[0, v, u | v, u], [1 << axis | corner for corner in (0, u, u | v, v)]]
    return faces


def _loops(case: int) -> Iterator[list[int]]:
    """The edges that the surface crosses, anticlockwise as seen from outside the solid."""
    following = {}
    for face in _faces():
        inside = [case >> corner & 1 for corner in face]
        for first in range(4):
            if inside[first] and not inside[first - 1]:
                end = next(i % 4 for i in range(first, first + 4) if not inside[i % 4])
                following[_edge(face[first - 1], face[first])] = _edge(face[end - 1], face[end])
    while following:
        loop = [min(following)]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        yield loop


def _triangulations(loop: list[int]) -> Iterator[list[int]]:
    """Those with no diagonal in a face of the cube, where the next cube might lay the same one."""
    if len(loop) < 3:
        yield []
    for apex in range(1, len(loop) - 1):
        parts = loop[: apex + 1], loop[apex:]
        if not any(len(part) > 2 and _share_a_face(part[0], part[-1]) for part in parts):
            for before in _triangulations(parts[0]):
                for after in _triangulations(parts[1]):
                    yield [loop[0], loop[apex], loop[-1], *before, *after]


def _share_a_face(edge: int, other: int) -> bool:
    across = {0, 1, 2} - {edge // 8, other // 8}
    return any(not (edge ^ other) >> axis & 1 for axis in across)
