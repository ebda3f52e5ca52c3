"""`glimt colmap`."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from glimt.cli import collection_options as shared
from glimt.cli.options import DeviceOption, JsonOption, TimingsOption, in_panel
from glimt.cli.output import count, note, print_stages, say, some
from glimt.cli.tasks_progress import tasks_progress
from glimt.pipelines.collection.folders import PICTURE_ENDING, describe_others
from glimt.pipelines.colmap.api import build_colmap_database
from glimt.pipelines.colmap.report import CollectionReport


def colmap(
    photos: shared.Photos,
    database: Annotated[
        Path, typer.Option(metavar="FILE", help="Made, or continued.", show_default=False)
    ],
    map: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Then run a mapper, into this folder.")
    ] = None,
    mapper: Annotated[
        str,
        typer.Option(metavar="NAME", help="pycolmap's incremental or global one, or glimt."),
    ] = "incremental",
    picture: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"The match graph. Default: DATABASE{PICTURE_ENDING}"),
    ] = None,
    export_colmap3: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a copy that COLMAP 3 can open.")
    ] = None,
    update: shared.Update = False,
    as_json: JsonOption = False,
    pairs: Annotated[
        str,
        in_panel(
            "Pairs",
            "exhaustive, sequential, similar, or several joined by +. auto is exhaustive up to 300 "
            "photos, then sequential+similar.",
            "METHOD",
        ),
    ] = "auto",
    overlap: shared.Overlap = 10,
    candidates: shared.Candidates = 40,
    pair_list: shared.PairList = None,
    ratio: shared.Ratio = 0.8,
    threshold: shared.Threshold = 4.0,
    min_inliers: shared.MinInliers = 15,
    seed: shared.Seed = 0,
    single_camera: shared.SingleCamera = False,
    camera_model: shared.CameraModel = "SIMPLE_RADIAL",
    masks: shared.Masks = None,
    max_features: shared.MaxFeatures = 8192,
    max_size: shared.MaxSize = 6400,
    contrast_threshold: shared.ContrastThreshold = 0.02,
    frame_step: Annotated[int, in_panel("Video", "Take every so many frames.")] = 1,
    frames: Annotated[
        Path | None,
        in_panel("Video", "Where to save them. Default: VIDEO-frames beside the database.", "DIR"),
    ] = None,
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Turn photos or a video into a COLMAP database of features and verified matches."""
    picture = picture or database.absolute().parent / (database.name + PICTURE_ENDING)
    with tasks_progress() as progress:
        report = build_colmap_database(
            photos,
            database,
            pairs=cast(Any, pairs),
            overlap=overlap,
            candidates=candidates,
            pair_list=pair_list,
            frame_step=frame_step,
            frames=frames,
            single_camera=single_camera,
            camera_model=camera_model,
            masks=masks,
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
            mapper=cast(Any, mapper),
            export_colmap3=export_colmap3,
            workers=workers,
            scheduler=scheduler,
            device=device,
            progress=progress,
        )
    if as_json:
        say(json.dumps(dataclasses.asdict(report), default=str))
    else:
        say(*_summary(report))
    copy = f", {export_colmap3} for COLMAP 3" if export_colmap3 else ""
    note(f"Wrote {database}{copy} and {picture}")
    if timings:
        print_stages(report.seconds, report.background_seconds)
    if map is not None and not report.models:
        raise ValueError(
            f"the mapper made no model from {database}: it needs overlapping photos, taken "
            "from different places"
        )


def _summary(report: CollectionReport) -> Iterator[str]:
    yield (
        f"{count(report.photos, 'photo')} in {report.folder} ({report.new_photos:,} new), "
        f"{count(report.features, 'feature')}, on {report.device}"
    )
    yield (
        f"{count(report.pairs, 'pair')} matched ({report.new_pairs:,} new), "
        f"{report.verified_pairs:,} verified"
    )
    if report.groups:
        sizes = some([f"{len(group):,}" for group in report.groups])
        yield f"{count(len(report.groups), 'connected group')}, of {sizes} photos"
    if report.isolated:
        alone = count(len(report.isolated), "photo")
        yield f"{alone} connected to nothing: {some(report.isolated)}"
    if report.unreadable:
        yield f"{count(len(report.unreadable), 'unreadable photo')}: {some([*report.unreadable])}"
    if others := sum(report.passed_over.values()):
        yield f"{count(others, 'other file')} passed over: {describe_others(report.passed_over)}"
    for model in report.models:
        yield (
            f"{model.folder}: {model.photos:,} of {report.photos:,} photos placed, "
            f"{model.points:,} points, mean error {model.error:.2f} px"
        )
