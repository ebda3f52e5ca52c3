"""Options and output that the commands share."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from glimt.util.files import check_folder_for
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


def note(message: str) -> None:
    """For the person watching; results alone go to standard output."""
    typer.echo(message, err=True)


def one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines()) or "out of memory"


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


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    check_folder_for(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder", os.fspath(path))
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is also an input: choose another name for the output")
