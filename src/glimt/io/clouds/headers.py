"""What PLY and PCD share: a text header, checked and tidied before a library trusts it."""

import re
from typing import BinaryIO

_LONGEST_HEADER = 1 << 20  # bytes


def read_header(file: BinaryIO, last_line: bytes, kind: str) -> list[list[str]]:
    """The words of each line, through the one that matches. `file` is left at the body."""
    start = file.read(_LONGEST_HEADER)
    end = re.search(rb"[\r\n][ \t]*+" + last_line + rb"[ \t]*+(?:\r\n?|\n)", start)
    if end is None:
        raise ValueError(f"it has no whole {kind} header, so it is cut short or not {kind}")
    file.seek(end.end())
    lines = start[: end.end()].removeprefix(b"\xef\xbb\xbf").splitlines()
    return list(filter(None, (line.decode("ascii", "replace").split() for line in lines)))


def header_bytes(header: list[list[str]]) -> bytes:
    return "".join(" ".join(words) + "\n" for words in header).encode()


def text_rows(file: BinaryIO) -> list[bytes]:
    """The rest of the file, with single spaces and no blank lines."""
    return list(filter(None, (b" ".join(line.split()) for line in file.read().splitlines())))


def require_count(found: int, promised: int) -> None:
    if found != promised:
        raise ValueError(f"its header promises {promised:,} points, but it holds {found:,}")
