"""Filter weights, as people type and save them."""

import math
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from glimt.util.files import PathLike

LARGEST_FILE = 1 << 24  # bytes
_NUMBER = r"[+-]?(?:\d++\.?\d*+|\.\d+)(?:[eE][+-]?\d+)?"
_WEIGHT = re.compile(rf"({_NUMBER})f?(?:/({_NUMBER})f?)?")
_TYPOGRAPHY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", '"': None, "'": None})
_POINT = "write decimals with a point, and put a space after commas that separate weights"


def read_weights(path: PathLike) -> NDArray[np.float64]:
    if os.path.getsize(path) > LARGEST_FILE:
        raise ValueError(f"{os.fspath(path)} is over {LARGEST_FILE:,} bytes, the limit for weights")
    try:
        return parse_weights(Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{os.fspath(path)} is not UTF-8 text: save it as that") from None
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def parse_weights(text: str) -> NDArray[np.float64]:
    """Rows end at a line's end, a semicolon or a closing bracket; `#` starts a comment."""
    rows = [_weights_in(row, number) for number, row in enumerate(_rows_of(text), start=1)]
    if not rows:
        raise ValueError("there are no weights; give rows such as '1 2 1; 2 4 2; 1 2 1'")
    for number, row in enumerate(rows, start=1):
        if len(row) != len(rows[0]):
            raise ValueError(f"row {number} has {len(row)} weights, but row 1 has {len(rows[0])}")
    return np.array(rows)


def _without_titles(text: str) -> str:
    """Drops leading lines of words, such as a title, column names or a spreadsheet's `sep=`."""
    lines = text.splitlines()
    for first, line in enumerate(lines):
        cells = re.split(r"[\s,;\"\']+", line.strip())
        is_words = re.match(r"\W*[^\W\d]", line) and not re.search(
            r"(?i)\b(nan|inf)\b|[\[({]", line
        )
        numbers = sum(bool(_WEIGHT.fullmatch(cell)) for cell in cells)
        if any(cells) and not (is_words and numbers == 0):
            return "\n".join(lines[first:])
    return "\n".join(lines)


def _rows_of(text: str) -> list[str]:
    text = re.sub(
        r"#(?![A-Z/0]+[!?]|N/A).*|```.*", "", _without_titles(text).translate(_TYPOGRAPHY)
    )
    text = "/".join(part.strip(" \t") for part in text.split("/"))
    if is_nested := re.search(r"[\[({]\s*[\[({]", text):  # brackets mark the rows; lines may wrap
        text = " ".join(text.split())
    lines = [
        line.strip().rstrip(",; \t")
        for line in re.sub(r"[\])}][ \t,;]*|[\[({]", "\n", text).splitlines()
    ]
    lines = list(filter(None, lines))
    parts = [[part.strip() for part in line.split(";")] for line in lines]
    if len(lines) == 1 and len(parts[0]) > 1 and all(map(_WEIGHT.fullmatch, parts[0])):
        raise ValueError(
            f"{lines[0][:40]!r} could be a row or a column: separate a row's weights by spaces, "
            "and a column's by lines or as [[1], [2]]"
        )
    is_sheet = len(lines) > 1 and len(parts[0]) > 1  # as spreadsheets save in much of Europe
    if is_sheet and not any(re.search(r"\s", part) for line in parts for part in line):
        if any("," in line for line in lines):
            raise ValueError(f"commas between semicolons could be decimal commas: {_POINT}")
        return [line.replace(";", ",") for line in lines]
    rows = [part for line in parts for part in line if part]
    pairs = [re.fullmatch(r"[+-]?(\d+),\d+", row) for row in rows]
    # '1,2;3,4' is surely four weights, but one or three such rows, or a leading 0, leave doubt.
    if (
        rows
        and all(pairs)
        and not is_nested
        and (len(rows) != 2 or any(p and p[1] == "0" for p in pairs))
    ):
        raise ValueError(f"{rows[0]!r} could be one weight or two: {_POINT}")
    return rows


def _weights_in(row: str, number: int) -> list[float]:
    row = row.rstrip(", \t")
    tight = re.search(r"\d{1,9},\d{1,9}", row)
    if tight and (
        re.search(r"\d(\s+|,\s+)[+-]?\d+,\d|\d,\d+\s+[+-]?\d", row) or re.search(r",0\d", row)
    ):
        raise ValueError(f"in row {number}, {tight[0]!r} could hold a decimal comma: {_POINT}")
    return [_weight(cell, number) for cell in re.split(r"\s*,\s*|\s+", row)]


def _weight(cell: str, number: int) -> float:
    parts = _WEIGHT.fullmatch(cell)
    if parts is None:
        found = f"{cell[:40]!r}, which is not a number" if cell else "an empty place"
        raise ValueError(f"row {number} has {found}")
    divisor = float(parts[2] or 1)
    if not divisor or not math.isfinite(float(parts[1]) / divisor):
        raise ValueError(f"row {number} has {cell[:40]!r}, which is not finite")
    return float(parts[1]) / divisor
