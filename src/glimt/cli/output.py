"""What the commands print: results, notes, errors, progress and timings."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

import typer

from glimt.pipelines.monitor import Monitor

T = TypeVar("T")

# Control codes, line separators, marks that reorder text, and a name's undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_IS_WINDOWS = sys.platform == "win32"
_LONGEST_SAFE_PATH = 220  # Windows allows 260, and drafts have longer names than their results
_NAMES_SHOWN = 10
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


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """The items, with a bar on a terminal that goes when they are done."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    hidden = not console.is_terminal
    return track(items, description, total, console=console, transient=True, disable=hidden)


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.2f} ms"


def print_timings(seconds: Mapping[str, float]) -> None:
    for stage, taken in [*seconds.items(), ("total", sum(seconds.values()))]:
        note(f"{stage:<12}{duration(taken):>11}")


def print_stages(seconds: dict[str, float], background: dict[str, float]) -> None:
    """`print_timings` for a long job: with shares, and with the work of other threads."""
    total, width = sum(seconds.values()), max(15, *(len(stage) + 1 for stage in seconds))
    for stage, taken in [*seconds.items(), ("total", total)]:
        line = f"{stage:<{width}}{duration(taken):>11}{taken / total:>6.0%}"
        if stage in background:
            line += f"  waiting; other threads worked {duration(background[stage])}"
        note(line)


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
            print_timings(self.stopwatch.seconds)
        if self._has_skipped:
            raise typer.Exit(1)
