"""Point cloud files, in the format that the suffix names."""

import csv
import os
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from glimt.io.clouds.columns import Records, from_named, from_unnamed, names_of, to_records
from glimt.io.clouds.pcd import read_pcd, write_pcd
from glimt.io.clouds.ply import read_ply, write_ply
from glimt.io.clouds.text import read_text, write_text
from glimt.runtime.interchange import plain_host, view_of
from glimt.spatial.cloud import Cloud
from glimt.util.files import PathLike, replacing

# What the libraries raise on a damaged file.
_DAMAGE = (ValueError, LookupError, TypeError, EOFError, RuntimeError, OverflowError)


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
        except (*_DAMAGE, struct.error, csv.Error) as error:
            cause = str(error) if type(error) is ValueError else "it is damaged or cut short"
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
    _, write = cloud_format(path)
    if not isinstance(cloud, Cloud):
        cloud = Cloud(view_of(cloud, "cloud"))
    parts = {
        "points": cloud.points,
        "colors": cloud.colors if colors is None else colors,
        "normals": cloud.normals if normals is None else normals,
    }
    cloud = Cloud(**{n: plain_host(view_of(p, n)) for n, p in parts.items() if p is not None})
    if cloud.points.shape[1] not in ((3,) if write in (write_ply, write_pcd) else (2, 3)):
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


def _read_npy(file: BinaryIO) -> Cloud:
    try:  # mapping checks the header against the file's length before anything is allocated
        stored = np.array(np.lib.format.open_memmap(file.name, "r"))
    except ValueError as error:
        raise ValueError(f"it is damaged, cut short or not NPY ({error})") from None
    if stored.dtype.names:
        return from_named({name: stored[name] for name in stored.dtype.names})
    if stored.ndim < 2 or stored.dtype.kind not in "iuf":
        raise ValueError(f"it holds {stored.dtype} of shape {stored.shape}, not (N, 3) numbers")
    return from_unnamed(stored.reshape(-1, stored.shape[-1]))


def _write_npy(file: BinaryIO, records: Records) -> None:
    """Bare points as a plain array; with more, as records, since the types differ."""
    names = names_of(records)
    np.save(file, np.stack([records[n] for n in names], axis=1) if len(names) <= 3 else records)


_write_spaced = partial(write_text, separator=" ")
_FORMATS: dict[str, tuple[Callable[[Any], Cloud], Callable[[BinaryIO, Records], None]]] = {
    ".ply": (read_ply, write_ply),
    ".pcd": (read_pcd, write_pcd),
    ".npy": (_read_npy, _write_npy),
    ".csv": (read_text, partial(write_text, separator=",")),
    ".tsv": (read_text, partial(write_text, separator="\t")),
    ".xyz": (read_text, _write_spaced),
    ".txt": (read_text, _write_spaced),
    ".pts": (partial(read_text, is_counted=True), _write_spaced),
    ".asc": (read_text, _write_spaced),
}
