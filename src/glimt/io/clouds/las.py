"""ASPRS LAS files and their compressed form LAZ, read through laspy."""

import struct
from importlib.util import find_spec
from typing import Any, BinaryIO

import numpy as np

from glimt.io.clouds.columns import from_fields
from glimt.io.clouds.headers import bytes_left, require_count
from glimt.io.clouds.names import COLOR, POSITION, Choice
from glimt.spatial.cloud import Cloud
from glimt.util.extras import how_to_install

_START = struct.Struct("<4s92xII")  # the signature, where the points begin, and how many VLRs
_VLR_HEADER = 54  # bytes
_AT_ONCE = 1 << 24  # bytes of points; a compressed file's count cannot be checked beforehand


def read_las(file: BinaryIO, choice: Choice) -> Cloud:
    """The points are float64, with the file's scale and offset applied."""
    import laspy

    size = bytes_left(file)
    signature, start, records = _START.unpack(file.read(_START.size).ljust(_START.size))
    if signature != b"LASF" or not records * _VLR_HEADER <= start <= size:
        raise ValueError("it has no whole LAS header, so it is cut short or not LAS")
    file.seek(0)
    try:
        reader = laspy.open(
            file, closefd=False, read_evlrs=False, laz_backend=laspy.LazBackend.Lazrs
        )
        header, stride = reader.header, reader.header.point_format.size
        if not header.are_points_compressed:
            # A writer that was not closed leaves the count at 0.
            held = ((header.start_of_first_evlr or size) - start) // stride
            fit = min((size - start) // stride, header.point_count)
            require_count(fit if header.point_count else max(held, 0), header.point_count)
        elif not find_spec("lazrs"):
            raise ImportError(f"LAZ files need lazrs: {how_to_install('laz')}")
        has = {*POSITION, *header.point_format.dimension_names}
        extras = [
            name for name in header.point_format.extra_dimension_names if "normal" in name.lower()
        ]
        parts: dict[str, list[Any]] = {n: [] for n in (*POSITION, *COLOR, *extras) if n in has}
        for chunk in reader.chunk_iterator(_AT_ONCE // stride):
            for name, pieces in parts.items():
                pieces.append(np.array(chunk[name]))
    except laspy.LaspyException as error:
        raise ValueError(f"it is damaged, cut short or not LAS ({error})") from None
    columns = {name: np.concatenate(pieces or [np.empty(0)]) for name, pieces in parts.items()}
    require_count(len(columns["x"]), header.point_count)
    if not any(columns[name].any() for name in COLOR if name in columns):
        columns = {name: values for name, values in columns.items() if name not in COLOR}
    return from_fields(list(columns.items()), choice)
