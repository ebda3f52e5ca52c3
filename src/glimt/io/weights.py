"""Filter weights, as people type and save them: a table, or a matrix literal of some language."""

import re
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from glimt.image.filters.linear import LONGEST_WEIGHTS
from glimt.io import tables
from glimt.runtime.operation import MOST_VALUES
from glimt.util.files import PathLike

LARGEST_FILE = 1 << 24  # bytes
_NUMBER = r"[+-]?(?:\d++\.?\d*+|\.\d+)(?:[eE][+-]?\d+)?"
_WEIGHT = re.compile(rf"({_NUMBER})f?(?:/({_NUMBER})f?)?")
_TYPOGRAPHY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", '"': None, "'": None})
_POINT = "write decimals with a point, and put a space after commas that separate weights"


def read_weights(path: PathLike) -> NDArray[np.float64]:
    with tables.naming(Path(path)):
        return parse_weights(tables.read_text(Path(path), LARGEST_FILE))


def parse_weights(text: str) -> NDArray[np.float64]:
    """Rows end at a line's end, a semicolon or a closing bracket; `#` starts a comment."""
    text = _without_titles(tables.without_comments(re.sub(r"\r\n?", "\n", text)))
    if re.search(r"\]\.?'[\s;]*$", text) and "'[" not in text:
        raise ValueError("the ' at the end would transpose the weights: write them transposed")
    text = re.sub(r"(?<![ \t])[ \t]*+/[ \t]*+", "/", text.translate(_TYPOGRAPHY))
    _refuse_too_many(text)
    table = tables.Table([tables.with_commas(row) for row in _rows_of(text)], 0, ",")
    if not len(table):
        raise ValueError("there are no weights; give rows such as '1 2 1; 2 4 2; 1 2 1'")
    width = table.text(0).count(",") + 1
    if width > LONGEST_WEIGHTS:
        raise ValueError(f"row 1 has {width:,} weights; the limit is {LONGEST_WEIGHTS:,} a side")
    try:
        weights = table.numbers(convert=_weight if re.search(r"[/f]|[^\0-~]", text) else None)
    except tables.RowError as error:
        fault = f"{len(table.cells(error.row))} weights, but row 1 has {width}"
        if error.cell is not None:
            fault = (
                f"{error.cell[:40]!r}, which is not a number" if error.cell else "an empty place"
            )
        raise ValueError(f"row {error.row + 1} has {fault}") from None
    for row, column in np.argwhere(~np.isfinite(weights))[:1]:
        raise ValueError(
            f"row {row + 1} has {table.cells(row)[column][:40]!r}, which is not finite"
        )
    if re.match(r"0,1,2[\d,]*\n", text) and tables.numbers_its_columns(table.cells(0)):
        message = "the first row, 0,1,2, is taken for weights; if pandas wrote it, remove it"
        warnings.warn(message, stacklevel=1)
    return weights


def _without_titles(text: str) -> str:
    """Drops leading lines of words, such as a title, column names or a spreadsheet's `sep=`."""
    lines = text.split("\n", tables.MOST_TITLES)
    for first, line in enumerate(lines):
        cells = re.split(r"[\s,;\"']+", line[:1000])
        is_words = re.match(r"\W*[^\W\d]", line) and not re.search(r"[\[({]", line)
        if any(cells) and (not is_words or any(map(tables.is_value, cells))):
            above = lines[first - 1].replace('"', "") if first else ""
            if re.fullmatch(r"([,;\t][^,;\t]+)+", above) and re.match(r'"?[01]"?[,;\t]', line):
                raise ValueError(f"the first column, under {above[:40]!r}, numbers the rows")
            return "\n".join(lines[first:])
    return text


def _refuse_too_many(text: str) -> None:
    """Counted on the bytes, before a string is made for each."""
    is_part = np.ones(256, bool)
    is_part[list(b" \t\n,;|[](){}")] = False
    inside = is_part[np.frombuffer(f" {text}".encode(errors="replace"), np.uint8)]
    if (count := np.count_nonzero(inside[1:] > inside[:-1])) > MOST_VALUES:
        raise ValueError(f"there are {count:,} weights; the limit is {MOST_VALUES:,}")


def _rows_of(text: str) -> list[str]:
    if is_nested := re.search(r"[\[({]\s*[\[({]", text):  # brackets mark the rows; lines may wrap
        text = text.replace("\n", " ")
    elif negative := re.search(r"\([\d.]+\)[ \t,;]|[ \t,;]\([\d.]+\)", text):
        raise ValueError(f"{negative[0][:40]!r} could be a negative weight: write a minus sign")
    lines = _parts(r"[^\s,;\[\](){}][^\n\[\](){}]*|^[,;][^\n]*\d[^\n]*", text)
    lines = [line.rstrip(",; \t") for line in lines]
    if len(lines) == 1 and re.fullmatch(
        rf"{_WEIGHT.pattern}(\s*;\s*{_WEIGHT.pattern})++", lines[0]
    ):
        raise ValueError(
            f"{lines[0][:40]!r} could be a row or a column: separate a row's weights by spaces, "
            "and a column's by lines or as [[1], [2]]"
        )
    is_sheet = len(lines) > 1 and ";" in lines[0]  # as spreadsheets save in much of Europe
    if is_sheet and not any(re.search(r"[^\s;]\s+[^\s;]", line) for line in lines):
        if any("," in line for line in lines):
            raise ValueError(f"commas between semicolons could be decimal commas: {_POINT}")
        return lines
    rows = [row.strip() for row in _parts(r"[^\s;][^\n;]*", "\n".join(lines))]
    pairs = [re.fullmatch(r"[+-]?(\d+),\d+", row) for row in rows]
    # '1,2;3,4' is surely four weights, but one or three such rows, or a leading 0, leave doubt.
    if rows and all(pairs) and not is_nested:  # noqa: SIM102
        if len(rows) != 2 or any(pair and pair[1] == "0" for pair in pairs):
            raise ValueError(f"{rows[0]!r} could be one weight or two: {_POINT}")
    return rows


def _parts(pattern: str, text: str) -> list[str]:
    found = islice(re.finditer(pattern, text, re.MULTILINE), LONGEST_WEIGHTS + 1)
    parts = [part[0] for part in found]
    if len(parts) > LONGEST_WEIGHTS:
        raise ValueError(f"there are over {LONGEST_WEIGHTS:,} rows, the limit")
    return parts


def _weight(cell: str) -> float:
    """A fraction such as 1/9, or C's 0.5f."""
    parts = _WEIGHT.fullmatch(cell)
    if parts is None:
        raise ValueError(cell)
    divisor = float(parts[2] or 1)
    return float(parts[1]) / divisor if divisor else np.inf
