"""Between a `Cloud` and a table of columns, which every cloud file is."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.io.clouds.colors import as_colors, from_harmonics
from glimt.io.clouds.names import (
    COLOR,
    HARMONIC,
    HINT,
    NORMAL,
    POSITION,
    Choice,
    Names,
    chosen_names,
    known_names,
)
from glimt.spatial.cloud import Cloud
from glimt.spatial.points import coordinate_type

Fields = list[tuple[str, NDArray[Any]]]  # each column's label and values
Records = NDArray[np.void]

_MOST_UNNAMED = 16
_EARLIEST_CLOCK = 1e8  # Unix and GPS times lie above this, and map coordinates in metres below


def from_fields(fields: Fields, choice: Choice = None, viewpoint: Any = None) -> Cloud:
    labels = [label for label, _ in fields]
    names = known_names(labels) if choice is None else chosen_names(choice, labels, len(labels))
    if "x" not in names or "y" not in names:
        raise ValueError(f"it has the fields {labels}, but no x and y: {HINT}")
    return from_names(names, [values for _, values in fields], viewpoint)


def from_names(names: Names, columns: Iterable[NDArray[Any]], viewpoint: Any = None) -> Cloud:
    named = dict(zip(names, columns, strict=True))
    dimensions = 3 if "z" in named else 2

    def stacked(group: Sequence[str]) -> NDArray[Any] | None:
        if not all(name in named for name in group):
            return None
        return np.stack([np.ravel(named[name]) for name in group], axis=1)

    points, normals = (_floats(stacked(group[:dimensions])) for group in (POSITION, NORMAL))
    if normals is not None and len(normals) and not normals.any():
        normals = None  # Gaussian splatting writes zeros in their place
    colors, harmonics = as_colors(stacked(COLOR)), stacked(HARMONIC)
    if colors is None and harmonics is not None:
        colors = from_harmonics(harmonics)
    if colors is None and len(have := [name for name in COLOR if name in named]) > 1:
        warnings.warn(f"only {' and '.join(have)} are given, so no colour is read", stacklevel=2)
    has_viewpoint = viewpoint is not None and any(viewpoint)
    return Cloud(points, colors, normals, viewpoint[:dimensions] if has_viewpoint else None)


def from_unnamed(table: NDArray[Any], choice: Choice = None) -> Cloud:
    """Positions come first. Three later columns are normals or colours if their values show it."""
    width = table.shape[1]
    if choice is not None:
        return from_names(chosen_names(choice, None, width), table.T)
    if not 2 <= width <= _MOST_UNNAMED:
        raise ValueError(f"it has {width} columns; a cloud has a point a row: x, y and z")
    shown = "the first row is " + " ".join(f"{value:.10g}" for value in table[:1].ravel())
    if _starts_with_numbering(table):
        raise ValueError(f"its first column numbers the rows, it seems ({shown}): {HINT}")
    if _starts_with_times(table):
        raise ValueError(f"its first column holds timestamps, it seems ({shown}): {HINT}")
    found: dict[str, Any] = {}
    used: set[int] = set()
    is_opaque = width == 7 and (table[:, -1] == 255).all()  # x y z r g b and alpha
    for start in range(width - is_opaque - 3, 2, -3):
        triple = table[:, start : start + 3]
        if _are_normals(triple):
            found["normals"] = _floats(triple)
            used |= {start, start + 1, start + 2}
        elif _are_levels(triple):
            found["colors"], taken = triple.astype(np.uint8), start
    for start in range(3, width - is_opaque - 2):
        triple, is_free = table[:, start : start + 3], used.isdisjoint(range(start, start + 3))
        if is_free and "normals" not in found and len(table) and _are_normals(triple):
            doubt = "could be normals, which are not read"
        elif is_free and len(table) and _could_be_colors(triple) and "colors" not in found:
            doubt = "could be colours, which are not read"
        elif is_free and len(table) and _are_levels(triple) and start != taken:
            doubt = f"could be the colours, but {taken + 1} to {taken + 3} are taken for them"
        else:
            continue
        message = f"columns {start + 1} to {start + 3} {doubt} ({shown}): {HINT}"
        warnings.warn(message, stacklevel=2)
        break
    return Cloud(_floats(table[:, :3]), **found)


def with_written_digits(fields: Fields, types: Sequence[np.dtype[Any]]) -> Fields:
    """Text, read as float64, in the types that its header declares, unless that loses precision.

    Programs declare `float` for map coordinates too, which float32 holds to half a metre.
    """
    with np.errstate(all="ignore"):
        typed = [values.astype(kind) for (_, values), kind in zip(fields, types, strict=True)]
    names = known_names([label for label, _ in fields])
    errors, extents = {}, {}
    for index, (name, (_, values)) in enumerate(zip(names, fields, strict=True)):
        finite = values[np.isfinite(values)] if name in POSITION else values[:0]
        if types[index].kind != "f" and not np.array_equal(typed[index], values):
            typed[index] = values
        elif len(finite):
            errors[name] = np.abs(typed[index][np.isfinite(values)] - finite).max()
            extents[name] = np.ptp(finite)
    across = max(extents.get("x", 0), extents.get("y", 0))
    is_coarse = max(errors.values(), default=0) > 1e-3  # a millimetre, if the unit is the metre
    is_coarse |= max(errors.get("x", 0), errors.get("y", 0)) > 1e-5 * across > 0
    return [
        (label, values if is_coarse and name in POSITION else narrow)
        for name, (label, values), narrow in zip(names, fields, typed, strict=True)
    ]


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
    return records_of(columns)


def records_of(columns: dict[str, NDArray[Any]]) -> Records:
    fields = [(name, column.dtype.newbyteorder("<")) for name, column in columns.items()]
    records = np.empty(len(columns["x"]), fields)
    for name, column in columns.items():
        records[name] = column
    return records


def names_of(records: Records) -> tuple[str, ...]:
    return records.dtype.names or ()


def _starts_with_numbering(table: NDArray[Any]) -> bool:
    """Whole numbers that count up by one, or that never repeat while the next two have decimals."""
    first = table[:, 0]
    with np.errstate(invalid="ignore"):
        if table.shape[1] < 4 or len(table) < 3 or (first % 1 != 0).any():
            return False
        have_decimals = (table[:, 1:3] % 1 > 0).any(axis=0).all()
    return bool(
        (np.diff(first) == 1).all() or (have_decimals and len(np.unique(first)) == len(first))
    )


def _starts_with_times(table: NDArray[Any]) -> bool:
    """A clock's readings, beside coordinates that are far smaller."""
    if table.shape[1] < 4 or not len(table):
        return False
    return bool((table[:, 0] > np.maximum(_EARLIEST_CLOCK, 50 * np.abs(table[:, 1]))).all())


def _are_normals(triple: NDArray[Any]) -> bool:
    lengths = np.linalg.norm(triple, axis=1)
    return bool((lengths > 0).any() and (np.abs(lengths[lengths > 0] - 1) < 0.01).all())


def _are_levels(triple: NDArray[Any], white: int = 255) -> bool:
    return bool((triple == np.clip(np.rint(triple), 0, white)).all())


def _could_be_colors(triple: NDArray[Any]) -> bool:
    return _are_levels(triple, 65535) or bool(((triple >= 0) & (triple <= 1)).all())


def _floats(values: NDArray[Any] | None) -> NDArray[Any] | None:
    return None if values is None else np.ascontiguousarray(values, coordinate_type(values))
