"""Clouds as text: XYZ, CSV, Leica's PTS and their kin."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from glimt.io import tables
from glimt.io.clouds.columns import (
    Records,
    from_names,
    from_unnamed,
    names_of,
    records_of,
    to_records,
)
from glimt.io.clouds.headers import require_count
from glimt.io.clouds.names import COLOR, HINT, NORMAL, UNIT, Choice, chosen_names, known_names
from glimt.spatial.cloud import Cloud

_UNITS = re.compile(
    r"\W*([cdkmuµ]?m|(milli|centi|kilo)?met(er|re)s?|ft|feet|in|px|pixels?|deg|float|double)?\W*",
    re.IGNORECASE,
)
_REMARK = re.compile(r'(?<=\d)\s++# [^"]*$')  # a comment after a row
_PTS_COLUMNS = ["x", "y", "z", "intensity", *COLOR]


def read_text(file: BinaryIO, choice: Choice, *, is_pts: bool = False) -> Cloud:
    """In a PTS file, a number alone on a line says how many rows follow."""
    lines = [_REMARK.sub("", line) if "# " in line else line for line in tables.read_lines(file)]
    promised = _take_counts(lines, len(lines)) if is_pts else 0
    header = _find_header(lines, choice)
    if header is None:
        table, labels = _unlabelled_table(lines, choice)
    else:
        below = [n for n in range(header, len(lines))[1 : tables.MOST_TITLES] if lines[n].strip()]
        promised += _take_counts(lines, below[0] + 1, header) if below else 0  # as CloudCompare's
        table, labels = _labelled_table(lines, header, choice)
    require_count(min(len(table), promised), promised)

    width = len(table.cells(0)) if len(table) else len(labels or ())
    if choice is not None:
        names = chosen_names(choice, labels and labels + [""] * (width - len(labels)), width)
    elif header is not None and labels is not None:
        names = known_names(labels) + [None] * (width - len(labels))
        if "z" not in names and None in names[: len(labels)]:
            warnings.warn(f"no column is named z, so the points are 2-D: {HINT}", stacklevel=2)
    else:
        cloud = _unnamed_cloud(table, labels, is_pts)
        if labels is None:
            _note_possible_labels(lines, table)
        return cloud
    wanted = {column: name for column, name in enumerate(names) if name}
    columns = dict(zip(wanted.values(), table.numbers(list(wanted), width=width).T, strict=True))
    _note_commented_rows(lines, names[0] is None)
    # Text has no types: colours written as whole numbers are levels, even if all are 0 or 1.
    written = [row[c] for row in table.sample() for c, name in wanted.items() if name in COLOR]
    levels = [name for name in COLOR if name in columns and np.isin(columns[name], (0, 1)).all()]
    if len(levels) == 3 and all(map(str.isdecimal, written)):
        columns |= {name: columns[name].astype(np.uint8) for name in levels}
    return from_names(list(columns), columns.values())


def write_text(file: BinaryIO, cloud: Cloud, separator: str) -> None:
    """Bare x, y and z with spaces get no header, as other readers expect."""
    records = to_records(cloud)
    is_bare = separator == " " and len(names_of(records)) <= 3 and len(records) > 0
    write_rows(file, records, separator, has_header=not is_bare)


def write_pts(file: BinaryIO, cloud: Cloud) -> None:
    """The count, then x y z, or x y z intensity red green blue. Any normals follow, by name."""
    records = to_records(cloud)
    columns = {name: records[name] for name in names_of(records)}
    if COLOR[0] in columns:
        columns["intensity"] = np.zeros(len(records), np.uint8)
    ordered = {name: columns[name] for name in (*_PTS_COLUMNS, *NORMAL) if name in columns}
    file.write(b"%d\n" % len(records))
    is_standard = list(ordered) in (_PTS_COLUMNS, _PTS_COLUMNS[:3]) and len(records) > 0
    write_rows(file, records_of(ordered), " ", has_header=not is_standard)


def write_rows(file: BinaryIO, records: Records, separator: str, has_header: bool = True) -> None:
    """Every digit that the types hold."""
    names = names_of(records)
    text = io.TextIOWrapper(file, encoding="ascii", newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    if has_header:
        writer.writerow(["#", *names] if separator == " " else names)
    writer.writerows(zip(*(records[name] for name in names), strict=True))
    text.detach()


def _take_counts(lines: list[str], stop: int, start: int = 0) -> int:
    """Blanks the lines that hold only a whole number, and returns their sum."""
    total = 0
    for index in range(start, stop):
        if len(lines[index]) < 50 and (count := lines[index].strip(" \t,;")).isdecimal():
            total, lines[index] = total + int(count), ""
    return total


def _labels_in(line: str, separator: str | None) -> list[str]:
    text = re.sub(r"^[^\W\d]+:\s", "", line.lstrip("#/% "))  # as in "# Columns: x y z"
    labels = tables.cells_of(text if separator else UNIT.sub("", text), separator)
    return labels[: max((index + 1 for index, label in enumerate(labels) if label), default=0)]


def _header_labels(line: str, choice: Choice) -> tuple[list[str], str | None] | None:
    """The labels and their separator, if the line names x and y or what columns= asks for."""
    asked = {each.casefold() if isinstance(each, str) else each for each in choice or [None]}
    for separator in tables.SEPARATORS:
        labels = _labels_in(line, separator)
        if asked <= {label.casefold() for label in labels}:
            return labels, separator
        names = known_names(labels)
        is_title = separator is None and None in names and "z" not in names  # "North East Survey"
        if "x" in names and "y" in names and not is_title:
            return labels, separator
    return None


def _find_header(lines: list[str], choice: Choice) -> int | None:
    """The last line above the rows that names their columns. It may be a comment."""
    rows = list(islice(tables.row_candidates(lines), 2))
    is_titled = len(rows) == 2 and tables.has_words(lines[rows[0]])  # as by "2024 05 12 survey"
    end = rows[is_titled] if rows else min(len(lines), tables.MOST_TITLES)
    for index in reversed(range(end)):
        if found := _header_labels(lines[index], choice):
            labels, own = found
            below = next(filter(tables.holds_data, lines[index + 1 : end + 3]), None)
            names = known_names(labels)
            # A line that only mentions x and y, and does not fit the rows, is a title.
            is_sure = None not in names or (
                "z" in names and own and tables.holds_data(lines[index])
            )
            is_counted = below is not None and below.strip(" \t,;").isdecimal()
            if is_sure or is_counted or _separator_below(labels, own, below) != "":
                return index
    return None


def _separator_below(labels: list[str], own: str | None, row: str | None) -> str | None:
    """One that gives the row a cell for each label, or "". A header in a comment has its own."""
    if row is None:
        return own
    for separator in (own, *tables.SEPARATORS):
        cells = tables.cells_of(row, separator)
        if len(cells) >= len(labels) and not any(cells[len(labels) :]):
            return separator
    return ""


def _labelled_table(
    lines: list[str], header: int, choice: Choice
) -> tuple[tables.Table, list[str]]:
    labels, own = _header_labels(lines[header], choice) or ([], None)
    first = next((n for n in range(header + 1, len(lines)) if tables.holds_data(lines[n])), None)
    separator = _separator_below(labels, own, None if first is None else lines[first])
    if first is None:
        return tables.Table(lines, len(lines), own), labels
    if separator == "":
        misfit = f"line {header + 1} names {len(labels)} columns, but {lines[first][:80]!r} follows"
        separator, width = own, len(tables.cells_of(lines[first], own))
        if width > len(labels) or any(known_names(labels)[width:]):
            raise ValueError(misfit)
        warnings.warn(f"{misfit}, so {labels[width:]} are taken to be missing", stacklevel=2)
        labels = labels[:width]
    cells = tables.cells_of(lines[first], separator)
    places = [c for c, name in zip(cells, known_names(labels), strict=False) if name in ("x", "y")]
    is_words = not any(map(tables.is_value, cells)) and not re.search(r"\d", "".join(places))
    if is_words and not all(map(_UNITS.fullmatch, places or cells)):
        message = f"line {first + 1} is taken for units, not a point: {lines[first][:80]!r}"
        warnings.warn(message, stacklevel=2)
    return tables.Table(lines, first + is_words, separator), labels


def _chosen_start(lines: list[str], choice: Sequence[Any]) -> tuple[int, str | None] | None:
    """The first line with numbers where columns= puts x and y, and its separator."""
    for index, line in enumerate(lines[: tables.MOST_TITLES]):
        for separator in tables.SEPARATORS if tables.holds_data(line) else ():
            cells = tables.cells_of(line, separator)
            with suppress(ValueError):
                names = chosen_names(choice, None, len(cells))
                if all(tables.is_value(cells[names.index(axis)]) for axis in "xy"):
                    return index, separator
    return None


def _unlabelled_table(lines: list[str], choice: Choice) -> tuple[tables.Table, list[str] | None]:
    """A table without x and y in a header, and any other labels right above its columns."""
    start, chosen = tables.first_row(lines), choice and _chosen_start(lines, choice)
    if chosen and (start is None or (chosen[0] < start and tables.has_words(lines[start]))):
        return tables.Table(lines, *chosen), None  # its rows are mostly words
    if start is None:
        raise ValueError(
            f"its first {tables.MOST_TITLES} lines have neither a header with x and y nor a row of "
            "numbers"
        )
    table = tables.Table(lines, start)
    cells, *later = table.sample()
    if later and tables.numbers_its_columns(cells[not cells[0] :]):
        shown = f"line {start + 1}, {lines[start][:40]!r},"
        if not cells[0] or all(re.search("[.,]", "".join(row)) for row in later):
            message = f"{shown} is taken for the header that pandas writes; as a point, write 0.0"
            warnings.warn(message, stacklevel=2)
            return tables.Table(lines, start + 1, table.separator), None if cells[0] else cells
        if table.separator is not None:
            warnings.warn(
                f"{shown} is taken for a point; if pandas wrote it, remove it", stacklevel=2
            )
    above = tables.line_above(lines, start)
    labels = [] if above is None else tables.cells_of(lines[above], table.separator)
    is_header = (
        len(labels) == len(cells) and all(labels[1:]) and not any(map(tables.is_value, labels))
    )
    return table, labels if is_header and table.separator is not None else None


def _unnamed_cloud(table: tables.Table, labels: list[str] | None, is_pts: bool) -> Cloud:
    cells = table.cells(0)
    is_indexed = labels is not None and tables.numbers_its_columns(labels[1:]) and not labels[0]
    if labels is not None and len(labels) > 3 and not is_indexed:
        raise ValueError(
            f"its columns are {labels} and its first row is {table.text(0)[:80]!r}: name three of "
            f"them x, y and z, or {HINT}"
        )
    if cells[0] and not tables.is_value(cells[0]) and len(cells) > 3:
        raise ValueError(f"line {table.line_number(0)} starts with {cells[0][:40]!r}: {HINT}")
    # A column that is empty here but filled below is no trailing separator.
    sample = table.sample(50)
    filled = max(column for row in sample for column, cell in enumerate(row) if cell) + 1
    # To pass over a column for a gap in its first row would drop or shift colours and normals.
    numeric = Counter(c for row in sample for c, cell in enumerate(row) if tables.is_number(cell))
    wanted = [
        c
        for c, cell in enumerate(cells)
        if c < min(filled, 3)
        or tables.is_number(cell)
        or (filled >= 6 and 2 * numeric[c] > len(sample))
    ]
    values: NDArray[Any] = table.numbers(wanted[is_indexed:])
    if is_pts and len(wanted) == 7 and values[:, 4:].min() >= 0 and (values[:, 4:] % 1 == 0).all():
        return from_names(
            known_names(_PTS_COLUMNS), [*values.T[:4], *values.T[4:].astype(np.int64)]
        )
    return from_unnamed(values)


def _note_possible_labels(lines: list[str], table: tables.Table) -> None:
    """A comment, or words between spaces, may be a title even with a word for each column."""
    width, above = len(table.cells(0)), lines[: table.line_number(0) - 1]
    line = next((line for line in reversed(above) if line.strip()), "")
    for labels in (_labels_in(line, separator) for separator in (table.separator, None)):
        if len(labels) == width > 3 and not any(map(tables.is_value, labels)):
            message = (
                f"{line[:80]!r} names no x and y, so the first three columns are taken for the "
                f"points (the first row is {table.text(0)[:80]!r}): {HINT}"
            )
            warnings.warn(message, stacklevel=2)
            return


def _note_commented_rows(lines: list[str], starts_with_label: bool) -> None:
    """A label such as #12 in the first column looks like a comment."""
    marked = (index for index, line in enumerate(lines) if line[:1] == "#" and line[1:2].isdigit())
    if starts_with_label and (first := next(marked, None)) is not None:
        warnings.warn(f"line {first + 1} starts with #, so is skipped as a comment", stacklevel=2)
