"""The inputs of a feature extraction: which frames there are, and where each one's features go."""

import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from glimt.io.images.files import read_image
from glimt.io.images.sequences import Pattern, images_in, note_earlier_frames
from glimt.io.rgbd.timestamps import first_skip, stamps_in
from glimt.pipelines.video_inputs import VideoOptions
from glimt.runtime.device import Device
from glimt.util.name_order import name_order

PICTURE_SUFFIXES = ".keypoints.jpg", ".scale-space.jpg"


class Frame(NamedTuple):
    label: str
    read: Callable[[], Any]
    target: Path
    depth: Path | None


class Inputs:
    def __init__(
        self,
        given: list[Path],
        depth: Path | None,
        out: Path,
        numbers: range,
        video: VideoOptions,
    ) -> None:
        found = (
            path
            for source in given
            for path in images_in(source)
            if path == source or not _is_our_picture(path)
        )
        distinct = {path.resolve(strict=True): path for path in found}
        self.depths = [] if depth is None else images_in(depth)
        for path in self.depths:  # they may share the images' folder
            distinct.pop(path.resolve(strict=True), None)
        self.files = sorted(distinct.values(), key=name_order)
        self._numbers, self._video = numbers, video
        self._videos = set(filter(video.is_video, self.files))
        video.check_used(self.files)
        if numbers != range(sys.maxsize) and not self._videos:
            raise ValueError("--frames is for videos, and no input is one")
        self.count = None if self._videos else len(self.files)
        if self.depths and len(self.files) != (1 if self._videos else len(self.depths)):
            raise ValueError(
                f"--depth {depth} has {len(self.depths)} images, for {len(self.files)} other "
                "inputs: it needs one for each image, or for each frame of a single video"
            )
        if self.depths and not self._videos:
            _note_dropped_frame(self.files, self.depths)
        if out.suffix.lower() != ".npz":
            if out.exists() and not out.is_dir():
                raise ValueError(f"--out {out} must be a folder, or end in .npz")
            self.targets = [out / f"{name}.npz" for name in _distinct_names(self.files)]
        elif len(self.files) == 1 and (self.count or len(numbers[:2]) == 1):
            self.targets = [out]
        else:
            raise ValueError(f"--out {out} is one file, which holds one image's: give a folder")
        self._is_one_file = self.targets == [out]

    def frames(self, device: Device) -> Iterator[Frame]:
        """A video's frames go into a folder named after it."""
        for index, (path, target) in enumerate(zip(self.files, self.targets, strict=True)):
            if path not in self._videos:
                yield Frame(str(path), partial(read_image, path), target, self._depth(index))
                continue
            pattern, count = Pattern(target.with_suffix(""), ("", "%06d", ".npz")), 0
            for number, frame in self._video.frames(path, self._numbers, device):
                own = target if self._is_one_file else pattern.path(number)
                yield Frame(f"{path}, frame {number}", frame.view, own, self._depth(number))
                count += 1
            if not self._is_one_file and pattern.folder.is_dir():
                note_earlier_frames(pattern, count)

    def _depth(self, number: int) -> Path | None:
        if number >= len(self.depths) > 0:
            raise ValueError(f"--depth has {len(self.depths)} images, and none for frame {number}")
        return self.depths[number] if self.depths else None


def _note_dropped_frame(images: list[Path], depths: list[Path]) -> None:
    times, depth_times = (stamps_in([path.stem for path in paths]) for paths in (images, depths))
    if times is not None and depth_times is not None and (skip := first_skip(times, depth_times)):
        warnings.warn(
            f"images and depth pair in order, but their numbers show a dropped frame: from "
            f"{images[skip].name} and {depths[skip].name} on, pairs may be of two moments",
            stacklevel=3,
        )


def _is_our_picture(path: Path) -> bool:
    """Whether an earlier run drew it beside a file of features."""
    stems = (path.name[: -len(end)] for end in PICTURE_SUFFIXES if path.name.endswith(end))
    return any(path.with_name(f"{stem}.npz").exists() for stem in stems)


def _distinct_names(paths: list[Path]) -> list[str]:
    """Stems; where those clash, whole names; where those do, with their folders' too."""
    # The stem of "...mp4" would lead out of the folder.
    names = [path.stem if path.stem.strip(".") else path.name for path in paths]
    for longer in (lambda p: p.name, lambda p: f"{p.absolute().parent.name}_{p.name}", None):
        counts = Counter(name.casefold() for name in names)
        clashing = [index for index, name in enumerate(names) if counts[name.casefold()] > 1]
        for index in clashing:
            if longer is None:
                raise ValueError(f"{paths[index]} and another input would write the same file")
            names[index] = longer(paths[index])
    return names
