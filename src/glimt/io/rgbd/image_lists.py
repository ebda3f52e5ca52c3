"""Lists of a timestamp and an image a row, as the TUM benchmark's rgb.txt and depth.txt."""

import re
from pathlib import Path

import numpy as np

from glimt.geometry.poses import Floats
from glimt.io import tables
from glimt.io.rgbd.timestamps import with_decimals

_FILE_NAME = re.compile(r"(?!\d+[\s;|]).*\.[a-z]\w{1,4}", re.IGNORECASE)


def read_image_list(path: Path) -> tuple[Floats, list[Path]]:
    """In time order. A row that is there twice counts once."""
    with tables.naming(path):
        lines = tables.without_comments(tables.read_text(path)).split("\n")
        stamps, names = [""] * len(lines), list[str]()
        for index, line in enumerate(lines):
            cells = _cells(line) if tables.holds_data(line) else []
            values = [cell for cell in cells if tables.is_value(cell)]
            files = [cell.replace("\\", "/") for cell in cells if _FILE_NAME.fullmatch(cell)]
            is_title = not names and values[:1] != cells[:1] and "/" not in "".join(files)
            if len(values) == len(files) == 1:
                stamps[index] = values[0]
                names += files
            elif cells and not is_title:
                raise ValueError(
                    f"line {index + 1} is {line[:80]!r}; it must hold one timestamp, with a "
                    "decimal point, and one file"
                )
        if not names:
            raise ValueError("it lists no images; each line must hold a timestamp and a file")
        table = tables.Table(with_decimals(stamps), 0, ";")
        times = table.numbers()[:, 0]
        for row in np.flatnonzero(~np.isfinite(times))[:1]:
            raise ValueError(f"line {table.line_number(row)} has {times[row]} for a timestamp")
    rows = sorted(dict.fromkeys(zip(times.tolist(), names, strict=True)), key=lambda row: row[0])
    return np.array([time for time, _ in rows]), [path.parent / name for _, name in rows]


def _cells(line: str) -> list[str]:
    """Where spaces part the two, the file's name may hold more of them."""
    for separator in filter(None, tables.SEPARATORS):
        cells = tables.cells_of(line, separator) if separator in line else []
        if any(map(tables.is_value, cells)):
            break
    else:
        cells = line.split(maxsplit=1)
    return [cell.strip(" \t\"',;") for cell in cells]
