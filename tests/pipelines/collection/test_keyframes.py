"""Choosing a video's frames."""

import numpy as np
import pytest
from scipy import ndimage

import glimt
from glimt.pipelines.collection import keyframes

WIDTH = 200
NOISE = np.random.default_rng(0).integers(0, 256, (120, 700), np.uint8)
STRIP = (4 * ndimage.gaussian_filter(NOISE - 128.0, 1.5) + 128).clip(0, 255).astype(np.uint8)


def chosen(frames):
    return keyframes.choose(keyframes.measure(frames, glimt.get_device()))


def pan(lefts):
    return [STRIP[:, left : left + WIDTH] for left in lefts]


def test_frames_are_evenly_spaced_however_the_speed_varies():
    trembling = [100 + number % 2 for number in range(30)]
    lefts = np.array([*range(0, 100, 2), *trembling, *range(104, 400, 4)])
    gaps = np.diff(lefts[chosen(pan(lefts))]) / WIDTH
    assert len(gaps) > 35
    assert 0.025 <= gaps.min() <= gaps.max() <= 0.06


def test_blurred_and_blank_frames_are_passed_over():
    frames = pan(range(0, 300, 3))
    for number in range(len(frames)):
        if number % 3:
            frames[number] = ndimage.uniform_filter1d(frames[number], 5, axis=number % 3 - 1)
    frames[:2] = [np.zeros_like(frames[0])] * 2
    numbers = np.array(chosen(frames))
    assert numbers[0] == 3
    assert set(np.diff(numbers[:-1])) == {3}


def test_a_short_clip_has_its_frames_closer():
    assert chosen(pan(range(0, 24, 2))) == list(range(12))


def test_the_frames_after_a_cut_are_chosen_too():
    numbers = np.array(chosen(pan([*range(0, 60, 3), *range(400, 460, 3)])))
    assert min(np.sum(numbers < 20), np.sum(numbers >= 20)) >= 6


@pytest.mark.parametrize("frame", [STRIP[:, :WIDTH], np.zeros((120, WIDTH), np.uint8)])
def test_a_still_video_gives_one_frame(frame):
    assert chosen([frame] * 8) == [0]
