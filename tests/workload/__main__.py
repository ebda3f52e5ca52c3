"""Prints a digest of each part's results, which every system must share.

compute-sanitizer --tool racecheck python -m tests.workload cuda [PART ...]
"""

import sys

import numpy as np

import glimt
from tests.helpers import arrays_of, digest
from tests.workload import PARTS, run

# The host's float64 libraries have a part in these, and their last bits differ between systems.
ROUNDED = {"adjustment", "clouds", "global_positioning", "reprojection", "triangulation"}

for name in sys.argv[2:] or PARTS:
    results = arrays_of(run(name, glimt.get_device(sys.argv[1])))
    if name in ROUNDED:  # adding 0 takes the sign off a zero
        results = [a.round(8) + 0 if a.dtype == np.float64 else a for a in results]
    print(name, digest(results))
