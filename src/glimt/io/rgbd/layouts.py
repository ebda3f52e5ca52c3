"""Which files of a folder make which frames, in the layouts that RGB-D recordings come in."""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glimt.io.images.files import image_files
from glimt.io.tables import number_in, rows_of
from glimt.util.name_order import name_order

_MOST_LAG = 0.02  # seconds between a colour image and its depth, as in the TUM benchmark's tools
_SOON = f"within {_MOST_LAG} s"
_COLOR_FOLDERS = ("color", "rgb", "colour", "image", "images")
_SCENES_NAME = re.compile(r"(.*)\.(color|depth)\.\w+", re.IGNORECASE)


class FrameFiles(NamedTuple):
    timestamp: float
    color: Path
    depth: Path
    pose: Path | None = None  # where its true pose would be


class Listing(NamedTuple):
    layout: str
    frames: list[FrameFiles]
    depth_scale: float | None  # where the layout fixes it


def list_frames(folder: Path) -> Listing:
    entries = {path.name.lower(): path for path in folder.iterdir()}
    color_folders = [entries[n] for n in _COLOR_FOLDERS if n in entries and entries[n].is_dir()]
    if "rgb.txt" in entries or "depth.txt" in entries:
        colors, depths = (_indexed(entries.get(n, folder / n)) for n in ("rgb.txt", "depth.txt"))
        return Listing("tum", _paired_by_time(folder, colors, depths), 1 / 5000)
    if any(map(_SCENES_NAME.fullmatch, entries)):
        return Listing("7scenes", _scenes_frames(folder), 1 / 1000)
    if color_folders and "depth" in entries:
        return Listing("folders", _folder_frames(folder, color_folders[0], entries["depth"]), None)
    inner = sorted(
        path for name, path in entries.items() if name.startswith("seq") and path.is_dir()
    )
    if inner:
        raise ValueError(f"{folder} holds sequences: name one, such as {inner[0]}")
    raise ValueError(
        f"{folder} is not an RGB-D recording: it needs rgb.txt and depth.txt, or files such as "
        "frame-000000.color.png and frame-000000.depth.png, or color/ and depth/ folders"
    )


def _indexed(index: Path) -> list[tuple[float, Path]]:
    listed = []
    for line, fields in rows_of(index, most_splits=1):
        timestamp = number_in(fields[0], index, line)
        if len(fields) != 2 or not np.isfinite(timestamp) or re.match(r"\d+[\s;|]", fields[1]):
            raise ValueError(
                f"{index}, line {line}: it must hold a timestamp, with a decimal point, and a file"
            )
        listed.append((timestamp, index.parent / fields[1].replace("\\", "/")))
    if not listed:
        raise ValueError(f"{index} lists no images; each line must hold a timestamp and a file")
    return listed


def _paired_by_time(
    folder: Path,
    colors: list[tuple[float, Path]],
    depths: list[tuple[float, Path]],
    *,
    how: str = _SOON,
) -> list[FrameFiles]:
    """The closest pairs first, and no image twice."""
    colors, depths = sorted(dict(colors).items()), sorted(dict(depths).items())
    times = np.array([time for time, _ in depths])
    lags = sorted(
        (abs(times[j] - time), i, j)
        for i, (time, _) in enumerate(colors)
        for after in [int(np.searchsorted(times, time))]
        for j in range(max(after - 2, 0), min(after + 2, len(times)))
    )
    partners: dict[int, int] = {}
    taken = set()
    for lag, i, j in lags:
        if lag <= _MOST_LAG and i not in partners and j not in taken:
            partners[i] = j
            taken.add(j)
    _note_unpaired(folder, len(colors), len(partners), how)
    return [FrameFiles(*colors[i], depths[j][1]) for i, j in sorted(partners.items())]


def _scenes_frames(folder: Path) -> list[FrameFiles]:
    kinds: dict[str, dict[str, Path]] = {"color": {}, "depth": {}}
    for path in sorted(image_files(folder), key=name_order):
        if parts := _SCENES_NAME.fullmatch(path.name):
            kinds[parts[2].lower()][parts[1]] = path
    colors, depths = kinds.values()
    names = [name for name in colors if name in depths]
    _note_unpaired(folder, len(colors), len(names), "of the same name")
    return [
        FrameFiles(time, colors[name], depths[name], folder / f"{name}.pose.txt")
        for time, name in zip(_numbers(names) or range(len(names)), names, strict=True)
    ]


def _folder_frames(folder: Path, color_folder: Path, depth_folder: Path) -> list[FrameFiles]:
    colors = sorted(image_files(color_folder), key=name_order)
    depths = sorted(
        image_files(depth_folder) or list(depth_folder.glob("[!.]*.npy")), key=name_order
    )
    for files, place in ((colors, color_folder), (depths, depth_folder)):
        if not files:
            raise ValueError(f"{place} holds no images")
    times, depth_times = (_numbers([path.stem for path in files]) for files in (colors, depths))
    are_seconds = times and not all(time.is_integer() for time in times)
    is_shifted = len(colors) == len(depths) and not are_seconds and _is_shifted(times, depth_times)
    if times and depth_times and not is_shifted:
        timed = [list(zip(t, f, strict=True)) for t, f in ((times, colors), (depth_times, depths))]
        frames = _paired_by_time(folder, *timed, how=_SOON if are_seconds else "of the same number")
    elif len(colors) == len(depths):
        frames = list(map(FrameFiles, times or range(len(colors)), colors, depths))
    else:
        raise ValueError(
            f"{color_folder} has {len(colors)} images and {depth_folder} {len(depths)}: number "
            "them alike, so that they can be paired"
        )
    return [frame._replace(pose=folder / "pose" / f"{frame.color.stem}.txt") for frame in frames]


def _is_shifted(first: list[float] | None, second: list[float] | None) -> bool:
    """Whether two equally long lists count in different ways, such as from 0 and from 1."""
    if first is None or second is None:
        return True
    return len(set(np.subtract(first, second))) == 1 or not set(first) & set(second)


def _numbers(names: list[str]) -> list[float] | None:
    """The last number in each name, if those ascend."""
    found = [re.findall(r"\d+(?:\.\d+)?", name) for name in names]
    numbers = [float(each[-1]) for each in found if each]
    return numbers if len(numbers) == len(names) and (np.diff(numbers) > 0).all() else None


def _note_unpaired(folder: Path, colors: int, paired: int, how: str) -> None:
    if not paired:
        raise ValueError(f"in {folder}, no colour image has a depth image {how}")
    if paired < colors:
        message = f"{colors - paired:,} of {colors:,} colour images have no depth image {how}"
        warnings.warn(f"{message}, and are left out", stacklevel=1)
