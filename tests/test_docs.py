"""The examples in docstrings and in the manual run, and the manual's links lead somewhere."""

import doctest
import importlib.util
import re

import numpy as np
import pytest

import glimt
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What a page or a docstring needs of the optional packages.
EXTRAS = {
    "build_colmap_database": "pycolmap",
    "cluster.md": "distributed",
    "panorama.md": "av",
    "video.md": "av",
}


def can_run(block):
    """cli/test_manual.py runs those that need files."""
    device = glimt.get_device().name
    present = {"CUDA"} if device.startswith("cuda") else set()
    if importlib.util.find_spec("torch") and not device.startswith("opencl"):  # which has no DLPack
        present.add("PyTorch")
    needs = re.match(r"# needs (.*)", block)
    return not needs or set(needs[1].split(" and ")) <= present


@pytest.mark.parametrize("name", glimt.__all__)
def test_docstring(name):
    pytest.importorskip(EXTRAS.get(name, "glimt"))
    public, names = getattr(glimt, name), {"glimt": glimt, "np": np}
    assert public.__doc__
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for examples in doctest.DocTestFinder().find(public, name, module=False, globs=names):
        assert not runner.run(examples).failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    pytest.importorskip(EXTRAS.get(page.name, "glimt"))
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for kernel, name in re.findall(r"```c\n(// (\w+\.c):.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(kernel)
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        code = compile(block, str(page), "exec")
        if can_run(block):
            exec(code, names)
    prose = re.sub(r"```.*?```|`.*?`", "", text, flags=re.DOTALL)
    for link, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
