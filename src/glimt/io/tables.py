"""Small text tables, as recordings' index, pose and calibration files hold them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

LARGEST_FILE = 1 << 28  # bytes
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*[,;|]\s*|\s+")
_DECIMAL_COMMA = re.compile(r"^[^a-df-z.]*(\d,\d+(e.\d+)?[\s;|]+-?\d|\d[\s;|]+-?\d+,\d)", re.I)
_FILLER = " \t,;|[]\x1a"


def text_of(path: Path) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{path} is over {LARGEST_FILE:,} bytes, the limit")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text: save it as that")
    return text


def rows_of(path: Path, most_splits: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and fields. Rows start with a number; titles are dropped."""
    has_begun = False
    for number, line in enumerate(text_of(path).splitlines(), start=1):
        line = re.sub(r"(^|\s)(#(?![A-Z/0]+[!?]|N/A)|//|%).*|[\"']", "", line).strip(_FILLER)
        if _DECIMAL_COMMA.search(line):
            raise ValueError(f"{path}, line {number}: write its numbers with a decimal point")
        fields = _SEPARATOR.split(line.replace("\N{MINUS SIGN}", "-"), most_splits)
        has_begun = has_begun or bool(re.match(r"[-+.]*\d|-?inf$|nan$", fields[0], re.IGNORECASE))
        if line and has_begun:
            yield number, fields


def number_in(field: str, path: Path, line: int) -> float:
    if not _NUMBER.fullmatch(field):
        raise ValueError(f"{path}, line {line}: {field[:40]!r} is not a number")
    return float(field)


def read_numbers(path: Path, widths: tuple[int, ...], form: str) -> NDArray[np.float64]:
    """Rows that all have one of these widths. `form` says what is expected, for errors."""
    rows: list[list[float]] = []
    for line, fields in rows_of(path):
        rows.append([number_in(field, path, line) for field in fields])
        if len(fields) not in widths or len(fields) != len(rows[0]):
            raise ValueError(
                f"{path}, line {line}: there are {len(fields)} numbers; it must hold {form}, with "
                "decimal points"
            )
    if not rows:
        raise ValueError(f"{path} has no rows of numbers; it must hold {form}")
    return np.array(rows)
