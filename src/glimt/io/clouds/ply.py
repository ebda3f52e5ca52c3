"""PLY files, read through trimesh."""

import io
import itertools
from typing import BinaryIO

import numpy as np

from glimt.io.clouds.columns import Records, from_named, names_of
from glimt.io.clouds.headers import header_bytes, read_header, require_count, text_rows
from glimt.spatial.cloud import Cloud

_TYPE_NAMES = {"f": "float", "d": "double", "B": "uchar"}
_NUMPY_NAMES = {"char": "i1", "uchar": "u1", "int": "i4", "uint": "u4", "float": "f4"}


def read_ply(file: BinaryIO) -> Cloud:
    from trimesh.exchange.ply import load_ply

    tidy = _tidied(file)
    try:
        loaded = load_ply(io.BytesIO(tidy), fix_texture=False, skip_materials=True)
    except ValueError as error:
        raise ValueError(f"it is damaged, cut short or not PLY ({error})") from None
    vertices = loaded["metadata"]["_ply_raw"]["vertex"]
    properties, count = vertices["properties"], vertices["length"]
    scalars = {name: kind for name, kind in properties.items() if "," not in kind}
    columns = {n: vertices["data"][n] if count else np.empty(0, k) for n, k in scalars.items()}
    if any(column.dtype == object for column in columns.values()):
        raise ValueError("its rows of vertices differ in length: it is damaged or cut short")
    require_count(min(column.size for column in columns.values()), count)
    return from_named(columns)


def _tidied(file: BinaryIO) -> bytes:
    """Without comments, and without faces, which trimesh refuses if their sizes differ."""
    lines = read_header(file, b"end_header", "PLY")
    header = [w for w in lines if w[0].lower() in ("ply", "format", "element", "property")]
    if ["element", "vertex"] not in (words[:2] for words in header[2:]):
        raise ValueError("its header lists no vertices after the format")
    _, (_, encoding, *_), (_, first_element, length), *rest = header
    properties = list(itertools.takewhile(lambda words: words[0] == "property", rest))
    rows = text_rows(file) if encoding == "ascii" else None
    if first_element != "vertex" or any(words[1] == "list" for words in properties):
        body = file.read() if rows is None else b"\n".join(rows)
        return header_bytes([*header, ["end_header"]]) + body

    count, has_more = int(length), len(properties) < len(rest)
    if rows is None:
        size = sum(np.dtype(_NUMPY_NAMES.get(kind, kind)).itemsize for _, kind, _ in properties)
        body = file.read()[: count * size if has_more else None]
        require_count(len(body) // max(size, 1), count)
        body = body[: count * size]  # some writers end the file with a line break
    else:
        rows = rows[: count if has_more else None]
        require_count(len(rows), count)
        body = b"\n".join(rows)
    return header_bytes([*header[:3], *properties, ["end_header"]]) + body


def write_ply(file: BinaryIO, records: Records) -> None:
    """trimesh's writer would narrow float64."""
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(records)}"]
    header += [f"property {_TYPE_NAMES[records[n].dtype.char]} {n}" for n in names_of(records)]
    file.write("\n".join([*header, "end_header\n"]).encode())
    file.write(records.tobytes())
