"""points3D.bin and points3D.txt: each point's place, colour and track."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.io.colmap.model import encoding

POINT = np.dtype(
    [("id", "<u8"), ("xyz", "<f8", 3), ("rgb", "u1", 3), ("error", "<f8"), ("length", "<u8")]
)
OBSERVATION = np.dtype([("image", "<u4"), ("keypoint", "<u4")])
_FORM = "POINT3D_ID X Y Z R G B ERROR TRACK[] as (IMAGE_ID POINT2D_IDX)"


class Points(NamedTuple):
    records: NDArray[Any]  # of POINT
    tracks: NDArray[Any]  # of OBSERVATION: `length` for each point in turn


def read_points(path: Path) -> Points:
    """In the file's order. `records["xyz"]` and `records["rgb"]` are its cloud."""
    with encoding.blaming(path):
        return _binary_points(path) if encoding.is_binary(path) else _text_points(path)


def encoded_points(points: Points, is_binary: bool) -> bytes:
    records, tracks = points
    if is_binary:
        data = bytearray(encoding.COUNT.size + records.nbytes + tracks.nbytes)
        encoding.COUNT.pack_into(data, 0, len(records))
        heads, observations = _places(records["length"].astype(np.int64))
        encoding.at_every_byte(data, POINT)[heads] = records
        encoding.at_every_byte(data, OBSERVATION)[observations] = tracks
        return bytes(data)
    numbers, ends = tracks.view("<u4").tolist(), (2 * records["length"].cumsum()).tolist()
    columns = (records[name].tolist() for name in POINT.names or ())
    lines = (
        [identifier, *xyz, *rgb, error, *numbers[end - 2 * length : end]]
        for identifier, xyz, rgb, error, length, end in zip(*columns, ends, strict=True)
    )
    return encoding.as_text([_FORM, f"Number of points: {len(records)}"], lines)


def _places(lengths: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The byte at which each point, and each observation, starts in the binary file."""
    heads = encoding.COUNT.size + POINT.itemsize * np.arange(len(lengths))
    observations = np.repeat(heads + POINT.itemsize, lengths)
    observations += OBSERVATION.itemsize * np.arange(len(observations))
    return heads + OBSERVATION.itemsize * (lengths.cumsum() - lengths), observations


def _binary_points(path: Path) -> Points:
    file = encoding.Bytes(path)
    lengths: list[int] = []
    for _ in file.records(POINT.itemsize):
        file.at += POINT.itemsize - encoding.COUNT.size
        lengths += file.unpack(encoding.COUNT)
        file.at += lengths[-1] * OBSERVATION.itemsize
    heads, observations = _places(np.array(lengths, np.int64))
    return Points(
        encoding.at_every_byte(file.data, POINT)[heads],
        encoding.at_every_byte(file.data, OBSERVATION)[observations],
    )


def _text_points(path: Path) -> Points:
    records, tracks = [], []
    for number, line in encoding.lines_of(path):
        fields = line.partition("#")[0].split()
        try:
            identifier, track = int(fields[0]), list(map(int, fields[8:]))
            x, y, z, *rgb, error = map(float, fields[1:8])
            is_color = len(rgb) == 3 and all(0 <= level <= 255 and not level % 1 for level in rgb)
            if not is_color or len(track) % 2 or min(identifier, *track, 0) < 0:
                raise ValueError
        except ValueError:
            raise encoding.malformed(number, line, _FORM) from None
        records.append((identifier, (x, y, z), rgb, error, len(track) // 2))
        tracks += track
    return Points(np.array(records, POINT), np.array(tracks, "<u4").view(OBSERVATION))
