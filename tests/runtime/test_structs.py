from pathlib import Path

import numpy as np
import pytest

import glimt
from glimt.runtime.kernel import Kernel
from glimt.runtime.source import struct_type

PATH = str(Path(__file__).with_name("structs.c"))
STRUCTS = Kernel(PATH, "structs", gpu={"TEAM_X": 64})


@pytest.mark.parametrize("real", [np.dtype("f4"), np.dtype("f8")], ids=str)
def test_structs_and_atomics(device, real):
    outer = struct_type(PATH, "Outer", REAL=real)
    rng, items, extra = np.random.default_rng(0), np.zeros(320, outer), np.zeros((), outer)
    items["number"], items["inner"]["values"] = (
        rng.integers(-999, 999, 320),
        rng.random((320, 3, 2)),
    )
    extra["a"], extra["inner"]["values"][1, 0] = 7, 0.1
    with device.scope():
        # The second array starts at no multiple of the struct's size.
        tally, out = glimt.Array.empty_together(device, ((3,), np.int32), (items.shape, outer))
        device.upload(tally, np.zeros(3, np.int32))
        kernel, given = STRUCTS.on(device, REAL=real), glimt.Array.from_host(device, items)
        kernel((5,), given, out, 100, extra, tally).run()
        items["inner"]["values"][:, 2, 1] += real.type(0.1)
        items["b"] = 107 + outer.itemsize
        np.testing.assert_array_equal(out.numpy(), items)
        assert tally.numpy().tolist() == [items["number"].min(), items["number"].max(), 640]
        with pytest.raises(TypeError, match="extra must be one Outer"):
            kernel((5,), given, out, 100, extra["inner"], tally)
