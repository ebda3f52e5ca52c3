"""The `glimt` command, and then its memory as the last line of standard error.

That is JSON: for each step of its progress, the peak gigabytes so far, on the host and on CUDA.
"""

import atexit
import json
import re
import sys
from pathlib import Path

from glimt.cli.main import main
from glimt.pipelines.collection.progress import Meter

peaks, steps, start = {}, ["Starting"], Meter.start


def note():
    # getrusage would count the parent's too. Some sandboxes give only the present size.
    host = int(re.search(r"Vm(?:HWM|RSS):\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6
    cupy = sys.modules.get("cupy")
    peaks[steps[-1]] = host, cupy.get_default_memory_pool().total_bytes() / 1e9 if cupy else 0


def noting_start(meter, step, *counts):
    note()
    steps.append(step)
    start(meter, step, *counts)


@atexit.register
def report():
    note()
    print(json.dumps(peaks), file=sys.stderr)


if __name__ == "__main__":
    Meter.start = noting_start
    main()
