"""A video's frames as JPEG files, which COLMAP and whatever follows it need.

Each file's comment holds the video's digest, so it shows by itself whether it is ours and current.
"""

import os
import re
import sys
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.io.fingerprints import Fingerprint
from glimt.io.video.reading import open_clip, read_video
from glimt.pipelines.collection.folders import Collection
from glimt.pipelines.collection.progress import Meter
from glimt.runtime.device import Device
from glimt.util.files import replacing
from glimt.util.read_ahead import read_ahead
from glimt.util.threads import cores

_MARK = b"glimt: a frame of the video with SHA-256 "
_HEAD_BYTES = 256  # the comment lies within these
_END_OF_JPEG = b"\xff\xd9"
_QUALITY = 95
_MOST_THREADS = 8


def keyframes_of(video: Path, device: Device, meter: Meter) -> list[int]:
    from glimt.pipelines.collection import keyframes  # only a video needs it

    def frames() -> Iterator[NDArray[np.uint8]]:
        done = 0
        try:
            for frame in read_video(video, order="gray", dtype=np.uint8, device=device):
                yield frame
                meter.advance(1)
                done += 1
        except ValueError as error:
            if not done:
                raise
            warnings.warn(f"{error}; going on with the frames before", stacklevel=2)

    meter.start("Choosing frames", open_clip(video, None, None).length)
    return keyframes.choose(keyframes.measure(frames(), device))


class VideoFrames(NamedTuple):
    """Some frames of a video, as files in a folder."""

    video: Path
    fingerprint: Fingerprint
    numbers: Sequence[int]  # rising; a range that stops at sys.maxsize runs to the video's end
    folder: Path

    def save(self, replace: bool, device: Device, meter: Meter) -> Collection:
        """Those that are not there yet. With `replace`, frames that glimt saved from another video
        give way."""
        self._check_folder(replace)
        numbers, finished = self.numbers, 0
        while finished < len(numbers) and self._is_current(numbers[finished]):
            finished += 1
        if finished < len(numbers):
            count: int | None = len(numbers)
            if isinstance(numbers, range) and numbers.stop == sys.maxsize:
                stated = open_clip(self.video, None, None).length
                count = stated and -(-stated // numbers.step)
            meter.start("Saving frames", count, finished)
            with closing(self._pictures(numbers[finished:], finished > 0, device)) as pictures:
                for _ in read_ahead(self._save, pictures, min(cores(), _MOST_THREADS)):
                    finished += 1
                    meter.advance(1)
        if not finished:
            raise ValueError(f"{self.video} has no frames")
        return Collection(self.folder, [self._path(n).name for n in numbers[:finished]], {})

    def _path(self, number: int) -> Path:
        return self.folder / f"{self.video.stem}_{number:06}.jpg"

    def _comment(self) -> bytes:
        return _MARK + self.fingerprint.digest.encode()

    def _check_folder(self, replace: bool) -> None:
        """Before any is written: no frame would take the place of a file that must stay."""
        pattern = re.compile(re.escape(self.video.stem) + r"_([0-9]{6,})\.jpg")
        for name in sorted(os.listdir(self.folder)) if self.folder.exists() else ():
            if (found := pattern.fullmatch(name)) and int(found[1]) in self.numbers:
                with (self.folder / name).open("rb") as file:
                    head = file.read(_HEAD_BYTES)
                is_stub = len(head) < _HEAD_BYTES and b"\xff\xd8".startswith(head[:2])
                if not (is_stub or (_MARK if replace else self._comment()) in head):
                    raise ValueError(
                        f"{self.folder / name} exists and is not a frame that glimt saved from "
                        "this video: choose another folder with --frames"
                    )

    def _is_current(self, number: int) -> bool:
        """Whether the file is of this video, and whole."""
        with suppress(FileNotFoundError), self._path(number).open("rb") as file:
            if self._comment() in file.read(_HEAD_BYTES):
                file.seek(-len(_END_OF_JPEG), os.SEEK_END)
                return file.read() == _END_OF_JPEG
        return False

    def _pictures(
        self, numbers: Sequence[int], is_readable: bool, device: Device
    ) -> Generator[tuple[int, NDArray[np.uint8]], None, None]:
        is_range = isinstance(numbers, range)
        span = numbers if isinstance(numbers, range) else range(numbers[0], numbers[-1] + 1)
        wanted = span if is_range else set(numbers)
        try:
            pictures = read_video(
                self.video,
                start=span.start,
                stop=span.stop,
                step=span.step,
                dtype=np.uint8,
                chroma="bilinear",
                on_device=True,
                device=device,
            )
            with closing(pictures):
                for number, picture in zip(span, pictures, strict=False):
                    is_readable = True
                    if number in wanted:
                        yield number, picture.numpy()
        except ValueError as error:
            if not is_readable:
                raise
            warnings.warn(f"{error}; going on with the frames before", stacklevel=2)

    def _save(self, frame: tuple[int, NDArray[np.uint8]]) -> None:
        number, pixels = frame
        if not self._is_current(number):
            self.folder.mkdir(exist_ok=True)
            with replacing(self._path(number)) as file:
                picture = Image.fromarray(pixels)
                picture.save(file, "JPEG", quality=_QUALITY, comment=self._comment())
