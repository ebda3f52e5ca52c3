"""RGB-D recordings with known poses: real ones, and rendered ones with a sensor's faults."""

import dataclasses
import functools
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import glimt
from benchmarks.room import Room

FREIBURG1 = glimt.Camera(517.3, 516.5, 318.6, 255.3)


@dataclasses.dataclass
class Recording:
    """Decoded frames, with their true poses. `calibration` has more options for a tracker."""

    camera: glimt.Camera
    depth_scale: float
    frames: list
    truth: np.ndarray
    calibration: dict = dataclasses.field(default_factory=dict)

    def picked(self, order):
        frames = [self.frames[index] for index in order]
        return dataclasses.replace(self, frames=frames, truth=self.truth[list(order)])

    def changed(self, change, numbers=None):
        """`change(color, depth)` gives these frames anew, or by default all."""
        frames = [
            change(*frame) if numbers is None or index in numbers else frame
            for index, frame in enumerate(self.frames)
        ]
        return dataclasses.replace(self, frames=frames)

    def blacked_out(self, numbers=None):
        return self.changed(lambda color, depth: (0 * color, depth), numbers)

    def covered(self, numbers):
        return self.changed(lambda color, depth: (0 * color, 0 * depth), numbers)

    def with_focal_length_times(self, gain):
        camera = self.camera
        camera = dataclasses.replace(camera, fx=gain * camera.fx, fy=gain * camera.fy)
        return dataclasses.replace(self, camera=camera)

    def tracker(self, device, **options):
        options = {"depth_scale": self.depth_scale, **self.calibration, **options}
        return glimt.RGBDTracker(self.camera, device=device, **options)

    def played(self, tracker):
        """What was said of each frame, and the final trajectory."""
        tracker.reset()
        return [tracker.track(*frame) for frame in self.frames], tracker.trajectory()


@functools.cache
def recorded(data: Path, name: str) -> Recording:
    sequence = glimt.read_rgbd(data / "rgbd" / name, camera=FREIBURG1 if "fr1" in name else None)
    frames = [(frame.color, frame.depth) for frame in sequence]
    return Recording(sequence.camera, sequence.depth_scale, frames, sequence.ground_truth())


def kitchen_by_sfm(data: Path):
    """The whole kitchen's second reference, of its colour camera, by Brachmann et al."""
    rows = np.loadtxt(data / "rgbd/7scenes_kitchen_whole/sfm_poses.txt", usecols=range(1, 8))
    inverses = np.tile(np.eye(4), (len(rows), 1, 1))
    inverses[:, :3, :3] = Rotation.from_quat(rows[:, [1, 2, 3, 0]]).as_matrix()
    inverses[:, :3, 3] = rows[:, 4:]
    return np.linalg.inv(inverses)


def rendered(room: Room, path) -> Recording:
    return Recording(room.camera, 0.001, [room.view(pose) for pose in path], np.array(path))


def with_rolling_shutter(room: Room, path_at, frames: int, readout: float, lag: float) -> Recording:
    """Its rows take `readout` frames' time, and the colour comes `lag` after the depth."""
    rows = np.linspace(-readout / 2, readout / 2, room.size[0])
    views = [
        (room.view(path_at(t + lag + rows))[0], room.view(path_at(t + rows))[1])
        for t in range(frames)
    ]
    return Recording(room.camera, 0.001, views, path_at(range(frames)))


def with_two_cameras(room: Room, depth_room: Room, offset, path) -> Recording:
    """`offset` is T_color_depth."""
    frames = [(room.view(pose)[0], depth_room.view(pose @ offset)[1]) for pose in path]
    calibration = {"depth_camera": depth_room.camera, "T_color_depth": offset}
    return Recording(room.camera, 0.001, frames, np.array(path), calibration)


def bent(recording: Recording, ripples=0.002) -> Recording:
    """With a poor sensor's fixed errors in depth: a bowl, a tilt and ripples, to 4 cm at 2 m."""
    height, width = recording.frames[0][1].shape
    y, x = np.mgrid[-0.75 : 0.75 : height * 1j, -1 : 1 : width * 1j]
    errors = 0.004 * (x * x + y * y) + 0.003 * x + ripples * np.sin(14 * x)
    return recording.changed(lambda color, z: (color, np.uint16(z * (1 + errors * z / 1000))))


def as_by_stereo(recording: Recording) -> Recording:
    """With waves in the depth that differ in each frame, of 1.6 cm at 2 m, and holes."""
    rng = np.random.default_rng(0)

    def change(color, z):
        waves, holes = (
            cv2.resize(rng.standard_normal((18, 24)), z.shape[::-1], interpolation=cv2.INTER_CUBIC)
            for _ in range(2)
        )
        return color, np.uint16(z * (1 + 0.004 * waves * z / 1000) * (holes < 1.2))

    return recording.changed(change)


def as_by_phone(recording: Recording) -> Recording:
    """With small, smooth depth that blends across edges, and whose scale wavers by 0.3%."""
    rng = np.random.default_rng(0)

    def change(color, z):
        small = cv2.resize(np.float32(z), None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
        return color, np.uint16(cv2.GaussianBlur(small, (0, 0), 1) * rng.normal(1, 0.003))

    return recording.changed(change)
