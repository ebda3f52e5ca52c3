"""Reading a recording ahead of the device, for a tracker or for fusion."""

import dataclasses
import statistics
import warnings
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from glimt.geometry.camera import Camera, resized_camera
from glimt.geometry.poses import Floats
from glimt.image.rgbd import median_depth
from glimt.io.rgbd.sequences import RGBDFrame, RGBDSequence
from glimt.pipelines.monitor import Monitor
from glimt.runtime.device import Device
from glimt.util import arguments
from glimt.util.read_ahead import read_ahead
from glimt.util.threads import cores

FRAME_ERRORS = OSError, TypeError, ValueError
_MOST_READERS = 8  # decoding two images takes far longer than a GPU takes to track them
_ENOUGH_ROWS = 480  # of colour, for tracking and for a mesh's vertices
_MOST_SHRINKING = 16
_KEPT_BYTES = 1 << 29


class Watcher(Monitor):
    def until_stopped(self, numbers: Sequence[int], description: str) -> Iterable[int]:
        """As `progress`, for work that is worth keeping if the user ends it early."""
        return self.progress(numbers, description, len(numbers))


class Feed:
    """A recording's frames, with their colour shrunk to `size`, for which `camera` is.

    Attributes
    ----------
    faults : dict
        Why each frame that could not be read or used is left out.
    """

    def __init__(
        self, recording: RGBDSequence, device: Device, watcher: Watcher, shrink: int | None = None
    ) -> None:
        if recording.camera is None:
            where = "camera_info" if recording.layout == "bag" else "file"
            raise ValueError(
                f"{recording.folder} has no {where} with the camera's intrinsics: give "
                "--intrinsics FX FY CX CY, or --camera FILE"
            )
        if not len(recording):
            raise ValueError(f"no frame of {recording.folder} is chosen")
        self.recording, self.device, self.watcher = recording, device, watcher
        self.faults: dict[int, str] = {}
        self._medians: dict[int, float | None] = {}
        self._kept: dict[int, RGBDFrame] = {}
        self._room = 0  # bytes
        with watcher.stopwatch.stage("reading"):
            first = recording.read(0)  # its faults are probably those of every frame
        if first.depth.dtype.kind != "f" and recording.depth_scale is None:
            raise ValueError(
                f"{recording.folder} does not say what its depth's unit is: give --depth-scale, in "
                "metres per unit, such as 0.001 for millimetres"
            )
        self.full_size = height, width = first.color.shape[0], first.color.shape[1]
        shrink = _usual_shrinking(first, recording.layout) if shrink is None else shrink
        self.shrink = arguments.integer("shrink", shrink, 1, _MOST_SHRINKING)
        self.size = max(height // self.shrink, 1), max(width // self.shrink, 1)
        self.depth_size = first.depth.shape[0], first.depth.shape[1]
        self.camera: Camera = resized_camera(recording.camera, self.full_size, self.size)

    @property
    def median_depth(self) -> float | None:
        """In metres, of the frames read so far."""
        medians = list(filter(None, self._medians.values()))
        return statistics.median(medians) if medians else None

    def keep_frames(self) -> None:
        """Spare the pass after the next one from decoding the first few hundred frames again."""
        self._room = _KEPT_BYTES

    def frames(
        self, numbers: Sequence[int], description: str, *, is_export: bool = False
    ) -> Generator[tuple[int, RGBDFrame | None], None, None]:
        """None for a frame that is at fault. An export has the full size, and is not stopped."""
        stage, watcher = self.watcher.stopwatch.stage, self.watcher
        readers = 1 if self.recording.layout == "stray" else min(cores(), _MOST_READERS)
        shown = (
            watcher.progress(numbers, description, len(numbers))
            if is_export
            else watcher.until_stopped(numbers, description)
        )
        kept, room = {} if is_export else self._kept, self._room
        self._kept, self._room = {}, 0
        unread = [number for number in numbers if number not in kept]
        with closing(read_ahead(self._read, unread, readers)) as reads:
            for number in shown:
                if number in kept:
                    yield number, kept.pop(number)
                    continue
                with stage("reading"):
                    frame = next(reads)
                if isinstance(frame, Exception):
                    self.blame(number, str(frame))
                    yield number, None
                    continue
                if self.shrink > 1 and not is_export:
                    with stage("shrinking"):
                        frame = self.shrunk(frame)
                room -= frame.color.nbytes + frame.depth.nbytes
                if room >= 0:
                    self._kept[number] = frame
                yield number, frame

    def shrunk(self, frame: RGBDFrame) -> RGBDFrame:
        """A frame of another size is handed on, to be refused."""
        if self.shrink == 1 or frame.color.shape[:2] != self.full_size:
            return frame
        from glimt.image.resample.resize.api import resize

        color = resize(frame.color, self.size, interpolation="area", device=self.device)
        return dataclasses.replace(frame, color=color)

    def blame(self, number: int, reason: str) -> None:
        if number not in self.faults:
            self.faults[number] = reason
            warnings.warn(f"frame {number} is lost: {reason}", stacklevel=1)

    def _read(self, number: int) -> RGBDFrame | Exception:
        try:
            frame = self.recording.read(number)
        except FRAME_ERRORS as error:
            return error
        if number not in self._medians:
            self._medians[number] = median_depth(frame.depth, self.recording.depth_scale)
        return frame


def optional_poses(kind: str, read: Any) -> Floats | None:
    """A recording's ground truth or odometry, which a job can do without."""
    try:
        found = read()
    except (OSError, ValueError) as error:
        warnings.warn(f"the {kind} is not used: {error}", stacklevel=1)
        return None
    return None if found is None else np.asarray(found)


def _usual_shrinking(frame: RGBDFrame, layout: str) -> int:
    """A phone's colour has 56 pixels for each of its depth, and a bag's may have as many."""
    if layout not in ("bag", "stray"):
        return 1
    spare_rows = min(frame.color.shape[:2]) // _ENOUGH_ROWS
    return max(1, min(spare_rows, frame.color.shape[1] // frame.depth.shape[1]))
