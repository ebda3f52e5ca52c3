"""RGB-D tracking: its speed as cases, and its accuracy and growth as a program.

python -m benchmarks.tracking [--device NAME] [--frames 2000]
"""

import argparse
import functools
import itertools
import time
import tracemalloc
from pathlib import Path

import numpy as np

import glimt
from benchmarks.features import data_folder
from benchmarks.room import Room, lap
from benchmarks.timing import Case, Contender
from glimt.runtime.discovery import get_device

FREIBURG1 = glimt.Camera(517.3, 516.5, 318.6, 255.3)
THERE_AND_BACK = [*range(0, 30, 2), *range(29, 0, -2)]


class Recording:
    """Decoded frames, with their true poses."""

    def __init__(self, camera, depth_scale, frames, truth):
        self.camera, self.depth_scale, self.frames, self.truth = camera, depth_scale, frames, truth

    def picked(self, order):
        frames = [self.frames[index] for index in order]
        return Recording(self.camera, self.depth_scale, frames, self.truth[list(order)])

    def blacked_out(self, numbers):
        frames = [(c * (i not in numbers), d) for i, (c, d) in enumerate(self.frames)]
        return Recording(self.camera, self.depth_scale, frames, self.truth)

    def covered(self, numbers):
        """With neither colour nor depth in these frames."""
        frames = [
            (c * (i not in numbers), d * (i not in numbers)) for i, (c, d) in enumerate(self.frames)
        ]
        return Recording(self.camera, self.depth_scale, frames, self.truth)

    def tracker(self, device, **options):
        return glimt.RGBDTracker(
            self.camera, depth_scale=self.depth_scale, device=device, **options
        )

    def played(self, tracker):
        """What was said of each frame, and the final trajectory."""
        tracker.reset()
        return [tracker.track(*frame) for frame in self.frames], tracker.trajectory()


@functools.cache
def recorded(data: Path, name: str) -> Recording:
    sequence = glimt.read_rgbd(data / "rgbd" / name, camera=FREIBURG1 if "fr1" in name else None)
    frames = [(frame.color, frame.depth) for frame in sequence]
    return Recording(sequence.camera, sequence.depth_scale, frames, sequence.ground_truth())


def rendered(room: Room, path) -> Recording:
    return Recording(room.camera, 0.001, [room.view(pose) for pose in path], np.array(path))


def bent(recording: Recording) -> Recording:
    """With a poor sensor's fixed errors in depth: a bowl, a tilt and ripples, to 4 cm at 2 m."""
    y, x = np.mgrid[-0.75:0.75:240j, -1:1:320j]
    errors = 0.004 * (x * x + y * y) + 0.003 * x + 0.002 * np.sin(14 * x)
    frames = [(color, np.uint16(z * (1 + errors * z / 1000))) for color, z in recording.frames]
    return Recording(recording.camera, recording.depth_scale, frames, recording.truth)


def kitchen(devices, *, is_new):
    recording = recorded(data_folder(), "7scenes_kitchen")

    def check(trajectory):
        assert not len(trajectory.lost)
        assert trajectory.errors(recording.truth).ate < 0.025

    def run(device, kept):
        return recording.played(recording.tracker(device) if is_new else kept)[1]

    for device in devices:
        job = functools.partial(run, device, recording.tracker(device))
        yield Contender(f"glimt {device}", job, check, items=len(recording.frames))


CASES = [
    Case(
        f"Track the kitchen, {how}, a frame", "ms", functools.partial(kitchen, is_new=is_new), True
    )
    for how, is_new in (("with a new tracker", True), ("after reset()", False))
]


def verdict(trajectory, truth) -> str:
    errors, lost = trajectory.errors(truth), len(trajectory.lost)
    text = f"{100 * errors.ate:.2f} cm, {np.degrees(errors.last_rotation):.2f}°"
    return f"{text}, {lost} lost" if lost else text


def accuracy(data: Path, device) -> str:
    tum, scenes = recorded(data, "tum_fr1_rpy"), recorded(data, "7scenes_kitchen")
    room = rendered(Room(), lap(300, 1.1))
    recordings = {
        "TUM fr1/rpy, 20 frames": tum,
        "Kitchen, 30 frames": scenes,
        "Kitchen, even frames forwards and odd ones back": scenes.picked(THERE_AND_BACK),
        "Kitchen, frames 12 to 16 black": scenes.blacked_out(range(12, 17)),
        "Rendered room, 300 frames in 1.1 laps": room,
        "The same with bent depth": bent(room),
    }
    settings = {"Defaults": {}, "`icp=False`": {"icp": False}, "`align=False`": {"align": False}}
    lines = ["| Recording | " + " | ".join(settings) + " |", "|---|--:|--:|--:|"]
    for name, recording in recordings.items():
        paths = [recording.played(recording.tracker(device, **o))[1] for o in settings.values()]
        lines.append(f"| {name} | {' | '.join(verdict(p, recording.truth) for p in paths)} |")
    return "\n".join(lines)


def stretches(recording: Recording, tracker, frames: int, parts: int):
    """Plays it forwards and backwards in turn. Yields the frames and keyframes after each part."""
    count = len(recording.frames)
    order = itertools.cycle([*range(count), *range(count - 2, 0, -1)])
    for part in range(1, parts + 1):
        for index in itertools.islice(order, frames // parts):
            tracker.track(*recording.frames[index])
        yield part * (frames // parts), int(tracker._slam.atlas.views["is_key"].sum())


def growth(recording: Recording, device, frames: int, parts: int = 4) -> str:
    """Time comes from one run and memory from another, since tracing memory is slow."""
    tracker, rows = recording.tracker(device), []
    recording.picked(range(5)).played(tracker)
    tracker.reset()
    start = time.perf_counter()
    for done, keyframes in stretches(recording, tracker, frames, parts):
        seconds = time.perf_counter() - start
        rows.append(f"| {done:,} | {keyframes} | {1e3 * seconds / (frames // parts):.2f}")
        rows[-1] += f" | {tracker._slam.views.nbytes / 1e6:.1f}"
        start = time.perf_counter()
    trajectory = tracker.trajectory()
    ending = (
        f"{len(trajectory.lost)} lost; the refinement took {time.perf_counter() - start:.2f} s."
    )

    tracker.reset()
    tracemalloc.start()
    for part, _ in enumerate(stretches(recording, tracker, frames, parts)):
        host = tracemalloc.get_traced_memory()[0]
        rows[part] += f" | {host / 1e6:.2f} |"
    tracemalloc.stop()
    head = ["| Frames | Keyframes | ms a frame | Device MB | Host MB |", "|--:" * 5 + "|"]
    return "\n".join([*head, *rows, "", ending])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tracking", description=__doc__)
    parser.add_argument("--device", help="default: the best one")
    parser.add_argument("--frames", type=int, default=2000, help="of the long runs; 0 for none")
    options = parser.parse_args()
    device, data = get_device(options.device), data_folder()
    print(accuracy(data, device), flush=True)
    if options.frames:
        print("\nThe kitchen, back and forth:\n")
        print(growth(recorded(data, "7scenes_kitchen"), device, options.frames), flush=True)
        print("\nOne lap of the rendered room in half the frames, and back:\n")
        print(growth(rendered(Room(), lap(options.frames // 2)), device, options.frames))
    print(f"\n{device}: {device.description}.")


if __name__ == "__main__":
    main()
