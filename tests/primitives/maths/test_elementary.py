from pathlib import Path

import numpy as np

import glimt
from glimt.runtime.kernel import Kernel
from tests.helpers import assert_same_on_all_devices

EVALUATE = Kernel(str(Path(__file__).with_name("elementary.c")), "evaluate", gpu={"TEAM_X": 64})
AXES = [[0, 1, 0, -1, 0, 3], [0, 0, 1, 0, -1, 3]]
X, Y = np.hstack([np.random.default_rng(0).uniform(-30, 30, (2, 20_000)), AXES]).astype(np.float32)


def evaluate(device):
    arrays = [glimt.asarray(a, device=device) for a in (X, Y, np.stack([X] * 4))]
    with device.scope():
        EVALUATE.on(device)((1,), *arrays, len(X)).run()
    return arrays[2].numpy()


def test_each_function_is_as_close_as_it_says(device):
    power, turns, sine, length = evaluate(device)
    x, y = X.astype(float), Y.astype(float)
    np.testing.assert_allclose(power, 2**x, rtol=3e-7)
    np.testing.assert_allclose(turns, np.arctan2(y, x) / (2 * np.pi), rtol=0, atol=2e-6)
    np.testing.assert_allclose(length, np.hypot(x, y), rtol=6e-6, atol=1e-14)
    np.testing.assert_allclose(sine, np.sin(2 * np.pi * x), rtol=0, atol=1e-6)


def test_all_devices_give_the_same_bytes():
    assert_same_on_all_devices(evaluate)
