"""Point cloud files: PLY through trimesh, PCD through pypcd4, NPY and text through NumPy."""

import csv
import os
import struct
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from glimt.io.atomic import PathLike, replacing
from glimt.io.cloud_columns import COLOR, NORMAL, from_named, from_unnamed, to_records
from glimt.io.cloud_text import read_text, write_text
from glimt.runtime.interchange import plain_host, view_of
from glimt.spatial.cloud import Cloud

Records = NDArray[np.void]

_PLY_TYPES = {"f": "float", "d": "double", "B": "uchar"}
_PCD_NORMAL = dict(zip(NORMAL, ("normal_x", "normal_y", "normal_z"), strict=True))
# What the libraries raise on a damaged file.
_DAMAGE = (ValueError, LookupError, TypeError, EOFError, RuntimeError, struct.error, csv.Error)


def read_cloud(path: PathLike) -> Cloud:
    """Read a ``.ply``, ``.pcd``, ``.npy``, ``.xyz``, ``.csv``, ``.tsv``, ``.txt``, ``.pts`` or
    ``.asc`` file.

    Every point is kept, in the file's order: duplicates and NaN too. A mesh gives its vertices.

    Returns
    -------
    Cloud
        `points` are float32 or float64 as stored, and float64 from text; (N, 2) if the file has no
        z. `colors` and `normals` are None unless the file has them.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is not a cloud, or is damaged or cut short.
    """
    read, _ = cloud_format(path)
    with open(path, "rb") as file:
        try:
            if not file.peek(1):
                raise ValueError("it is empty")
            return read(file)
        except _DAMAGE as error:
            cause = str(error) if type(error) is ValueError else "it is damaged or cut short"
            raise ValueError(f"cannot read the cloud {os.fspath(path)}: {cause}") from None


def write_cloud(path: PathLike, cloud: Any, *, colors: Any = None, normals: Any = None) -> None:
    """Write a cloud, whole or not at all, in the format that the suffix names. No digit is lost.

    Parameters
    ----------
    cloud : Cloud, or (N, 3) array
        (N, 2) too, for NPY and text.
    colors, normals : (N, 3) arrays, optional
        In place of the cloud's own. Colours are uint8, or floats from 0 to 1.
    """
    _, write = cloud_format(path)
    if not isinstance(cloud, Cloud):
        cloud = Cloud(view_of(cloud, "cloud"))
    parts = {
        "points": cloud.points,
        "colors": cloud.colors if colors is None else colors,
        "normals": cloud.normals if normals is None else normals,
    }
    cloud = Cloud(**{n: plain_host(view_of(p, n)) for n, p in parts.items() if p is not None})
    if cloud.points.shape[1] not in ((3,) if write in (_write_ply, _write_pcd) else (2, 3)):
        raise ValueError(f"the points have shape {cloud.points.shape}; they must be (N, 3)")
    records = to_records(cloud)
    with replacing(path) as file:
        write(file, records)


def cloud_format(
    path: PathLike,
) -> tuple[Callable[[Any], Cloud], Callable[[BinaryIO, Records], None]]:
    """The reader and the writer for a file's suffix."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(f"{os.fspath(path)} must end in one of {', '.join(_FORMATS)}")
    return _FORMATS[suffix]


def _read_ply(file: BinaryIO) -> Cloud:
    from trimesh.exchange.ply import load_ply

    try:
        loaded = load_ply(file, fix_texture=False, skip_materials=True)
    except ValueError as error:
        raise ValueError(f"it is damaged, cut short or not PLY ({error})") from None
    vertices = loaded["metadata"]["_ply_raw"]["vertex"]
    properties, count = vertices["properties"], vertices["length"]
    scalars = {name: kind for name, kind in properties.items() if "," not in kind}
    columns = {n: vertices["data"][n] if count else np.empty(0, k) for n, k in scalars.items()}
    if any(column.dtype == object for column in columns.values()):
        raise ValueError("its rows of vertices differ in length: it is damaged or cut short")
    _require_count(min(column.size for column in columns.values()), count)
    return from_named(columns)


def _write_ply(file: BinaryIO, records: Records) -> None:
    """trimesh's writer would narrow float64."""
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(records)}"]
    header += [f"property {_PLY_TYPES[records[n].dtype.char]} {n}" for n in _names(records)]
    file.write("\n".join([*header, "end_header\n"]).encode())
    file.write(records.tobytes())


def _read_pcd(file: Any) -> Cloud:
    from pypcd4 import PointCloud

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # NumPy's, for no rows
        try:
            stored = PointCloud.from_fileobj(file)
        except ValueError as error:
            detail = " ".join(str(error).split()[:20])
            raise ValueError(f"it is damaged, cut short or not PCD 0.7 ({detail})") from None
    records = np.atleast_1d(stored.pc_data)
    _require_count(len(records), stored.metadata.points)
    columns = {name: records[name] for name in _names(records)}
    for name in {"rgb", "rgba"} & set(columns):
        packed = np.ascontiguousarray(columns[name]).view(np.uint32)
        shifts = zip(COLOR, (16, 8, 0), strict=True)
        columns |= {color: (packed >> shift).astype(np.uint8) for color, shift in shifts}
    return from_named(columns)


def _write_pcd(file: BinaryIO, records: Records) -> None:
    from pypcd4 import PointCloud

    columns = {_PCD_NORMAL.get(n, n): records[n] for n in _names(records) if n not in COLOR}
    if COLOR[0] in _names(records):
        red, green, blue = (records[name].astype(np.uint32) for name in COLOR)
        columns["rgb"] = (red << 16 | green << 8 | blue).view(np.float32)
    types = [column.dtype for column in columns.values()]
    PointCloud.from_points(list(columns.values()), list(columns), types).save(file)


def _read_npy(file: BinaryIO) -> Cloud:
    stored = np.lib.format.read_array(file, allow_pickle=False)
    if stored.dtype.names:
        return from_named({name: stored[name] for name in stored.dtype.names})
    if stored.ndim < 2 or stored.dtype.kind not in "iuf":
        raise ValueError(f"it holds {stored.dtype} of shape {stored.shape}, not (N, 3) numbers")
    return from_unnamed(stored.reshape(-1, stored.shape[-1]))


def _write_npy(file: BinaryIO, records: Records) -> None:
    """Bare points as a plain array; with more, as records, since the types differ."""
    names = _names(records)
    np.save(file, np.stack([records[n] for n in names], axis=1) if len(names) <= 3 else records)


def _names(records: Records) -> tuple[str, ...]:
    return records.dtype.names or ()


def _require_count(found: int, promised: int) -> None:
    if found != promised:
        raise ValueError(f"its header promises {promised:,} points, but it holds {found:,}")


_FORMATS: dict[str, tuple[Callable[[Any], Cloud], Callable[[BinaryIO, Records], None]]] = {
    ".ply": (_read_ply, _write_ply),
    ".pcd": (_read_pcd, _write_pcd),
    ".npy": (_read_npy, _write_npy),
    ".csv": (read_text, partial(write_text, separator=",")),
    ".tsv": (read_text, partial(write_text, separator="\t")),
    **dict.fromkeys(
        (".xyz", ".txt", ".pts", ".asc"), (read_text, partial(write_text, separator=" "))
    ),
}
