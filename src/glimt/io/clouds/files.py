"""Point cloud files, in the format that the suffix names."""

import csv
import os
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from glimt.io.clouds.arrays import read_npy, read_scan, write_npy
from glimt.io.clouds.colmap import is_colmap, read_colmap
from glimt.io.clouds.las import read_las
from glimt.io.clouds.names import Choice, checked_choice
from glimt.io.clouds.pcd import read_pcd, write_pcd
from glimt.io.clouds.ply import read_ply, write_ply
from glimt.io.clouds.text import read_text, write_pts, write_text
from glimt.io.tables import RowError
from glimt.runtime.interchange import plain_host, view_of
from glimt.spatial.cloud import Cloud
from glimt.util.files import PathLike, replacing

# What the libraries raise on a damaged file.
_DAMAGE = (ValueError, LookupError, TypeError, EOFError, RuntimeError, OverflowError)

T = TypeVar("T")
Writer = Callable[[BinaryIO, Cloud], None]
_READERS: dict[str, Callable[[BinaryIO, Choice], Cloud]] = {
    ".ply": read_ply,
    ".pcd": read_pcd,
    ".npy": read_npy,
    ".las": read_las,
    ".laz": read_las,
    ".bin": read_scan,
    ".pts": partial(read_text, is_pts=True),
    **dict.fromkeys((".csv", ".tsv", ".xyz", ".xyzn", ".xyzrgb", ".txt", ".asc"), read_text),
}
_WRITERS: dict[str, Writer] = {
    ".ply": write_ply,
    ".pcd": write_pcd,
    ".npy": write_npy,
    ".pts": write_pts,
    ".csv": partial(write_text, separator=","),
    ".tsv": partial(write_text, separator="\t"),
    **dict.fromkeys((".xyz", ".txt", ".asc"), partial(write_text, separator=" ")),
}
# Open3D's suffixes say what the columns are.
_IMPLIED_COLUMNS = {".xyzn": "x y z nx ny nz", ".xyzrgb": "x y z r g b"}


def read_cloud(
    path: PathLike, *, columns: str | Sequence[str] | Sequence[int] | None = None
) -> Cloud:
    """Read a PLY, PCD, LAS, LAZ, NPY or text file, a KITTI scan, or COLMAP's ``points3D``.

    Every point is kept, in the file's order: duplicates and NaN too. A mesh gives its vertices.

    Parameters
    ----------
    path : str or path
        The suffix gives the format.
    columns : str or sequence, optional
        What the columns are, where the file leaves doubt. Either a name for each in order, such as
        ``"id x y z r g b"``, or the file's own labels for x, y and z, or their positions from 0.

    Returns
    -------
    Cloud
        `points` are float32 or float64 as stored, and float64 from text and LAS; (N, 2) if the file
        has no z. `colors`, `normals` and `viewpoint` are None unless the file has them.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is not a cloud, or is damaged or cut short.
    """
    read = _for_suffix(path, _READERS)
    implied = _IMPLIED_COLUMNS.get(Path(path).suffix.lower())
    choice = checked_choice(implied if columns is None else columns)
    with open(path, "rb") as file:
        if columns is None and is_colmap(Path(path), file.peek()):
            return read_colmap(Path(path))
        try:
            if not file.peek(1):
                raise ValueError("it is empty")
            return read(file, choice)
        except (*_DAMAGE, struct.error, csv.Error) as error:
            cause = (
                str(error)
                if type(error) in (ValueError, RowError)
                else "it is damaged or cut short"
            )
            raise ValueError(f"cannot read the cloud {os.fspath(path)}: {cause}") from None
        except MemoryError:
            raise MemoryError(f"the cloud {os.fspath(path)} does not fit in memory") from None


def write_cloud(path: PathLike, cloud: Any, *, colors: Any = None, normals: Any = None) -> None:
    """Write a cloud, whole or not at all, in the format that the suffix names. No digit is lost.

    Parameters
    ----------
    cloud : Cloud, or (N, 3) array
        (N, 2) too, for NPY and text.
    colors, normals : (N, 3) arrays, optional
        In place of the cloud's own. Colours are uint8, or floats from 0 to 1.
    """
    write = cloud_writer(path)
    if not isinstance(cloud, Cloud):
        cloud = Cloud(view_of(cloud, "cloud"))
    parts = {
        "points": cloud.points,
        "colors": cloud.colors if colors is None else colors,
        "normals": cloud.normals if normals is None else normals,
    }
    on_host = {n: plain_host(view_of(p, n)) for n, p in parts.items() if p is not None}
    cloud = Cloud(**on_host, viewpoint=cloud.viewpoint)
    if cloud.points.shape[1] not in ((3,) if write in (write_ply, write_pcd) else (2, 3)):
        raise ValueError(f"the points have shape {cloud.points.shape}; they must be (N, 3)")
    with replacing(path) as file:
        write(file, cloud)


def cloud_writer(path: PathLike) -> Writer:
    return _for_suffix(path, _WRITERS)


def _for_suffix(path: PathLike, formats: Mapping[str, T]) -> T:
    suffix = Path(path).suffix.lower()
    if suffix not in formats:
        raise ValueError(f"{os.fspath(path)} must end in one of {', '.join(formats)}")
    return formats[suffix]
