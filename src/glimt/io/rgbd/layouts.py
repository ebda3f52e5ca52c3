"""Which files of a folder make which frames, in the layouts that RGB-D recordings come in."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glimt.io import tables
from glimt.io.images.files import image_files
from glimt.io.rgbd import timestamps
from glimt.io.rgbd.image_lists import read_image_list
from glimt.util.name_order import name_order

_COLOR_FOLDERS = ("color", "rgb", "colour", "image", "images")
_DEPTH_FOLDERS = ("depth", "depths")
_SCENES_NAME = re.compile(r"(.*)\.(color|depth)\.\w+", re.IGNORECASE)
_KIND = re.compile(r"colou?r|rgb|depth|image|img|frame|[\W_]", re.IGNORECASE)
_MARKS = "traj.txt", "odometry.csv", "metadata.yaml"  # of a recording's folder
_TUM_SCALE, _REPLICA_SCALE, _MILLIMETRES = 1 / 5000, 1 / 6553.5, 1 / 1000


class FrameFiles(NamedTuple):
    timestamp: float
    color: Path
    depth: Path
    pose: Path | None = None  # where its true pose would be


class Listing(NamedTuple):
    layout: str
    frames: list[FrameFiles]
    depth_scale: float | None  # of integer depth, where the layout fixes it


def list_frames(folder: Path) -> Listing | None:
    """None if the folder is in none of the layouts."""
    entries = {path.name.lower(): path for path in folder.iterdir()}
    color, depth = (
        next((entries[n] for n in names if n in entries and entries[n].is_dir()), None)
        for names in (_COLOR_FOLDERS, _DEPTH_FOLDERS)
    )
    if "rgb.txt" in entries or "depth.txt" in entries:
        lists = (entries.get(name, folder / name) for name in ("rgb.txt", "depth.txt"))
        return Listing("tum", _listed_frames(folder, *lists), _TUM_SCALE)
    if any(map(_SCENES_NAME.fullmatch, entries)):
        return Listing("7scenes", _scenes_frames(folder), _MILLIMETRES)
    if "transforms.json" in entries and (frames := _nerfstudio_frames(entries["transforms.json"])):
        return Listing("nerfstudio", frames, _MILLIMETRES)
    if color and depth:
        frames = _named_frames(folder, _images(color), _images(depth, "[!.]*.npy"))
        posed = [f._replace(pose=folder / "pose" / f"{f.color.stem}.txt") for f in frames]
        return Listing("folders", posed, None)
    if "results" in entries and any(entries["results"].glob("depth[0-9]*.png")):
        kinds = (list(entries["results"].glob(p)) for p in ("frame[0-9]*.*", "depth[0-9]*.png"))
        return Listing("replica", _named_frames(folder, *kinds), _REPLICA_SCALE)
    images = image_files(folder)
    depths = [path for path in images if "depth" in path.stem.lower()]
    if 0 < len(depths) < len(images):
        return Listing("folders", _named_frames(folder, list({*images} - {*depths}), depths), None)
    return None


def no_recording(path: Path) -> ValueError:
    inner = sorted(
        each
        for each in (path.iterdir() if path.is_dir() else ())
        if each.is_dir()
        and (each.name.lower().startswith("seq") or any((each / n).is_file() for n in _MARKS))
    )
    if inner:
        return ValueError(f"{path} holds sequences: name one, such as {inner[0]}")
    return ValueError(
        f"{path} is not an RGB-D recording: it must be a .bag, .mcap or .db3 file, or a folder "
        "with those, with rgb.txt and depth.txt, with color/ and depth/, with rgb.mp4 and "
        "odometry.csv, or with files such as frame-000000.color.png and frame-000000.depth.png"
    )


def _listed_frames(folder: Path, color_list: Path, depth_list: Path) -> list[FrameFiles]:
    (times, colors), (depth_times, depths) = map(read_image_list, (color_list, depth_list))
    pairs = timestamps.paired(folder, times, depth_times, are_names=False)
    return [FrameFiles(time, colors[i], depths[j]) for time, i, j in pairs]


def _scenes_frames(folder: Path) -> list[FrameFiles]:
    kinds: dict[str, dict[str, Path]] = {"color": {}, "depth": {}}
    for path in sorted(image_files(folder), key=name_order):
        if parts := _SCENES_NAME.fullmatch(path.name):
            kinds[parts[2].lower()][parts[1]] = path
    colors, depths = kinds.values()
    names = [name for name in colors if name in depths]
    timestamps.note_unpaired(folder, len(colors), len(names), "of the same name")
    return [
        FrameFiles(time, colors[name], depths[name], folder / f"{name}.pose.txt")
        for time, name in zip(_times_of(names), names, strict=True)
    ]


def _nerfstudio_frames(path: Path) -> list[FrameFiles]:
    """Empty unless the file names depth images."""
    try:
        listed = json.loads(tables.read_text(path))["frames"]
        depths = {f["file_path"]: f["depth_file_path"] for f in listed if "depth_file_path" in f}
        names = sorted(depths, key=name_order)
        times = _times_of([Path(name).stem for name in names])
        files = [(path.parent / name, path.parent / depths[name]) for name in names]
    except (LookupError, TypeError, ValueError, RecursionError):
        return []
    if names:
        timestamps.note_unpaired(path.parent, len(listed), len(names), f"in {path.name}")
    return [FrameFiles(time, *pair) for time, pair in zip(times, files, strict=True)]


def _images(folder: Path, otherwise: str | None = None) -> list[Path]:
    files = image_files(folder) or (list(folder.glob(otherwise)) if otherwise else [])
    if not files:
        raise ValueError(f"{folder} holds no images")
    return files


def _named_frames(folder: Path, colors: list[Path], depths: list[Path]) -> list[FrameFiles]:
    """Paired by the numbers in their names, else by their names, else in order."""
    colors, depths = _in_time_order(colors), _in_time_order(depths)
    if not colors:
        raise ValueError(f"{folder} holds no colour images")
    times, depth_times = (
        timestamps.stamps_in([p.stem for p in files]) for files in (colors, depths)
    )
    by_name = {_KIND.sub("", path.stem): path for path in depths}
    keys = [_KIND.sub("", path.stem) for path in colors]
    alike = [(path, by_name[key]) for path, key in zip(colors, keys, strict=True) if key in by_name]
    are_alike = alike and (len(by_name), len(set(keys))) == (len(depths), len(colors))
    if times is not None and depth_times is not None and (np.diff(times).all() or not are_alike):
        pairs = timestamps.paired(folder, times, depth_times, are_names=True)
        return [FrameFiles(time, colors[i], depths[j]) for time, i, j in pairs]
    if are_alike:
        timestamps.note_unpaired(folder, len(colors), len(alike), "of the same name")
    elif len(colors) == len(depths):
        timestamps.note_paired_in_order(folder)
        alike = list(zip(colors, depths, strict=True))
    else:
        raise ValueError(
            f"{folder} has {len(colors)} colour images and {len(depths)} depth images: number "
            "them alike, so that they can be paired"
        )
    stamps = _times_of([color.stem for color, _ in alike])
    return [FrameFiles(time, *pair) for time, pair in zip(stamps, alike, strict=True)]


def _in_time_order(files: list[Path]) -> list[Path]:
    names = dict(zip(files, timestamps.with_decimals([path.name for path in files]), strict=True))
    return sorted(files, key=lambda path: name_order(names[path]))


def _times_of(names: list[str]) -> list[float]:
    stamps = timestamps.stamps_in(names) if names else None
    if stamps is None or not np.diff(stamps).all():
        return list(map(float, range(len(names))))
    return list(map(float, stamps / timestamps.per_second(stamps)))
