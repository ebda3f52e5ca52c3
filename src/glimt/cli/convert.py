"""`glimt convert`."""

import os
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

from glimt.cli.options import DeviceOption, TimingsOption, expanded, parse_frames
from glimt.cli.output import TerminalMonitor, count, note
from glimt.cli.video_options import (
    DecoderOption,
    FormatOption,
    MatrixOption,
    RangeOption,
    SizeOption,
    video_options,
)
from glimt.io.video.clips import is_image_name, is_video, suffix_of
from glimt.io.video.reading import Overrides
from glimt.pipelines.images_to_video import images_to_video
from glimt.pipelines.video_to_images import video_to_images
from glimt.runtime.discovery import get_device
from glimt.util.files import check_output
from glimt.util.sizes import width_by_height


def convert(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="IN...", help="A video or raw YUV file; or images, or their folder."
        ),
    ],
    out: Annotated[
        str,  # a Path would lose the slash that marks a folder
        typer.Argument(
            metavar="OUT", help="An image, a folder or frame%04d.png; or a video, .y4m or .yuv."
        ),
    ],
    frames: Annotated[
        str, typer.Option(metavar="RANGE", help="One frame, from 0, or START:STOP:STEP.")
    ] = ":",
    size: SizeOption = None,
    format: FormatOption = None,
    matrix: MatrixOption = None,
    range: RangeOption = None,
    chroma: Annotated[
        str | None,
        typer.Option(help="Reading: nearest, or bilinear. Writing: average, or nearest."),
    ] = None,
    siting: Annotated[str | None, typer.Option(help="left, center or topleft.")] = None,
    rotation: Annotated[
        int | None, typer.Option(help="Degrees counterclockwise, in place of the video's.")
    ] = None,
    gray: Annotated[bool, typer.Option("--gray", help="Write the video's luma alone.")] = False,
    bits: Annotated[int, typer.Option(help="Of the images' samples: 8 or 16.")] = 8,
    fps: Annotated[
        str | None, typer.Option(help="Writing: the rate, such as 30000/1001. Default: 25.")
    ] = None,
    decoder: DecoderOption = "auto",
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Turn a video or raw YUV into images, or images into a video or raw YUV."""
    numbers, sources = parse_frames(frames), expanded(sources)
    chosen = get_device(device)
    monitor = TerminalMonitor(chosen, timed=timings)
    target, to_folder = Path(out), out.endswith(("/", os.sep))
    if not to_folder and is_video(target, has_size=False):
        for source in sources:
            if is_video(source, has_size=False) and not source.is_dir():
                check_output(target, [source])
                raise ValueError(
                    f"{source} is a video: one video becomes images, and images a video"
                )
        if size is not None or rotation is not None or gray or bits != 8:
            raise ValueError(
                "--size, --rotation, --gray and --bits are for reading video, not writing it"
            )
        given = {"matrix": matrix, "range": range, "chroma": chroma, "siting": siting}
        colors = {key: value for key, value in given.items() if value is not None}
        rate = None if fps is None else _rate(fps)
        yuv = images_to_video(sources, target, numbers, format, colors, rate, chosen, monitor)
        kind = f"{width_by_height(yuv.size)} {yuv.format.name}, {yuv.matrix}, {yuv.range} range"
        note(f"Wrote {target}: {count(yuv.frames, 'frame')} of {kind}, on {chosen}")
    else:
        source, *others = sources
        if others or source.is_dir():
            raise ValueError(f"{target}: images become a video, and one video becomes images")
        if is_image_name(source) and suffix_of(source) != ".gif":
            raise ValueError(f"{source} is an image, and images become a video")
        if fps is not None:
            note("glimt: note: --fps has no effect on reading; for every 5th frame, --frames ::5")
        if bits not in (8, 16):
            raise ValueError(f"--bits {bits} must be 8 or 16")
        if not numbers:
            raise ValueError(f"--frames {frames} is an empty range")
        overrides = Overrides(matrix, range, siting, rotation, chroma or "nearest").checked()
        video = video_options(size, format, decoder)
        written, first, last = video_to_images(
            source,
            target,
            numbers,
            video,
            overrides,
            chosen,
            monitor,
            gray=gray,
            bits=bits,
            to_folder=to_folder,
        )
        files = last if written == 1 else f"{written:,} frames, {first} to {last}"
        note(f"Wrote {files}, on {chosen}")
    monitor.finish()


def _rate(text: str) -> Fraction:
    try:
        rate = Fraction(text)
    except (ValueError, ZeroDivisionError):
        rate = Fraction(0)
    if not Fraction(1, 1000) <= rate <= 10_000:
        raise ValueError(f"--fps {text} must be from 0.001 to 10000, such as 25 or 30000/1001")
    return rate.limit_denominator(10_000)
