"""Clouds that are bare arrays: NumPy's NPY, and the raw float32 scans of KITTI and nuScenes."""

from typing import BinaryIO

import numpy as np

from glimt.io.clouds.columns import from_fields, from_unnamed, names_of, to_records
from glimt.io.clouds.headers import bytes_left
from glimt.io.clouds.names import Choice
from glimt.spatial.cloud import Cloud

_FURTHEST = 1e5  # metres from a LiDAR
_ROWS_CHECKED = 10_000


def read_npy(file: BinaryIO, choice: Choice) -> Cloud:
    try:  # mapping checks the header against the file's length before anything is allocated
        stored = np.array(np.lib.format.open_memmap(file.name, "r"))
    except ValueError as error:
        raise ValueError(f"it is damaged, cut short or not NPY ({error})") from None
    if stored.dtype.names:
        return from_fields([(name, stored[name]) for name in stored.dtype.names], choice)
    if stored.ndim < 2 or stored.dtype.kind not in "iuf":
        raise ValueError(f"it holds {stored.dtype} of shape {stored.shape}, not (N, 3) numbers")
    return from_unnamed(stored.reshape(-1, stored.shape[-1]), choice)


def write_npy(file: BinaryIO, cloud: Cloud) -> None:
    """Bare points as a plain array; with more, as records, since the types differ."""
    records = to_records(cloud)
    names = names_of(records)
    np.save(file, np.stack([records[n] for n in names], axis=1) if len(names) <= 3 else records)


def read_scan(file: BinaryIO, choice: Choice) -> Cloud:
    """The file does not give its rows' width, so the fourth column must look like intensities."""
    usual = "x y z intensity ring" if file.name.lower().endswith(".pcd.bin") else "x y z intensity"
    names = usual.split() if choice is None else choice
    if "x" not in (str(name).lower() for name in names):
        raise ValueError(
            "it has no header, so columns= must name every column, such as 'x y z i t'"
        )
    size, width = bytes_left(file), len(names)
    refusal = ValueError(
        f"it is cut short, or not rows of the float32 {' '.join(map(str, names))}: name every "
        "column with columns= or --columns, such as 'x y z i t'"
    )
    if size % (4 * width):
        raise refusal
    if choice is None:
        first = np.fromfile(file, "<f4", _ROWS_CHECKED * width).reshape(-1, width)
        sizes = np.abs(first)
        is_odd = (sizes > _FURTHEST) | ((sizes > 0) & (sizes < 1e-30))  # other types' bits
        if is_odd.any() or not first.any() or ((first[:, 3] < 0) | (first[:, 3] > 255)).any():
            raise refusal
        file.seek(0)
    return from_unnamed(np.fromfile(file, "<f4").reshape(-1, width), names)
