"""Between a `Cloud` and a table of columns, which every cloud file is."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.spatial.cloud import Cloud
from glimt.spatial.points import coordinate_type

Columns = Mapping[str, NDArray[Any]]
Records = NDArray[np.void]

POSITION, COLOR, NORMAL = ("x", "y", "z"), ("red", "green", "blue"), ("nx", "ny", "nz")
_SPELLINGS = {
    "x": "x posx positionx pointx xcoord xcoordinate points0 easting east",
    "y": "y posy positiony pointy ycoord ycoordinate points1 northing north",
    "z": "z posz positionz pointz zcoord zcoordinate points2",
    "height": "elevation elev height altitude alt",
    "red": "red r diffusered",
    "green": "green g diffusegreen",
    "blue": "blue b diffuseblue",
    "nx": "nx normalx normals0",
    "ny": "ny normaly normals1",
    "nz": "nz normalz normals2",
}
_NAMES = {spelling: name for name, line in _SPELLINGS.items() for spelling in line.split()}
UNIT = re.compile(r"\s{0,9}[(\[][^)\]]{0,99}[)\]]|_(?:m|mm|cm|ft)\b")
_MOST_COLUMNS = 16


def known_names(labels: Sequence[str]) -> list[str | None]:
    """Each label's standard name, whatever its case, punctuation and unit; or None."""
    names = [_NAMES.get(re.sub(r"[\W_]", "", UNIT.sub("", label.lower()))) for label in labels]
    height = None if "z" in names else "z"
    names = [height if name == "height" else name for name in names]
    if twice := [label for label, n in zip(labels, names, strict=True) if n and names.count(n) > 1]:
        raise ValueError(f"the columns {twice} mean the same: rename all but one")
    return names


def from_named(columns: Columns) -> Cloud:
    named = dict(zip(known_names(list(columns)), columns.values(), strict=True))
    if "x" not in named or "y" not in named:
        raise ValueError(f"it has the fields {list(columns)}, but no x and y")
    dimensions = 3 if "z" in named else 2

    def stacked(names: Sequence[str]) -> NDArray[Any] | None:
        if not all(name in named for name in names):
            return None
        return np.stack([np.ravel(named[name]) for name in names], axis=1)

    points, normals = (_floats(stacked(names[:dimensions])) for names in (POSITION, NORMAL))
    return Cloud(points, as_colors(stacked(COLOR)), normals)


def from_unnamed(table: NDArray[Any]) -> Cloud:
    """Positions come first. Three later columns are normals or colours if their values show it."""
    width = table.shape[1]
    if not 2 <= width <= _MOST_COLUMNS:
        raise ValueError(f"it has {width} columns; a cloud has a point a row: x, y and z")
    if width > 3 and len(table) > 2 and table[0, 0] % 1 == 0 and (np.diff(table[:, 0]) == 1).all():
        raise ValueError("its first column numbers the rows: remove it, or name x, y and z")
    found: dict[str, Any] = {}
    is_opaque = width == 7 and (table[:, -1] == 255).all()  # x y z r g b and alpha
    for end in range(width - is_opaque, 5, -3):
        triple = table[:, end - 3 : end]
        lengths = np.linalg.norm(triple, axis=1)
        if (lengths > 0).any() and (np.abs(lengths[lengths > 0] - 1) < 0.01).all():
            found["normals"] = _floats(triple)
        elif (triple == np.clip(np.rint(triple), 0, 255)).all():
            found["colors"] = triple.astype(np.uint8)
    return Cloud(_floats(table[:, :3]), **found)


def as_colors(values: NDArray[Any] | None) -> NDArray[np.uint8] | None:
    """uint8, from levels up to 255 or 65535, or from floats up to 1."""
    if values is None or values.dtype == np.uint8:
        return values
    largest = values.max(initial=0)
    if not (values.min(initial=0) >= 0 and largest <= 65535):
        raise ValueError(f"colours run from {values.min()} to {largest}; they must be 0 to 255")
    white = 65535 if largest > 255 else 1 if values.dtype.kind == "f" and largest <= 1 else 255
    return np.asarray(np.rint(values * (255 / white)), np.uint8)


def to_records(cloud: Cloud) -> Records:
    """A little-endian record a point, with the standard names."""
    parts = (
        (POSITION, _floats(cloud.points)),
        (NORMAL, _floats(cloud.normals)),
        (COLOR, as_colors(cloud.colors)),
    )
    columns = {
        name: column
        for names, values in parts
        if values is not None
        for name, column in zip(names, values.T, strict=False)
    }
    fields = [(name, column.dtype.newbyteorder("<")) for name, column in columns.items()]
    records = np.empty(len(cloud), fields)
    for name, column in columns.items():
        records[name] = column
    return records


def names_of(records: Records) -> tuple[str, ...]:
    return records.dtype.names or ()


def _floats(values: NDArray[Any] | None) -> NDArray[Any] | None:
    return None if values is None else np.ascontiguousarray(values, coordinate_type(values))
