import runpy

import numpy as np

import glimt
from tests.helpers import ROOT


def test_scattered_samples_become_an_image(tmp_path):
    example = runpy.run_path(str(ROOT / "examples" / "scattered_to_image.py"))
    example["main"](tmp_path / "out.png")
    blended = glimt.read_image(tmp_path / "out.png")[:, 800:]
    xy, colors = example["survey"](2500)
    rows, columns = ((1.5 - xy[:, 1]) * 100).astype(int), ((xy[:, 0] + 2) * 100).astype(int)
    assert np.abs(blended[rows, columns] - colors).mean() < 2
    assert (blended[[0, 110], [0, 270]] == example["PAPER"]).all()  # the sea and the lake
