"""The files that a tracked recording leaves."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glimt.draw.cloud import draw_cloud
from glimt.draw.trajectory import draw_trajectory
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import TrajectoryErrors
from glimt.io.clouds.files import write_cloud
from glimt.io.images.files import write_image
from glimt.io.rgbd.trajectories import write_trajectory
from glimt.pipelines.tracking.frames import TrackedFrame
from glimt.pipelines.tracking.tracker import RGBDTracker
from glimt.util.files import replacing, replacing_together
from glimt.util.stopwatch import Stopwatch

FILES = TRAJECTORY, CLOUD, TRAJECTORY_PICTURE, CLOUD_PICTURE, REPORT = (
    "trajectory.txt",
    "cloud.ply",
    "trajectory.png",
    "cloud.png",
    "report.json",
)
_REPORT_VERSION = 1


def has_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in FILES)


@dataclass
class TrackingLog:
    """A tracker, and what was noted while it was fed."""

    tracker: RGBDTracker
    truth: Floats | None = None
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    lost_on_arrival: dict[int, TrackedFrame] = field(default_factory=dict)
    loops: list[int] = field(default_factory=list)

    def note(self, frame: TrackedFrame) -> None:
        if not frame.ok:
            self.lost_on_arrival[frame.index] = frame
        if frame.closed_loop:
            self.loops.append(frame.index)

    def errors(self) -> TrajectoryErrors | None:
        return None if self.truth is None else self.tracker.trajectory().errors(self.truth)

    def summary(self) -> str:
        trajectory, errors = self.tracker.trajectory(), self.errors()
        text = (
            f"{len(trajectory):,} of {len(trajectory) + len(trajectory.lost):,} frames placed, "
            f"{len(trajectory.keyframes):,} kept as keyframes"
        )
        if errors is not None:
            text += f"; trajectory error {100 * errors.ate:.2f} cm, last rotation off by "
            text += f"{math.degrees(errors.last_rotation):.2f} degrees"
        return text

    def write(
        self, folder: Path, voxel_size: float, timestamps: Floats, facts: dict[str, Any]
    ) -> list[Path]:
        """All the files, or on failure those of an earlier run. Without one, what was finished."""
        failure = None
        with replacing_together(folder) as staging:
            try:
                self._write_files(staging, voxel_size, timestamps, facts)
            except (KeyboardInterrupt, Exception) as error:
                if has_results(folder):
                    raise
                failure = error
        if isinstance(failure, OSError) and failure.filename:
            failure.filename = str(folder / Path(failure.filename).name)
        if failure is not None:
            raise failure
        return [folder / name for name in FILES]

    def _write_files(
        self, folder: Path, voxel_size: float, timestamps: Floats, facts: dict[str, Any]
    ) -> None:
        """The one that matters most comes first."""
        stage, trajectory = self.stopwatch.stage, self.tracker.trajectory()
        with stage("writing"):
            write_trajectory(folder / TRAJECTORY, trajectory)
        cloud = self.tracker.cloud(voxel_size=voxel_size)
        with stage("writing"):
            write_cloud(folder / CLOUD, cloud)
        with stage("drawing"):
            path = draw_trajectory(trajectory, self.truth, self.summary())
            write_image(folder / TRAJECTORY_PICTURE, path)
            caption = f"{len(cloud):,} points and the camera's path, at a slant and from above"
            write_image(
                folder / CLOUD_PICTURE, draw_cloud(cloud, trajectory.positions, voxel_size, caption)
            )
        report = {"version": _REPORT_VERSION, **facts, **self._findings(timestamps, len(cloud))}
        with replacing(folder / REPORT) as file:
            file.write(json.dumps(report, indent=2).encode() + b"\n")

    def timings(self) -> dict[str, float]:
        own = dict(self.stopwatch.seconds)
        return {"reading": own.pop("reading", 0.0), **self.tracker.timings, **own}

    def _findings(self, timestamps: Floats, points: int) -> dict[str, Any]:
        trajectory, errors, alignment = (
            self.tracker.trajectory(),
            self.errors(),
            self.tracker.alignment,
        )
        frames = len(trajectory) + len(trajectory.lost)
        reasons = {index: frame.reason for index, frame in self.lost_on_arrival.items()}
        apart = "it never joined the submap with the most frames"
        tracking = sum(seconds for name, seconds in self.tracker.timings.items() if name != "cloud")
        return {
            "frames": frames,
            "tracked": len(trajectory),
            "keyframes": trajectory.keyframes.tolist(),
            "loops": self.loops,
            "lost": [
                {
                    "frame": index,
                    "timestamp": timestamps[index],
                    "reason": reasons.get(index, apart),
                }
                for index in trajectory.lost.tolist()
            ],
            "points": points,
            "alignment": alignment and alignment._asdict(),
            "errors": errors
            and {
                "frames": errors.frames,
                "ate_m": errors.ate,
                "ate_max_m": errors.ate_max,
                "last_rotation_deg": math.degrees(errors.last_rotation),
                "step_translation_m": errors.step_translation,
                "step_rotation_deg": math.degrees(errors.step_rotation),
            },
            "frames_per_second": frames / tracking if tracking else None,
            "timings": self.timings(),
        }
