import functools

import numpy as np

import glimt
from glimt.primitives.sort.merge_sort import Sorter
from glimt.runtime.copying import copy_into
from glimt.runtime.kernel import record


def sort(device, rng):
    keys = glimt.asarray(rng.integers(0, 99, 400, np.uint64), device=device)
    with keys.device.scope():
        sorter = Sorter(functools.partial(glimt.Array.empty, keys.device), keys.shape)
        copy_into(sorter.keys, keys)
        launches, *results = sorter.sorting(glimt.asarray(np.int32([300]), device=device))
        record(keys.device, launches)()
    return [result[:300] for result in results]


PARTS = [sort]
