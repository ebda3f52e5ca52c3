"""A video's frames to image files."""

import itertools
import warnings
from pathlib import Path
from typing import NamedTuple

from glimt.image.color.decoding import picture_for
from glimt.io.images.files import image_format, write_image
from glimt.io.images.sequences import Pattern, note_earlier_frames
from glimt.io.video.reading import Overrides, open_clip, pictures
from glimt.pipelines.monitor import Monitor
from glimt.pipelines.video_inputs import VideoOptions, no_such_frame
from glimt.runtime.device import Device
from glimt.util.files import check_output, locked


class WrittenFrames(NamedTuple):
    frames: int
    first: Path
    last: Path


def video_to_images(
    source: Path,
    out: Path,
    numbers: range,
    video: VideoOptions,
    overrides: Overrides,
    device: Device,
    monitor: Monitor,
    *,
    gray: bool = False,
    bits: int = 8,
    to_folder: bool = False,
) -> WrittenFrames:
    """`out` is a pattern, a name, or a folder: one that exists, has no suffix, or is called so."""
    to_folder = to_folder or out.is_dir() or not out.suffix
    if not out.is_dir():
        check_output(out, [source])
    if not to_folder:
        image_format(out)
    video.raw_layout(source)
    clip = open_clip(source, video.size, video.format, video.decoder, device)
    picture = picture_for("y" if gray else "rgb", "hwc", f"uint{bits}", None, None)
    found = pictures(clip, numbers, device, picture, overrides, stage=monitor.stopwatch.stage)

    pattern = Pattern(out, ("", "%06d", ".png")) if to_folder else Pattern.of(out)
    # Only a plain name depends on whether a second frame follows.
    opening = list(itertools.islice(found, 1 if pattern.is_numbered else 2))
    if not opening:
        raise no_such_frame(source, numbers.start)
    if len(opening) > 1:
        pattern = Pattern(out.parent, (f"{pattern.path(0).stem}_", "%06d", out.suffix))
    if to_folder:
        out.mkdir(exist_ok=True)
    if (stored := opening[0][0].format.bits) > bits:
        loss = f"the video has {stored} bits a sample, and the images 8; --bits 16 keeps them"
        warnings.warn(loss, stacklevel=2)

    total = clip.length and len(range(clip.length)[numbers.start : numbers.stop : numbers.step])
    first, count = pattern.path(opening[0][0].number), 0
    check_output(first, [source])
    with locked(pattern.folder, pattern.parts):
        for frame, pixels in monitor.progress(itertools.chain(opening, found), "Converting", total):
            path = pattern.path(frame.number)
            check_output(path, [source])
            with monitor.stopwatch.stage("writing"):
                write_image(path, pixels)
            count += 1
        note_earlier_frames(pattern, count)
    return WrittenFrames(count, first, path)
