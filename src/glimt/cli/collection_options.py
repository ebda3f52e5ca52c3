"""The options and the phrases that `glimt colmap` and `glimt reconstruct` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from glimt.cli.common import duration, note

_NAMES_SHOWN = 10


def in_panel(panel: str, text: str, metavar: str | None = None, *flags: str) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel=panel)


Photos = Annotated[Path, typer.Argument(help="A folder of photos, or a video.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
Update = Annotated[
    bool, typer.Option("--update", help="Redo what changed photos or settings affect.")
]

Overlap = Annotated[int, in_panel("Pairs", "sequential: the following photos to match.")]
Candidates = Annotated[int, in_panel("Pairs", "similar: the partners to pick for a photo.")]
PairList = Annotated[Path | None, in_panel("Pairs", "Two photos' names a line.", "FILE")]
Ratio = Annotated[float, in_panel("Pairs", "Lowe's ratio test.")]
Threshold = Annotated[float, in_panel("Pairs", "The largest error of an inlier, in pixels.")]
MinInliers = Annotated[int, in_panel("Pairs", "The fewest that verify a pair.")]
Seed = Annotated[int, in_panel("Pairs", "For RANSAC.")]

SingleCamera = Annotated[
    bool, in_panel("Cameras", "All share one camera.", None, "--single-camera")
]
CameraModel = Annotated[
    str, in_panel("Cameras", "One of COLMAP's, such as PINHOLE, OPENCV or FISHEYE.", "NAME")
]

Masks = Annotated[
    Path | None, in_panel("Photos", "A folder of masks, or one for all. Black is left out.", "PATH")
]
MaxFeatures = Annotated[int, in_panel("Photos", "Keep each photo's coarsest.")]
MaxSize = Annotated[int, in_panel("Photos", "The longer side of the finest octave.")]
ContrastThreshold = Annotated[float, in_panel("Photos", "Lower finds more features.")]

Workers = Annotated[int | None, in_panel("Cluster", "Start so many Dask workers here.")]
Scheduler = Annotated[str | None, in_panel("Cluster", "Use this Dask cluster.", "ADDRESS")]


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)


def print_stages(seconds: dict[str, float], background: dict[str, float]) -> None:
    total, width = sum(seconds.values()), max(15, *(len(stage) + 1 for stage in seconds))
    for stage, taken in [*seconds.items(), ("total", total)]:
        line = f"{stage:<{width}}{duration(taken):>11}{taken / total:>6.0%}"
        if stage in background:
            line += f"  waiting; other threads worked {duration(background[stage])}"
        note(line)
