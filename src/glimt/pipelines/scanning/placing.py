"""A pose for each frame of a scan: from the tracker, or from the user."""

import dataclasses
from contextlib import suppress
from typing import Any

import numpy as np

from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.pipelines.scanning.conventions import note_other_convention
from glimt.pipelines.scanning.given_poses import keyframes_among
from glimt.pipelines.tracking import settings
from glimt.pipelines.tracking.recording.camera_pair import CameraPair
from glimt.pipelines.tracking.recording.feeding import FRAME_ERRORS, Feed, optional_poses
from glimt.pipelines.tracking.recording.job import (
    follow,
    has_motion,
    new_tracker,
    no_motion,
    start_log,
)
from glimt.pipelines.tracking.recording.results import TrackingLog
from glimt.pipelines.tracking.tracker import RGBDTracker

_FRAMES_TO_ALIGN = 8


@dataclasses.dataclass
class Placing:
    trajectory: Trajectory
    cameras: CameraPair
    reasons: dict[int, str]  # why frames have no pose
    truth: Floats | None
    log: TrackingLog | None = None  # if they were tracked
    alignment: Any = None  # as `RGBDTracker.alignment`


def by_tracking(feed: Feed, odometry: Floats | None, options: dict[str, Any]) -> Placing:
    log = start_log(feed, **options)
    follow(feed, log, odometry)
    if not has_motion(feed, log):
        raise no_motion(log)
    tracker = log.tracker
    return Placing(
        tracker.trajectory(),
        CameraPair.of(tracker),
        log.reasons(),
        log.truth,
        log,
        tracker.alignment,
    )


def as_given(feed: Feed, given: Floats, options: dict[str, Any]) -> Placing:
    """`given` has a pose for each frame, NaN where unknown. Keyframes are left to `settled`."""
    recording, is_placed = feed.recording, np.isfinite(given).all(axis=(1, 2))
    numbers = np.arange(len(given), dtype=np.int32)
    placed, lost = numbers[is_placed], numbers[~is_placed]
    if not len(placed):
        raise ValueError("none of the chosen frames has a pose")
    tracker, cameras = new_tracker(feed, **options), CameraPair.given(feed)
    is_known = recording.depth_camera is not None or recording.T_color_depth is not None
    if options.get("align", True) and not is_known and recording.layout != "stray":
        with feed.watcher.stopwatch.stage("aligning"):
            cameras = _found_cameras(feed, tracker) or cameras
    note_other_convention(feed, given[placed], placed.tolist(), cameras)
    return Placing(
        Trajectory(placed, recording.timestamps[placed], given[placed], numbers[:0], lost),
        cameras,
        dict.fromkeys(lost.tolist(), "no pose is given for it"),
        optional_poses("ground truth", recording.ground_truth),
        alignment=tracker.alignment,
    )


def settled(placing: Placing, feed: Feed, options: dict[str, Any]) -> Placing:
    """After fusion: given poses without the frames that were at fault, and with keyframes."""
    if placing.log is not None:
        return placing
    before, faulty = placing.trajectory, np.array(list(feed.faults), np.int32)
    is_kept = ~np.isin(before.indices, faulty)
    placed, found = before.indices[is_kept], before.T_world_camera[is_kept]
    spacing = options.get("keyframe_spacing", settings.KEYFRAME_SPACING)
    keyframes = placed[keyframes_among(found, spacing, feed.median_depth or 1)]
    lost = np.union1d(before.lost, faulty)
    trajectory = Trajectory(placed, before.timestamps[is_kept], found, keyframes, lost)
    return dataclasses.replace(
        placing, trajectory=trajectory, reasons=placing.reasons | feed.faults
    )


def _found_cameras(feed: Feed, tracker: RGBDTracker) -> CameraPair | None:
    """A tracker looks for unregistered depth in its first frame, so a few take turns as that."""
    count = len(feed.recording)
    for number in np.unique(np.arange(_FRAMES_TO_ALIGN) * count // _FRAMES_TO_ALIGN).tolist():
        tracker.reset()
        with suppress(*FRAME_ERRORS):  # fusion will name it
            frame = feed.shrunk(feed.recording.read(number))
            tracker.track(frame.color, frame.depth)
        if tracker.alignment is not None:
            return CameraPair.of(tracker)
    return None
