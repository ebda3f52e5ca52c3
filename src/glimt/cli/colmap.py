"""`glimt colmap`."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from glimt.cli.common import DeviceOption, TimingsOption, duration, note, say
from glimt.cli.tasks_progress import tasks_progress
from glimt.pipelines.collection.api import build_colmap_database
from glimt.pipelines.collection.folders import PICTURE_ENDING, describe_others
from glimt.pipelines.collection.report import CollectionReport

_NAMES_SHOWN = 10


def _in(panel: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel)


def colmap(
    photos: Annotated[
        Path, typer.Argument(help="A folder of photos, or a video.", show_default=False)
    ],
    database: Annotated[
        Path, typer.Option(metavar="FILE", help="Made, or continued.", show_default=False)
    ],
    map: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Then run COLMAP's mapper, into this folder.")
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"The match graph. Default: DATABASE{PICTURE_ENDING}"),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Redo what changed photos or settings affect.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    pairs: Annotated[
        str,
        _in(
            "Pairs",
            "exhaustive, sequential, similar, or several joined by +. auto is exhaustive up to 300 "
            "photos, then sequential+similar.",
            "METHOD",
        ),
    ] = "auto",
    overlap: Annotated[int, _in("Pairs", "sequential: the following photos to match.")] = 10,
    candidates: Annotated[int, _in("Pairs", "similar: the partners to pick for a photo.")] = 40,
    pair_list: Annotated[Path | None, _in("Pairs", "Two photos' names a line.", "FILE")] = None,
    ratio: Annotated[float, _in("Pairs", "Lowe's ratio test.")] = 0.8,
    threshold: Annotated[float, _in("Pairs", "The largest error of an inlier, in pixels.")] = 4.0,
    min_inliers: Annotated[int, _in("Pairs", "The fewest that verify a pair.")] = 15,
    seed: Annotated[int, _in("Pairs", "For RANSAC.")] = 0,
    single_camera: Annotated[
        bool,
        typer.Option("--single-camera", help="All share one camera.", rich_help_panel="Photos"),
    ] = False,
    camera_model: Annotated[
        str, _in("Photos", "One of COLMAP's, such as PINHOLE or OPENCV.", "NAME")
    ] = "SIMPLE_RADIAL",
    max_features: Annotated[int, _in("Photos", "Keep each photo's coarsest.")] = 8192,
    max_size: Annotated[int, _in("Photos", "The longer side of the finest octave.")] = 6400,
    contrast_threshold: Annotated[float, _in("Photos", "Lower finds more features.")] = 0.02,
    frame_step: Annotated[int, _in("Video", "Take every so many frames.")] = 1,
    frames: Annotated[
        Path | None,
        _in("Video", "Where to save them. Default: VIDEO-frames beside the database.", "DIR"),
    ] = None,
    workers: Annotated[int | None, _in("Cluster", "Start so many Dask workers here.")] = None,
    scheduler: Annotated[str | None, _in("Cluster", "Use this Dask cluster.", "ADDRESS")] = None,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Turn photos or a video into a COLMAP database of features and verified matches."""
    picture = picture or database.absolute().parent / (database.name + PICTURE_ENDING)
    with tasks_progress() as progress:
        report = build_colmap_database(
            photos,
            database,
            pairs=pairs,
            overlap=overlap,
            candidates=candidates,
            pair_list=pair_list,
            frame_step=frame_step,
            frames=frames,
            single_camera=single_camera,
            camera_model=camera_model,
            max_features=max_features,
            max_size=max_size,
            contrast_threshold=contrast_threshold,
            ratio=ratio,
            threshold=threshold,
            min_inliers=min_inliers,
            seed=seed,
            update=update,
            picture=picture,
            map=map,
            workers=workers,
            scheduler=scheduler,
            device=device,
            progress=progress,
        )
    if as_json:
        typer.echo(json.dumps(dataclasses.asdict(report), default=str))
    else:
        say(*_summary(report))
    note(f"Wrote {database} and {picture}")
    if timings:
        _print_timings(report)
    if map is not None and not report.models:
        raise ValueError(
            f"COLMAP's mapper made no model from {database}: it needs overlapping photos, taken "
            "from different places"
        )


def _summary(report: CollectionReport) -> Iterator[str]:
    yield (
        f"{_count(report.photos, 'photo')} in {report.folder} ({report.new_photos:,} new), "
        f"{_count(report.features, 'feature')}, on {report.device}"
    )
    yield (
        f"{_count(report.pairs, 'pair')} matched ({report.new_pairs:,} new), "
        f"{report.verified_pairs:,} verified"
    )
    if report.groups:
        sizes = _some([f"{len(group):,}" for group in report.groups])
        yield f"{_count(len(report.groups), 'connected group')}, of {sizes} photos"
    if report.isolated:
        alone = _count(len(report.isolated), "photo")
        yield f"{alone} connected to nothing: {_some(report.isolated)}"
    if report.unreadable:
        yield f"{_count(len(report.unreadable), 'unreadable photo')}: {_some([*report.unreadable])}"
    if others := sum(report.passed_over.values()):
        yield f"{_count(others, 'other file')} passed over: {describe_others(report.passed_over)}"
    for model in report.models:
        yield (
            f"{model.folder}: {model.photos:,} of {report.photos:,} photos placed, "
            f"{model.points:,} points, mean error {model.error:.2f} px"
        )


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)


def _print_timings(report: CollectionReport) -> None:
    total = sum(report.seconds.values())
    for stage, seconds in [*report.seconds.items(), ("total", total)]:
        line = f"{stage:<15}{duration(seconds):>11}{seconds / total:>6.0%}"
        if stage in report.background_seconds:
            line += f"  waiting; other threads worked {duration(report.background_seconds[stage])}"
        note(line)
