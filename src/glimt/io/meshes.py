"""Mesh files: PLY, OBJ and binary glTF."""

import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from glimt.io.clouds.colors import as_colors
from glimt.io.clouds.ply import write_ply
from glimt.runtime.interchange import plain_host, view_of
from glimt.spatial.cloud import Cloud
from glimt.spatial.mesh import Mesh
from glimt.util.files import PathLike, replacing

SUFFIXES = ".ply", ".obj", ".glb"


def write_mesh(path: PathLike, mesh: Mesh) -> None:
    """Write a mesh, whole or not at all, as the PLY, OBJ or GLB that the suffix names.

    Vertices keep their order, axes, normals and colours. PLY loses no digit, and OBJ has eight
    decimals. GLB holds float32, so float64 vertices are stored about their middle, which becomes
    the translation of the mesh's node.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"{os.fspath(path)} must end in one of {', '.join(SUFFIXES)}")
    if not isinstance(mesh, Mesh):
        raise TypeError(
            f"mesh is a {type(mesh).__name__}; it must be a glimt.Mesh, as from volume.mesh()"
        )
    points, faces, normals, colors = (
        None if getattr(mesh, name) is None else plain_host(view_of(getattr(mesh, name), name))
        for name in ("vertices", "faces", "normals", "colors")
    )
    vertices = Cloud(points, as_colors(colors), normals)
    assert faces is not None
    is_integer = faces.dtype.kind in "iu"
    if len(faces) and not (is_integer and 0 <= faces.min() <= faces.max() < len(vertices)):
        raise ValueError(
            f"faces are {faces.dtype} from {faces.min()} to {faces.max()}; they must be integers "
            f"from 0 to {len(vertices) - 1}"
        )
    with replacing(path) as file:
        if suffix == ".ply":
            write_ply(file, vertices, faces)  # trimesh would round float64
        else:
            _write_with_trimesh(file, vertices, faces, suffix[1:])


def _write_with_trimesh(file: BinaryIO, vertices: Cloud, faces: NDArray[Any], kind: str) -> None:
    import trimesh

    if not len(faces):
        raise ValueError(f"the mesh has no faces, which {kind.upper()} cannot hold: write a PLY")
    points, placement = vertices.points, np.eye(4)
    if kind == "glb" and points.dtype == np.float64:
        placement[:3, 3] = (points.min(axis=0) + points.max(axis=0)) / 2
    mesh = trimesh.Trimesh(
        points - placement[:3, 3],
        faces,
        vertex_normals=vertices.normals,
        vertex_colors=vertices.colors,
        process=False,
    )
    has_normals = vertices.normals is not None
    if kind == "obj":
        mesh.export(file, kind, include_normals=has_normals, header=None)
    else:
        scene = trimesh.Scene()
        scene.add_geometry(mesh, transform=placement)
        scene.export(file, kind, include_normals=has_normals)
