"""Start-up, timed around a new process, with bytecode compiled as pip leaves it."""

import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.features import data_folder
from benchmarks.timing import Case


def seconds(arguments, scratch, kernels="kernels"):
    environment = {
        **os.environ,
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode",
        "GLIMT_CACHE_DIR": f"{scratch}/{kernels}",
    }
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, check=True
    )
    return time.perf_counter() - start, done


def importing(devices):
    codes = "import numpy", "import numpy, glimt; glimt.SIFT"
    with tempfile.TemporaryDirectory() as scratch:
        runs = [[seconds(["-c", code], scratch)[0] for code in codes] for _ in range(16)]
    yield f"glimt {devices[0]}", statistics.median(ours - numpy for numpy, ours in runs[1:])


def matching(devices, is_cold):
    photos = sorted((data_folder() / "photos" / "kermit").glob("*.jpg"))[:2]
    for device in devices:
        command = ["-m", "glimt", "match", *photos, "--json", "--device", str(device)]
        with tempfile.TemporaryDirectory() as scratch:
            seconds(command, scratch)
            runs = [seconds(command, scratch, n if is_cold else "kernels") for n in range(3)]
        assert all(json.loads(done.stdout)["inliers"] > 50 for _, done in runs)
        yield f"glimt {device}", statistics.median(taken for taken, _ in runs)


CASES = [
    Case("Start-up: `import glimt` and its SIFT, beyond NumPy", "s", importing),
    *(
        Case(
            f"Start-up: `glimt match`, {name}", "s", functools.partial(matching, is_cold=cold), True
        )
        for name, cold in (("empty kernel cache", True), ("afterwards", False))
    ),
]
