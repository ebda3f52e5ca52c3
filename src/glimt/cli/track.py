"""`glimt track`."""

import dataclasses
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from glimt.cli.common import DeviceOption, TimingsOption, note, print_timings, progress, say
from glimt.cli.lenses import with_distortion
from glimt.cli.sequences import parse_frames
from glimt.geometry.camera import Camera
from glimt.image import rgbd
from glimt.io.rgbd.sequences import RGBDSequence, read_rgbd
from glimt.pipelines.tracking import settings
from glimt.runtime.discovery import get_device
from glimt.util import arguments
from glimt.util.stopwatch import Stopwatch

if TYPE_CHECKING:
    from glimt.pipelines.tracking.job import TrackingOutcome


def track(
    sequence: Annotated[
        Path,
        typer.Argument(
            help="A folder with color/ and depth/, or in the layout of TUM, 7-Scenes or Replica.",
            show_default=False,
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the results.", show_default=False)],
    intrinsics: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="FX FY CX CY", help="In pixels. Default: from the recording's files."),
    ] = None,
    camera: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A calibration in JSON, YAML, XML or text.")
    ] = None,
    distortion: Annotated[
        str | None, typer.Option(metavar="K1,K2,P1,P2[,K3]", help="The lens's, as OpenCV gives it.")
    ] = None,
    depth_scale: Annotated[
        float | None, typer.Option(help="Metres per unit of depth: 0.001 for millimetres.")
    ] = None,
    depth_range: Annotated[
        tuple[float, float], typer.Option(metavar="NEAR FAR", help="The depths to use, in metres.")
    ] = rgbd.DEPTH_RANGE,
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
    from glimt.pipelines.tracking.job import track_recording

    arguments.number("--voxel-size", voxel_size, *settings.VOXEL_SIZES)
    if depth_scale is not None:
        rgbd.checked_depth_scale("--depth-scale", depth_scale)
    if intrinsics is not None and camera is not None:
        raise ValueError("give --intrinsics or --camera, not both")
    given = camera if intrinsics is None else Camera(*intrinsics)
    recording = _chosen(read_rgbd(sequence, camera=given, depth_scale=depth_scale), frames)
    with _StopBetweenFrames() as stop:
        outcome = track_recording(
            _with_distortion(recording, distortion),
            out,
            device=get_device(device),
            voxel_size=voxel_size,
            progress=stop.progress,
            depth_range=rgbd.checked_depth_range("--depth-range", depth_range),
            depth_noise=depth_noise,
            max_features=max_features,
            keyframe_spacing=keyframe_spacing,
            icp=icp,
            align=align,
        )
    _print(outcome, recording.depth_scale, timings)
    if stop.signal:
        note(f"glimt: stopped after {outcome.frames:,} of {len(recording):,} frames")
        raise typer.Exit(128 + stop.signal)
    if not outcome.has_motion:
        lost = list(outcome.log.lost_on_arrival.values())
        cause = f": frame {lost[-1].index} is lost, as {lost[-1].reason}" if lost else ""
        raise ValueError(
            f"no motion could be tracked{cause}; check --depth-scale and --depth-range"
        )
    if outcome.faulty:
        raise ValueError(
            f"{outcome.faulty:,} of {len(recording):,} frames could not be read or used"
        )


class _StopBetweenFrames(ExitStack):
    """The first Ctrl-C or request to end lets the frame finish. A second is not held back."""

    signal = 0

    def progress(self, numbers: range) -> Iterator[int]:
        for number in progress(numbers, "Tracking", len(numbers)):
            if number == 2:  # the first two wait for the compiler, which may take long
                self._hold_signals()
            yield number
            if self.signal:
                note("Stopping, and writing the results so far. Ctrl-C again stops at once.")
                return

    def _hold_signals(self) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        names = [n for n in ("SIGINT", "SIGTERM", "SIGHUP") if is_main and hasattr(signal, n)]
        found = {number: signal.getsignal(number) for number in (signal.Signals[n] for n in names)}
        before = {n: usual for n, usual in found.items() if usual not in (None, signal.SIG_IGN)}

        def stop(number: int, frame: Any) -> None:
            if callable(usual := before[signal.Signals(number)]):
                with suppress(KeyboardInterrupt):
                    usual(number, frame)  # or interrupts.py would take it as unheard, and leave
            self.signal = number
            signal.signal(number, usual)

        for number, usual in before.items():
            signal.signal(number, stop)
            self.callback(signal.signal, number, usual)


def _chosen(recording: RGBDSequence, frames: str | None) -> RGBDSequence:
    if frames is None:
        return recording
    numbers = parse_frames(frames)
    if numbers.start >= len(recording):
        raise ValueError(f"--frames {frames} picks none of the {len(recording):,} frames")
    return recording[numbers.start : numbers.stop : numbers.step]


def _with_distortion(recording: RGBDSequence, distortion: str | None) -> RGBDSequence:
    if distortion is None or recording.camera is None:
        return recording
    return dataclasses.replace(recording, camera=with_distortion(recording.camera, distortion))


def _print(outcome: "TrackingOutcome", depth_scale: float | None, timings: bool) -> None:
    log = outcome.log
    note(*[f"Wrote {path}" for path in outcome.written] or ["The earlier results are kept."])
    say(log.summary())
    if outcome.median_depth is not None:
        unit = (
            "metres" if depth_scale in (None, 1) else f"units of {1e3 * (depth_scale or 1):.4g} mm"
        )
        say(
            f"Depth is taken to be in {unit}, so the median depth is {outcome.median_depth:.3g} m "
            "(--depth-scale changes that)"
        )
    if (alignment := log.tracker.alignment) is not None:
        note(
            "The depth is not registered to the colour. The intrinsics were taken as the depth "
            f"camera's, and the colour camera's focal length as {alignment.zoom:.2f} times theirs."
        )
    if timings:
        stopwatch = Stopwatch()
        stopwatch.seconds = log.timings()
        print_timings(stopwatch)
