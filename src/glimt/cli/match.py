"""`glimt match`."""

import json
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from glimt.cli.options import DeviceOption, JsonOption, TimingsOption
from glimt.cli.output import note, print_timings, say
from glimt.cli.video_options import DecoderOption, FormatOption, SizeOption, video_options
from glimt.features.sift.api import SIFT
from glimt.pipelines.pair import MatchedPair, match_files
from glimt.runtime.discovery import get_device
from glimt.util.stopwatch import Stopwatch


def match(
    a: Annotated[Path, typer.Argument(help="The first image or video.", show_default=False)],
    b: Annotated[Path, typer.Argument(help="The second image or video.", show_default=False)],
    out: Annotated[Path | None, typer.Option(help="Write a picture of the matches here.")] = None,
    as_json: JsonOption = False,
    max_features: Annotated[int | None, typer.Option(help="Keep each image's strongest.")] = None,
    first_octave: Annotated[int, typer.Option(help="-1 doubles the images; 0 is faster.")] = -1,
    layers: Annotated[int, typer.Option(help="Scales searched in each octave.")] = 3,
    contrast_threshold: Annotated[float, typer.Option(help="Lower finds more features.")] = 0.04,
    normalization: Annotated[str, typer.Option(help="l2, or root for RootSIFT.")] = "l2",
    ratio: Annotated[float, typer.Option(help="Lowe's ratio test.")] = 0.8,
    cross_check: Annotated[bool, typer.Option(help="Keep only mutual nearest neighbours.")] = True,
    threshold: Annotated[
        float, typer.Option(help="The largest error of an inlier, in pixels.")
    ] = 3.0,
    seed: Annotated[int, typer.Option(help="For RANSAC.")] = 0,
    frames: Annotated[
        tuple[int, int], typer.Option(metavar="A B", min=0, help="The frames of videos, from 0.")
    ] = (0, 0),
    size: SizeOption = None,
    format: FormatOption = None,
    decoder: DecoderOption = "auto",
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Match two images or video frames with SIFT, and find the homography between them."""
    chosen = get_device(device)
    sift = SIFT(
        max_features=max_features,
        first_octave=first_octave,
        layers=layers,
        contrast_threshold=contrast_threshold,
        normalization=cast(Any, normalization),
    )
    stopwatch = Stopwatch(chosen)
    pair = match_files(
        [(a, frames[0]), (b, frames[1])],
        video_options(size, format, decoder),
        sift,
        chosen,
        stopwatch,
        picture=out,
        ratio=ratio,
        cross_check=cross_check,
        threshold=threshold,
        seed=seed,
    )
    if as_json:
        measured = {"timings": stopwatch.seconds} if timings else {}
        say(json.dumps({**_report(pair), "device": str(chosen), **measured}))
    else:
        say("{:,} and {:,} features on {}".format(*pair.feature_counts, chosen))
        say(pair.verdict())
        for row in _report(pair)["homography"] or ():
            say("".join(f"{value:>16.8g}" for value in row))
    if out is not None:
        note(f"Wrote {out}")
    if timings:
        print_timings(stopwatch.seconds)


def _report(pair: MatchedPair) -> dict[str, Any]:
    estimate = pair.estimate
    return {
        "features": pair.feature_counts,
        "matches": len(pair.source),
        "inliers": int(estimate.inliers.sum()),
        "ok": estimate.ok,
        "homography": None if estimate.matrix is None else estimate.matrix.tolist(),
        "rmse": estimate.rmse,
        "reason": estimate.reason,
    }
