import numpy as np
import pytest

from glimt.primitives.maths.cholesky import Cholesky
from glimt.runtime.copying import copy_into
from glimt.runtime.discovery import with_float64
from glimt.runtime.interchange import uploaded
from glimt.runtime.kernel import run_all
from tests.helpers import assert_same_bytes


def solved(device, matrix, right_side):
    with device.scope():
        cholesky, count = Cholesky(device, len(matrix)), len(matrix)
        padded = np.eye(len(cholesky.matrix))
        padded[:count, :count] = matrix
        copy_into(cholesky.matrix, uploaded(device, padded))
        given, solution = uploaded(device, right_side), uploaded(device, np.zeros(count))
        run_all([*cholesky.factorization, *cholesky.solving(given, solution)])
        return solution.numpy()


@pytest.mark.parametrize("count", [1, 32, 33, 128, 290, 520])
def test_the_solution_is_lapacks(device, count):
    rng = np.random.default_rng(count)
    rows, right_side = rng.normal(size=(count, 2 * count)), rng.normal(size=count)
    matrix = rows @ rows.T
    found = solved(with_float64(device), matrix, right_side)
    np.testing.assert_allclose(found, np.linalg.solve(matrix, right_side), atol=1e-12)


def test_a_device_rounds_as_the_cpu_does(device, cpu):
    rows = np.random.default_rng(0).normal(size=(290, 300))
    system = rows @ rows.T, rows[:, 0]
    assert_same_bytes(solved(with_float64(device), *system), solved(cpu, *system))
