"""compute-sanitizer --tool racecheck python -m tests.workload cuda [PART ...]"""

import sys

import glimt
from tests.helpers import digest
from tests.workload import PARTS, run

for name in sys.argv[2:] or PARTS:
    print(name, digest(run(name, glimt.get_device(sys.argv[1]))))
