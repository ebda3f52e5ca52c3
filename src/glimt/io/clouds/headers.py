"""What PLY and PCD share: a text header, whose claims are checked before memory is taken."""

import io
import re
from typing import BinaryIO

from glimt.io import tables

_LONGEST_HEADER = 1 << 20  # bytes


def read_header(file: BinaryIO, last_line: bytes, kind: str) -> list[list[str]]:
    """The words of each line, through the one that matches. `file` is left at the body."""
    start = file.read(_LONGEST_HEADER)
    end = re.search(rb"[\r\n][ \t]*+" + last_line + rb"[ \t]*+(\r\n?|\n)", start, re.IGNORECASE)
    if end is None:
        raise ValueError(f"it has no whole {kind} header, so it is cut short or not {kind}")
    # Where lines end in a bare CR, an LF after the last one is the body's first byte.
    is_body = end[1] == b"\r\n" and b"\n" not in start[: end.start(1)]
    file.seek(end.end() - is_body)
    lines = start[: end.end()].removeprefix(b"\xef\xbb\xbf").splitlines()
    return [line.decode(errors="replace").split() for line in lines]


def binary_body(file: BinaryIO, least: int) -> bytes:
    """The rest of the file, for which the header asks at least so many bytes.

    A file opened in text mode on Windows gets a CR before every LF, which shifts all later values.
    """
    file.seek(-2, io.SEEK_CUR)
    is_windows, body = file.read(2) == b"\r\n", file.read()
    if is_windows and (added := body.count(b"\r\n")) == body.count(b"\n"):  # noqa: SIM102
        if len(body) - added >= least and b"\r\n" in body[:least]:
            raise ValueError("it was written in text mode, which put CR bytes among its values")
    return body


def text_body(file: BinaryIO, header: list[list[str]]) -> list[str]:
    """The lines after the header, below as many empty ones, so that errors give true numbers."""
    return [""] * len(header) + tables.read_lines(file)


def bytes_left(file: BinaryIO) -> int:
    here = file.tell()
    left = file.seek(0, io.SEEK_END) - here
    file.seek(here)
    return left


def count_in(word: str, what: str) -> int:
    if not word.isdecimal():
        raise ValueError(f"its header gives {word[:40]!r} as {what}; it must be a whole number")
    return int(word)


def require_count(found: int, promised: int) -> None:
    if found != promised:
        raise ValueError(f"its header promises {promised:,} points, but it holds {found:,}")
