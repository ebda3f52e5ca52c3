import re

import glimt
from tests.helpers import ROOT


def test_the_tutorial_stays_on_the_device_until_its_last_step(cpu, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "coins.md").read_text("utf-8")
    *steps, last = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    downloads, download = [], cpu.download

    def counted(target, *source, **options):
        downloads.append(target.nbytes)
        download(target, *source, **options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLIMT_DEVICE", "cpu")
    monkeypatch.setattr(cpu, "download", counted)
    names = {}
    exec("".join(steps), names)
    assert type(names["picture"]) is glimt.Array
    assert downloads == []
    exec(last, names)
    assert downloads == [4, 18 * 16, 18 * 4, names["picture"].nbytes]  # count, centroids, areas
