"""`glimt track`."""

from typing import Annotated

import typer

from glimt.cli import recordings as shared
from glimt.cli.options import DeviceOption, TimingsOption
from glimt.cli.output import duration, say
from glimt.image import rgbd
from glimt.pipelines.tracking import settings
from glimt.runtime.discovery import get_device


def track(
    sequence: shared.Sequence,
    out: shared.Out,
    voxel_size: Annotated[float, typer.Option(help="The cloud's spacing, in metres.")] = 0.01,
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
    """Turn an RGB-D recording into camera poses and a point cloud."""
    flags = dict(locals())
    from glimt.cli.stopping import StopBetweenFrames
    from glimt.pipelines.tracking.recording.feeding import Feed
    from glimt.pipelines.tracking.recording.job import has_motion, no_motion, track_recording

    recording, chosen = shared.open_recording(flags)
    with StopBetweenFrames() as stop:
        feed = Feed(recording[chosen], get_device(device), stop, shrink)
        log, written = track_recording(
            feed,
            out,
            voxel_size=voxel_size,
            odometry=shared.poses_from(odometry, recording, chosen),
            colmap=colmap,
            save_map=save_map,
            inputs=[odometry],
            **shared.tracker_options(flags),
        )
    shared.note_written(out, written)
    say(log.summary(), f"Tracked in {duration(sum(log.timings().values()))} on {feed.device}")
    shared.print_findings(feed, log.reasons(), log.tracker.alignment, out)
    shared.finish(feed, log.timings(), timings, stop.signal, log.frames)
    if not has_motion(feed, log):
        raise no_motion(log)
    shared.check_all_were_read(feed)
