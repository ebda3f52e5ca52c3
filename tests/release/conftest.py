import json
import pickle
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.release.samples")

RELEASE = Path(__file__).with_name("f4dcf19")


@pytest.fixture(scope="session")
def released():
    """The release's interface, as `interface.py` describes one."""
    return json.loads((RELEASE / "interface.json").read_text("utf-8"))


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Works in a copy of the files that the release stored; gives what it saw in its samples."""
    shutil.unpack_archive(RELEASE / "stored.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return pickle.loads(Path("observed.pickle").read_bytes())
