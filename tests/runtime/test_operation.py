from pathlib import Path

import numpy as np
import pytest

import glimt
from glimt.runtime import staging
from glimt.runtime.kernel import Kernel
from glimt.runtime.operation import Operation, apply
from glimt.runtime.source import struct_type
from tests.helpers import assert_same_bytes

PATH = str(Path(__file__).with_name("operation.c"))
SCALE_ROWS = Kernel(PATH, "scale_rows", gpu={"TEAM_X": 32})
LINE = struct_type(PATH, "Line")
IMAGE = np.arange(40 * 12, dtype=np.float32).reshape(40, 12)


class ScaleRows:
    """An operation that counts how often it is planned."""

    def __init__(self):
        self.plans = 0

    def describe(self, step, adds):
        def launches(source, target, scratch):
            self.plans += 1
            _, height, width, _ = source.shape
            kernel = SCALE_ROWS.on(source.device, ADDS=adds)
            return [kernel((height,), source, width, step, np.zeros((), LINE), None, 0, target)]

        def result_shape(shape, layout):
            return layout.height, layout.width // step

        return Operation(launches, 0, result_shape=result_shape if step > 1 else None)

    def __call__(self, image, step, gain, extra, added=None, out=None, device=None):
        parameters = {"line": np.array((gain, 1), LINE), "extra": extra}
        arrays = {} if added is None else {"added": added}
        common = None, "auto", out, device, None
        return apply(self.describe, (step, bool(arrays)), image, *common, parameters, arrays)


@pytest.mark.parametrize("step", [1, 3])
@pytest.mark.parametrize("on_device", [False, True])
def test_new_parameters_need_no_new_plan(device, step, on_device):
    scale = ScaleRows()
    image, where = (glimt.asarray(IMAGE, device=device), None) if on_device else (IMAGE, device)
    for gain, extra in [(2, 5), (-1, 0.5), (3, 0)]:
        result = scale(image, step, gain, extra, device=where)
        assert_same_bytes(result, IMAGE[:, ::step] * gain + 1 + extra)
    assert scale.plans == 1


def test_parameters_reach_every_band(device, monkeypatch):
    monkeypatch.setattr(staging, "_LARGEST_BAND", 300)
    assert_same_bytes(ScaleRows()(IMAGE, 1, 2, 5, device=device), IMAGE * 2 + 6)


def test_arrays_come_from_anywhere_and_choose_the_device(device):
    scale, added = ScaleRows(), np.arange(80, dtype=np.float32)
    wanted = IMAGE + 1 + added[::2, None]
    assert_same_bytes(scale(IMAGE, 1, 1, 0, added[::2], device=device), wanted)
    result = scale(IMAGE, 1, 1, 0, glimt.asarray(added, device=device)[::2])
    assert result.device is device
    assert_same_bytes(result, wanted)
    assert scale.plans == 1


def test_out_has_the_results_shape(device):
    scale, image = ScaleRows(), glimt.asarray(IMAGE, device=device)
    out = glimt.asarray(np.zeros((40, 4), np.float32), device=device)
    assert scale(image, 3, 2, 0, out=out) is out
    assert_same_bytes(out, IMAGE[:, ::3] * 2 + 1)
    with pytest.raises(ValueError, match=r"out has shape \(40, 12\).*must have \(40, 4\)"):
        scale(image, 3, 2, 0, out=glimt.asarray(IMAGE, device=device))
