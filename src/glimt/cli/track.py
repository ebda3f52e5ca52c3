"""`glimt track`."""

import dataclasses
import errno
import os
import re
import signal
import threading
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from glimt.cli.common import DeviceOption, TimingsOption, note, print_timings, progress
from glimt.cli.sequences import parse_frames
from glimt.geometry.camera import Camera
from glimt.io.rgbd.sequences import RGBDFrame, RGBDSequence, read_rgbd
from glimt.pipelines.tracking import settings
from glimt.pipelines.tracking.tracker import RGBDTracker
from glimt.runtime.discovery import get_device
from glimt.util import arguments
from glimt.util.stopwatch import Stopwatch

if TYPE_CHECKING:
    from collections.abc import Generator

    from glimt.pipelines.tracking.results import Run

_MOST_READERS = 8


def track(
    sequence: Annotated[
        Path,
        typer.Argument(
            help="A folder in the TUM or 7-Scenes layout, or with color/ and depth/.",
            show_default=False,
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the results.", show_default=False)],
    intrinsics: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="FX FY CX CY", help="In pixels. Default: from the recording's files."),
    ] = None,
    distortion: Annotated[
        str | None, typer.Option(metavar="K1,K2,P1,P2[,K3]", help="The lens's, as OpenCV gives it.")
    ] = None,
    depth_scale: Annotated[
        float | None, typer.Option(help="Metres per unit of depth: 0.001 for millimetres.")
    ] = None,
    depth_range: Annotated[
        tuple[float, float], typer.Option(metavar="NEAR FAR", help="The depths to use, in metres.")
    ] = settings.DEPTH_RANGE,
    depth_noise: Annotated[
        float, typer.Option(help="The depth's standard deviation at 1 m, in metres.")
    ] = settings.DEPTH_NOISE,
    frames: Annotated[
        str | None, typer.Option(metavar="START:STOP:STEP", help="Only these, counted from 0.")
    ] = None,
    max_features: Annotated[int, typer.Option(help="SIFT features a frame.")] = settings.FEATURES,
    keyframe_spacing: Annotated[
        float, typer.Option(help="The change of view between keyframes, in radians.")
    ] = settings.KEYFRAME_SPACING,
    icp: Annotated[bool, typer.Option(help="Refine motions on the depth images too.")] = True,
    align: Annotated[
        bool, typer.Option(help="Notice and correct depth that is not registered to the colour.")
    ] = True,
    voxel_size: Annotated[float, typer.Option(help="The cloud's spacing, in metres.")] = 0.01,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Turn an RGB-D recording into camera poses and a point cloud."""
    from glimt.pipelines.tracking.results import Run

    arguments.number("--voxel-size", voxel_size, *settings.VOXEL_SIZES)
    if depth_scale is not None:
        settings.checked_depth_scale("--depth-scale", depth_scale)
    given = None if intrinsics is None else Camera(*intrinsics)
    recording = _chosen(read_rgbd(sequence, camera=given, depth_scale=depth_scale), frames)
    camera = _camera(recording, distortion)
    _check_out(out, recording)
    chosen = get_device(device)
    tracker = RGBDTracker(
        camera,
        depth_scale=recording.depth_scale,
        depth_range=settings.checked_depth_range("--depth-range", depth_range),
        depth_noise=depth_noise,
        max_features=max_features,
        keyframe_spacing=keyframe_spacing,
        icp=icp,
        align=align,
        device=chosen,
    )
    run = Run(tracker, _ground_truth(recording))
    facts = {
        "sequence": os.fspath(sequence),
        "layout": recording.layout,
        "device": str(chosen),
        "camera": dataclasses.asdict(camera),
        "depth_scale": recording.depth_scale,
    }
    feeder = _Feeder(run, recording, out)
    try:
        feeder.feed()
    finally:
        if feeder.fed > feeder.faulty:
            facts["complete"] = feeder.fed == len(recording)
            for path in run.write(out, voxel_size, recording.timestamps, facts):
                note(f"Wrote {path}")
            _conclude(run, timings)
    if feeder.stopped_by:
        note(f"glimt: stopped after {feeder.fed:,} of {len(recording):,} frames")
        raise typer.Exit(128 + feeder.stopped_by)
    if len(tracker.trajectory()) < min(2, len(recording)):
        last = max(run.lost_on_arrival, default=None)
        cause = (
            "" if last is None else f": frame {last} is lost, as {run.lost_on_arrival[last].reason}"
        )
        raise ValueError(
            f"no motion could be tracked{cause}; check --depth-scale and --depth-range"
        )
    if feeder.faulty:
        raise ValueError(
            f"{feeder.faulty:,} of {len(recording):,} frames could not be read or used"
        )


class _Feeder:
    """A faulty frame is named and counted as lost, unless it is the first."""

    def __init__(self, run: "Run", recording: RGBDSequence, out: Path) -> None:
        self._run, self._recording, self._out = run, recording, out
        self.fed = self.faulty = self.stopped_by = 0

    def feed(self) -> None:
        recording, tracker = self._recording, self._run.tracker
        with self._stopping_between_frames(), closing(_read_ahead(recording)) as reads:
            for read in progress(reads, "Tracking", len(recording)):
                files = recording.files[self.fed]
                try:
                    with self._run.stopwatch.stage("reading"):
                        frame = read.result()
                    self._run.note(self._tracked(frame, files.color))
                except (OSError, TypeError, ValueError) as error:
                    if not self.fed:
                        raise
                    warnings.warn(f"frame {self.fed} is lost: {error}", stacklevel=1)
                    self._run.note(tracker.skip(str(error), timestamp=files.timestamp))
                    self.faulty += 1
                if not self.fed:
                    self._out.mkdir(parents=True, exist_ok=True)
                self.fed += 1
                if self.stopped_by:
                    note("Stopping, and writing the results so far. Ctrl-C again stops at once.")
                    return

    def _tracked(self, frame: RGBDFrame, name: Path) -> Any:
        if frame.depth.dtype.kind != "f" and self._recording.depth_scale is None:
            raise ValueError(
                f"{self._recording.folder} does not say what its depth's unit is: give "
                "--depth-scale, in metres per unit, such as 0.001 for millimetres"
            )
        try:
            return self._run.tracker.track(frame.color, frame.depth, timestamp=frame.timestamp)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}: {error}") from None

    @contextmanager
    def _stopping_between_frames(self) -> Iterator[None]:
        """The first Ctrl-C or request to end lets the frame finish. A second is not held back."""
        is_main = threading.current_thread() is threading.main_thread()
        found = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM) if is_main}
        before = {
            n: handler for n, handler in found.items() if handler not in (None, signal.SIG_IGN)
        }

        def stop(number: int, frame: Any) -> None:
            if callable(usual := before[signal.Signals(number)]):
                with suppress(KeyboardInterrupt):
                    usual(number, frame)  # or interrupts.py would take it as unheard, and leave
            if self.fed < 2:  # these two wait for the compiler
                raise KeyboardInterrupt
            self.stopped_by = number
            signal.signal(number, usual)

        for number in before:
            signal.signal(number, stop)
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _read_ahead(recording: RGBDSequence) -> "Generator[Future[RGBDFrame], None, None]":
    """Decoding two images takes far longer than a GPU takes to track them."""
    threads = min(os.cpu_count() or 1, _MOST_READERS)
    pool = ThreadPoolExecutor(threads)
    reads: deque[Future[RGBDFrame]] = deque()
    try:
        for index in range(len(recording)):
            reads.append(pool.submit(recording.read, index))
            if len(reads) > 2 * threads:
                yield reads.popleft()
        yield from reads
    finally:
        pool.shutdown(cancel_futures=True)


def _chosen(recording: RGBDSequence, frames: str | None) -> RGBDSequence:
    if frames is None:
        return recording
    numbers = parse_frames(frames)
    if numbers.start >= len(recording):
        raise ValueError(f"--frames {frames} picks none of the {len(recording):,} frames")
    return recording[numbers.start : numbers.stop : numbers.step]


def _camera(recording: RGBDSequence, distortion: str | None) -> Camera:
    if recording.camera is None:
        raise ValueError(
            f"{recording.folder} has no file with the camera's intrinsics: give "
            "--intrinsics FX FY CX CY"
        )
    if distortion is None:
        return recording.camera
    try:
        terms = tuple(map(float, re.split(r"\s*,\s*|\s+", distortion.strip("[]() "))))
    except ValueError:
        raise ValueError(
            f"--distortion {distortion} must be numbers, such as 0.1,-0.2,0,0"
        ) from None
    return dataclasses.replace(recording.camera, distortion=terms)


def _check_out(out: Path, recording: RGBDSequence) -> None:
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "--out must be a folder", os.fspath(existing))
    if not os.access(existing, os.W_OK):
        raise PermissionError(errno.EACCES, "it cannot be written to", os.fspath(existing))
    first = recording.files[0]
    if recording.layout == "folders" and out.resolve() in {p.parent.resolve() for p in first[1:3]}:
        raise ValueError(f"--out {out} holds the recording's images: choose another folder")
    truth, result = recording.folder / "groundtruth.txt", out / "trajectory.txt"
    if truth.exists() and result.exists() and truth.samefile(result):
        raise ValueError(f"{result} is also an input: choose another folder for --out")


def _ground_truth(recording: RGBDSequence) -> Any:
    try:
        return recording.ground_truth()
    except (OSError, ValueError) as error:
        warnings.warn(f"the ground truth is not used: {error}", stacklevel=1)
        return None


def _conclude(run: "Run", timings: bool) -> None:
    typer.echo(run.summary())
    alignment = run.tracker.alignment
    if alignment is not None:
        note(
            "The depth is not registered to the colour. The intrinsics were taken as the depth "
            f"camera's, and the colour camera's focal length as {alignment.zoom:.2f} times theirs."
        )
    if timings:
        stopwatch = Stopwatch()
        stopwatch.seconds = run.timings()
        print_timings(stopwatch)
