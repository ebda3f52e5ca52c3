"""`glimt scan`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from glimt.cli import recordings as shared
from glimt.cli.options import DeviceOption, TimingsOption
from glimt.cli.output import duration, say
from glimt.image import rgbd
from glimt.pipelines.tracking import settings
from glimt.runtime.discovery import get_device

if TYPE_CHECKING:
    from glimt.pipelines.scanning.report import ScanReport


def scan(
    sequence: shared.Sequence,
    out: shared.Out,
    poses: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Camera-to-world poses to fuse at, in place of tracking."
        ),
    ] = None,
    voxel_size: Annotated[float, typer.Option(help="The mesh's detail, in metres.")] = 0.01,
    truncation: Annotated[
        float | None,
        typer.Option(help="How far apart two readings of a surface merge. Default: 4 voxels."),
    ] = None,
    min_area: Annotated[
        float | None,
        typer.Option(help="Remove pieces of fewer square metres. Default: by the scan's size."),
    ] = None,
    level: Annotated[
        bool | None, typer.Option(help="Make z point up from the floor. Default: unless --poses.")
    ] = None,
    frames: shared.Frames = None,
    depth_scale: shared.DepthScale = None,
    depth_range: shared.DepthRange = rgbd.DEPTH_RANGE,
    color_topic: shared.ColorTopic = None,
    depth_topic: shared.DepthTopic = None,
    min_confidence: shared.MinConfidence = None,
    shrink: shared.Shrink = None,
    intrinsics: shared.Intrinsics = None,
    camera: shared.CameraFile = None,
    distortion: shared.Distortion = None,
    depth_intrinsics: shared.DepthIntrinsics = None,
    depth_camera: shared.DepthCameraFile = None,
    depth_to_color: shared.DepthToColor = None,
    align: shared.Align = True,
    depth_noise: shared.DepthNoise = settings.DEPTH_NOISE,
    max_features: shared.MaxFeatures = settings.FEATURES,
    keyframe_spacing: shared.KeyframeSpacing = settings.KEYFRAME_SPACING,
    icp: shared.Icp = True,
    self_calibrate: shared.SelfCalibrate = None,
    odometry: shared.Odometry = None,
    colmap: shared.Colmap = False,
    save_map: shared.SaveMap = False,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Turn an RGB-D recording into a coloured mesh."""
    flags = dict(locals())
    from glimt.cli.stopping import StopBetweenFrames
    from glimt.pipelines.scanning.job import ScanOptions, scan_recording
    from glimt.pipelines.tracking.recording.feeding import Feed

    recording, chosen = shared.open_recording(flags)
    options = ScanOptions(
        poses=shared.poses_from(poses, recording, chosen),
        odometry=shared.poses_from(odometry, recording, chosen),
        voxel_size=voxel_size,
        truncation=truncation,
        min_area=min_area,
        level=level,
        colmap=colmap,
        save_map=save_map,
        tracking=shared.tracker_options(flags),
        inputs=(poses, odometry),
    )
    with StopBetweenFrames() as stop:
        feed = Feed(recording[chosen], get_device(device), stop, shrink)
        report, placing = scan_recording(feed, out, options)
    shared.note_written(out, report.files)
    say(*_summary(report, voxel_size, poses))
    shared.print_findings(feed, report.lost, placing.alignment, out)
    say(f"Look at {out / 'mesh.png'}, or open {out / 'mesh.ply'} in MeshLab or Blender")
    shared.finish(feed, report.timings, timings, stop.signal, report.fused)
    shared.check_all_were_read(feed)


def _summary(report: "ScanReport", voxel_size: float, poses: Path | None) -> Iterator[str]:
    from glimt.pipelines.tracking.recording.results import summary_of

    mesh, seconds = report.mesh, sum(report.timings.values())
    yield summary_of(report.trajectory, None if poses else report.errors)
    yield (
        f"{len(mesh.faces):,} triangles, {mesh.area:.3g} square metres, in voxels of "
        f"{100 * voxel_size:g} cm; made in {duration(seconds)} on {report.device}"
    )
    extent = " x ".join(f"{np.ptp(axis):.2f}" for axis in mesh.vertices.T)
    if report.is_level:
        yield f"It spans {extent} m, with z up from its lowest level surface"
    else:
        world = poses or "the first camera"
        yield f"It spans {extent} m, in the world of {world} (--level sets it upright)"
