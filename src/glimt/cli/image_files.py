"""What `glimt filter` and `glimt morph` share: a file or a folder in, and the same out."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from glimt.cli.common import check_output, note, print_timings, progress, say
from glimt.cli.sequences import images_in
from glimt.io.images.files import image_format
from glimt.pipelines.image_files import transform_file
from glimt.runtime.array import Array
from glimt.runtime.discovery import get_device
from glimt.util.stopwatch import Stopwatch

InArgument = Annotated[Path, typer.Argument(metavar="IN", help="An image, or a folder of them.")]
OutArgument = Annotated[Path, typer.Argument(metavar="OUT", help="An image, or a folder.")]
QualityOption = Annotated[int, typer.Option(min=1, max=100, help="For JPEG, WebP and AVIF.")]
ShowOption = Annotated[bool, typer.Option("--show", help="Show the first image, before and after.")]


def transform_files(
    source: Path,
    target: Path,
    operation: Callable[[Array], Array],
    description: str,
    *,
    quality: int,
    show: bool,
    device: str | None,
    timings: bool,
) -> None:
    chosen = get_device(device)
    jobs = _jobs(source, target)
    stopwatch = Stopwatch(chosen)
    done = 0
    for image, result in progress(jobs, description):
        try:
            pair = transform_file(
                image,
                result,
                operation,
                chosen,
                stopwatch,
                quality=quality,
                warm_up=timings and not done,
            )
        except (OSError, TypeError, ValueError) as error:
            if not source.is_dir():
                raise
            note(f"glimt: skipped {image.name}: {error}")
            continue
        if show and not done:
            _show(pair, description)
        done += 1
    written = f"{done:,} of {len(jobs):,} images to {target}" if source.is_dir() else jobs[0][1]
    say(f"Wrote {written}: {description}, on {chosen}")
    if timings:
        print_timings(stopwatch)
    if done < len(jobs):
        raise typer.Exit(1)


def _jobs(source: Path, target: Path) -> list[tuple[Path, Path]]:
    source.stat()  # names a missing input, before anything is said about the output
    if not source.is_dir():
        target = target / source.name if target.is_dir() else target
        image_format(target)
        check_output(target, [source])
        return [(source, target)]
    images = images_in(source)
    if target.is_file():
        raise ValueError(f"{source} is a folder, so {target} must be one too")
    if target.exists() and os.path.samefile(source, target):
        raise ValueError(f"{target} is also the input: choose another folder for the output")
    target.mkdir(parents=True, exist_ok=True)
    for image in images:
        check_output(target / image.name, [image])
    return [(image, target / image.name) for image in images]


def _show(pair: list[Any], description: str) -> None:
    from PIL import ImageShow

    from glimt.draw.canvas import displayable, side_by_side

    picture, _ = side_by_side(
        [displayable(image) for image in pair], f"Before and after: {description}"
    )
    if not ImageShow.show(picture):
        note("glimt: note: there is no image viewer here; open the output yourself")
