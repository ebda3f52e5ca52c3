import numpy as np

import glimt
from glimt.runtime.copying import plain
from tests.helpers import random_image


def arrays(device, rng):
    array = glimt.asarray(random_image(rng, (5, 7, 3), np.int16), device=device)
    return [plain(array[::-1, ::2]), array[[4, -1, 0]]]


PARTS = [arrays]
