"""`glimt match`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from glimt.cli.common import DeviceOption, TimingsOption, check_output, note, print_timings
from glimt.cli.video_options import FormatOption, SizeOption, raw_options
from glimt.features.sift.api import SIFT
from glimt.io.images.files import image_format, read_image, write_image
from glimt.io.video.clips import is_raw, is_video
from glimt.io.video.reading import read_video
from glimt.pipelines.pair import MatchedPair, match_pair
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.util.stopwatch import Stopwatch


def match(
    a: Annotated[Path, typer.Argument(help="The first image or video.", show_default=False)],
    b: Annotated[Path, typer.Argument(help="The second image or video.", show_default=False)],
    out: Annotated[Path | None, typer.Option(help="Write a picture of the matches here.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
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
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Match two images or video frames with SIFT, and find the homography between them."""
    if out is not None:
        image_format(out)
        check_output(out, [a, b])
    chosen = get_device(device)
    sift = SIFT(
        max_features=max_features,
        first_octave=first_octave,
        layers=layers,
        contrast_threshold=contrast_threshold,
        normalization=normalization,
    )
    stopwatch = Stopwatch(chosen)
    if (size or format) and not any(is_raw(path, has_size=size is not None) for path in (a, b)):
        raise ValueError("--size and --format are for raw YUV, and neither input is that")
    with stopwatch.stage("reading"):
        images = [_read(*which, size, format, chosen) for which in zip((a, b), frames, strict=True)]
    named = [(str(a), images[0]), (str(b), images[1])]
    pair = match_pair(
        named,
        sift,
        chosen,
        stopwatch,
        ratio=ratio,
        cross_check=cross_check,
        threshold=threshold,
        seed=seed,
    )
    if out is not None:
        from glimt.draw.matches import draw_matches

        with stopwatch.stage("drawing"):
            estimate, points = pair.estimate, [pair.source, pair.target]
            write_image(
                out, draw_matches(images, points, estimate.inliers, verdict(pair), estimate.matrix)
            )

    if as_json:
        measured = {"timings": stopwatch.seconds} if timings else {}
        typer.echo(json.dumps({**_report(pair), "device": str(chosen), **measured}))
    else:
        typer.echo("{:,} and {:,} features on {}".format(*pair.feature_counts, chosen))
        typer.echo(verdict(pair))
        for row in _report(pair)["homography"] or ():
            typer.echo("".join(f"{value:>16.8g}" for value in row))
    if out is not None:
        note(f"Wrote {out}")
    if timings:
        print_timings(stopwatch)


def _read(path: Path, frame: int, size: str | None, format: str | None, device: Device) -> Any:
    if not is_video(path, has_size=size is not None):
        if frame:
            raise ValueError(f"{path} is an image, so its number in --frames must be 0")
        return read_image(path)
    raw = raw_options(path, size, format) if is_raw(path, has_size=size is not None) else {}
    for picture in read_video(path, **raw, start=frame, stop=frame + 1, device=device):
        return picture
    raise ValueError(f"{path} has no frame {frame}; frames are counted from 0")


def verdict(pair: MatchedPair) -> str:
    estimate, matches = pair.estimate, f"{len(pair.source):,} matches"
    if not estimate.ok:
        return f"{matches}, but no homography: {estimate.reason}"
    return (
        f"{matches}; {estimate.inliers.sum():,} fit one homography, to {estimate.rmse:.2f} px (RMS)"
    )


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
