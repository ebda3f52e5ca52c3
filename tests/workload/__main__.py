"""compute-sanitizer --tool racecheck python -m tests.workload cuda [PART ...]"""

import sys

from tests.helpers import digest
from tests.workload import PARTS, run

for name in sys.argv[2:] or PARTS:
    print(name, digest(run(name, sys.argv[1])))
