import numpy as np
import pytest

import glimt
from glimt.primitives.sort import sorting
from glimt.runtime.kernel import record


@pytest.mark.parametrize("spread", [3, 2**64 - 2])
def test_any_count_sorts_stably(device, spread):
    rng = np.random.default_rng(0)
    for capacity, count in [
        (1, 1),
        (300, 0),
        (256, 256),
        (4097, 4097),
        (70_000, 257),
        (70_000, 69_999),
    ]:
        values = rng.integers(0, spread, capacity, np.uint64)
        keys, known = (glimt.asarray(a, device=device) for a in (values, np.int32([count])))
        with device.scope():
            launches, ordered, order = sorting(keys, known)
            record(device, launches)()
        expected = np.argsort(values[:count], kind="stable")
        np.testing.assert_array_equal(order[:count], expected)
        np.testing.assert_array_equal(ordered[:count], values[expected])
