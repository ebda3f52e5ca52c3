"""Making small scenes, and judging their models."""

import functools
import re

import numpy as np

import glimt
from benchmarks.surveys import center_errors

reconstruct = functools.partial(glimt.reconstruct, max_features=500)


def misplacement(model, walk, index_of=lambda name: int(re.findall(r"\d+", name)[-1])):
    """The furthest that a camera is from its true place, in steps of the walk."""
    truth = np.array([walk.pose(index_of(name))[1] for name in model.names])
    return center_errors(model.centers, truth).max() / 0.4


def assert_same_model(first, second):
    assert (first.names, first.cameras) == (second.names, second.cameras)
    for field in "T_camera_world", "points", "observed_xy", "colors":
        np.testing.assert_array_equal(getattr(first, field), getattr(second, field))


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
