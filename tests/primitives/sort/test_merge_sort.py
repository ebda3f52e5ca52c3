import functools

import numpy as np
import pytest

import glimt
from glimt.primitives.sort.merge_sort import Sorter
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
        lists, counts = rng.integers(0, spread, (2, capacity), np.uint64), [count // 3, count]
        with device.scope():
            sorter = Sorter(functools.partial(glimt.Array.empty, device), lists.shape)
            device.upload(sorter.keys, lists)
            launches, *results = sorter.sorting(glimt.asarray(np.int32(counts), device=device))
            record(device, launches)()
        for values, length, ordered, order in zip(lists, counts, *results, strict=True):
            expected = np.argsort(values[:length], kind="stable")
            np.testing.assert_array_equal(order[:length], expected)
            np.testing.assert_array_equal(ordered[:length], values[expected])
