"""Telling from a container's own statements that it is cut short."""

import os
import struct
from typing import Any, BinaryIO

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_TS_PACKET_BYTES = 188, 192, 204
_LONGEST_OGG_PAGE = 65307
_LAST_OGG_PAGE = 4
_SLACK_SECONDS = 0.25  # sound often outlasts the picture a little


def is_cut_short(name: str, container: Any, stream: Any) -> bool:
    """Whether the file has fewer bytes than its header or its index says."""
    readers = {"matroska,webm": _matroska_length, "avi": _avi_length, "asf": _asf_length}
    if reader := readers.get(container.format.name):
        with open(name, "rb") as file:
            stated = reader(file)
    else:
        stated = sum(entry.pos + entry.size for entry in stream.index_entries[-1:])
    return stated > os.path.getsize(name)


def sign_of_early_end(name: str, container: Any, last_second: float) -> str | None:
    """Weaker evidence, for containers that state no length in bytes."""
    kind, length = container.format.name, os.path.getsize(name)
    if kind == "mpegts" and all(length % size for size in _TS_PACKET_BYTES):
        return "its last packet is incomplete"
    if kind == "ogg" and not _ends_with_last_ogg_page(name, length):
        return "its last page is missing or incomplete"
    if kind.startswith("mov") and _fragments_length(name) > length:
        return "its last fragment is incomplete"
    stated = (container.duration or 0) / 1e6
    if kind in ("flv", "ivf", "mxf") and stated > last_second + _SLACK_SECONDS:
        return f"its picture ends at {last_second:.2f} s, of {stated:.2f} s"
    return None


def _ends_with_last_ogg_page(name: str, length: int) -> bool:
    with open(name, "rb") as file:
        file.seek(max(0, length - _LONGEST_OGG_PAGE))
        page = file.read().rpartition(b"OggS\0")[2]
    # The flags come first. A header of 22 bytes ends with the count of the segments' lengths.
    if len(page) < 22 or not page[0] & _LAST_OGG_PAGE:
        return False
    return len(page) >= 22 + page[21] + sum(page[22 : 22 + page[21]])


def _fragments_length(name: str) -> int:
    """Where a fragmented MP4 file's last fragment says that it ends; 0 for any other."""
    position = end = 0
    with open(name, "rb") as file:
        while len(header := file.read(8)) == 8 and (size := int.from_bytes(header[:4])) >= 8:
            position += size
            end = position if header[4:] == b"moof" else end
            file.seek(position)
    return end


def _avi_length(file: BinaryIO) -> int:
    """The end of its RIFF chunks, of which a large file has several; 0 for a live recording."""
    end = 0
    while len(header := file.read(8)) == 8 and header.startswith(b"RIFF"):
        size = int.from_bytes(header[4:], "little")
        if size in (0, 0xFFFFFFFF):
            return 0
        end += 8 + size
        file.seek(end)
    return end


def _asf_length(file: BinaryIO) -> int:
    properties = file.read(1 << 16).partition(_ASF_FILE_PROPERTIES)[2]
    if len(properties) < 76:
        return 0
    size, flags = struct.unpack_from("<24xQ40xI", properties)
    return 0 if flags & 1 else int(size)  # a broadcast has no length


def _matroska_length(file: BinaryIO) -> int:
    """Where the header and then the segment say that they end; 0 for a live recording."""
    start = file.read(4096)
    end = 0
    for _ in range(2):
        size = start[end + 4 : end + 12]  # after a 4-byte name; its leading zeros give its width
        width = 9 - size[0].bit_length() if size else 9
        unknown = (1 << 7 * width) - 1
        value = int.from_bytes(size[:width]) & unknown
        if width > 8 or value == unknown:
            return 0
        end += 4 + width + value
    return end
