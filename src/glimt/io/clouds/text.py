"""Clouds as text: XYZ, CSV and their kin."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from glimt.io.clouds.columns import (
    COLOR,
    UNIT,
    Records,
    from_named,
    from_unnamed,
    known_names,
    names_of,
)
from glimt.io.clouds.headers import require_count
from glimt.spatial.cloud import Cloud

_SEPARATORS = (";", "\t", "|", ",", None)  # None is any white space
_NUMBER = re.compile(r"[-+]?((\d++[.,]?\d*+|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(//|%|#(?!N/A|[A-Z/0]+[!?]))")  # but not a spreadsheet's #DIV/0!
_FILLER = ' \t;|,"\x1a'  # all that a spreadsheet's empty row holds
_LONGEST_PREAMBLE = 200
_LONGEST_LINE = 1 << 18  # characters


@dataclass(frozen=True)
class _Layout:
    start: int  # the first line of points, from 0
    separator: str | None
    names: list[str | None]  # of each column; None for one that is not read
    has_header: bool


def read_text(file: BinaryIO, *, is_counted: bool = False) -> Cloud:
    """`is_counted` if a number alone above the rows says how many there are."""
    lines = _lines_of(file)
    layout = _find_layout(lines)
    columns = _read_columns(lines, layout)
    if is_counted and layout.start and lines[layout.start - 1].strip().isdecimal():
        found, promised = len(next(iter(columns.values()))), int(lines[layout.start - 1])
        require_count(min(found, promised), promised)
    if layout.has_header:
        if "z" not in columns and None in layout.names:
            warnings.warn("no column is named z, so the points are 2-D", stacklevel=2)
        # Text has no types: colours written as whole numbers are levels, even if all are 0 or 1.
        colors = [name for name in COLOR if name in columns]
        row = _fields(lines[layout.start], layout.separator) if len(columns["x"]) else []
        written = [field for field, name in zip(row, layout.names, strict=False) if name in colors]
        if all(map(str.isdecimal, written)) and all(
            np.isin(columns[n], (0, 1)).all() for n in colors
        ):
            columns |= {name: columns[name].astype(np.uint8) for name in colors}
        return from_named(columns)
    return from_unnamed(np.stack(list(columns.values()), axis=1))


def write_text(file: BinaryIO, records: Records, separator: str) -> None:
    """Every digit that the type holds. Bare x, y and z get no header, as other readers expect."""
    names = names_of(records)
    text = io.TextIOWrapper(file, encoding="ascii", newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    if separator != " ":
        writer.writerow(names)
    elif len(names) > 3 or not len(records):
        writer.writerow(["#", *names])
    writer.writerows(zip(*(records[name] for name in names), strict=True))
    text.detach()


def _lines_of(file: BinaryIO) -> list[str]:
    """Stops at the first line that shows a file of another kind, however large."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    lines: list[str] = []
    try:
        while line := text.readline(_LONGEST_LINE + 1):
            if "\0" in line:
                raise ValueError("it holds zero bytes, so it is not UTF-8 text: save it as that")
            lines.append(line.removesuffix("\n").replace("\N{MINUS SIGN}", "-"))
            if len(lines[-1]) > _LONGEST_LINE:
                raise ValueError(f"line {len(lines)} is over {_LONGEST_LINE:,} characters long")
    finally:
        text.detach()
    return lines


def _fields(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [field.strip('"') for field in line.split()]
    return [field.strip() for field in next(csv.reader([line], delimiter=separator), [])]


def _holds_data(line: str) -> bool:
    return bool(line.strip(_FILLER)) and not _COMMENT.match(line)


def _find_layout(lines: list[str]) -> _Layout:
    """From the first line that names x and y, or that is a row of numbers."""
    numbers = range(min(len(lines), _LONGEST_PREAMBLE))
    layouts = filter(None, (_as_header(lines, n) or _as_first_row(lines, n) for n in numbers))
    first = next(layouts, None)
    if first is None:
        raise ValueError(
            f"its first {_LONGEST_PREAMBLE} lines have neither a header with x and y nor a row of "
            "numbers"
        )
    if first.has_header or not _has_words(lines[first.start], first.separator):
        return first
    # Numbers and words make a title, such as "2024 05 12 survey", if the rows look otherwise.
    second = next(layouts, first)
    if second.has_header:
        return second
    title, row = (_fields(lines[layout.start], second.separator) for layout in (first, second))
    is_as_wide = sum(map(bool, title)) == sum(map(bool, row))
    if is_as_wide or _has_words(lines[second.start], second.separator):
        return first
    warnings.warn(f"line {first.start + 1} is taken for a title, not a point", stacklevel=2)
    return second


def _has_words(line: str, separator: str | None) -> bool:
    return not all(map(_NUMBER.fullmatch, filter(None, _fields(line, separator))))


def _as_header(lines: list[str], number: int) -> _Layout | None:
    header = UNIT.sub("", lines[number].lstrip("#/% "))
    header = re.sub(r"^[^\W\d]+:\s", "", header)  # "Columns: x y z"
    later = [
        n for n in range(len(lines))[number + 1 :][:_LONGEST_PREAMBLE] if _holds_data(lines[n])
    ]
    if later and not re.search(r"\d|nan|inf|\bn/?a\b", lines[later[0]], re.IGNORECASE):
        del later[0]  # a row of units
    for separator in _SEPARATORS:
        names = known_names(_fields(header, separator))
        if "x" not in names or "y" not in names:
            continue
        if separator is None and None in names and "z" not in names:
            continue  # a title, such as "North East Survey"
        if not later:
            return _Layout(len(lines), separator, names, True)
        # A header in a comment is often spaced, whatever parts the rows.
        for between in (separator, *_SEPARATORS):
            row = _fields(lines[later[0]], between)
            if len(row) == len(names) or (len(row) > len(names) and not any(row[len(names) :])):
                return _Layout(later[0], between, names + [None] * (len(row) - len(names)), True)
        if None not in names:  # otherwise it is a title that mentions x and y
            below = lines[later[0]][:80]
            raise ValueError(f"line {number + 1} names {len(names)} columns, but {below!r} follows")
    return None


def _as_first_row(lines: list[str], number: int) -> _Layout | None:
    def share_of_numbers(separator: str | None) -> float:
        fields = list(filter(None, _fields(lines[number], separator)))
        count = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
        return count / len(fields) if count >= 2 else 0

    separator = max(_SEPARATORS, key=share_of_numbers)
    if not _holds_data(lines[number]) or not share_of_numbers(separator):
        return None
    fields = _fields(lines[number], separator)
    is_number = [bool(_NUMBER.fullmatch(field)) for field in fields]
    # A line that starts with a number may be a row, even if it is damaged further on.
    if not is_number[0] and share_of_numbers(separator) <= 0.5:
        return None
    _refuse_unknown_header(lines[:number], separator, len(fields))
    # A column that is empty here but filled below is no trailing separator.
    below = [_fields(line, separator) for line in lines[number : number + 50] if _holds_data(line)]
    filled = max(column for row in below for column, field in enumerate(row) if field) + 1
    wanted = [column < min(filled, 3) or is_number[column] for column in range(len(fields))]
    return _Layout(number, separator, [str(c) if w else None for c, w in enumerate(wanted)], False)


def _refuse_unknown_header(above: list[str], separator: str | None, width: int) -> None:
    """Under names that say nothing, the first three of more columns are only a guess."""
    last = next(filter(_holds_data, reversed(above)), "")
    labels = _fields(last, separator)
    is_header = all(labels) and sum(bool(_NUMBER.fullmatch(label)) for label in labels) < 2
    if separator is not None and len(labels) == width > 3 and is_header:
        raise ValueError(f"its columns are {labels}: name three of them x, y and z")


def _read_columns(lines: list[str], layout: _Layout) -> dict[str, NDArray[Any]]:
    rows = [n for n in range(layout.start, len(lines)) if _holds_data(lines[n])]
    wanted = {column: name for column, name in enumerate(layout.names) if name}
    if not rows:
        return {name: np.empty(0) for name in wanted.values()}
    # A comma within a number is a decimal one only if no number has a point.
    sample = [_fields(lines[n], layout.separator) for n in rows[:1000]]
    numbers = "".join(row[column] for row in sample for column in wanted if column < len(row))
    decimal_comma = "," in numbers and "." not in numbers
    current = rows[0]

    def tracked() -> Iterator[str]:
        nonlocal current
        for current in rows:
            yield lines[current]

    try:
        table = np.loadtxt(
            tracked(),
            [(f"f{i}", "f8" if name else "U1") for i, name in enumerate(layout.names)],
            comments=None,
            delimiter=layout.separator,
            quotechar='"',
            converters=dict.fromkeys(wanted, _with_decimal_comma) if decimal_comma else None,
            ndmin=1,
        )
    except ValueError:
        raise ValueError(f"line {current + 1} {_fault(lines[current], layout)}") from None
    if len(table) != len(rows):
        opened = next(n for n in rows if lines[n].count('"') % 2)
        raise ValueError(f"line {opened + 1} opens a quote that it does not close")
    _warn_of_commented_rows(lines, layout)
    return {name: table[f"f{column}"] for column, name in wanted.items()}


def _warn_of_commented_rows(lines: list[str], layout: _Layout) -> None:
    """A label such as #12 in the first column looks like a comment."""
    if layout.has_header and layout.names[0] is None:
        first = next((n for n, line in enumerate(lines) if re.match(r"#\d", line)), None)
        if first is not None:
            warnings.warn(
                f"line {first + 1} starts with #, so is skipped as a comment", stacklevel=2
            )


def _with_decimal_comma(field: str) -> float:
    return float(field.replace(",", "."))


def _fault(line: str, layout: _Layout) -> str:
    fields = _fields(line, layout.separator)
    if len(fields) != len(layout.names):
        return f"has {len(fields)} columns, not {len(layout.names)}: {line[:80]!r}"
    read = [field for field, name in zip(fields, layout.names, strict=True) if name]
    bad = next((f for f in read if "," in f or not _NUMBER.fullmatch(f)), line[:80])
    return f"has {bad!r} where a plain number such as -1234.5 or nan must be"
