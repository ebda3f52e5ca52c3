"""The files that a tracked recording leaves."""

import dataclasses
import json
import math
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.draw.cloud import draw_cloud
from glimt.draw.trajectory import draw_trajectory
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory, TrajectoryErrors
from glimt.io.clouds.files import write_cloud
from glimt.io.images.files import write_image
from glimt.io.rgbd.trajectories import write_trajectory
from glimt.pipelines.tracking.frames import TrackedFrame
from glimt.pipelines.tracking.recording import folder as names
from glimt.pipelines.tracking.recording.camera_pair import CameraPair
from glimt.pipelines.tracking.recording.feeding import Feed
from glimt.pipelines.tracking.recording.folder import files_in, has_results, replacing_results
from glimt.pipelines.tracking.tracker import RGBDTracker
from glimt.spatial.cloud import Cloud
from glimt.util.files import replacing
from glimt.util.stopwatch import Stopwatch

_REPORT_VERSION = 1
_APART = "it never joined the submap with the most frames"


def summary_of(trajectory: Trajectory, errors: TrajectoryErrors | None) -> str:
    text = (
        f"{len(trajectory):,} of {len(trajectory) + len(trajectory.lost):,} frames placed, "
        f"{len(trajectory.keyframes):,} kept as keyframes"
    )
    if errors is not None:
        text += f"; trajectory error {100 * errors.ate:.2f} cm, last rotation off by "
        text += f"{math.degrees(errors.last_rotation):.2f} degrees"
    return text


@dataclass
class TrackingLog:
    """A tracker, and what was noted while it was fed."""

    tracker: RGBDTracker
    truth: Floats | None = None
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    frames: int = 0
    lost_on_arrival: dict[int, TrackedFrame] = field(default_factory=dict)
    loops: list[int] = field(default_factory=list)

    def note(self, frame: TrackedFrame) -> None:
        self.frames += 1
        if not frame.ok:
            self.lost_on_arrival[frame.index] = frame
        if frame.closed_loop:
            self.loops.append(frame.index)

    def errors(self) -> TrajectoryErrors | None:
        return None if self.truth is None else self.tracker.trajectory().errors(self.truth)

    def summary(self) -> str:
        return summary_of(self.tracker.trajectory(), self.errors())

    def reasons(self) -> dict[int, str]:
        """Why each frame without a pose has none."""
        lost = self.lost_on_arrival
        indices = self.tracker.trajectory().lost.tolist()
        return {index: str(lost[index].reason) if index in lost else _APART for index in indices}

    def timings(self) -> dict[str, float]:
        own = dict(self.stopwatch.seconds)
        return {"reading": own.pop("reading", 0.0), **self.tracker.timings, **own}

    def facts(self) -> dict[str, Any]:
        """For the report."""
        alignment = self.tracker.alignment
        tracking = sum(seconds for name, seconds in self.tracker.timings.items() if name != "cloud")
        return {
            "loops": self.loops,
            "alignment": alignment and alignment._asdict(),
            "frames_per_second": self.frames / tracking if tracking else None,
        }

    def write(
        self,
        folder: Path,
        voxel_size: float,
        timestamps: Floats,
        facts: dict[str, Any],
        write_more: Callable[[Path, Cloud], None] | None = None,
    ) -> list[Path]:
        """All the files, or on failure those of an earlier run. Without one, what was finished."""
        failure, stage = None, self.stopwatch.stage
        with replacing_results(folder) as staging:
            try:
                trajectory = self.tracker.trajectory()
                with stage("writing"):  # the one that matters most comes first
                    write_trajectory(staging / names.TRAJECTORY, trajectory)
                cloud = self.tracker.cloud(voxel_size=voxel_size)
                write_cloud_and_pictures(
                    staging, trajectory, self.truth, cloud, voxel_size, self.stopwatch
                )
                if write_more:
                    write_more(staging, cloud)
                found = findings(trajectory, self.errors(), self.reasons(), timestamps, cloud)
                written = write_report(staging, facts | found | self.facts(), self.timings())
            except (KeyboardInterrupt, Exception) as error:
                if has_results(folder):
                    raise
                failure = error
        if isinstance(failure, OSError) and failure.filename:
            failure.filename = str(failure.filename).replace(str(staging), str(folder))
        if failure is not None:
            raise failure
        return [folder / name for name in written]


def write_cloud_and_pictures(
    folder: Path,
    trajectory: Trajectory,
    truth: Floats | None,
    cloud: Cloud,
    voxel_size: float,
    stopwatch: Stopwatch,
    T_viewer_world: Floats | None = None,  # noqa: N803
    axes: str = "camera",
    more_pictures: Mapping[str, Callable[[], NDArray[Any]]] | None = None,
) -> None:
    """The cloud is drawn for a viewer whose y is down, and the path in the world's own `axes`."""

    def path_picture() -> NDArray[Any]:
        title = summary_of(trajectory, None if truth is None else trajectory.errors(truth))
        return draw_trajectory(trajectory, truth, title, axes)

    def cloud_picture() -> NDArray[Any]:
        view = np.eye(4) if T_viewer_world is None else T_viewer_world
        points, positions = (poses.apply(view, p) for p in (cloud.points, trajectory.positions))
        caption = f"{len(cloud):,} points and the camera's path, at a slant and from above"
        return draw_cloud(Cloud(points, cloud.colors), positions, voxel_size, caption)

    pictures = {names.TRAJECTORY_PICTURE: path_picture, names.CLOUD_PICTURE: cloud_picture}
    pictures |= more_pictures or {}
    with stopwatch.stage("writing"):
        write_cloud(folder / names.CLOUD, cloud)
    with stopwatch.stage("drawing"), ThreadPoolExecutor(len(pictures)) as pool:
        list(pool.map(lambda name: write_image(folder / name, pictures[name]()), pictures))


def recording_facts(feed: Feed, cameras: CameraPair | None, frames: int) -> dict[str, Any]:
    """For the report of a run over the recording's first `frames`."""
    recording = feed.recording

    def name(path: Path) -> str:
        is_within = path.is_relative_to(recording.folder)
        return (path.relative_to(recording.folder) if is_within else path).as_posix()

    return {
        "sequence": os.fspath(recording.folder),
        "layout": recording.layout,
        "device": str(feed.device),
        "camera": recording.camera and dataclasses.asdict(recording.camera),
        "calibration": cameras and cameras.at_full_size(feed).as_json(),
        "depth_scale": recording.depth_scale,
        "median_depth_m": feed.median_depth,
        "shrink": feed.shrink,
        "complete": frames == len(recording),
        "files": [
            {"timestamp": float(timestamp), "color": name(color), "depth": name(depth)}
            for timestamp, color, depth, _ in recording.files[:frames]
        ],
    }


def findings(
    trajectory: Trajectory,
    errors: TrajectoryErrors | None,
    reasons: dict[int, str],
    timestamps: Floats,
    cloud: Cloud,
) -> dict[str, Any]:
    """For the report."""
    return {
        "frames": len(trajectory) + len(trajectory.lost),
        "tracked": len(trajectory),
        "keyframes": trajectory.keyframes.tolist(),
        "lost": [
            {"frame": index, "timestamp": timestamps[index], "reason": reasons[index]}
            for index in trajectory.lost.tolist()
        ],
        "points": len(cloud),
        "errors": errors
        and {
            "frames": errors.frames,
            "ate_m": errors.ate,
            "ate_max_m": errors.ate_max,
            "last_rotation_deg": math.degrees(errors.last_rotation),
            "step_translation_m": errors.step_translation,
            "step_rotation_deg": math.degrees(errors.step_rotation),
        },
    }


def write_report(folder: Path, facts: dict[str, Any], timings: dict[str, float]) -> list[str]:
    """The last file of a run, which lists them all. Returns that list."""
    outputs = [*files_in(folder), names.REPORT]
    report = {"version": _REPORT_VERSION, **facts, "timings": timings, "outputs": outputs}
    if "files" in report:
        report["files"] = report.pop("files")  # the longest comes last
    with replacing(folder / names.REPORT) as file:
        file.write(json.dumps(report, indent=2).encode() + b"\n")
    return outputs
