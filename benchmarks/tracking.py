"""RGB-D tracking: its speed as cases, and its accuracy, relocalization and growth as a program.

python -m benchmarks.tracking [real] [rendered] [locating] [growth] [--device NAME]
"""

import argparse
import functools
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import rgbd
from benchmarks.features import data_folder
from benchmarks.rgbd import Recording, recorded, rendered
from benchmarks.room import Room, lap, pose_at, roaming, waving
from benchmarks.timing import Case, Contender
from glimt.geometry import poses
from glimt.runtime.discovery import get_device

KITCHEN, RPY = "7scenes_kitchen_whole", "tum_fr1_rpy_whole"
THERE_AND_BACK = [*range(0, 30, 2), *range(29, 0, -2)]
SETTINGS = {
    "Defaults": {},
    "`self_calibrate=False`": {"self_calibrate": False},
    "`icp=False`": {"icp": False},
}


def whole(devices, *, name, most_error, is_new):
    recording = recorded(data_folder(), name)

    def check(trajectory):
        assert not len(trajectory.lost)
        assert trajectory.errors(recording.truth).ate < most_error

    def run(kept, device):
        return recording.played(recording.tracker(device) if is_new else kept)[1]

    for device in devices:
        job = functools.partial(run, recording.tracker(device), device)
        yield Contender(f"glimt {device}", job, check, items=len(recording.frames))


CASES = [
    Case(
        f"Track {what}, a frame",
        "ms",
        functools.partial(whole, name=name, most_error=most, is_new=is_new),
        needs_data=True,
    )
    for what, name, most, is_new in (
        ("the kitchen, with a new tracker", KITCHEN, 0.03, True),
        ("the kitchen, after reset()", KITCHEN, 0.03, False),
        ("fr1/rpy, after reset()", RPY, 0.018, False),
    )
]


def verdict(trajectory, truth) -> str:
    errors, lost = trajectory.errors(truth), len(trajectory.lost)
    text = f"{100 * errors.ate:.2f} ({100 * errors.ate_max:.1f})" if errors else "none"
    return f"{text}, {lost} lost" if lost else text


def accuracy(recordings: dict[str, Recording], device, second_truths=()):
    """Yields a table's lines. `second_truths` are of the colour camera, by recording."""
    yield "| ATE in cm (the worst frame) | " + " | ".join(SETTINGS) + " |\n|---|--:|--:|--:|"
    for name, recording in recordings.items():
        trackers = [recording.tracker(device, **options) for options in SETTINGS.values()]
        paths = [recording.played(tracker)[1] for tracker in trackers]
        yield f"| {name} | {' | '.join(verdict(path, recording.truth) for path in paths)} |"
        if name in second_truths:
            cells = (
                verdict(path, second_truths[name] @ poses.inverse(tracker.T_camera_color))
                for path, tracker in zip(paths, trackers, strict=True)
            )
            yield f"| The same against structure from motion | {' | '.join(cells)} |"


def real(data: Path, device):
    kitchen, short = recorded(data, KITCHEN), recorded(data, "7scenes_kitchen")
    kitchens = {
        "Kitchen, 200 frames": kitchen,
        "Kitchen, `self_calibrate=True`": replace(kitchen, calibration={"self_calibrate": True}),
        "Kitchen, all colour black": kitchen.blacked_out(),
    }
    recordings = {
        "fr1/rpy, 241 frames": recorded(data, RPY),
        "fr1/rpy, all colour black": recorded(data, RPY).blacked_out(),
        **kitchens,
        "fr1/rpy, 20 frames": recorded(data, "tum_fr1_rpy"),
        "Kitchen, 30 frames": short,
        "Those, even ones forwards and odd ones back": short.picked(THERE_AND_BACK),
        "Those, frames 12 to 16 black": short.blacked_out(range(12, 17)),
    }
    return accuracy(recordings, device, dict.fromkeys(kitchens, rgbd.kitchen_by_sfm(data)))


def rendered_recordings() -> dict[str, Recording]:
    path = lap(300, 1.1)
    room, offset = rendered(Room(), path), pose_at((0.05, 0.01, 0), 0.02, 0.1)
    wide = Room(size=(144, 160), focal=100)
    return {
        "A room, 300 frames in 1.1 laps": room,
        "Bent and rippled depth": rgbd.bent(room),
        "Wavy depth with holes, as from stereo": rgbd.as_by_stereo(room),
        "Small, smooth depth, as from a phone": rgbd.as_by_phone(room),
        "A focal length 3% too long": room.with_focal_length_times(1.03),
        "A depth camera of its own, calibrated": rgbd.with_two_cameras(Room(), wide, offset, path),
        "Waving, with a rolling shutter": rgbd.with_rolling_shutter(Room(), waving, 100, 0.3, 0.1),
    }


def locating(data: Path, device):
    """Maps each recording's first half, and looks for the other frames in that."""
    yield "| Map | Frames | Located | Median error in cm | Worst |\n|---|---|--:|--:|--:|"
    both = {"Kitchen": recorded(data, KITCHEN), "fr1/rpy": recorded(data, RPY)}
    for (name, recording), other in zip(both.items(), reversed(both.values()), strict=True):
        half, tracker = len(recording.frames) // 2, recording.tracker(device)
        trajectory = recording.picked(range(half)).played(tracker)[1]
        world = trajectory.errors(recording.truth).T_truth_world
        found = [tracker.locate(*frame) for frame in recording.frames[half:]]
        gaps = [
            100 * poses.lengths((world @ frame.T_world_camera - truth)[:3, 3])
            for frame, truth in zip(found, recording.truth[half:], strict=True)
            if frame.ok
        ]
        errors = f"{np.nanmedian(gaps):.1f} | {np.nanmax(gaps):.1f}"
        yield f"| {name}, first half | Its second half | {len(gaps)} of {len(found)} | {errors} |"
        gain = other.depth_scale / recording.depth_scale
        wrong = sum(tracker.locate(c, np.float32(gain * z)).ok for c, z in other.frames)
        yield f"| | The other room | {wrong} of {len(other.frames)} | | |"


def growth(device, sizes=(50, 500, 2000), stretch=40):
    """Roams the rendered room until the map has so many keyframes, and times the frames there."""
    yield "| Keyframes | ms a frame | The slowest | Device MB | `trajectory()`, s | ATE in cm |"
    yield "|--:" * 6 + "|"
    room, path, seconds = Room(), roaming(4 * max(sizes)), []
    warm_up = rendered(room, path[:stretch])
    tracker = warm_up.tracker(device, align=False)  # whose search would slow only the small map
    warm_up.played(tracker)
    tracker.reset()
    keyframes = 0
    for size in sizes:
        while keyframes < size:
            frames = [room.view(pose) for pose in path[len(seconds) :][: min(stretch, size // 5)]]
            for frame in frames:
                start = time.perf_counter()
                keyframes += tracker.track(*frame).is_keyframe
                seconds.append(time.perf_counter() - start)
        start, last = time.perf_counter(), 1e3 * np.array(seconds[-stretch:])
        trajectory = tracker.trajectory()
        refining, megabytes = time.perf_counter() - start, tracker._slam.views.nbytes / 1e6
        cells = f"{last.mean():.2f} | {1e3 * max(seconds):.1f} | {megabytes:.0f} | {refining:.2f}"
        yield f"| {keyframes:,} | {cells} | {verdict(trajectory, path)} |"


def main() -> None:
    parts = {
        "real": lambda device: real(data_folder(), device),
        "rendered": lambda device: accuracy(rendered_recordings(), device),
        "locating": lambda device: locating(data_folder(), device),
        "growth": growth,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tracking", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--device", help="default: the best one")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    device = get_device(options.device)
    for name in options.parts or parts:
        for line in parts[name](device):
            print(line, flush=True)
        print()
    print(f"{device}: {device.description}.")


if __name__ == "__main__":
    main()
