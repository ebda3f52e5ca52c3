"""The Point Cloud Library's PCD files, from before version 0.5 to 0.7."""

import struct
import warnings
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.io import tables
from glimt.io.clouds.colors import unpacked
from glimt.io.clouds.columns import (
    Fields,
    from_fields,
    names_of,
    records_of,
    to_records,
    with_written_digits,
)
from glimt.io.clouds.headers import (
    binary_body,
    bytes_left,
    count_in,
    read_header,
    require_count,
    text_body,
)
from glimt.io.clouds.names import COLOR, NORMAL, Choice
from glimt.spatial.cloud import Cloud

_NORMAL_NAMES = dict(zip(NORMAL, ("normal_x", "normal_y", "normal_z"), strict=True))
_PACKED_COLORS = ("rgb", "rgba")
_PADDING = "_"
_TYPES = {"f2", "f4", "f8", *(f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8))}
_MOST_VALUES = 1 << 16  # of one point
_BEST_COMPRESSION = 88  # LZF's longest copy makes 264 bytes of 3
_PAGE = 4096  # bytes


class _Field(NamedTuple):
    label: str
    dtype: np.dtype[Any]
    values: int  # of each point

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize * self.values


def read_pcd(file: BinaryIO, choice: Choice) -> Cloud:
    lines = read_header(file, rb"DATA[ \t]++\w++", "PCD")
    header = {words[0].upper(): words[1:] for words in lines if words[1:]}
    fields, points, encoding = _fields_of(header), _points_of(header), header["DATA"][0].lower()
    if encoding == "ascii":
        blocks = _text_blocks(tables.Table(text_body(file, lines), 0, None), fields, points)
    elif encoding == "binary":
        blocks = _binary_blocks(file, fields, points)
    elif encoding == "binary_compressed":
        blocks = _compressed_blocks(file, fields, points)
    else:
        raise ValueError(f"its DATA is {encoding!r}, not ascii, binary or binary_compressed")

    scalars = [(field, block[:, 0]) for field, block in blocks if field.values == 1]
    plain = [(f, values) for f, values in scalars if f.label.lower() not in _PACKED_COLORS]
    columns: Fields = [(field.label, values) for field, values in plain]
    if encoding == "ascii":
        columns = with_written_digits(columns, [field.dtype for field, _ in plain])
    for field, block in blocks:
        if field.label.lower() in _PACKED_COLORS and field.values in (1, 3, 4):
            channels = unpacked(block[:, 0]) if field.values == 1 else block.T
            columns += zip(COLOR, channels, strict=False)
    return from_fields(columns, choice, _viewpoint_of(header))


def write_pcd(file: BinaryIO, cloud: Cloud) -> None:
    records = to_records(cloud)
    columns = {_NORMAL_NAMES.get(n, n): records[n] for n in names_of(records) if n not in COLOR}
    if COLOR[0] in names_of(records):
        red, green, blue = (records[name].astype(np.uint32) for name in COLOR)
        columns["rgb"] = (red << 16 | green << 8 | blue).view(np.float32)
    header = {
        "VERSION": ["0.7"],
        "FIELDS": columns,
        "SIZE": [column.itemsize for column in columns.values()],
        "TYPE": "F" * len(columns),
        "COUNT": "1" * len(columns),
        "WIDTH": [len(cloud)],
        "HEIGHT": [1],
        "VIEWPOINT": [*(cloud.viewpoint or (0, 0, 0)), 1, 0, 0, 0],
        "POINTS": [len(cloud)],
        "DATA": ["binary"],
    }
    for key, values in header.items():
        file.write(f"{key} {' '.join(map(str, values))}\n".encode())
    file.write(records_of(columns).tobytes())


def _fields_of(header: dict[str, list[str]]) -> list[_Field]:
    """The earliest files say COLUMNS, and hold one float32 in each."""
    labels = header.get("FIELDS") or header.get("COLUMNS")
    if not labels:
        raise ValueError("its header lacks FIELDS")
    usual = {"TYPE": "F", "SIZE": "4", "COUNT": "1"}
    described = [header.get(key, [word] * len(labels)) for key, word in usual.items()]
    fields = []
    for key, words in zip(usual, described, strict=True):
        if len(words) != len(labels):
            raise ValueError(f"its header has {len(labels)} FIELDS, but {len(words)} of {key}")
    for label, kind, size, count in zip(labels, *described, strict=True):
        if kind.lower() + size not in _TYPES:
            raise ValueError(
                f"its field {label!r} has TYPE {kind} and SIZE {size}, which PCD lacks"
            )
        fields.append(_Field(label, np.dtype(f"<{kind.lower()}{size}"), count_in(count, "a COUNT")))
    if not 0 < (values := sum(field.values for field in fields)) <= _MOST_VALUES:
        raise ValueError(f"it has {values:,} values a point; the limit is {_MOST_VALUES:,}")
    return fields


def _points_of(header: dict[str, list[str]]) -> int:
    if "POINTS" in header:
        return count_in(header["POINTS"][0], "POINTS")
    if "WIDTH" not in header:
        raise ValueError("its header lacks POINTS and WIDTH")
    return count_in(header["WIDTH"][0], "WIDTH") * count_in(header.get("HEIGHT", "1")[0], "HEIGHT")


def _viewpoint_of(header: dict[str, list[str]]) -> tuple[float, ...]:
    """Where the sensor stood, in the points' own frame. Its rotation follows, and is not needed."""
    words = header.get("VIEWPOINT", "000")[:3]
    try:
        x, y, z = map(float, words)
    except ValueError:
        raise ValueError(f"its VIEWPOINT starts with {words}, not three numbers") from None
    return (x, y, z) if np.isfinite([x, y, z]).all() else (0, 0, 0)


_Blocks = list[tuple[_Field, NDArray[Any]]]  # each (points, values)


def _unpadded(fields: list[_Field]) -> list[_Field]:
    """Text and compressed data leave the padding out, though some headers still list it."""
    return [field for field in fields if field.label != _PADDING]


def _text_blocks(table: tables.Table, fields: list[_Field], points: int) -> _Blocks:
    require_count(len(table), points)
    if points and len(table.cells(0)) == sum(field.values for field in _unpadded(fields)):
        fields = _unpadded(fields)
    ends = np.cumsum([field.values for field in fields])
    return list(
        zip(fields, np.split(table.numbers(width=ends[-1]), ends[:-1], axis=1), strict=True)
    )


def _binary_blocks(file: BinaryIO, fields: list[_Field], points: int) -> _Blocks:
    size, start, left = sum(field.nbytes for field in fields), file.tell(), bytes_left(file)
    require_count(min(left // size, points), points)
    body = binary_body(file, points * size)
    # Early versions start the points on the second page. Later ones keep that length, but start
    # them at once and pad the end.
    gap = _PAGE - start
    is_paged = left == gap + points * size and gap > 0 and not any(body[:gap]) and any(body[-gap:])
    if not is_paged and len(body[points * size :].strip(b"\0 \r\n")) > size:
        message = f"the header states {points:,} points, and the data after those is not read"
        warnings.warn(message, stacklevel=2)
    rows = np.frombuffer(body, np.uint8, points * size, gap if is_paged else 0).reshape(-1, size)
    ends = np.cumsum([field.nbytes for field in fields])
    parts = zip(fields, np.split(rows, ends[:-1], axis=1), strict=True)
    return [(field, part.view(field.dtype)) for field, part in parts if field.values]


def _compressed_blocks(file: BinaryIO, fields: list[_Field], points: int) -> _Blocks:
    """One LZF stream, which holds all values of the first field, then of the second, and so on."""
    import imagecodecs

    data: bytes | None = b""
    if points:
        left = bytes_left(file)
        packed, whole = struct.unpack("<II", file.read(8))
        if packed > left - 8 or whole > _BEST_COMPRESSION * packed:
            raise ValueError(f"it is cut short: {left:,} bytes follow its header")
        if whole == points * sum(field.nbytes for field in _unpadded(fields)):
            fields = _unpadded(fields)
        require_count(whole // sum(field.nbytes for field in fields), points)
        try:
            data = bytes(imagecodecs.lzf_decode(file.read(packed), out=whole))
        except imagecodecs.LzfError:
            data = None
        if data is None or len(data) != whole:
            raise ValueError("its compressed points are damaged or cut short")
    blocks, start = [], 0
    for field in fields:
        values = np.frombuffer(data or b"", field.dtype, points * field.values, start)
        blocks.append((field, values.reshape(points, field.values)))
        start += values.nbytes
    return blocks
