"""What `glimt track` and `glimt scan` share: their options, stopping, and their summary."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from glimt.cli.lenses import with_distortion
from glimt.cli.options import in_panel, parse_frames
from glimt.cli.output import note, print_timings, say
from glimt.geometry.camera import Camera
from glimt.image import rgbd
from glimt.image.rgbd import VOXEL_SIZES
from glimt.io.rgbd.sequences import RGBDSequence, read_rgbd
from glimt.util import arguments

if TYPE_CHECKING:
    from glimt.pipelines.tracking.recording.feeding import Feed

Pinhole = tuple[float, float, float, float]
Flags = Mapping[str, Any]  # a command's arguments, by name


def _recording(text: str, metavar: str | None = None) -> Any:
    return in_panel("The recording", text, metavar)


def _camera(text: str, metavar: str | None = None) -> Any:
    return in_panel("Its cameras, in place of what it says", text, metavar)


def _tracking(text: str, metavar: str | None = None) -> Any:
    return in_panel("Tracking", text, metavar)


Sequence = Annotated[
    Path,
    typer.Argument(
        help="A ROS bag or MCAP file; or a folder with color/ and depth/, or in the layout of TUM, "
        "7-Scenes, Replica or Stray Scanner.",
        show_default=False,
    ),
]
Out = Annotated[Path, typer.Option(help="The folder for the results.", show_default=False)]
Colmap = Annotated[
    bool,
    typer.Option("--colmap", help="Also write the keyframes, a COLMAP model and transforms.json."),
]
SaveMap = Annotated[
    bool, typer.Option("--save-map", help="Also write map.npz, for RGBDTracker.load.")
]
Frames = Annotated[str | None, _recording("Only these, counted from 0.", "START:STOP:STEP")]
DepthScale = Annotated[float | None, _recording("Metres per unit of depth: 0.001 for millimetres.")]
DepthRange = Annotated[tuple[float, float], _recording("The depths to use, in metres.", "NEAR FAR")]
ColorTopic = Annotated[str | None, _recording("Of a bag. Default: the likeliest.", "TOPIC")]
DepthTopic = ColorTopic
MinConfidence = Annotated[
    int | None, _recording("Of Stray Scanner's depth: 0, 1 or 2. Default: 1.", "LEVEL")
]
Shrink = Annotated[
    int | None,
    _recording("Work with the colour N times smaller. Default: as suits a bag or a phone.", "N"),
]
Intrinsics = Annotated[Pinhole | None, _camera("The colour camera's, in pixels.", "FX FY CX CY")]
CameraFile = Annotated[Path | None, _camera("A calibration in JSON, YAML, XML or text.", "FILE")]
Distortion = Annotated[str | None, _camera("The lens's, as OpenCV gives it.", "K1,K2,P1,P2[,K3]")]
DepthIntrinsics = Annotated[
    Pinhole | None, _camera("For depth that is not registered, in its own pixels.", "FX FY CX CY")
]
DepthCameraFile = Annotated[Path | None, _camera("The same, from a calibration.", "FILE")]
DepthToColor = Annotated[
    str | None,
    _camera(
        "Takes the depth camera's points to the colour camera's: TX,TY,TZ[,QX,QY,QZ,QW] in metres, "
        "or a file with that or a 4x4 matrix.",
        "TRANSFORM",
    ),
]
Align = Annotated[bool, _camera("Notice and correct depth that is not registered to the colour.")]
DepthNoise = Annotated[float, _tracking("The depth's standard deviation at 1 m, in metres.")]
MaxFeatures = Annotated[int, _tracking("SIFT features a frame.")]
KeyframeSpacing = Annotated[float, _tracking("The change of view between keyframes, in radians.")]
Icp = Annotated[bool, _tracking("Refine motions on the depth images too.")]
SelfCalibrate = Annotated[
    bool | None,
    _tracking("Estimate the depth's bend, the rolling shutter and the colour's lag."),
]
Odometry = Annotated[
    Path | None, _tracking("Rough poses that help, from wheels or an IMU.", "FILE")
]

_TRACKER_FLAGS = "depth_noise", "max_features", "keyframe_spacing", "icp", "align", "self_calibrate"


def open_recording(flags: Flags) -> tuple[RGBDSequence, slice]:
    """All of it, and the frames that are chosen."""
    arguments.number("--voxel-size", flags["voxel_size"], *VOXEL_SIZES)
    if flags["depth_scale"] is not None:
        rgbd.checked_depth_scale("--depth-scale", flags["depth_scale"])
    numbers = parse_frames(":" if flags["frames"] is None else flags["frames"])
    recording = read_rgbd(
        flags["sequence"],
        camera=_given_camera(flags, ""),
        depth_camera=_given_camera(flags, "depth_"),
        T_color_depth=_transform(flags["depth_to_color"]),
        **{n: flags[n] for n in ("depth_scale", "color_topic", "depth_topic", "min_confidence")},
    )
    if numbers.start >= min(len(recording), numbers.stop):
        raise ValueError(f"--frames {flags['frames']} picks none of the {len(recording):,} frames")
    if recording.camera is not None:
        camera = with_distortion(recording.camera, flags["distortion"])
        recording = dataclasses.replace(recording, camera=camera)
    return recording, slice(numbers.start, numbers.stop, numbers.step)


def poses_from(path: Path | None, recording: RGBDSequence, chosen: slice) -> Any:
    """A file without timestamps is for all the frames, whichever are chosen."""
    from glimt.pipelines.scanning.given_poses import poses_for

    return None if path is None else poses_for(str(path), path, recording)[chosen]


def tracker_options(flags: Flags) -> dict[str, Any]:
    depth_range = rgbd.checked_depth_range("--depth-range", flags["depth_range"])
    return {"depth_range": depth_range, **{name: flags[name] for name in _TRACKER_FLAGS}}


def _given_camera(flags: Flags, prefix: str) -> Camera | Path | None:
    intrinsics, file = flags[f"{prefix}intrinsics"], flags[f"{prefix}camera"]
    if intrinsics is not None and file is not None:
        flag = f"--{prefix}".replace("_", "-")
        raise ValueError(f"give {flag}intrinsics or {flag}camera, not both")
    return Camera(*intrinsics) if intrinsics is not None else file and Path(file)


def _transform(text: str | None) -> Any:
    from glimt.io.rgbd.trajectories import transform_from

    if text is None or not re.fullmatch(r"[-+.,\se\d\[\]]+", text):
        return text and Path(text)
    try:
        return transform_from(np.array(re.findall(r"[^,\s\[\]]+", text), float))
    except ValueError:
        raise ValueError(
            f"--depth-to-color {text} must be TX,TY,TZ, perhaps followed by QX,QY,QZ,QW of length "
            "1, or a rigid matrix row by row, or a file"
        ) from None


def note_written(out: Path, files: list[Path]) -> None:
    """A folder of images is named once."""
    names = dict.fromkeys(path.relative_to(out).parts[0] for path in files)
    note(*[f"Wrote {out / name}" for name in names] or ["The earlier results are kept."])


def print_findings(feed: "Feed", lost: dict[int, str], alignment: Any, out: Path) -> None:
    say(*_findings(feed, lost, out))
    if alignment is not None:
        note(
            "The depth is not registered to the colour. The intrinsics were taken as the depth "
            f"camera's, and the colour camera's focal length as {alignment.zoom:.2f} times theirs."
        )


def _findings(feed: "Feed", lost: dict[int, str], out: Path) -> Iterator[str]:
    recording, report = feed.recording, out / "report.json"
    if lost:
        kinds = {number: re.sub(r"[\d.]+", "", reason) for number, reason in lost.items()}
        counts = Counter(kinds.values())
        usual = max(lost, key=lambda number: counts[kinds[number]])
        yield f"{len(lost):,} lost, such as frame {usual}: {lost[usual]} (see {report})"
    if recording.layout == "bag":
        color, depth = (
            file.parent.relative_to(recording.folder) for file in recording.files[0][1:3]
        )
        yield (
            f"Colour is /{color.as_posix()}, and depth /{depth.as_posix()} (--color-topic and "
            "--depth-topic change that)"
        )
    if feed.shrink > 1:
        yield f"Colour was shrunk to {feed.size[1]}x{feed.size[0]} (--shrink 1 keeps it whole)"
    if (median := feed.median_depth) is None:
        yield "No frame has any depth"
        return
    scale = recording.depth_scale
    unit = "metres" if scale is None or scale == 1 else f"units of {1e3 * scale:.4g} mm"
    yield (
        f"Depth is taken to be in {unit}, so the median depth is {median:.3g} m "
        "(--depth-scale changes that)"
    )


def finish(
    feed: "Feed", seconds: dict[str, float], timings: bool, signal: int, frames: int
) -> None:
    """Prints the timings if asked to, and ends a command that was stopped after `frames`."""
    if timings:
        print_timings(seconds)
    if signal:
        note(f"glimt: stopped after {frames:,} of {len(feed.recording):,} frames")
        raise typer.Exit(128 + signal)


def check_all_were_read(feed: "Feed") -> None:
    if feed.faults:
        count = f"{len(feed.faults):,} of {len(feed.recording):,}"
        raise ValueError(f"{count} frames could not be read or used")
