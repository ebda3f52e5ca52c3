"""PLY files (Turk 1994): the vertices of clouds, meshes and Gaussian splats."""

import struct
from array import array
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from glimt.io import tables
from glimt.io.clouds.colors import unpacked
from glimt.io.clouds.columns import Fields, from_fields, names_of, to_records, with_written_digits
from glimt.io.clouds.headers import binary_body, count_in, read_header, require_count, text_body
from glimt.io.clouds.names import COLOR, POSITION, Choice
from glimt.spatial.cloud import Cloud

_TYPES = {
    **dict(zip(("char", "short", "int"), ("i1", "i2", "i4"), strict=True)),
    **dict(zip(("uchar", "ushort", "uint"), ("u1", "u2", "u4"), strict=True)),
    **dict(zip(("half", "float", "double"), ("f2", "f4", "f8"), strict=True)),
    **{f"float{8 * n}": f"f{n}" for n in (2, 4, 8)},
    **{f"{sign}int{8 * n}": f"{sign or 'i'}{n}" for sign in ("", "u") for n in (1, 2, 4, 8)},
}
_TYPE_NAMES = {"f": "float", "d": "double", "B": "uchar"}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_UNSIGNED = {1: "B", 2: "H", 4: "I", 8: "Q"}  # struct's codes, by size
_SPLATS_PER_CHUNK = 256


class _Property(NamedTuple):
    label: str
    dtype: np.dtype[Any]
    length: np.dtype[Any] | None  # for a list, the type of the count before its values


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]

    @property
    def scalars(self) -> list[_Property]:
        return [each for each in self.properties if each.length is None]


def read_ply(file: BinaryIO, choice: Choice) -> Cloud:
    lines = read_header(file, b"end_header", "PLY")
    encoding, elements = _parsed(lines)
    names = [element.name for element in elements]
    if "vertex" not in names:
        raise ValueError("its header lists no vertices after the format")
    # Faces are passed over. PCL puts its sensor in an element after them, of which it has none.
    needed = names.index("vertex") + 1
    if "camera" in names and not any(e.rows for e in elements[needed : names.index("camera")]):
        needed = max(needed, names.index("camera") + 1)
    if encoding == "ascii":
        found = _text_elements(text_body(file, lines), elements, needed)
    else:
        least = sum(e.rows * (p.length or p.dtype).itemsize for e in elements for p in e.properties)
        found = _binary_elements(binary_body(file, least), elements, needed)

    vertices, camera = dict(found["vertex"]), dict(found.get("camera", ()))
    if "packed_position" in vertices and "chunk" in found:
        return _decompressed_splats(vertices, dict(found["chunk"]))
    fields = found["vertex"]
    for packed in vertices.keys() & {"rgb", "rgba"}:
        fields += zip(COLOR, unpacked(vertices[packed]), strict=True)
    viewpoint = [float(value) for axis in POSITION for value in camera.get(f"view_p{axis}", ())]
    has_viewpoint = len(viewpoint) == 3 and np.isfinite(viewpoint).all()
    return from_fields(fields, choice, viewpoint if has_viewpoint else None)


def write_ply(file: BinaryIO, cloud: Cloud, triangles: NDArray[Any] | None = None) -> None:
    records = to_records(cloud)
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(records)}"]
    header += [f"property {_TYPE_NAMES[records[n].dtype.char]} {n}" for n in names_of(records)]
    faces = np.empty(0 if triangles is None else len(triangles), "u1, (3,)<i4")
    if triangles is not None:
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        faces["f0"], faces["f1"] = 3, triangles
    file.write("\n".join([*header, "end_header\n"]).encode())
    file.write(records.tobytes())
    file.write(faces.tobytes())


def _parsed(lines: list[list[str]]) -> tuple[str, list[_Element]]:
    encoding, elements = "", list[_Element]()

    def dtype(word: str) -> np.dtype[Any]:
        if word.lower() not in _TYPES:
            raise ValueError(f"its header has a property of the unknown type {word[:40]!r}")
        return np.dtype(_BYTE_ORDERS[encoding] + _TYPES[word.lower()])

    for words in filter(None, lines):
        match words[0].lower(), *words[1:]:
            case "format", name, *_:
                encoding = name.lower()
                if encoding not in _BYTE_ORDERS:
                    raise ValueError(f"its format is {name!r}, not {' or '.join(_BYTE_ORDERS)}")
            case "element", name, count, *_ if encoding:
                elements.append(_Element(name.lower(), count_in(count, f"the {name} count"), []))
            case "property", "list", length, kind, *label if elements:
                elements[-1].properties.append(
                    _Property(" ".join(label), dtype(kind), dtype(length))
                )
            case "property", kind, *label if elements:
                elements[-1].properties.append(_Property(" ".join(label), dtype(kind), None))
    return encoding, elements


def _text_elements(lines: list[str], elements: list[_Element], needed: int) -> dict[str, Fields]:
    found, start = {}, 0
    filled = (index for index, line in enumerate(lines) if tables.holds_data(line))
    for element in elements[:needed]:
        is_last = element is elements[-1]  # rows past its count are an error, not dropped
        rows = list(filled if is_last else islice(filled, min(element.rows, len(lines))))
        require_count(len(rows), element.rows)
        own = [""] * start + lines[start : rows[-1] + 1 if rows else start]
        start, scalars = len(own), element.scalars
        if len(scalars) < len(element.properties):
            for index in rows:
                own[index] = _without_lists(own[index], element, index + 1)
        if scalars:
            table = tables.Table(own, 0, None).numbers(width=len(scalars))
            fields = [(each.label, values) for each, values in zip(scalars, table.T, strict=True)]
            types = [np.dtype("f8") if p.label in ("rgb", "rgba") else p.dtype for p in scalars]
            found[element.name] = with_written_digits(fields, types)
    return {"vertex": [], **found}


def _without_lists(line: str, element: _Element, number: int) -> str:
    words, place, kept = line.split(), 0, []
    for each in element.properties:
        word = words[place] if place < len(words) else ""
        if each.length is None:
            kept.append(word)
        place += 1 if each.length is None else 1 + int(word) if word.isdecimal() else len(words) + 1
    if place != len(words):
        raise ValueError(f"line {number} does not hold what the header lists: {line[:80]!r}")
    return " ".join(kept)


def _binary_elements(body: bytes, elements: list[_Element], needed: int) -> dict[str, Fields]:
    found, start = {}, 0
    for element in elements[:needed]:
        scalars = element.scalars
        if len(scalars) < len(element.properties):
            found[element.name], start = _gathered(body, start, element)
            continue
        record = np.dtype([(str(index), each.dtype) for index, each in enumerate(scalars)])
        fit = (len(body) - start) // record.itemsize if scalars else element.rows
        # Some writers end the file with a line break, which is less than a row.
        require_count(fit if element is elements[-1] else min(fit, element.rows), element.rows)
        rows: Any = np.frombuffer(body, record, element.rows, start) if scalars else None
        found[element.name] = [(p.label, rows[str(index)]) for index, p in enumerate(scalars)]
        start += element.rows * record.itemsize
    return found


def _gathered(body: bytes, start: int, element: _Element) -> tuple[Fields, int]:
    """The scalars of rows that hold lists, and their end. Only a walk finds where each row lies."""
    steps: list[tuple[int, Any, int, int]] = []
    offsets, run = [], 0  # a run is the scalars between two lists
    for each in element.properties:
        if each.length is None:
            offsets.append((len(steps), run))
            run += each.dtype.itemsize
        else:
            order = ">" if each.length.str[0] == ">" else "<"
            length = struct.Struct(order + _UNSIGNED[each.length.itemsize])
            steps.append((run, length.unpack_from, length.size, each.dtype.itemsize))
            run = 0
    least = run + sum(before + size for before, _, size, _ in steps)
    require_count(min((len(body) - start) // least, element.rows), element.rows)
    runs, place = array("q"), start
    for _ in range(element.rows):
        for before, unpack, size, item in steps:
            runs.append(place)
            place += before + size + item * unpack(body, place + before)[0]
        runs.append(place)
        place += run
    if place > len(body):
        raise ValueError("it is cut short")
    starts, data = np.reshape(runs, (-1, len(steps) + 1)), np.frombuffer(body, np.uint8)
    fields: Fields = []
    for each, (index, offset) in zip(element.scalars, offsets, strict=True):
        windows = sliding_window_view(data, each.dtype.itemsize) if element.rows else data[:0]
        fields.append((each.label, windows[starts[:, index] + offset].view(each.dtype).ravel()))
    return fields, place


def _decompressed_splats(vertices: dict[str, Any], chunks: dict[str, Any]) -> Cloud:
    """PlayCanvas's compressed splats: bit fields, as shares of the ranges of each chunk of 256."""
    chunk = np.arange(len(vertices["packed_position"])) // _SPLATS_PER_CHUNK

    def values(field: str, names: str, shifts: tuple[int, ...], bits: tuple[int, ...]) -> Any:
        masks = (1 << np.array(bits)) - 1
        shares: NDArray[Any] = (vertices[field][:, None].astype(np.int64) >> shifts & masks) / masks
        if f"min_{names[0]}" not in chunks:  # early files give colours no range
            return shares
        low, high = (
            np.stack([chunks[f"{e}_{n}"][chunk] for n in names], 1) for e in ("min", "max")
        )
        return low + shares * (high - low)

    points = values("packed_position", "xyz", (21, 11, 0), (11, 10, 11)).astype(np.float32)
    shades = values("packed_color", "rgb", (24, 16, 8), (8, 8, 8)).clip(0, 1)
    return Cloud(points, np.rint(255 * shades).astype(np.uint8))
