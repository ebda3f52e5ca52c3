"""A video's frames as JPEG files, which COLMAP and whatever follows it need.

Each file's comment holds the video's digest, so it shows by itself whether it is ours and current.
"""

import os
import re
import warnings
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.io.images.photos import Fingerprint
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


class VideoFrames(NamedTuple):
    """Every `step`th frame of a video, as files in a folder."""

    video: Path
    fingerprint: Fingerprint
    step: int
    folder: Path

    def save(self, count: int | None, replace: bool, device: Device, meter: Meter) -> Collection:
        """Those that are not there yet. `count` is how many there are, if that is known.

        With `replace`, frames that glimt saved from another video give way.
        """
        self._check_folder(replace)
        finished = 0
        while finished != count and self._is_current(finished):
            finished += 1
        if finished != count:
            stated = open_clip(self.video, None, None).length
            meter.start("Saving frames", count or (stated and -(-stated // self.step)), finished)
            with closing(self._pictures(finished, device)) as pictures:
                threads = min(cores(), _MOST_THREADS)
                for _ in read_ahead(self._save, enumerate(pictures, finished), threads):
                    finished += 1
                    meter.advance(1)
        if not finished:
            raise ValueError(f"{self.video} has no frames")
        return Collection(self.folder, [self._path(index).name for index in range(finished)], {})

    def _path(self, index: int) -> Path:
        return self.folder / f"{self.video.stem}_{index * self.step:06}.jpg"

    def _comment(self) -> bytes:
        return _MARK + self.fingerprint.digest.encode()

    def _check_folder(self, replace: bool) -> None:
        """Before any is written: no frame would take the place of a file that must stay."""
        pattern = re.compile(re.escape(self.video.stem) + r"_([0-9]{6,})\.jpg")
        for name in sorted(os.listdir(self.folder)) if self.folder.exists() else ():
            if (found := pattern.fullmatch(name)) and int(found[1]) % self.step == 0:
                with (self.folder / name).open("rb") as file:
                    head = file.read(_HEAD_BYTES)
                is_stub = len(head) < _HEAD_BYTES and b"\xff\xd8".startswith(head[:2])
                if not (is_stub or (_MARK if replace else self._comment()) in head):
                    raise ValueError(
                        f"{self.folder / name} exists and is not a frame that glimt saved from "
                        "this video: choose another folder with --frames"
                    )

    def _is_current(self, index: int) -> bool:
        """Whether the file is of this video, and whole."""
        with suppress(FileNotFoundError), self._path(index).open("rb") as file:
            if self._comment() in file.read(_HEAD_BYTES):
                file.seek(-len(_END_OF_JPEG), os.SEEK_END)
                return file.read() == _END_OF_JPEG
        return False

    def _pictures(self, first: int, device: Device) -> Generator[Any, None, None]:
        is_readable = first > 0
        try:
            for picture in read_video(
                self.video,
                start=first * self.step,
                step=self.step,
                dtype=np.uint8,
                chroma="bilinear",
                device=device,
            ):
                is_readable = True
                yield picture
        except ValueError as error:
            if not is_readable:
                raise
            warnings.warn(f"{error}; going on with the frames before", stacklevel=2)

    def _save(self, frame: tuple[int, NDArray[np.uint8]]) -> None:
        index, pixels = frame
        if not self._is_current(index):
            self.folder.mkdir(exist_ok=True)
            with replacing(self._path(index)) as file:
                picture = Image.fromarray(pixels)
                picture.save(file, "JPEG", quality=_QUALITY, comment=self._comment())
