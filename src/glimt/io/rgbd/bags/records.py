"""Where each message lies in a ROS 1 bag, an MCAP file or a ROS 2 SQLite file.

The records are walked from the start, and a file's index is not used. The readers of `rosbags`
need that index, which a recorder that was killed never wrote, and cannot go to the n-th message.
"""

import bz2
import io
import sqlite3
import struct
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ROS1_MAGIC, _MCAP_MAGIC, _SQLITE_MAGIC = b"#ROSBAG V2.0\n", b"\x89MCAP0\r\n", b"SQLite format 3\0"
_ROS1_MESSAGE, _ROS1_HEADER, _ROS1_CHUNK, _ROS1_CONNECTION = b"\2", b"\3", b"\5", b"\7"
_MCAP_FOOTER, _MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 2, 3, 4, 5, 6
_LARGEST_CHUNK = 1 << 30  # bytes, which also bounds what a damaged length can ask for
_HEAD = 12  # a message's first bytes, which hold its header's stamp
_MOST_OF_OTHER_TOPICS = 2000  # messages; of images, all are listed
_DAMAGE = EOFError, KeyError, ValueError, struct.error


class Chunk(NamedTuple):
    """Records that are compressed together."""

    offset: int
    size: int
    compression: str


class Place(NamedTuple):
    """In SQLite `offset` is the row and `size` is None. Else it counts from the chunk's start."""

    path: Path
    chunk: Chunk | None
    offset: int
    size: int | None


class Message(NamedTuple):
    place: Place
    logged: int  # when it was recorded, in nanoseconds
    head: bytes


class Topic(NamedTuple):
    name: str
    type: str  # without its package, such as "Image"
    encoding: str  # "ros1" or "cdr"


@dataclass
class Index:
    """One file's messages, by the numbers of their topics."""

    path: Path
    topics: dict[int, Topic] = field(default_factory=dict)
    messages: dict[int, list[Message]] = field(default_factory=lambda: defaultdict(list))
    is_whole: bool = False
    damaged_chunks: int = 0

    def add_topic(self, number: int, name: str, type: str, encoding: str) -> None:
        self.topics[number] = Topic("/" + name.strip("/"), type.rpartition("/")[2], encoding)

    def wants(self, number: int) -> bool:
        is_few = len(self.messages[number]) < _MOST_OF_OTHER_TOPICS
        return is_few or number not in self.topics or self.topics[number].type.endswith("Image")

    def add_message(self, number: int, logged: int, part: "_Part", size: int) -> None:
        place = Place(self.path, part.chunk, part.file.tell(), size)
        if self.wants(number):
            self.messages[number].append(Message(place, logged, part.file.read(min(size, _HEAD))))


class _Part:
    """A file or one of its chunks. Reading past its end raises EOFError."""

    def __init__(self, file: BinaryIO, start: int, chunk: Chunk | None = None) -> None:
        self.file, self.chunk, self.size = file, chunk, file.seek(0, io.SEEK_END)
        file.seek(start)

    def has_more(self) -> bool:
        return self.file.tell() < self.size

    def end_of(self, count: int) -> int:
        if not 0 <= count <= min(self.size - self.file.tell(), _LARGEST_CHUNK):
            raise EOFError
        return self.file.tell() + count

    def read(self, count: int) -> bytes:
        self.end_of(count)
        return self.file.read(count)

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.read(struct.calcsize(layout)))

    def sized(self) -> bytes:
        return self.read(*self.numbers("<I"))

    def text(self) -> str:
        return self.sized().decode(errors="replace")


def index_of(path: Path) -> Index:
    """Of a file that is cut short or damaged, the messages before that place."""
    index = Index(path)
    with path.open("rb") as file:
        start = file.read(len(_SQLITE_MAGIC))
        try:
            if start.startswith(_ROS1_MAGIC):
                _walk_ros1(index, _Part(file, len(_ROS1_MAGIC)))
            elif start.startswith(_MCAP_MAGIC):
                _walk_mcap(index, _Part(file, len(_MCAP_MAGIC)), {})
            elif start == _SQLITE_MAGIC:
                _walk_sqlite(index)
        except (*_DAMAGE, sqlite3.DatabaseError):
            index.is_whole = False
    if start and not start.startswith((_ROS1_MAGIC, _MCAP_MAGIC, _SQLITE_MAGIC)):
        raise ValueError(f"{path} is not a ROS 1 bag of version 2.0, nor an MCAP or SQLite file")
    return index


def read_bytes(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)


def read_chunk(path: Path, chunk: Chunk) -> bytes:
    return decompressed(read_bytes(path, chunk.offset, chunk.size), chunk.compression)


def read_row(path: Path, row: int) -> bytes:
    try:
        with (
            closing(_connect(path)) as database,
            database.blobopen(*_blob(row), readonly=True) as data,
        ):
            return data.read()
    except sqlite3.DatabaseError as error:
        raise ValueError(f"it is damaged: {error}") from None


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def decompressed(data: bytes, compression: str) -> bytes:
    import lz4.frame

    zstd = zstd_module()
    kinds = {
        "bz2": bz2.BZ2Decompressor,
        "lz4": lz4.frame.LZ4FrameDecompressor,
        "zstd": zstd.ZstdDecompressor,
    }
    try:
        return bytes(kinds[compression]().decompress(data, _LARGEST_CHUNK))
    except (KeyError, OSError, RuntimeError, zstd.ZstdError):
        raise ValueError(f"its {compression} data is damaged") from None


def _opened_chunk(index: Index, part: _Part, size: int, compression: str) -> _Part:
    """Empty if it is damaged, since the records after it are still found."""
    chunk = Chunk(part.file.tell(), size, compression)
    try:
        data = decompressed(part.read(size), compression)
    except ValueError:
        data = b""
    index.damaged_chunks += not data and bool(size)
    return _Part(io.BytesIO(data), 0, chunk)


def _walk_ros1(index: Index, part: _Part) -> None:
    """A chunk that is not compressed is walked into, so that a cut one gives what it has."""
    while part.has_more():
        header, (size,) = _ros1_fields(part.sized()), part.numbers("<I")
        if header["op"] == _ROS1_CHUNK:
            if (compression := header["compression"].decode()) != "none":
                _walk_ros1(index, _opened_chunk(index, part, size, compression))
            continue
        end = part.end_of(size)
        if header["op"] == _ROS1_HEADER:
            index.is_whole = 0 < _integer(header["index_pos"]) <= part.size
        elif header["op"] == _ROS1_CONNECTION:
            names = header["topic"], _ros1_fields(part.read(size))["type"]
            name, kind = (each.decode(errors="replace") for each in names)
            index.add_topic(_integer(header["conn"]), name, kind, "ros1")
        elif header["op"] == _ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header["time"])
            index.add_message(_integer(header["conn"]), seconds * 10**9 + nanoseconds, part, size)
        part.file.seek(end)


def _ros1_fields(data: bytes) -> dict[str, bytes]:
    fields, start = {}, 0
    while start < len(data):
        end = start + 4 + _integer(data[start : start + 4])
        name, value = data[start + 4 : end].split(b"=", 1)
        fields[name.decode()], start = value, end
    return fields


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _walk_mcap(index: Index, part: _Part, types: dict[int, str]) -> None:
    """As `_walk_ros1`. `types` has the schemas' names."""
    while part.has_more():
        kind, size = part.numbers("<BQ")
        if kind == _MCAP_CHUNK:
            part.numbers("<QQQI")  # its times, its size and its checksum
            compression, (size,) = part.text(), part.numbers("<Q")
            if compression:
                _walk_mcap(index, _opened_chunk(index, part, size, compression), types)
            continue
        end = part.end_of(size)
        if kind == _MCAP_SCHEMA:
            (number,) = part.numbers("<H")
            types[number] = part.text()
        elif kind == _MCAP_CHANNEL:
            (number, schema), name = part.numbers("<HH"), part.text()
            index.add_topic(number, name, types.get(schema, ""), part.text())
        elif kind == _MCAP_MESSAGE:
            number, _, logged, _ = part.numbers("<HIQQ")
            index.add_message(number, logged, part, end - part.file.tell())
        elif kind in (_MCAP_FOOTER, 0):  # no record has 0, but a crash can leave a file's end so
            index.is_whole = kind == _MCAP_FOOTER
            return
        part.file.seek(end)


def _walk_sqlite(index: Index) -> None:
    with closing(_connect(index.path)) as database:
        for row in database.execute("SELECT id, name, type, serialization_format FROM topics"):
            index.add_topic(*row)
        is_cut = index.path.stat().st_size < _stated_size(index.path)
        for row, number, logged in _rows(database):
            if index.wants(number):
                with database.blobopen(*_blob(row), readonly=True) as data:
                    head = data.read(-1 if is_cut else _HEAD)[:_HEAD]  # is all of it there?
                place = Place(index.path, None, row, None)
                index.messages[number].append(Message(place, logged, head))
        index.is_whole = not is_cut


def _rows(database: sqlite3.Connection) -> Iterator[tuple[int, int, int]]:
    """One query a row: a cursor reads ahead, and would lose the row before a cut."""
    query, last = (
        "SELECT id, topic_id, timestamp FROM messages WHERE id > ? ORDER BY id LIMIT 1",
        -1,
    )
    while found := database.execute(query, (last,)).fetchone():
        yield found
        last = found[0]


def _stated_size(path: Path) -> int:
    page, pages = struct.unpack(">H10xI", read_bytes(path, 16, 16))
    return int((65536 if page == 1 else page) * pages)


def _blob(row: int) -> tuple[str, str, int]:
    return "messages", "data", row


def _connect(path: Path) -> sqlite3.Connection:
    """A recorder that was killed leaves its last messages in a log beside the file."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)
    database.execute("PRAGMA writable_schema = ON")  # or SQLite refuses all of a cut file
    return database
