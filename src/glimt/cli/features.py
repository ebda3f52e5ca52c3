"""`glimt features`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from glimt.cli.common import DeviceOption, TimingsOption, note, one_line, print_timings, progress
from glimt.cli.feature_inputs import Inputs
from glimt.cli.sequences import parse_frames
from glimt.cli.video_options import FormatOption, SizeOption
from glimt.features.sift.api import DEPTH_RANGE, SIFT
from glimt.io.images.files import read_image
from glimt.pipelines.feature_files import FeatureWriter
from glimt.runtime.discovery import get_device
from glimt.util.stopwatch import Stopwatch


def features(
    sources: Annotated[
        list[Path], typer.Argument(metavar="IMAGE...", help="Images, folders of them, or videos.")
    ],
    out: Annotated[Path, typer.Option(help="A folder, or one .npz file.")] = Path("features"),
    draw: Annotated[bool, typer.Option("--draw", help="Draw the keypoints too.")] = False,
    draw_scale_space: Annotated[
        bool, typer.Option("--draw-scale-space", help="Draw every level too.")
    ] = False,
    mask: Annotated[Path | None, typer.Option(help="No features where this is black.")] = None,
    depth: Annotated[
        Path | None, typer.Option(help="A depth image; or a folder, or a quoted '*.png', of them.")
    ] = None,
    depth_scale: Annotated[float | None, typer.Option(help="Metres per unit of depth.")] = None,
    depth_range: Annotated[
        tuple[float, float], typer.Option(metavar="NEAR FAR", help="In metres.")
    ] = DEPTH_RANGE,
    max_features: Annotated[int | None, typer.Option(help="The most for each image.")] = None,
    keep: Annotated[str, typer.Option(help="strongest, coarse or fine.")] = "strongest",
    first_octave: Annotated[int, typer.Option(help="-1 doubles the images; 0 is faster.")] = -1,
    octaves: Annotated[int | None, typer.Option(help="The most octaves.")] = None,
    layers: Annotated[int, typer.Option(help="Scales searched in each octave.")] = 3,
    sigma: Annotated[float, typer.Option(help="The blur of an octave's first level.")] = 1.6,
    contrast_threshold: Annotated[float, typer.Option(help="Lower finds more features.")] = 0.04,
    edge_threshold: Annotated[float, typer.Option(help="Higher keeps more on edges.")] = 10,
    max_orientations: Annotated[int | None, typer.Option(help="The most at one point.")] = None,
    upright: Annotated[bool, typer.Option("--upright", help="Every angle is 0.")] = False,
    normalization: Annotated[str, typer.Option(help="l2, or root for RootSIFT.")] = "l2",
    origin: Annotated[str, typer.Option(help="center, or corner as in COLMAP.")] = "center",
    dtype: Annotated[str, typer.Option(help="The descriptors': uint8 or float32.")] = "uint8",
    max_size: Annotated[int | None, typer.Option(help="The first octave's longest side.")] = None,
    memory_limit: Annotated[float | None, typer.Option(help="In bytes, such as 2e9.")] = None,
    too_large: Annotated[str, typer.Option(help="refuse, or skip the finest octaves.")] = "refuse",
    frames: Annotated[
        str, typer.Option(metavar="RANGE", help="Of a video: one, from 0, or START:STOP:STEP.")
    ] = ":",
    size: SizeOption = None,
    format: FormatOption = None,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Find SIFT features, and write a .npz file for each image or video frame."""
    chosen = get_device(device)
    sift = SIFT(
        max_features=max_features,
        keep=keep,
        first_octave=first_octave,
        octaves=octaves,
        layers=layers,
        sigma=sigma,
        contrast_threshold=contrast_threshold,
        edge_threshold=edge_threshold,
        max_orientations=max_orientations,
        upright=upright,
        normalization=normalization,
        origin=origin,
        dtype=dtype,
        max_size=max_size,
        memory_limit=memory_limit,
        too_large=too_large,
        device=chosen,
    )
    inputs = Inputs(sources, depth, out, parse_frames(frames), size, format)
    gate: dict[str, Any] = {}
    if depth is not None:
        gate = {"depth_scale": depth_scale, "depth_range": depth_range}
        sample = _read_depth(inputs.depths[0], depth_scale)
        sift(np.zeros((1, 1), np.uint8), depth=sample, **gate)  # a wrong option fails once
    elif depth_scale is not None or depth_range != DEPTH_RANGE:
        raise ValueError("--depth-scale and --depth-range need --depth")
    gate["mask"] = None if mask is None else _read_mask(mask)
    protected = {path.resolve() for path in (*inputs.files, *inputs.depths, *filter(None, [mask]))}
    stopwatch = Stopwatch(chosen)
    writer = FeatureWriter(sift, chosen, stopwatch, timings, draw, draw_scale_space)
    _refuse_inputs([path for target in inputs.targets for path in writer.paths(target)], protected)

    counts, failures, written = [], 0, out
    jobs = stopwatch.waiting("reading", inputs.jobs(chosen))  # a video decodes as it is iterated
    for job in progress(jobs, "Finding features", inputs.count):
        _refuse_inputs(writer.paths(job.target), protected)  # a video's come up only now
        try:
            with stopwatch.stage("reading"):
                image = job.read()
                gate["depth"] = job.depth and _read_depth(job.depth, depth_scale)
            found = writer.write(image, job.target, **gate)
        except (TypeError, ValueError) as error:
            reason = one_line(error)
            reason = reason if job.label in reason else f"{job.label}: {reason}"
            if len(inputs.files) == 1:
                raise ValueError(reason) from None
            note(f"glimt: skipped: {reason}")
            failures += 1
            continue
        if found.skipped_octaves:
            note(f"glimt: note: {job.label}: skipped the finest {found.skipped_octaves} octave(s)")
        counts.append(len(found))
        written = job.target if len(counts) == 1 else out

    images = f" of {len(counts):,} images" * (len(counts) != 1)
    typer.echo(f"Wrote {sum(counts):,} features{images} to {written}, on {chosen}")
    if depth is not None and counts and not any(counts):
        note("glimt: note: nothing passed the depth gate; check --depth-scale and --depth-range")
    if timings:
        print_timings(stopwatch)
    if failures:
        raise typer.Exit(1)


def _refuse_inputs(outputs: list[Path | None], inputs: set[Path]) -> None:
    for path in filter(None, outputs):
        if path.resolve() in inputs:
            raise ValueError(f"{path} is also an input: choose another folder for the output")


def _read_mask(path: Path) -> Any:
    """Black or transparent hides."""
    pixels = read_image(path) != 0
    if pixels.ndim == 2:
        return pixels
    has_alpha = pixels.shape[2] % 2 == 0
    return pixels[..., :-1].any(axis=2) & pixels[..., -1] if has_alpha else pixels.any(axis=2)


def _read_depth(path: Path, scale: float | None) -> Any:
    depth = read_image(path)
    if depth.ndim != 2:
        raise ValueError(f"{path} is a colour image; depth has one channel")
    if scale is None and depth.dtype.kind != "f":
        raise ValueError(f"{path} holds integers: give --depth-scale, such as 0.001 for mm")
    return depth
