"""The one reader of text tables: clouds, weights, index lists, poses and camera matrices.

A table is titles, then rows of one width, with blank lines and comments anywhere. Its first row
fixes the separator, and `numpy.loadtxt` reads the numbers. A damaged row is an error with its line
number, on the first line as on any other.
"""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

LARGEST_FILE = 1 << 28  # bytes, of a recording's text files
MOST_TITLES = 200  # lines above the first row
_LONGEST_LINE = 1 << 18  # characters
SEPARATORS = (";", "\t", "|", ",", None)  # None is any white space

_NUMBER = re.compile(r"[-+]?((\d++[.,]?\d*+|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
# What stands in a number's place: a marker for none, or a number that cannot be read.
_MISSING = r"#?n/?a|<na>|null|none|nil|missing|-?nan\(\w*\)|#[A-Z/0]+[!?]|-?1\.#\w+"
_MISSPELT = r"[-+(]?\d{1,3}([,.'\xa0]\d{3})*+([.,]\d+)?[-)]?|\(?\d++([.,]\d+)?[-)]|-?\d++/\d+"
_VALUE = re.compile(f"{_NUMBER.pattern}|{_MISSING}|{_MISSPELT}", re.IGNORECASE)
_HASH = r"#(?!N/A|[A-Z/0]+[!?])"  # a comment, but not a spreadsheet's #DIV/0!
_NO_DATA = re.compile(rf'[\s;|,"\x1a]*+$|\s*+(//|%|```|{_HASH})')
_DECIMAL_COMMA = re.compile(r"\d,\d++(e.\d+)?([\s;|]++|,\s++)[-+]?\d++,\d|,0\d", re.IGNORECASE)
_MIXED_COMMA = re.compile(r"\d,\d++(e.\d+)?[\s;|]++[-+]?\d|\d,?[\s;|]++[-+]?\d++,\d", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?([1-9]\d{0,2},\d{3}|\d{1,3})")


class RowError(ValueError):
    """`row` counts from 0. `cell` is the one that is no number, or None if the width is wrong."""

    def __init__(self, message: str, row: int, cell: str | None) -> None:
        super().__init__(message)
        self.row, self.cell = row, cell


class Table:
    """The rows of `lines`, from index `start` on. By default the first row gives the separator."""

    def __init__(self, lines: Sequence[str], start: int, separator: str | None = "") -> None:
        self._lines = lines
        self._rows = [n for n in range(start, len(lines)) if not _NO_DATA.match(lines[n])]
        self.separator = separator_of(self.text(0)) if separator == "" else separator
        if separator == "" and self.separator == "\t" and self._tabs_only_align():
            self.separator = None

    def __len__(self) -> int:
        return len(self._rows)

    def line_number(self, row: int) -> int:
        return self._rows[row] + 1

    def text(self, row: int) -> str:
        return self._lines[self._rows[row]]

    def cells(self, row: int) -> list[str]:
        return cells_of(self.text(row), self.separator)

    def sample(self, count: int = 1000) -> list[list[str]]:
        return [self.cells(row) for row in range(min(len(self), count))]

    def numbers(
        self,
        columns: Sequence[int] | None = None,
        *,
        width: int | None = None,
        convert: Callable[[str], float] | None = None,
    ) -> NDArray[np.float64]:
        """These columns, or all. Every row must have `width` cells, or as many as the first."""
        width = len(self.cells(0)) if width is None else width
        columns = range(width) if columns is None else columns
        if not self._rows:
            return np.empty((0, len(columns)))
        convert = convert or self._decimal_comma(columns)
        current, wanted = 0, set(columns)

        def rows() -> Iterator[str]:
            nonlocal current
            for current, index in enumerate(self._rows):  # noqa: B007
                yield self._lines[index]

        try:
            records = np.loadtxt(
                rows(),
                [(str(column), "f8" if column in wanted else "U1") for column in range(width)],
                comments=None,
                delimiter=self.separator,
                quotechar='"',
                converters=convert and dict.fromkeys(wanted, convert),
                ndmin=1,
            )
        except ValueError:
            raise self._error(current, columns, width, convert or _plain) from None
        if len(records) != len(self):
            opened = next(row for row in range(len(self)) if self.text(row).count('"') % 2)
            raise ValueError(
                f"line {self.line_number(opened)} opens a quote that it does not close"
            )
        return np.stack([records[str(column)] for column in columns], axis=1)

    def _tabs_only_align(self) -> bool:
        """Typed rows line their numbers up with several tabs, or with tabs and spaces in turn."""
        rows = [self.text(row).strip() for row in range(min(len(self), 1000))]
        is_uneven = len({row.count("\t") for row in rows}) > 1
        is_doubled = all("\t\t" in row and " " not in row for row in rows)
        if not (is_uneven or is_doubled) or len({len(row.split()) for row in rows}) > 1:
            return False
        return all(is_number(cell) for row in rows for cell in row.split())

    def _decimal_comma(self, columns: Sequence[int]) -> Callable[[str], float] | None:
        """A comma within a number is a decimal one only if no number has a point."""
        if self.separator == ",":
            return None
        cells = [row[c] for row in self.sample() for c in columns if c < len(row)]
        with_comma = [cell for cell in cells if "," in cell]
        if not with_comma or any("." in cell for cell in cells):
            return None
        if len(with_comma) < len(cells) and all(map(_THOUSANDS.fullmatch, cells)):
            message = (
                f"the comma in {with_comma[0]!r} is taken for a decimal one, not for thousands"
            )
            warnings.warn(message, stacklevel=2)
        return lambda cell: _plain(cell.replace(",", "."))

    def _error(
        self, row: int, columns: Sequence[int], width: int, convert: Callable[[str], float]
    ) -> RowError:
        cells, line, text = self.cells(row), f"line {self.line_number(row)}", self.text(row)[:80]
        if len(cells) != width:
            return RowError(f"{line} has {len(cells)} columns, not {width}: {text!r}", row, None)
        bad = next((cells[c] for c in columns if not _converts(cells[c], convert)), text)
        message = f"{line} has {bad[:80]!r} where a plain number such as -1234.5 or nan must be"
        return RowError(message, row, bad)


def first_row(lines: Sequence[str]) -> int | None:
    """The index of the first line that is a row, sound or damaged, and no title."""
    found = list(islice(row_candidates(lines), 2))
    if not found:
        return None
    start, separator = found[0], separator_of(lines[found[-1]])
    first, second = (list(filter(None, cells_of(lines[n], separator))) for n in (start, found[-1]))
    # Numbers and words make a title, such as "2024 05 12 survey", if the rows look otherwise.
    if has_words(lines[start]) and not has_words(lines[found[-1]]) and len(first) != len(second):
        _note_title(lines, start)
        return found[-1]
    if (above := line_above(lines, start)) is not None:
        separator = separator_of(lines[start])
        title, row = (cells_of(lines[n], separator) for n in (above, start))
        is_header = len(set(title)) == len(title) and not any(map(is_value, title))
        if len(title) == len(row) and all(title) and not is_header:
            _note_title(lines, above)
    return start


def row_candidates(lines: Sequence[str]) -> Iterator[int]:
    """Of the lines that a table may start on, those with mostly numbers, or two and one first."""
    for index, line in enumerate(lines[:MOST_TITLES]):
        if holds_data(line):
            cells = list(filter(None, cells_of(line, separator_of(line))))
            values = sum(map(is_value, cells))
            if len(cells) == 1:
                is_row = values == 1 and not line.lstrip(' \t"').rstrip(' \t;|,"').isdecimal()
            else:
                is_row = values >= 2 and (2 * values > len(cells) or is_value(cells[0]))
            if is_row:
                yield index


def line_above(lines: Sequence[str], start: int) -> int | None:
    return next((n for n in reversed(range(start)) if holds_data(lines[n])), None)


def separator_of(line: str) -> str | None:
    """The one that makes the most of the line's cells numbers."""

    def score(separator: str | None) -> tuple[float, int]:
        cells = list(filter(None, cells_of(line, separator)))
        values = sum(map(is_value, cells))
        return values / max(len(cells), 1), values

    return max((s for s in SEPARATORS if s is None or s in line), key=score)


def cells_of(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def holds_data(line: str) -> bool:
    return not _NO_DATA.match(line)


def has_words(line: str) -> bool:
    return not all(map(is_value, filter(None, cells_of(line, separator_of(line)))))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_value(cell: str) -> bool:
    """A number, or what stands in one's place."""
    return bool(_VALUE.fullmatch(cell))


def numbers_its_columns(cells: Sequence[str]) -> bool:
    """pandas writes 0,1,2 above columns that have no names."""
    return len(cells) > 1 and all(cell == str(index) for index, cell in enumerate(cells))


def read_lines(file: BinaryIO) -> list[str]:
    """Stops at the first line that shows a file of another kind, however large."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    lines: list[str] = []
    try:
        while line := text.readline(_LONGEST_LINE + 1):
            lines.append(_checked(line).removesuffix("\n"))
            if len(lines[-1]) > _LONGEST_LINE:
                raise ValueError(f"line {len(lines)} is over {_LONGEST_LINE:,} characters long")
    finally:
        text.detach()
    return lines


def read_text(path: Path, largest: int = LARGEST_FILE) -> str:
    if path.stat().st_size > largest:
        raise ValueError(f"it is over {largest:,} bytes, the limit")
    return _checked(path.read_text(encoding="utf-8-sig", errors="replace"))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before the message of a ValueError."""
    try:
        yield
    except (ValueError, csv.Error) as error:
        cause = str(error)
        named = f"{path} {cause[3:]}" if cause.startswith("it ") else f"{path}: {cause}"
        raise ValueError(named) from None


def without_comments(text: str) -> str:
    """For files that people type, where a comment may follow a row."""
    return re.sub(rf"(?<!\S)(//|%|```).*|(?<![^\s\d,;\])}}]){_HASH}.*", "", text)


def with_commas(row: str) -> str:
    """A typed row, whose cells any mix of spaces, commas, semicolons and bars may part."""
    doubt = _DECIMAL_COMMA.search(row) or ("." not in row and _MIXED_COMMA.search(row))
    if doubt:
        raise ValueError(
            f"{doubt[0][:40]!r} could hold a decimal comma: write decimals with a point, and put a "
            "space after commas that separate numbers"
        )
    return re.sub(r"\s*+[,;|]\s*+|\s++", ",", row.strip("| \t\xa0").rstrip(",;| \t\x1a"))


def read_numbers(path: Path) -> tuple[NDArray[np.float64], list[str]]:
    """A small table of numbers, perhaps typed with brackets, and its columns' labels or []."""
    text = read_text(path)
    lines = re.sub(r"[\[\]\"']", " ", without_comments(text)).split("\n")
    start = first_row(lines)
    if start is None:
        raise ValueError("it has no rows of numbers")
    for index in range(start, len(lines)):
        try:
            lines[index] = with_commas(lines[index])
        except ValueError as error:
            raise ValueError(f"line {index + 1}: {error}") from None
    table = Table(lines, start, ",")
    try:
        values = table.numbers()
    except RowError as error:
        if error.cell is None:
            raise
        line = table.line_number(error.row)
        raise ValueError(f"line {line}: {error.cell[:40]!r} is not a number") from None
    for title in reversed(text.lower().split("\n", start)[:start]):
        labels = re.findall(r"[^\s,;|\"'#%/]+", re.sub(r"[(\[][^()\[\]]*[)\]]", "", title))
        if len(labels) == values.shape[1]:
            return values, labels
    return values, []


def _checked(text: str) -> str:
    if "\0" in text:
        raise ValueError("it is not UTF-8 text, since it holds zero bytes: save it as that")
    return text.replace("\N{MINUS SIGN}", "-")


def _plain(cell: str) -> float:
    """As loadtxt does. Python's float also takes 1_000 and the digits of other scripts."""
    if not cell.isascii() or "_" in cell:
        raise ValueError(cell)
    return float(cell)


def _converts(cell: str, convert: Callable[[str], float]) -> bool:
    try:
        convert(cell)
    except ValueError:
        return False
    return True


def _note_title(lines: Sequence[str], index: int) -> None:
    message = f"line {index + 1} is taken for a title, not a row: {lines[index][:80]!r}"
    warnings.warn(message, stacklevel=2)
