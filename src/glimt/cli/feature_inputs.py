"""The inputs of `glimt features`: which frames there are, and where each one's features go."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from glimt.cli.sequences import images_in, parse_frames
from glimt.cli.video_options import raw_options
from glimt.io.images.files import read_image
from glimt.io.video.clips import is_raw, is_video
from glimt.io.video.reading import read_video
from glimt.runtime.device import Device
from glimt.util.name_order import name_order


class Job(NamedTuple):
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
        size: str | None,
        format: str | None,
    ) -> None:
        found = (path for source in given for path in images_in(source))
        distinct = {path.resolve(strict=True): path for path in found}
        self.depths = [] if depth is None else images_in(depth)
        for path in self.depths:  # they may share the images' folder
            distinct.pop(path.resolve(strict=True), None)
        self.files = sorted(distinct.values(), key=name_order)
        self._numbers, self._size, self._format = numbers, size, format
        self._videos = {path for path in self.files if is_video(path, has_size=size is not None)}
        if (size or format) and not any(is_raw(p, has_size=bool(size)) for p in self.files):
            raise ValueError("--size and --format are for raw YUV, and no input is that")
        if numbers != parse_frames(":") and not self._videos:
            raise ValueError("--frames is for videos, and no input is one")
        self.count = None if self._videos else len(self.files)
        if self.depths and len(self.files) != (1 if self._videos else len(self.depths)):
            raise ValueError(
                f"--depth {depth} has {len(self.depths)} images, for {len(self.files)} other "
                "inputs: it needs one for each image, or for each frame of a single video"
            )
        if out.suffix.lower() != ".npz":
            if out.exists() and not out.is_dir():
                raise ValueError(f"--out {out} must be a folder, or end in .npz")
            self.targets = [out / f"{name}.npz" for name in _distinct_names(self.files)]
        elif len(self.files) == 1 and (self.count or len(numbers[:2]) == 1):
            self.targets = [out]
        else:
            raise ValueError(f"--out {out} is one file, which holds one image's: give a folder")
        self._is_one_file = self.targets == [out]

    def jobs(self, device: Device) -> Iterator[Job]:
        """A video's frames go into a folder named after it."""
        for index, (path, target) in enumerate(zip(self.files, self.targets, strict=True)):
            if path not in self._videos:
                yield Job(str(path), partial(read_image, path), target, self._depth(index))
                continue
            is_bare = is_raw(path, has_size=self._size is not None)
            raw = raw_options(path, self._size, self._format) if is_bare else {}
            start, stop, step = self._numbers.start, self._numbers.stop, self._numbers.step
            frames = read_video(path, **raw, start=start, stop=stop, step=step, device=device)
            number = None
            for number, frame in zip(self._numbers, frames, strict=False):
                own = target if self._is_one_file else target.with_suffix("") / f"{number:06d}.npz"
                yield Job(f"{path}, frame {number}", frame.view, own, self._depth(number))
            if number is None:
                raise ValueError(f"{path} has no frame {start}; frames are counted from 0")

    def _depth(self, number: int) -> Path | None:
        if number >= len(self.depths) > 0:
            raise ValueError(f"--depth has {len(self.depths)} images, and none for frame {number}")
        return self.depths[number] if self.depths else None


def _distinct_names(paths: list[Path]) -> list[str]:
    """Stems; where those clash, whole names; where those do, with their folders' too."""
    names = [path.stem for path in paths]
    for longer in (lambda p: p.name, lambda p: f"{p.absolute().parent.name}_{p.name}", None):
        counts = Counter(name.casefold() for name in names)
        clashing = [index for index, name in enumerate(names) if counts[name.casefold()] > 1]
        for index in clashing:
            if longer is None:
                raise ValueError(f"{paths[index]} and another input would write the same file")
            names[index] = longer(paths[index])
    return names
