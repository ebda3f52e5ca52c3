"""The threads of `cpu`."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import glimt
from glimt.runtime.backends.cpu import CpuDevice
from glimt.runtime.kernel import Kernel
from tests.helpers import run_python

SOURCE = str(Path(__file__).with_name("count_tiles.c"))
COUNT = Kernel(SOURCE, "count_tiles", gpu={})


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


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.usefixtures("cpu")
def test_a_forked_child_starts_its_own_helpers():
    """Without them its results would still be right, but come from one core."""
    code = """
    import os, sys, glimt, numpy as np
    from glimt.runtime.kernel import Kernel
    counts = glimt.asarray(np.zeros(9, np.int32), device="cpu")
    launch = Kernel(sys.argv[1], "count_tiles", gpu={}).on(counts.device)((9,), counts, 1)
    launch.run()
    if os.fork() == 0:
        before = len(os.listdir("/proc/self/task"))
        launch.run()
        os._exit(len(os.listdir("/proc/self/task")) - before)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_python(code, SOURCE, GLIMT_THREADS="4", PYTHONWARNINGS="ignore") == "3"
