"""`glimt convert`."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from glimt.cli.common import (
    DeviceOption,
    TimingsOption,
    check_output,
    note,
    print_timings,
    progress,
)
from glimt.cli.sequences import images_in, is_pattern, numbering, parse_frames
from glimt.cli.video_options import FormatOption, SizeOption, raw_options
from glimt.cli.yuv_files import write_yuv
from glimt.image.color.decoding import picture_for
from glimt.io.images.files import image_format, write_image
from glimt.io.video.clips import Clip, Frame, is_image_name, is_raw, is_video, suffix_of
from glimt.io.video.reading import Overrides, open_clip, pictures
from glimt.runtime.discovery import get_device
from glimt.util.stopwatch import Stopwatch


def convert(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="IN...", help="A video or raw YUV file; or images, or their folder."
        ),
    ],
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT", help="An image, a folder or frame%04d.png; or a .yuv or .y4m file."
        ),
    ],
    frames: Annotated[
        str, typer.Option(metavar="RANGE", help="One frame, from 0, or START:STOP:STEP.")
    ] = ":",
    size: SizeOption = None,
    format: FormatOption = None,
    matrix: Annotated[
        str | None, typer.Option(help="bt601, bt709 or bt2020. Default: the file's, else bt601.")
    ] = None,
    range: Annotated[
        str | None, typer.Option(help="limited or full. Default: the file's, else limited.")
    ] = None,
    chroma: Annotated[
        str | None,
        typer.Option(help="Reading: nearest, or bilinear. Writing: average, or nearest."),
    ] = None,
    siting: Annotated[str | None, typer.Option(help="left, center or topleft.")] = None,
    rotation: Annotated[
        int | None, typer.Option(help="Degrees counterclockwise, in place of the video's.")
    ] = None,
    gray: Annotated[bool, typer.Option("--gray", help="Write the video's luma alone.")] = False,
    fps: Annotated[
        str | None, typer.Option(help="Writing Y4M: its rate, such as 30000/1001. Default: 25.")
    ] = None,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Turn a video or raw YUV into images, or images into raw YUV or Y4M."""
    numbers = parse_frames(frames)
    chosen = get_device(device)
    stopwatch = Stopwatch(chosen)
    if is_raw(out, has_size=False) or suffix_of(out) == ".y4m":
        if size is not None or rotation is not None or gray:
            raise ValueError("--size, --rotation and --gray are for reading video, not writing it")
        paths = [path for source in sources for path in images_in(source)]
        check_output(out, paths)
        given = {"matrix": matrix, "range": range, "chroma": chroma, "siting": siting}
        colors = {key: value for key, value in given.items() if value is not None}
        paths = paths[numbers.start : numbers.stop : numbers.step]
        if not paths:
            raise ValueError(f"--frames {frames} selects none of the images")
        write_yuv(paths, out, format, colors, fps, chosen, stopwatch)
    else:
        source, *others = sources
        if others or source.is_dir() or is_video(out, has_size=False):
            raise ValueError(
                f"{out}: images become a .yuv or .y4m file, and one video becomes images"
            )
        if is_image_name(source) and suffix_of(source) != ".gif":
            raise ValueError(f"{source} is an image, and images become a .yuv or .y4m file")
        if fps is not None:
            note("glimt: note: --fps has no effect on reading; for every 5th frame, --frames ::5")
        if not numbers:
            raise ValueError(f"--frames {frames} is an empty range")
        overrides = Overrides(matrix, range, siting, rotation, chroma or "nearest").checked()
        has_size = size is not None
        raw = (
            raw_options(source, size, format) if has_size or is_raw(source, has_size=False) else {}
        )
        clip = open_clip(source, raw.get("size"), format)
        picture = picture_for("y" if gray else "rgb", "hwc", None, None, None)
        found = pictures(clip, numbers, chosen, picture, overrides, stage=stopwatch.stage)
        if not _write_images(found, _expected(clip, numbers), source, out, stopwatch):
            raise ValueError(f"{source} has no frame {numbers.start}; frames are counted from 0")
    if timings:
        print_timings(stopwatch)


def _expected(clip: Clip, numbers: range) -> int | None:
    if clip.length is None:
        return None
    return len(range(clip.length)[numbers.start : numbers.stop : numbers.step])


def _write_images(
    found: Iterable[tuple[Frame, Any]],
    total: int | None,
    source: Path,
    out: Path,
    stopwatch: Stopwatch,
) -> int:
    to_folder = out.is_dir() or not (out.suffix or is_pattern(out))
    if not out.is_dir():
        check_output(out, [source])
    if not to_folder:
        image_format(out)
    remaining = iter(found)
    # Only a plain name depends on whether a second frame follows.
    opening = list(itertools.islice(remaining, 1 if to_folder or is_pattern(out) else 2))
    if not opening:
        return 0
    if to_folder:
        out.mkdir(exist_ok=True)
        out /= "%06d.png"
    elif len(opening) > 1 and not is_pattern(out):
        out = out.with_stem(f"{out.stem}_%06d")
    if (bits := opening[0][0].format.bits) > 8:
        note(f"glimt: note: the video has {bits} bits a sample, and the images 8")

    path_of, first, count = numbering(out), None, 0
    for frame, pixels in progress(itertools.chain(opening, remaining), "Converting", total):
        path = path_of(frame.number)
        check_output(path, [source])
        with stopwatch.stage("writing"):
            write_image(path, pixels)
        first, count = first or path, count + 1
    note(f"Wrote {path}" if count == 1 else f"Wrote {count:,} frames, {first} to {path}")
    return count
