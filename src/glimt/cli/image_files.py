"""What the commands that take an image or a folder, and write the same, share."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from glimt.cli.output import TerminalMonitor, note, say
from glimt.pipelines.image_files import Transform, transform_files
from glimt.runtime.discovery import get_device

InArgument = Annotated[Path, typer.Argument(metavar="IN", help="An image, or a folder of them.")]
OutArgument = Annotated[Path, typer.Argument(metavar="OUT", help="An image, or a folder.")]
QualityOption = Annotated[int, typer.Option(min=1, max=100, help="For JPEG, WebP and AVIF.")]
ShowOption = Annotated[bool, typer.Option("--show", help="Show the first image, before and after.")]


def sides_of(flag: str, size: str) -> tuple[int, int]:
    parts = re.fullmatch(r"\s*([1-9]\d{0,8})(?:\s*[xX,\u00d7]\s*([1-9]\d{0,8}))?\s*", size)
    if parts is None:
        raise ValueError(f"{flag}={size!r} must be a number above 0, or HEIGHTxWIDTH such as 5x3")
    return int(parts[1]), int(parts[2] or parts[1])


def run_transform(
    source: Path,
    target: Path,
    transform: Transform,
    *,
    quality: int,
    show: bool,
    device: str | None,
    timings: bool,
) -> None:
    chosen = get_device(device)
    monitor = TerminalMonitor(chosen, timed=timings)
    viewer = partial(_show, transform.description) if show else None
    result = transform_files(
        source, target, transform, chosen, monitor, quality=quality, show=viewer
    )
    counts = f"{result.done:,} of {result.total:,} images to " * source.is_dir()
    say(f"Wrote {counts}{result.target}: {transform.description}, on {chosen}")
    monitor.finish()


def _show(description: str, *pair: Any) -> None:
    from PIL import ImageShow

    from glimt.draw.canvas import displayable, side_by_side

    picture, _ = side_by_side(
        [displayable(image) for image in pair], f"Before and after: {description}"
    )
    if not ImageShow.show(picture):
        note("glimt: note: there is no image viewer here; open the output yourself")
