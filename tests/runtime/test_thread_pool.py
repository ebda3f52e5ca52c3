"""The threads of `cpu`."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import glimt
from glimt.runtime.backends.cpu import CpuDevice
from glimt.runtime.kernel import Kernel

COUNT = Kernel(str(Path(__file__).with_name("count_tiles.c")), "count_tiles", gpu={})


def test_callers_that_share_the_helpers_run_each_tile_once(cpu, monkeypatch):
    monkeypatch.setenv("GLIMT_THREADS", "5")
    device = CpuDevice()
    kernel = COUNT.on(device)
    kernel.build()

    def call(seed):
        rng = np.random.default_rng(seed)
        for _ in range(100):
            deep, down, across = shape = rng.integers(1, rng.choice([3, 30]), 3).tolist()
            counts = glimt.asarray(np.zeros(shape, np.int32), device=device)
            kernel((across, down, deep), counts, down).run()
            assert (counts.numpy() == 1).all()
            time.sleep(rng.choice([0, 0, 0, 1e-3]))  # so that helpers both spin and sleep

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(call, range(3)))
