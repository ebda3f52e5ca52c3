"""Options and arguments that several commands take."""

import glob
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from glimt.util.name_order import name_order

DeviceOption = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="NAME",
        help="cuda, opencl or cpu, or one such as cuda:1. Default: the best.",
    ),
]
TimingsOption = Annotated[bool, typer.Option("--timings", help="Show the time of each stage.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

_IS_WINDOWS = sys.platform == "win32"


def in_panel(panel: str, text: str, metavar: str | None = None, *flags: str) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel)


def expanded(paths: list[Path]) -> list[Path]:
    """Windows's shells leave `*.jpg` to the program. No name there can hold a `*` or a `?`."""
    found = []
    for path in paths:
        is_pattern = _IS_WINDOWS and re.search(r"[*?]", str(path).removeprefix("\\\\?\\"))
        matches = glob.glob(str(path).replace("[", "[[]")) if is_pattern else []
        found += [*map(Path, sorted(matches, key=name_order))] or [path]
    return found


def parse_frames(text: str) -> range:
    parts = re.fullmatch(r"(\d{0,18})(?::(\d{0,18})(?::([1-9]\d{0,17})?)?)?", text)
    if parts is None or not text:
        raise ValueError(f"--frames {text} must be N or START:STOP:STEP, such as 7, 10:20 or ::5")
    start = int(parts[1] or 0)
    stop = start + 1 if parts[2] is None else int(parts[2] or sys.maxsize)
    return range(start, stop, int(parts[3] or 1))
