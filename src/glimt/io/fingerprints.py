"""Telling whether a file has changed, without reading it if it has not been touched."""

from pathlib import Path
from typing import NamedTuple

from glimt.util.files import file_digest


class Fingerprint(NamedTuple):
    """An equal stamp means equal content. A copy has another stamp, but the same digest."""

    stamp: str  # the size and the times, from `stat`
    digest: str  # of the content


def _stamp_of(path: Path) -> str:
    status = path.stat()  # tools that edit photos often put the modification time back
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def fingerprint_of(
    path: Path, known: Fingerprint | None = None, mask: Path | None = None
) -> Fingerprint:
    """Reads the file, and its mask, unless they still have `known`'s stamp."""
    paths = [path] if mask is None else [path, mask]
    stamp = " + ".join(map(_stamp_of, paths))
    if known is not None and known.stamp == stamp:
        return known
    return Fingerprint(stamp, " + ".join(map(file_digest, paths)))
