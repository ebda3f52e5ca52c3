"""`glimt features`."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

from glimt.cli.options import DeviceOption, TimingsOption, expanded, parse_frames
from glimt.cli.output import TerminalMonitor, say
from glimt.cli.video_options import DecoderOption, FormatOption, SizeOption, video_options
from glimt.features.sift.api import DEPTH_RANGE, SIFT
from glimt.pipelines.feature_files import FeatureWriter, Gate, extract_features
from glimt.pipelines.feature_inputs import Inputs
from glimt.runtime.discovery import get_device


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
    decoder: DecoderOption = "auto",
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Find SIFT features, and write a .npz file for each image or video frame."""
    chosen = get_device(device)
    sift = SIFT(
        max_features=max_features,
        keep=cast(Any, keep),
        first_octave=first_octave,
        octaves=octaves,
        layers=layers,
        sigma=sigma,
        contrast_threshold=contrast_threshold,
        edge_threshold=edge_threshold,
        max_orientations=max_orientations,
        upright=upright,
        normalization=cast(Any, normalization),
        origin=cast(Any, origin),
        dtype=dtype,
        max_size=max_size,
        memory_limit=memory_limit,
        too_large=cast(Any, too_large),
        device=chosen,
    )
    inputs = Inputs(
        expanded(sources), depth, out, parse_frames(frames), video_options(size, format, decoder)
    )
    monitor = TerminalMonitor(chosen, timed=timings)
    writer = FeatureWriter(sift, chosen, monitor, draw, draw_scale_space)
    result = extract_features(inputs, Gate(mask, depth_scale, depth_range), writer)
    images = f" of {result.images:,} images" * (result.images != 1)
    say(f"Wrote {result.features:,} features{images} to {result.only_file or out}, on {chosen}")
    monitor.finish()
