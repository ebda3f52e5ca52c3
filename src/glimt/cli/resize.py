"""`glimt resize`."""

import functools
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from glimt.cli.image_files import QualityOption, ShowOption, run_transform
from glimt.cli.options import DeviceOption, TimingsOption
from glimt.cli.output import TerminalMonitor, count, say
from glimt.cli.video_options import (
    DecoderOption,
    FormatOption,
    MatrixOption,
    RangeOption,
    SizeOption,
    video_options,
)
from glimt.image.resample.options import INTERPOLATIONS
from glimt.io.video.clips import is_video
from glimt.io.video.reading import Overrides
from glimt.pipelines.image_files import Transform
from glimt.pipelines.resizing import WantedSize, resize_video, resized
from glimt.runtime.discovery import get_device
from glimt.util import arguments
from glimt.util.sizes import width_by_height


def resize_command(
    source: Annotated[
        Path, typer.Argument(metavar="IN", help="An image, a folder of them, or a video.")
    ],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="The same kind as IN.")],
    size: Annotated[
        str,
        typer.Option(
            metavar="WxH",
            help="1280x720; or, keeping the shape: 1280x, x720, 50%, or 1280 for the longer side.",
        ),
    ],
    interpolation: Annotated[
        str, typer.Option(metavar="NAME", help="linear, nearest, cubic, lanczos or area.")
    ] = "linear",
    antialias: Annotated[bool, typer.Option(help="Let every pixel count when shrinking.")] = True,
    hole: Annotated[
        float | None, typer.Option(help="A value that does not blend, such as 0 in depth images.")
    ] = None,
    quality: QualityOption = 95,
    show: ShowOption = False,
    source_size: SizeOption = None,
    format: FormatOption = None,
    matrix: MatrixOption = None,
    range: RangeOption = None,
    decoder: DecoderOption = "auto",
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Resize an image, a folder or a video."""
    wanted, interpolation = _wanted_size(size), interpolation.lower()
    arguments.choice("--interpolation", interpolation, INTERPOLATIONS)
    options: dict[str, Any] = {"interpolation": interpolation, "antialias": antialias}
    video = video_options(source_size, format, decoder, "--source-size")
    video.check_used([source])
    if source.is_dir() or not video.is_video(source):
        if not source.is_dir() and is_video(target, has_size=False):
            raise ValueError(f"{target} is a video, which `glimt convert` makes of images")
        if matrix or range:
            raise ValueError("--matrix and --range are for video, not images")
        operation = functools.partial(resized, size=wanted, hole=hole, **options)
        transform = Transform(operation, f"{interpolation} resize to {size}", keeps_alpha=False)
        run_transform(
            source, target, transform, quality=quality, show=show, device=device, timings=timings
        )
        return
    if hole is not None or show:
        raise ValueError("--hole and --show are for images, not video")
    target = target / source.name if target.is_dir() else target
    if not is_video(target, has_size=False):
        raise ValueError(f"{target} must be a video; `glimt convert` turns one into images")
    overrides = Overrides(matrix, range, siting=None, rotation=None, chroma="nearest").checked()
    chosen = get_device(device)
    monitor = TerminalMonitor(chosen, timed=timings)
    written = resize_video(source, target, wanted, video, overrides, chosen, monitor, **options)
    frames = count(written.frames, "frame")
    say(f"Wrote {target}: {frames} of {width_by_height(written.size)}, with no sound, on {chosen}")
    monitor.finish()


def _wanted_size(text: str) -> WantedSize:
    plain, wanted = re.sub(r"\s*[xX*\u00d7]\s*", "x", text.strip()), WantedSize()
    if found := re.fullmatch(r"(\d{0,9})x(\d{0,9})", plain):
        width, height = (int(side) if side else None for side in found.groups())
        wanted = WantedSize(height, width)
    elif re.fullmatch(r"\d{1,9}", plain):
        wanted = WantedSize(longer_side=int(plain))
    elif re.fullmatch(r"\d{1,9}(\.\d+)? ?%", plain):
        wanted = WantedSize(factor=float(plain[:-1]) / 100)
    if not any(wanted) or 0 in wanted:
        raise ValueError(
            f"--size {text} must be WIDTHxHEIGHT, WIDTHx, xHEIGHT, the longer side or a "
            "percentage, above 0: such as 1280x720, 1280x, x720, 1280 or 50%"
        )
    return wanted
