"""Finding the photos under a folder."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from glimt.io.images.files import image_suffixes
from glimt.util.name_order import name_order
from glimt.util.threads import cores

PICTURE_ENDING = ".graph.png"  # of match graphs, which may lie among the photos
SCENE_RECORD = ".glimt-scene"  # marks a folder of results
_THUMBNAIL_FOLDERS = ("@eaDir", "__MACOSX")
_BYTES_A_THREAD, _FEWEST_THREADS = 16_000, 4


class PhotoFile(NamedTuple):
    name: str
    path: Path
    mask: Path | None


class Collection(NamedTuple):
    folder: Path
    names: list[str]  # below `folder`, with forward slashes, in the order of their numbers
    passed_over: dict[str, int]  # other files, by suffix
    masks: Mapping[str, Path] = {}

    def file(self, name: str) -> PhotoFile:
        return PhotoFile(name, self.folder / name, self.masks.get(name))


def find_photos(
    folder: Path, database: Path | None = None, masks: Path | None = None
) -> Collection:
    """The database, the masks and scenes that glimt made may lie among them."""
    suffixes, names, others = image_suffixes(), [], Counter[str]()
    its_own = [database.name + suffix for suffix in ("", "-wal", "-shm")] if database else []
    masks_place = masks and os.path.realpath(masks)
    for name in _files(folder, "", {masks_place} if masks_place else set()):
        if masks and name.endswith(masks.name) and os.path.realpath(folder / name) == masks_place:
            continue
        suffix = os.path.splitext(name)[1].lower()
        if name.endswith(PICTURE_ENDING) or name.rpartition("/")[2] in its_own:
            continue
        if suffix in suffixes:
            names.append(name)
        else:
            others[suffix] += 1
    passed_over = dict(others.most_common())
    if not names:
        only = f", only {describe_others(passed_over)}" if others else ""
        raise ValueError(f"{folder} holds no photos in a format such as JPEG, PNG or TIFF{only}")
    return Collection(folder, sorted(names, key=name_order), passed_over)


def decoding_threads(files: Sequence[PhotoFile], most: int) -> int:
    """Small files are decoded so quickly that more threads would only queue for the interpreter."""
    with suppress(OSError, ValueError):
        largest = max(file.path.stat().st_size for file in files[:: len(files) // 8 + 1])
        most = min(most, max(largest // _BYTES_A_THREAD, _FEWEST_THREADS))
    return max(min(most, cores()), 1)


def describe_others(passed_over: dict[str, int]) -> str:
    kinds = [f"{count:,} {suffix or 'with no suffix'}" for suffix, count in passed_over.items()]
    return ", ".join(kinds[:5]) + ", ..." * (len(kinds) > 5)


def _files(folder: Path, prefix: str, visited: set[str]) -> Iterator[str]:
    """Follows links, but enters no folder twice. Hidden files and folders are left out."""
    visited.add(os.path.realpath(folder))
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _THUMBNAIL_FOLDERS:
            continue
        try:
            if entry.is_dir():
                is_scene = os.path.exists(os.path.join(entry, SCENE_RECORD))
                if not is_scene and os.path.realpath(entry) not in visited:
                    yield from _files(Path(entry), f"{prefix}{entry.name}/", visited)
            elif entry.is_file() or not os.path.exists(entry):  # a broken link is a lost photo
                yield prefix + entry.name
        except OSError as error:
            warnings.warn(f"cannot look into {entry.path}: {error.strerror}", stacklevel=2)
