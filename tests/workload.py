"""Every kernel, on inputs small enough for a simulator or a sanitizer.

compute-sanitizer --tool racecheck python -m tests.workload cuda
"""

import sys

import numpy as np

import glimt
from glimt.runtime.copying import plain
from tests.helpers import digest, random_image


def arrays(device, rng):
    array = glimt.asarray(random_image(rng, (5, 7, 3), np.int16), device=device)
    return [plain(array[::-1, ::2]), array[[4, -1, 0]]]


def filters(device, rng):
    color = random_image(rng, (2, 9, 47, 3), np.uint8)
    gray = random_image(rng, (7, 37), np.float32)
    return [
        glimt.to_gray(color, device=device),
        glimt.to_gray(color.astype(np.float32), device=device),
        glimt.gaussian_blur(color, 0.7, mode="constant", cval=3, dtype=np.int16, device=device),
        glimt.gaussian_blur(color[0], (0.5, 3), mode="wrap", device=device),
        glimt.gaussian_blur(gray, 9, mode="reflect", dtype=np.uint16, device=device),
    ]


PARTS = {part.__name__: part for part in (arrays, filters)}


def run(name, device):
    return PARTS[name](device, np.random.default_rng(0))


if __name__ == "__main__":
    for name in PARTS:
        print(name, digest(run(name, sys.argv[1])))
