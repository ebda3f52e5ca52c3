import numpy as np
import pytest

import glimt
from glimt.primitives.scan.offsets import offsets_of
from glimt.primitives.sort.radix_sort import radix_order


@pytest.mark.parametrize(("dtype", "bits"), [(np.uint32, 32), (np.uint32, 11), (np.uint64, 64)])
def test_the_order_is_numpys_stable_one(device, dtype, bits):
    rng = np.random.default_rng(bits)
    for length in (1, 255, 2048, 2049, 70_001):
        keys = rng.integers(0, 1 << bits, (2, length + 3), dtype)
        keys[1] = rng.choice([keys[0, 0], keys[0, 1], dtype((1 << bits) - 1)], length + 3)
        with device.scope():
            order = radix_order(glimt.asarray(keys, device=device), length, bits).numpy()
        expected = np.argsort(keys[:, :length], axis=1, kind="stable")
        np.testing.assert_array_equal(order[:, :length], expected)


@pytest.mark.parametrize("length", [0, 1, 2048, 70_001])
def test_offsets_are_running_sums_in_64_bits(device, length):
    counts = np.random.default_rng(0).integers(0, 2**31 - 1, length, np.int32)
    with device.scope():
        offsets, total = offsets_of(glimt.asarray(counts, device=device))
    assert offsets.numpy().tolist() == [0, *np.cumsum(counts, dtype=np.int64)]
    assert total == counts.sum(dtype=np.int64)
