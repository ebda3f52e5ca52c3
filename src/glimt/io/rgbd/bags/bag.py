"""A bag of one file or several: its topics, and any one message of them, decoded by `rosbags`."""

import functools
import re
import shutil
import struct
import tempfile
import threading
import warnings
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from glimt.geometry.poses import Floats
from glimt.io.rgbd.bags import records
from glimt.io.rgbd.bags.records import Message, Topic
from glimt.util.extras import how_to_install
from glimt.util.name_order import name_order

_FILE = re.compile(r"(?!\.)(.+?)(\.bag(\.active)?|\.(mcap|db3)(\.zstd)?)", re.IGNORECASE)
_PACKAGES = {"TFMessage": "tf2_msgs", "Transform": "geometry_msgs", "Float32": "std_msgs"}
_CACHED_CHUNKS = 16  # threads read neighbouring frames at once
_types_lock = threading.Lock()


def bag_files(path: Path) -> list[Path]:
    """The file itself, or the parts of a folder's one recording. Empty if there are none."""
    if not path.is_dir():
        return [path] if _FILE.fullmatch(path.name) and path.stat() else []
    found = {
        p: name[1] for p in path.iterdir() if (name := _FILE.fullmatch(p.name)) and p.is_file()
    }
    files = sorted((p for p in found if p.with_suffix("") not in found), key=name_order)
    numbers = {part[1] for p in files if (part := re.search(r"_(\d+)$", found[p]))}
    if len(files) > max(len(numbers), 1):
        raise ValueError(f"{path} holds several bags: name one, such as {files[0]}")
    return files


class Bag:
    """Threads may read side by side. Only the messages' places are kept in memory."""

    def __init__(self, path: Path) -> None:
        try:
            import rosbags  # noqa: F401
        except ImportError:
            raise ImportError(f"reading {path} needs rosbags: {how_to_install('ros')}") from None
        self.path = path
        self.topics: dict[str, Topic] = {}
        self._messages: dict[str, list[Message]] = {}
        self._chunk = functools.lru_cache(_CACHED_CHUNKS)(records.read_chunk)
        for file in bag_files(path):
            self._add(file, records.index_of(self._unpacked(file)))
        for messages in self._messages.values():
            messages.sort(key=lambda message: message.logged)

    def named(self, *types: str) -> list[str]:
        return sorted(name for name, topic in self.topics.items() if topic.type in types)

    def count(self, topic: str) -> int:
        return len(self._messages[topic])

    def logged(self, topic: str) -> Floats:
        """When each message was recorded, in seconds."""
        return np.array([message.logged / 10**9 for message in self._messages[topic]])

    def stamps(self, topic: str) -> Floats:
        """The seconds in each message's header, which follow four bytes in ROS 1 and in ROS 2."""
        is_cdr, seconds = self.topics[topic].encoding == "cdr", []
        for number, (_, _, head) in enumerate(self._messages[topic]):
            data = self.data(topic, number) if self._is_packed(topic, head) else head
            layout = ">iI" if is_cdr and data[1:2] == b"\0" else "<iI" if is_cdr else "<II"
            whole, nanoseconds = struct.unpack(layout, data[4:12].ljust(8, b"\0"))
            seconds.append(whole + nanoseconds / 10**9)
        return np.array(seconds)

    def data(self, topic: str, number: int) -> bytes:
        path, chunk, offset, size = self._messages[topic][number].place
        if size is None:
            data = records.read_row(path, offset)
        elif chunk is None:
            data = records.read_bytes(path, offset, size)
        else:
            data = self._chunk(path, chunk)[offset : offset + size]
        return records.decompressed(data, "zstd") if self._is_packed(topic, data) else data

    def message(self, topic: str, number: int = 0) -> Any:
        from rosbags.serde import SerdeError

        _, kind, encoding = self.topics[topic]
        kind = "TFMessage" if kind == "tfMessage" else kind  # the same fields, from before tf2
        name, data = f"{_PACKAGES.get(kind, 'sensor_msgs')}/msg/{kind}", self.data(topic, number)
        with _types_lock:  # a type's first use generates its code
            types = _types(encoding)
            types.get_msgdef(name)
        decode = types.deserialize_cdr if encoding == "cdr" else types.deserialize_ros1
        # The RealSense SDK adds a float to its images, and still calls them sensor_msgs/Image.
        for length in (len(data), len(data) - 4):
            try:
                return decode(memoryview(data)[:length], name)
            except (SerdeError, TypeError):
                continue
        raise ValueError(f"it is damaged, or is not a {name}")

    def _is_packed(self, topic: str, data: bytes) -> bool:
        """ROS 2 may compress each message. CDR itself starts with a zero."""
        return self.topics[topic].encoding == "cdr" and data.startswith(records.ZSTD_MAGIC)

    def _add(self, file: Path, index: records.Index) -> None:
        for number, topic in index.topics.items():
            if index.messages[number] and topic.encoding in ("ros1", "cdr"):
                self.topics[topic.name] = topic
                self._messages.setdefault(topic.name, []).extend(index.messages[number])
        if index.damaged_chunks:
            note = f"{file} has damaged chunks ({index.damaged_chunks}), which are left out"
            warnings.warn(note, stacklevel=1)
        if not index.is_whole:
            note = f"{file} is cut short, damaged or was not closed, and is read as far as it goes"
            warnings.warn(note, stacklevel=1)

    def _unpacked(self, file: Path) -> Path:
        """A file that is compressed as a whole needs a temporary copy, for as long as the bag."""
        if file.suffix.lower() != ".zstd":
            return file
        zstd, folder = records.zstd_module(), tempfile.mkdtemp(prefix="glimt-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with (
            zstd.open(file) as packed,
            Path(folder, file.stem).open("wb") as copy,
            suppress(EOFError, zstd.ZstdError),  # its index will show that it is cut short
        ):
            shutil.copyfileobj(packed, copy)
        return Path(folder, file.stem)


@functools.cache
def _types(encoding: str) -> Any:
    """The standard messages, which are the same in every distribution of ROS 1, or of ROS 2."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS2_HUMBLE if encoding == "cdr" else Stores.ROS1_NOETIC)
    if (name := "tf2_msgs/msg/TFMessage") not in types.types:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return types
