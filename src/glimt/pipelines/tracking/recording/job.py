"""From a recording on disk to its trajectory, cloud, pictures and report: `glimt track`."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.recording.camera_pair import CameraPair
from glimt.pipelines.tracking.recording.feeding import FRAME_ERRORS, Feed, optional_poses
from glimt.pipelines.tracking.recording.folder import MAP, check_folder, claimed, has_results
from glimt.pipelines.tracking.recording.results import TrackingLog, recording_facts
from glimt.pipelines.tracking.tracker import RGBDTracker
from glimt.spatial.cloud import Cloud


def track_recording(
    feed: Feed,
    out: Path,
    *,
    voxel_size: float = 0.01,
    odometry: Floats | None = None,
    colmap: bool = False,
    save_map: bool = False,
    inputs: Iterable[Path | None] = (),
    **options: Any,
) -> tuple[TrackingLog, list[Path]]:
    """Track every frame, and write the results to the folder `out`. `options` are the tracker's.

    If the feed ends early, or tracking fails, the results so far are written. They replace an
    earlier run's only if they hold some motion.
    """
    check_folder(out, feed.recording, inputs, colmap=colmap)
    log, written = start_log(feed, **options), []
    tracker = log.tracker

    def write_more(folder: Path, cloud: Cloud) -> None:
        if save_map:
            with log.stopwatch.stage("writing"):
                tracker.save(folder / MAP)
        if colmap:
            from glimt.pipelines.tracking.recording.export import export_keyframes

            export_keyframes(folder, feed, tracker.trajectory(), CameraPair.of(tracker), cloud)

    with claimed(out):
        try:
            follow(feed, log, odometry)
        finally:
            if log.frames and (has_motion(feed, log) or not has_results(out)):
                facts = recording_facts(feed, CameraPair.of(tracker), log.frames)
                more = write_more if has_motion(feed, log) else None
                written = log.write(out, voxel_size, feed.recording.timestamps, facts, more)
    return log, written


def new_tracker(feed: Feed, *, align: bool = True, **options: Any) -> RGBDTracker:
    recording = feed.recording
    return RGBDTracker(
        feed.camera,
        depth_camera=recording.depth_camera,
        T_color_depth=recording.T_color_depth,
        depth_scale=recording.depth_scale,
        align=align and recording.layout != "stray",  # a phone registers its depth itself
        device=feed.device,
        **options,
    )


def start_log(feed: Feed, **options: Any) -> TrackingLog:
    truth = optional_poses("ground truth", feed.recording.ground_truth)
    return TrackingLog(new_tracker(feed, **options), truth, feed.watcher.stopwatch)


def follow(feed: Feed, log: TrackingLog, odometry: Floats | None) -> None:
    """Give the log's tracker each frame. `odometry` has a pose for each, NaN where unknown."""
    tracker, files = log.tracker, feed.recording.files
    if odometry is None:
        odometry = optional_poses("odometry", feed.recording.odometry)
    with closing(feed.frames(range(len(files)), "Tracking")) as frames:
        for number, frame in frames:
            is_predicted = odometry is not None and np.isfinite(odometry[number]).all()
            hint = {"predicted": odometry[number]} if odometry is not None and is_predicted else {}
            try:
                if frame is not None:
                    log.note(
                        tracker.track(frame.color, frame.depth, timestamp=frame.timestamp, **hint)
                    )
                    continue
            except FRAME_ERRORS as error:
                if not number:  # probably the same for every frame
                    raise ValueError(f"{files[number].color}: {error}") from None
                feed.blame(number, f"{files[number].color}: {error}")
            log.note(tracker.skip(feed.faults[number], timestamp=files[number].timestamp))


def has_motion(feed: Feed, log: TrackingLog) -> bool:
    return len(log.tracker.trajectory()) >= min(2, len(feed.recording))


def no_motion(log: TrackingLog) -> ValueError:
    lost = list(log.lost_on_arrival.values())
    cause = f": frame {lost[-1].index} is lost, as {lost[-1].reason}" if lost else ""
    return ValueError(f"no motion could be tracked{cause}; check --depth-scale and --depth-range")
