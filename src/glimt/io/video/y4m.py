"""YUV4MPEG2 files: a line of tags, then for each frame a line and its planes."""

import itertools
import os
import re
from collections.abc import Generator, Iterator
from fractions import Fraction
from typing import BinaryIO

import numpy as np

from glimt.image.color.formats import FORMATS, Format
from glimt.image.color.frames import LONGEST_SIDE
from glimt.image.color.standards import SITINGS
from glimt.io.video.clips import Clip, Frame, VideoInfo, aspect_notes, before_any_cut
from glimt.io.video.raw_yuv import file_length, frame_bytes, mapped
from glimt.util.files import PathLike

FRAME_LINE = b"FRAME\n"
_SIGNATURE = "YUV4MPEG2"
_LONGEST_LINE = 4096
# The format and siting of each C tag. Where several tags share a format, the first is written.
_COLOR_SPACES = {
    "420jpeg": ("yuv420p", "center"),
    "420mpeg2": ("yuv420p", "left"),
    "420paldv": ("yuv420p", "topleft"),
    "420": ("yuv420p", "center"),
    "422": ("yuv422p", "left"),
    "444": ("yuv444p", "left"),
    "444alpha": ("yuv444p", "left"),
    "mono": ("gray", "left"),
    **{f"mono{bits}": (f"gray{bits}le", "left") for bits in (10, 12, 16)},
    **{
        f"{kind}p{bits}": (f"yuv{kind}p{bits}le", "left")
        for kind in ("420", "422", "444")
        for bits in (10, 12, 16)
    },
}


def open_y4m(path: PathLike) -> Clip:
    name, length = os.fspath(path), file_length(path)
    with open(path, "rb") as file:
        header = file.readline(_LONGEST_LINE)
    words = header.decode("latin-1").split()
    if words[:1] != [_SIGNATURE] or not header.endswith(b"\n"):
        raise ValueError(f"{name} is not a Y4M file: it must start with a {_SIGNATURE} line")
    tags = {word[0]: word[1:] for word in words[1:]}
    size = _side(name, tags, "H"), _side(name, tags, "W")
    older = (word.removeprefix("XYSCSS=") for word in words if word.startswith("XYSCSS="))
    space = (tags.get("C") or next(older, "420jpeg")).lower()
    if space not in _COLOR_SPACES:
        raise ValueError(
            f"{name} has the tag C{space}; it must be one of {', '.join(_COLOR_SPACES)}"
        )
    format, siting = FORMATS[_COLOR_SPACES[space][0]], _COLOR_SPACES[space][1]
    levels = next((r for r in ("full", "limited") if f"XCOLORRANGE={r.upper()}" in words), None)
    nbytes = frame_bytes(format, size)
    stored = nbytes + size[0] * size[1] * space.endswith("alpha")

    rate, aspect = _ratio(tags.get("F")), _ratio(tags.get("A")) or Fraction(1)

    def starts(file: BinaryIO) -> Iterator[int]:
        """Where each frame's planes begin."""
        position = len(header)
        for number in itertools.count():
            file.seek(position)
            line = file.readline(_LONGEST_LINE)
            start = position + len(line)
            if length - position <= _LONGEST_LINE and not (line + file.read()).strip():
                return  # the end, perhaps with blank lines
            if line.endswith(b"\r\n"):
                raise ValueError(f"{name} was written in text mode, which puts CR among its pixels")
            if start < length and not re.fullmatch(rb"FRAME( .*)?\n", line):
                raise ValueError(f"{name} is damaged: frame {number} has no FRAME line")
            position = start + stored
            if position > length:
                raise ValueError(
                    f"{name} is cut short: frame {number} (counted from 0) has "
                    f"{length - start:,} of its {stored:,} bytes"
                )
            yield start

    def read(numbers: range) -> Generator[Frame, None, None]:
        notes = aspect_notes(aspect)
        with open(path, "rb") as file:
            for number, start in zip(range(numbers.stop), starts(file), strict=False):
                if number in numbers:
                    planes = (mapped(file, start, nbytes),)
                    yield Frame(number, planes, format, size, None, levels, siting, notes=notes)

    def info() -> VideoInfo:
        with open(path, "rb") as file:
            count = len(before_any_cut(starts(file)))
        times = np.arange(count) / float(rate) if rate else None
        return VideoInfo(size, rate, count, times, pixel_aspect=aspect)

    return Clip(name, (length - len(header)) // (len(FRAME_LINE) + stored), read, info)


def _ratio(tag: str | None) -> Fraction | None:
    """None for 0:0, which means unknown."""
    parts = re.fullmatch(r"([1-9][0-9]{0,9}):([1-9][0-9]{0,9})", tag or "")
    return Fraction(int(parts[1]), int(parts[2])) if parts else None


def _side(name: str, tags: dict[str, str], tag: str) -> int:
    given = tags.get(tag, "")
    if not given.isdecimal() or not 1 <= int(given) <= LONGEST_SIDE:
        raise ValueError(f"{name} needs a {tag} tag from 1 to {LONGEST_SIDE:,}, but has {given!r}")
    return int(given)


def color_space(format: Format, siting: str | None) -> tuple[str, str]:
    """The C tag to write, and the siting that it promises."""
    spaces = [(tag, place) for tag, (name, place) in _COLOR_SPACES.items() if name == format.name]
    if not spaces:
        raise ValueError(f"Y4M cannot hold {format.name}: use a planar format, or a .yuv file")
    for tag, place in spaces:
        if siting is None or SITINGS.get(siting) == SITINGS[place]:
            return tag, place
    raise ValueError(f"Y4M has no tag for {format.name} with siting={siting!r}: leave it out")


def header_line(size: tuple[int, int], space: str, range: str, rate: Fraction) -> bytes:
    return (
        f"{_SIGNATURE} W{size[1]} H{size[0]} F{rate.numerator}:{rate.denominator} Ip A1:1 "
        f"C{space} XCOLORRANGE={range.upper()}\n"
    ).encode()
