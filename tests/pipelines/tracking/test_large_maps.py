"""A frame is compared with a few views, however many the map has."""

import numpy as np
import pytest

from benchmarks.rgbd import rendered
from benchmarks.room import Room, pose_at, roaming
from glimt.pipelines.tracking.places.signatures import SIGNATURE_WORDS, Places
from glimt.runtime.array import Array
from tests.pipelines.tracking.playing import SMALL, gaps, lost


def test_places_are_scored_as_numpy_would(device):
    """Among more signatures than there is room for at first."""
    rng = np.random.default_rng(0)
    own = rng.integers(0, 2**32, (2, SIGNATURE_WORDS // 2), np.uint32)
    own[:, ::5] = 0
    flips = rng.integers(0, 2**32, (3, 300, *own.shape), np.uint32)
    stored = own ^ np.bitwise_and.reduce(flips)
    with device.scope():
        places = Places(device)
        for slot, signature in enumerate(stored):
            device.upload(places.room_for(slot), signature.ravel().view(np.float32))
        scores = places.start_scoring(Array.from_host(device, own.ravel()))()
    distances = np.bitwise_count(stored ^ own).sum(axis=1, dtype=int)
    np.testing.assert_array_equal(scores, ((13 - distances).clip(0) * own.any(axis=0)).sum(axis=1))


@pytest.mark.parametrize("frames", [100, pytest.param(2400, marks=pytest.mark.large)])
def test_a_place_is_recognised_among_many_keyframes(fast, frames):
    room, path = Room(size=SMALL), roaming(frames)
    recording = rendered(room, path)
    tracker = recording.tracker(fast, T_world_start=path[0], max_features=256)
    said, trajectory = recording.played(tracker)
    assert lost(said) == []
    assert len(trajectory.keyframes) > 0.8 * frames
    assert trajectory.errors(path).ate < 0.005
    nearby = path[:: frames // 10] @ pose_at((0.1, 0.05, 0.1), 0.1, 0, 0.3)
    found = [tracker.locate(*room.view(pose)).T_world_camera for pose in nearby]
    assert np.abs(gaps(found, nearby)).max() < 0.02
