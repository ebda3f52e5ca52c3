"""PCD files, through pypcd4."""

import io
import struct
import warnings
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from glimt.io.clouds.columns import COLOR, NORMAL, Records, from_named, names_of
from glimt.io.clouds.headers import header_bytes, read_header, require_count, text_rows
from glimt.spatial.cloud import Cloud

_NORMAL_NAMES = dict(zip(NORMAL, ("normal_x", "normal_y", "normal_z"), strict=True))
_PACKED_COLORS = ("rgb", "rgba")
_MOST_VALUES = 1 << 16  # of one point
_BEST_COMPRESSION = 88  # LZF's longest copy makes 264 bytes of 3


def read_pcd(file: BinaryIO) -> Cloud:
    from pypcd4 import PointCloud

    tidy: Any = io.BytesIO(_tidied(file))
    try:
        stored = PointCloud.from_fileobj(tidy)
    except ValueError as error:
        detail = " ".join(str(error).split(";")[0].split()[:20])
        raise ValueError(f"it is damaged, cut short or not PCD 0.7 ({detail})") from None
    records = np.atleast_1d(stored.pc_data)
    require_count(len(records), stored.metadata.points)
    columns = {name: records[name] for name in names_of(records)}
    for name in columns.keys() & _PACKED_COLORS:
        packed, shifts = _packed(columns[name]), zip(COLOR, (16, 8, 0), strict=True)
        columns |= {color: (packed >> shift).astype(np.uint8) for color, shift in shifts}
    return from_named(columns)


def _tidied(file: BinaryIO) -> bytes:
    """pypcd4 allocates whatever a header claims, so the claims are checked here."""
    lines = read_header(file, rb"DATA[ \t]++\w++", "PCD")
    header = {key: values for key, *values in lines if not key.startswith("#")}
    if missing := [key for key in ("FIELDS", "SIZE", "TYPE", "POINTS") if not header.get(key)]:
        raise ValueError(f"its header lacks {' and '.join(missing)}")
    counts = [int(count) for count in header.setdefault("COUNT", ["1"] * len(header["FIELDS"]))]
    if sum(map(abs, counts)) > _MOST_VALUES:
        raise ValueError(f"it has {sum(counts):,} values a point; the limit is {_MOST_VALUES:,}")
    points, encoding = int(header["POINTS"][0]), header.pop("DATA")
    size = sum(int(each) * count for each, count in zip(header["SIZE"], counts, strict=False))
    if encoding == ["ascii"]:
        rows = text_rows(file)
        require_count(len(rows), points)
        body = b"\n".join(rows)
        for index, name in enumerate(header["FIELDS"]):
            if name in _PACKED_COLORS:  # float32 would round a packed integer
                header["TYPE"][index], header["SIZE"][index] = "F", "8"
    else:
        body = file.read()
        if encoding == ["binary"]:  # PCL pads the file
            require_count(min(len(body) // max(size, 1), points), points)
        elif points:
            packed, unpacked = struct.unpack_from("<II", body)
            if packed > len(body) - 8 or unpacked > _BEST_COMPRESSION * packed:
                raise ValueError(f"it is cut short: {len(body):,} bytes follow its header")
            require_count(unpacked // max(size, 1), points)
    lines = [[key, *values] for key, values in header.items()]
    return header_bytes([*lines, ["DATA", *encoding]]) + body


def _packed(values: NDArray[Any]) -> NDArray[Any]:
    """0xAARRGGBB. Text holds it as an integer, or as the float32 that has those bits."""
    if values.dtype != np.float64:
        return np.ascontiguousarray(values).view(np.uint32)
    if np.isnan(values).any():
        warnings.warn("some colours were saved as nan, and are read as black", stacklevel=2)
        values = np.where(np.isnan(values), 0, values)
    if ((values == np.rint(values)) & (np.abs(values) < 1 << 32)).all():
        return values.astype(np.int64)
    return values.astype(np.float32).view(np.uint32)


def write_pcd(file: BinaryIO, records: Records) -> None:
    from pypcd4 import PointCloud

    columns = {_NORMAL_NAMES.get(n, n): records[n] for n in names_of(records) if n not in COLOR}
    if COLOR[0] in names_of(records):
        red, green, blue = (records[name].astype(np.uint32) for name in COLOR)
        columns["rgb"] = (red << 16 | green << 8 | blue).view(np.float32)
    types = [column.dtype for column in columns.values()]
    PointCloud.from_points(list(columns.values()), list(columns), types).save(file)
