"""Numbered image files: the ranges, folders and patterns that name them."""

import re
from collections.abc import Callable
from pathlib import Path

from glimt.io.images.files import image_files
from glimt.io.video.reading import frame_numbers
from glimt.util.name_order import name_order

_NUMBER = re.compile(r"%(0\d{1,2})?d")


def parse_frames(text: str) -> range:
    parts = re.fullmatch(r"(\d*)(?::(\d*)(?::([1-9]\d*)?)?)?", text)
    if parts is None or not text:
        raise ValueError(f"--frames {text} must be N or START:STOP:STEP, such as 7, 10:20 or ::5")
    start = int(parts[1] or 0)
    stop = start + 1 if parts[2] is None else int(parts[2]) if parts[2] else None
    return frame_numbers(start, stop, int(parts[3] or 1))


def is_pattern(path: Path) -> bool:
    return _NUMBER.search(path.name) is not None


def numbering(pattern: Path) -> Callable[[int], Path]:
    """From a frame's number to its file, for a name that holds %d or such as %04d."""
    return lambda number: pattern.with_name(_NUMBER.sub(lambda m: m[0] % number, pattern.name))


def images_in(path: Path) -> list[Path]:
    """A folder's images or a pattern's files, in their numbers' order; else the path itself."""
    if path.is_dir():
        found = image_files(path)
    elif is_pattern(path) and not path.exists():
        name = r"\d+".join(map(re.escape, _NUMBER.split(path.name)[::2]))
        found = [p for p in path.parent.iterdir() if re.fullmatch(name, p.name)]
    elif "*" in path.name and not path.exists():
        found = [p for p in path.parent.glob(path.name) if not p.name.startswith(".")]
    else:
        return [path]
    if not found:
        raise ValueError(f"{path} holds no images")
    return sorted(found, key=name_order)
