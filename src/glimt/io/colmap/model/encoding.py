"""What the three files of a COLMAP model share: counted binary records, or lines of numbers."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

HALF_PIXEL = 0.5  # COLMAP and nerfstudio put the first pixel's centre at (0.5, 0.5)
COUNT = struct.Struct("<Q")
CUT_SHORT = "it is damaged or cut short"


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, struct.error, OverflowError) as error:
        cause = error if isinstance(error, ValueError) else CUT_SHORT
        raise ValueError(f"cannot read {path}: {cause}") from None


def is_binary(path: Path) -> bool:
    return path.suffix.lower() == ".bin"


class Bytes:
    """A binary file, read from its start. No count is believed beyond the file's length."""

    def __init__(self, path: Path) -> None:
        self.data, self.at = path.read_bytes(), 0

    def records(self, smallest: int) -> Iterator[int]:
        """Loops over the file's records, each of at least that many bytes."""
        (count,) = self.unpack(COUNT)
        if count * smallest > len(self.data):
            raise ValueError(CUT_SHORT)
        yield from range(count)
        if self.at != len(self.data):
            raise ValueError(CUT_SHORT)

    def unpack(self, layout: struct.Struct) -> tuple[Any, ...]:
        self.at += layout.size
        return layout.unpack_from(self.data, self.at - layout.size)

    def array(self, dtype: DTypeLike, count: int) -> NDArray[Any]:
        start, self.at = self.at, self.at + count * np.dtype(dtype).itemsize
        if self.at > len(self.data):
            raise ValueError(CUT_SHORT)
        return np.frombuffer(self.data, dtype, count, start)

    def string(self) -> str:
        start, self.at = self.at, self.data.find(b"\0", self.at) + 1
        if not self.at:
            raise ValueError(CUT_SHORT)
        return self.data[start : self.at - 1].decode("utf-8", "surrogateescape")


def at_every_byte(data: bytes | bytearray, dtype: np.dtype[Any]) -> NDArray[Any]:
    """A view whose element i is the record that starts at byte i."""
    return np.ndarray((max(len(data) - dtype.itemsize + 1, 0),), dtype, data, strides=(1,))


def lines_of(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, with their numbers."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, start=1):
            if "\0" in line:
                raise ValueError("it holds zero bytes, so it is not UTF-8 text: save it as that")
            if (text := line.strip().strip("\x1a")) and not text.startswith("#"):
                yield number, text


def malformed(number: int, line: str, form: str) -> ValueError:
    shown = line if len(line) <= 80 else line[:77] + "..."
    return ValueError(
        f"line {number} is {shown!r}; it must be {form}, parted by spaces, with decimal points"
    )


def as_text(comments: Iterable[str], lines: Iterable[Iterable[object]]) -> bytes:
    rows = [*(f"# {comment}" for comment in comments), *(" ".join(map(str, row)) for row in lines)]
    return "\n".join([*rows, ""]).encode("utf-8", "surrogateescape")


def order_by_id(ids: Any, what: str) -> NDArray[np.intp]:
    order = np.argsort(ids, kind="stable")
    ascending = np.asarray(ids)[order]
    if (repeated := ascending[1:][ascending[1:] == ascending[:-1]]).size:
        raise ValueError(f"it lists {what} {repeated[0]} twice")
    return order


def quaternions_of(poses: NDArray[np.float64]) -> NDArray[np.float64]:
    """The rotations of (N, 4, 4) poses as COLMAP stores them: (N, 4), with the scalar first.

    By Shepperd's method (1978). Importing SciPy's would take longer than writing most models.
    """
    rotations = poses[:, :3, :3]
    traces = np.trace(rotations, axis1=1, axis2=2)
    outer = np.empty((len(poses), 4, 4))  # 4 q q', so each row is a multiple of q
    outer[:, 0, 0] = 1 + traces
    outer[:, 0, 1:] = outer[:, 1:, 0] = (rotations - rotations.mT)[:, [2, 0, 1], [1, 2, 0]]
    outer[:, 1:, 1:] = rotations + rotations.mT + (1 - traces)[:, None, None] * np.eye(3)
    longest = outer[np.arange(len(poses)), outer.diagonal(axis1=1, axis2=2).argmax(axis=1)]
    signed_lengths = np.copysign(np.linalg.norm(longest, axis=1), longest[:, 0])
    return np.asarray(longest / signed_lengths[:, None])
