"""A video's frames as JPEG files, which COLMAP and whatever follows it need.

Each file's comment holds the video's digest, so it shows by itself whether it is ours and current.
"""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from glimt.io.colmap.database import Database
from glimt.io.images.photos import Fingerprint, fingerprint_of
from glimt.io.video.reading import open_clip, read_video
from glimt.pipelines.collection.flow import Meter
from glimt.pipelines.collection.folders import Collection
from glimt.pipelines.collection.request import Request
from glimt.pipelines.collection.resuming import refuse_change
from glimt.runtime.device import Device
from glimt.util.files import replacing
from glimt.util.read_ahead import in_order
from glimt.util.threads import cores

_MARK = b"glimt: a frame of the video with SHA-256 "
_QUALITY = 95


def export_frames(request: Request, database: Database, device: Device, meter: Meter) -> Collection:
    video, folder, step, update = request.source, request.folder, request.frame_step, request.update
    earlier: Any = database.state().get("video")
    fingerprint = fingerprint_of(video, earlier and Fingerprint(*earlier["fingerprint"]))
    is_same = earlier is not None and earlier["fingerprint"][1] == fingerprint.digest
    if earlier is not None and not update:
        if not is_same:
            refuse_change(database, f"was made from another video than {video} is now")
        if earlier["step"] != step:
            refuse_change(database, f"was made with frame_step={earlier['step']}, not {step}")
    count = earlier["count"] if is_same and earlier["step"] == step else None
    frames = _Frames(folder, video.stem, step, _MARK + fingerprint.digest.encode(), update)

    finished = 0
    while finished != count and frames.is_current(finished):
        finished += 1
    if finished != count:
        stated = open_clip(video, None, None).length
        meter.start("Saving frames", count or (stated and -(-stated // step)), finished)
        threads = min(cores(), 8)
        with (
            ThreadPoolExecutor(threads, "glimt-frames") as pool,
            closing(_pictures(video, finished * step, step, device)) as pictures,
        ):
            for _ in in_order(pool.submit, frames.save, enumerate(pictures, finished), 2 * threads):
                finished += 1
                meter.advance(1)
    if not finished:
        raise ValueError(f"{video} has no frames")
    database.set_state("video", {"fingerprint": fingerprint, "step": step, "count": finished})
    return Collection(folder, [frames.path(index).name for index in range(finished)], {})


def _pictures(video: Path, start: int, step: int, device: Device) -> Any:
    is_readable = start > 0
    try:
        for picture in read_video(
            video, start=start, step=step, dtype=np.uint8, chroma="bilinear", device=device
        ):
            is_readable = True
            yield picture
    except ValueError as error:
        if not is_readable:
            raise
        warnings.warn(f"{error}; going on with the frames before", stacklevel=2)


class _Frames:
    def __init__(self, folder: Path, stem: str, step: int, comment: bytes, update: bool) -> None:
        self._folder, self._stem, self._step = folder, stem, step
        self._comment, self._update = comment, update

    def path(self, index: int) -> Path:
        return self._folder / f"{self._stem}_{index * self._step:06}.jpg"

    def is_current(self, index: int) -> bool:
        """Raises if a file is there that must not be replaced."""
        path = self.path(index)
        try:
            with Image.open(path) as picture:
                comment = picture.info.get("comment", b"")
        except FileNotFoundError:
            return False
        except UnidentifiedImageError:
            comment = b""
        if comment != self._comment and not (self._update and comment.startswith(_MARK)):
            raise ValueError(
                f"{path} exists and is not a frame that glimt saved from this video: "
                "choose another folder with --frames"
            )
        return bool(comment == self._comment)

    def save(self, frame: tuple[int, NDArray[np.uint8]]) -> None:
        index, pixels = frame
        if not self.is_current(index):
            self._folder.mkdir(exist_ok=True)
            with replacing(self.path(index)) as file:
                Image.fromarray(pixels).save(file, "JPEG", quality=_QUALITY, comment=self._comment)
