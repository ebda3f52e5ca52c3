"""A device that runs nothing, to list the kernels that a real one would compile."""

import re

import numpy as np

from glimt.runtime.device import Buffer, Device, Traits
from glimt.runtime.source import PACKAGE_FOLDER
from tests import workload


def kernels_in(*endings):
    """The names of the package's kernels, in the files that end in one of these ways."""
    return {
        name
        for path in PACKAGE_FOLDER.rglob("*.c*")
        if "".join(path.suffixes) in endings
        for name in re.findall(r"^KERNEL\((\w+)\)", path.read_text("utf-8"), re.MULTILINE)
    }


class Pretend(Device):
    """Results read as 0, but counts as 1."""

    dlpack_device = (0, 0)

    def __init__(self, kind="gpu", **traits):
        super().__init__("pretend", "", Traits(kind, **traits))
        self.prelude = f"runtime/backends/{'cuda' if kind == 'gpu' else 'cpu'}.h"
        self.variants = []

    def variants_of_workload(self):
        for name in workload.PARTS:
            workload.run(name, self)
        return self.variants

    def allocate(self, nbytes):
        return Buffer(None, 0)

    def download(self, target, source, wait=True):
        target[...] = target.dtype == np.int32 and np.arange(target.size).reshape(target.shape) < 3
        if "scales" in (target.dtype.names or ()):  # the host inverts them
            target["scales"] = 1

    def build(self, variant):
        self.variants.append(variant)
        return variant

    def synchronize(self, *_, **__):
        pass

    upload = launch = synchronize
