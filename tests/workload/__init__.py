"""Every kernel, on inputs small enough for a simulator or a sanitizer.

Each module lists its PARTS: functions from a device and a random generator to a list of arrays.
"""

import functools
import importlib
import pkgutil
from unittest import mock

import numpy as np

import glimt
from glimt.features.sift import workspace

PARTS = {
    part.__name__: part
    for module in pkgutil.iter_modules(__path__)
    if module.name != "__main__"
    for part in importlib.import_module(f"{__name__}.{module.name}").PARTS
}


def run(name, device):
    # SIFT's buffers apart, since a checker cannot see an overrun within one allocation.
    apart = mock.patch.object(
        workspace, "Arena", lambda d, _: functools.partial(glimt.Array.empty, d)
    )
    with apart:
        return PARTS[name](device, np.random.default_rng(0))
