import dataclasses
import functools

import cv2
import numpy as np
import skimage.data

from benchmarks import accuracy
from tests.helpers import arrays_of, assert_same_bytes

CAMERA = skimage.data.camera()
SMALL = CAMERA[60:261, 130:363]


def assert_same_features(first, second):
    """Apart from `found`."""
    assert_same_bytes(arrays_of(first)[:-1], arrays_of(second)[:-1])


def assert_agrees(ours, theirs):
    share, cosine = accuracy.agreement(ours, theirs)
    assert share >= 0.98
    assert cosine >= 0.999


def described_by_opencv(image, features):
    biased = dataclasses.replace(features, xy=features.xy + 0.25)
    return cv2.SIFT_create().compute(image, biased.to_opencv()[0])[1]


def cosines(first, second):
    a, b = (np.asarray(d, float) for d in (first, second))
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def spy_on(device, monkeypatch):
    """The list that gets (method, arguments) for what the device is asked to do from now on."""
    calls = []

    def spy(name, method, *arguments, **options):
        before, result = len(calls), method(*arguments, **options)
        if name == "start_download":  # some back ends make it of `download`
            del calls[before:]
        calls.append((name.removeprefix("start_"), arguments))
        return result

    for name in ("allocate", "upload", "download", "start_download", "build", "record"):
        monkeypatch.setattr(device, name, functools.partial(spy, name, getattr(device, name)))
    return calls
