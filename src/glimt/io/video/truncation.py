"""Telling from a container's own statements that it is cut short."""

import os
import re
import struct
from typing import Any, BinaryIO

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_TS_PACKET_BYTES = 188, 192, 204
_LONGEST_OGG_PAGE = 65307
_LAST_OGG_PAGE = 4
_PES_HEADER = re.compile(rb"\0\0\x01[\xbb-\xef](..)", re.DOTALL)  # a stream's id, and the length
_LONGEST_PES_PACKET = 65541
_LAST_BYTES = {"gif": b";", "mjpeg": b"\xff\xd9", "jpeg_pipe": b"\xff\xd9"}
_PADDING_BYTES = 4096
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


def lacks_its_index(name: str) -> bool:
    """An MP4 or MOV recording gets its index last, and cannot be read without."""
    ends = _box_ends(name)
    return b"ftyp" in ends and not 0 < ends.get(b"moov", 0) <= os.path.getsize(name)


def sign_of_early_end(name: str, container: Any, last_second: float) -> str | None:
    """Weaker evidence, for containers that state no length in bytes."""
    kind, length = container.format.name, os.path.getsize(name)
    if kind == "mpegts" and all(length % size for size in _TS_PACKET_BYTES):
        return "its last packet is incomplete"
    if kind == "mpeg" and _last_pes_packet_is_cut(name, length):
        return "its last packet is incomplete"
    if kind == "ogg" and not _ends_with_last_ogg_page(name, length):
        return "its last page is missing or incomplete"
    if kind.startswith("mov") and _box_ends(name).get(b"moof", 0) > length:
        return "its last fragment is incomplete"
    if kind == "matroska,webm":
        with open(name, "rb") as file:
            if _matroska_length(file, is_live=True) > length:
                return "its last block is incomplete"
    if kind in _LAST_BYTES:
        with open(name, "rb") as file:
            file.seek(max(0, length - _PADDING_BYTES))
            if not file.read().rstrip(b"\0\r\n").endswith(_LAST_BYTES[kind]):
                return "its last picture is incomplete"
    stated = (container.duration or 0) / 1e6
    if kind in ("flv", "ivf", "mxf") and stated > last_second + _SLACK_SECONDS:
        return f"its picture ends at {last_second:.2f} s, of {stated:.2f} s"
    return None


def _last_pes_packet_is_cut(name: str, length: int) -> bool:
    """Of an MPEG program stream."""
    with open(name, "rb") as file:
        file.seek(max(0, length - _LONGEST_PES_PACKET))
        tail = file.read()
    packets = list(_PES_HEADER.finditer(tail))
    return any(last.end() + int.from_bytes(last[1]) > len(tail) for last in packets[-1:])


def _ends_with_last_ogg_page(name: str, length: int) -> bool:
    with open(name, "rb") as file:
        file.seek(max(0, length - _LONGEST_OGG_PAGE))
        page = file.read().rpartition(b"OggS\0")[2]
    # The flags come first. A header of 22 bytes ends with the count of the segments' lengths.
    if len(page) < 22 or not page[0] & _LAST_OGG_PAGE:
        return False
    return len(page) >= 22 + page[21] + sum(page[22 : 22 + page[21]])


def _box_ends(name: str) -> dict[bytes, int]:
    """Where the last top-level box of each kind in an MP4 or MOV file says that it ends."""
    ends, position = {}, 0
    with open(name, "rb") as file:
        while len(header := file.read(16)) >= 8:
            size = int.from_bytes(header[:4])
            size = int.from_bytes(header[8:]) if size == 1 else size
            ends[header[4:8]] = position = position + size
            if size < 8 or position >= os.fstat(file.fileno()).st_size:
                break
            file.seek(position)
    return ends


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


def _matroska_length(file: BinaryIO, is_live: bool = False) -> int:
    """Where the header and then the segment say that they end.

    A live recording leaves the size of the segment open, and perhaps those of its clusters. That
    gives 0; or with `is_live`, the end of the last element inside them.
    """
    end, length = 0, os.fstat(file.fileno()).st_size
    while end < length:
        file.seek(end)
        header = file.read(12).ljust(12, b"\x80")
        # An element's name and its size each give their own width by their leading zeros.
        name_width = 9 - header[0].bit_length()
        width = 9 - header[name_width].bit_length()
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(header[name_width : name_width + width]) & unknown
        if name_width > 4 or width > 8 or (size == unknown and not is_live):
            return 0
        end += name_width + width + (0 if size == unknown else size)
        if header.startswith(_MATROSKA_SEGMENT) and size != unknown:
            break
    return end
