"""From a recording on disk to its trajectory, cloud, pictures and report: `glimt track`."""

import dataclasses
import errno
import os
import statistics
import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from glimt.geometry.poses import Floats
from glimt.io.rgbd.sequences import RGBDFrame, RGBDSequence
from glimt.pipelines.tracking.frames import TrackedFrame, median_depth
from glimt.pipelines.tracking.results import TRAJECTORY, TrackingLog, has_results
from glimt.pipelines.tracking.tracker import RGBDTracker
from glimt.runtime.device import Device
from glimt.util.files import locked
from glimt.util.read_ahead import read_ahead
from glimt.util.threads import cores

_MOST_READERS = 8  # decoding two images takes far longer than a GPU takes to track them
_FRAME_ERRORS = OSError, TypeError, ValueError


@dataclasses.dataclass
class TrackingOutcome:
    log: TrackingLog
    frames: int = 0  # that were fed, which are fewer than the recording's after a stop
    faulty: int = 0  # of those, that could not be read or used
    median_depth: float | None = None  # in metres
    written: list[Path] = dataclasses.field(default_factory=list)
    has_motion: bool = False


def track_recording(
    recording: RGBDSequence,
    out: Path,
    *,
    device: Device,
    voxel_size: float = 0.01,
    progress: Callable[[range], Iterable[int]] = iter,
    **options: Any,
) -> TrackingOutcome:
    """Track every frame, and write the results to the folder `out`. `options` are the tracker's.

    `progress` hands on the frames' numbers. If it ends early, or tracking fails, the results so far
    are written. They replace an earlier run's only if they hold some motion.
    """
    if recording.camera is None:
        raise ValueError(
            f"{recording.folder} has no file with the camera's intrinsics: give "
            "--intrinsics FX FY CX CY, or --camera FILE"
        )
    _check_out(out, recording)
    scale = recording.depth_scale
    tracker = RGBDTracker(recording.camera, depth_scale=scale, device=device, **options)
    outcome = TrackingOutcome(TrackingLog(tracker, _ground_truth(recording)))
    medians: list[float] = []

    def read(index: int) -> tuple[RGBDFrame, float | None] | Exception:
        try:
            frame = recording.read(index)
        except _FRAME_ERRORS as error:
            return error
        return frame, median_depth(frame.depth, scale)

    def write() -> None:
        outcome.median_depth = statistics.median(medians) if medians else None
        outcome.has_motion = len(tracker.trajectory()) >= min(2, len(recording))
        facts = {
            "sequence": os.fspath(recording.folder),
            "layout": recording.layout,
            "device": str(device),
            "camera": recording.camera and dataclasses.asdict(recording.camera),
            "depth_scale": scale,
            "median_depth_m": outcome.median_depth,
            "complete": outcome.frames == len(recording),
        }
        if outcome.has_motion or not has_results(out):
            outcome.written = outcome.log.write(out, voxel_size, recording.timestamps, facts)

    reads = read_ahead(read, range(len(recording)), min(cores(), _MOST_READERS))
    with ExitStack() as at_end, closing(reads):
        for index in progress(range(len(recording))):
            with outcome.log.stopwatch.stage("reading"):
                loaded = next(reads)
            try:
                if isinstance(loaded, Exception):
                    raise loaded
                tracked = _track(tracker, loaded[0], recording, index)
                medians += filter(None, loaded[1:])
            except _FRAME_ERRORS as error:
                if not index:  # probably the same for every frame
                    raise
                warnings.warn(f"frame {index} is lost: {error}", stacklevel=1)
                tracked = tracker.skip(str(error), timestamp=recording.files[index].timestamp)
                outcome.faulty += 1
            outcome.log.note(tracked)
            outcome.frames += 1
            if not index:
                out.mkdir(parents=True, exist_ok=True)
                at_end.enter_context(locked(out))
                at_end.callback(write)
    return outcome


def _track(
    tracker: RGBDTracker, frame: RGBDFrame, recording: RGBDSequence, index: int
) -> TrackedFrame:
    if frame.depth.dtype.kind != "f" and recording.depth_scale is None:
        raise ValueError(
            f"{recording.folder} does not say what its depth's unit is: give --depth-scale, in "
            "metres per unit, such as 0.001 for millimetres"
        )
    try:
        return tracker.track(frame.color, frame.depth, timestamp=frame.timestamp)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{recording.files[index].color}: {error}") from None


def _check_out(out: Path, recording: RGBDSequence) -> None:
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "--out must be a folder", os.fspath(existing))
    if not os.access(existing, os.W_OK):
        raise PermissionError(errno.EACCES, "it cannot be written to", os.fspath(existing))
    first = recording.files[0]
    if recording.layout in ("folders", "replica") and out.resolve() in {
        p.parent.resolve() for p in first[1:3]
    }:
        raise ValueError(f"--out {out} holds the recording's images: choose another folder")
    truth, result = recording.folder / "groundtruth.txt", out / TRAJECTORY
    if truth.exists() and result.exists() and truth.samefile(result):
        raise ValueError(f"{result} is also an input: choose another folder for --out")


def _ground_truth(recording: RGBDSequence) -> Floats | None:
    try:
        return recording.ground_truth()
    except (OSError, ValueError) as error:
        warnings.warn(f"the ground truth is not used: {error}", stacklevel=1)
        return None
