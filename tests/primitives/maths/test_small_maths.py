from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import glimt
from glimt.runtime.kernel import Kernel
from tests.helpers import assert_same_on_all_devices

SMALL_MATHS = Kernel(
    str(Path(__file__).with_name("small_maths.c")), "small_maths", gpu={"TEAM_X": 64}
)
PRECISIONS = pytest.mark.parametrize("real", [np.float32, np.float64])


def problems(real):
    values = np.random.default_rng(0).normal(0, 1.5, (9, 256))
    values[0, :8] = 0, 1e-9, -1e-4, 0.6, 3.14, -6, 1, 1
    values[1, :8] = 0, 1, -1, 1, 0, 1e-3, 1, -1
    return values.astype(real)


def results_on(device, real):
    with device.scope():
        values = glimt.asarray(problems(real), device=device)
        out = glimt.Array.empty(device, (42, 256), real)
        kernel = SMALL_MATHS.on(device, REAL=np.dtype(real), VECTORIZED=1, RESULTS=len(out))
        kernel((1,), values, out, 256).run()
        return out.numpy()


@PRECISIONS
def test_it_agrees_with_numpy_to_its_precision(device, real):
    found, v = results_on(device, real), problems(real).astype(float)
    eps, s = np.finfo(real).eps, v[1] ** 2

    def check(actual, expected, absolute=0):
        np.testing.assert_allclose(actual, expected, rtol=8 * eps, atol=absolute * eps)

    exact = [float(Fraction(a) * Fraction(b) + Fraction(c)) for a, b, c in v[:3].T]
    np.testing.assert_array_equal(found[0], np.array(exact, real))
    check(found[1:3], [np.log1p(v[0] ** 2), np.arctan2(v[0], v[1])])
    check(found[3:5], [np.sin(v[0]), np.cos(v[0])], 4)
    slack = np.maximum(1 - s, 0)
    losses = s, np.where(s > 1, 2 * abs(v[1]) - 1, s), np.log1p(s), (1 - slack**3) / 3, 1 - slack
    check(found[5:10], losses, 2)
    check(found[10:15], [s * 0 + 1, 1 / np.maximum(abs(v[1]), 1), 1 / (1 + s), slack**2, s < 1], 2)

    m = v.T.reshape(-1, 3, 3)
    step = np.linalg.solve(m.mT @ m / 2 + np.eye(3), -m.mT @ np.array([[1], [2], [3]]) / 2)
    check(found[15:18].T, step[..., 0], 50)
    turns = Rotation.from_quat(np.column_stack([m[:, 1] / 2, np.ones(256)])).as_matrix()
    check(found[18:27].T.reshape(m.shape), turns, 8)
    check(found[27:36].T.reshape(m.shape), np.cross(m[:, [1, 2, 0]], m[:, [2, 0, 1]]), 50)
    check(np.sort(found[36:39].T), np.linalg.eigvalsh(m @ m.mT), 200)
    check((m @ m.mT @ found[39:].T[..., None])[..., 0], (found[36] * found[39:]).T, 200)


@PRECISIONS
def test_every_device_gives_the_same_bytes(real):
    assert_same_on_all_devices(lambda device: results_on(device, real))
