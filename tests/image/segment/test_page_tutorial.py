import re

import glimt
from tests.helpers import ROOT


def test_nothing_visits_the_host_before_the_scan_is_saved(device, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "pages.md").read_text("utf-8")
    drawing, *steps, saving = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLIMT_DEVICE", str(device))
    names = {}
    exec(drawing, names)
    with monkeypatch.context() as patch:
        patch.setattr(device, "download", None)
        patch.setattr(device, "export", None)
        exec("".join(steps), names)
    assert names["ink"].device is device
    exec(saving, names)
    assert glimt.read_image("scan.png").shape == names["printed"].shape
