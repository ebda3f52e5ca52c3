"""Playing a recording to a tracker, and judging what it says."""

import numpy as np

from glimt.geometry import poses

SMALL = (144, 192)


def played(recording, device, **options):
    frames, trajectory = recording.played(recording.tracker(device, **options))
    return frames, trajectory, trajectory.errors(recording.truth)


def lost(frames):
    return [frame.index for frame in frames if not frame.ok]


def gaps(ours, truth):
    """The twists from true poses to ours."""
    return poses.to_twist(poses.inverse(np.array(truth)) @ np.array(ours))


def steps(path):
    return poses.inverse(np.array(path[:-1])) @ np.array(path[1:])
