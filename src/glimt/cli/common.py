"""Options and output that the commands share."""

import glob
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from glimt.pipelines.monitor import Monitor
from glimt.util.files import check_output as check_output
from glimt.util.name_order import name_order
from glimt.util.stopwatch import Stopwatch

T = TypeVar("T")

DeviceOption = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="NAME",
        help="cuda, opencl or cpu, or one such as cuda:1. Default: the best.",
    ),
]
TimingsOption = Annotated[bool, typer.Option("--timings", help="Show the time of each stage.")]

# Control codes, line separators, marks that reorder text, and a name's undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_IS_WINDOWS = sys.platform == "win32"
_LONGEST_SAFE_PATH = 220  # Windows allows 260, and drafts have longer names than their results
_listeners: list[Callable[[str], None]] = []


def printable(text: str) -> str:
    """With escapes for whatever a terminal would obey, since file names can hold anything."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def say(*lines: str) -> None:
    """Results, on standard output."""
    _echo(lines, err=False)


def note(*lines: str) -> None:
    """For the person watching, on standard error."""
    _echo(lines, err=True)


def _echo(lines: Iterable[str], err: bool) -> None:
    text = "\n".join(map(printable, lines))
    typer.echo(text, err=err)
    for listener in _listeners:
        listener(text)


@contextmanager
def overhearing(listener: Callable[[str], None]) -> Iterator[None]:
    """`listener` gets all that is said and noted."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}{_about_long_paths(error)}"
    return str(error).strip().replace("\n", " ") or "out of memory"


def _about_long_paths(error: OSError) -> str:
    """Windows reports a path that is too long as one that does not exist."""
    if not (_IS_WINDOWS and isinstance(error, FileNotFoundError)):
        return ""
    is_long = len(os.path.abspath(str(error.filename))) > _LONGEST_SAFE_PATH
    return "; the path may be too long: shorten it, or turn on Windows's long paths" * is_long


def expanded(paths: list[Path]) -> list[Path]:
    """Windows's shells leave `*.jpg` to the program. No name there can hold a `*` or a `?`."""
    found = []
    for path in paths:
        is_pattern = _IS_WINDOWS and re.search(r"[*?]", str(path).removeprefix("\\\\?\\"))
        matches = glob.glob(str(path).replace("[", "[[]")) if is_pattern else []
        found += [*map(Path, sorted(matches, key=name_order))] or [path]
    return found


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """The items, with a bar on a terminal that goes when they are done."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    hidden = not console.is_terminal
    return track(items, description, total, console=console, transient=True, disable=hidden)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.2f} ms"


def print_timings(stopwatch: Stopwatch) -> None:
    for stage, seconds in [*stopwatch.seconds.items(), ("total", sum(stopwatch.seconds.values()))]:
        note(f"{stage:<12}{duration(seconds):>11}")


class TerminalMonitor(Monitor):
    _has_skipped = False

    def progress(
        self, items: Iterable[T], description: str, total: int | None = None
    ) -> Iterable[T]:
        return progress(items, description, total)

    def skipped(self, reason: str) -> None:
        self._has_skipped = True
        note(f"glimt: skipped {reason}")

    def finish(self) -> None:
        """Prints the timings if asked to, and fails the command if an input was skipped."""
        if self.timed:
            print_timings(self.stopwatch)
        if self._has_skipped:
            raise typer.Exit(1)
