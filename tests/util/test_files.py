import errno
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from glimt.util import files
from glimt.util.files import locked, replacing, replacing_together
from tests.helpers import full_disk

NOISE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "write",
    [
        lambda file: Image.fromarray(NOISE).save(file, "JPEG"),
        lambda file: Image.fromarray(NOISE).save(file, "BMP"),
        lambda file: np.save(file, NOISE),
        lambda file: np.savez(file, NOISE),
    ],
)
def test_a_full_disk_keeps_the_old_file_and_says_why(tmp_path, write):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="too large") as raised, full_disk(4096):  # noqa: SIM117
        with replacing(tmp_path / "a") as file:
            write(file)
    assert raised.value.filename == str(tmp_path / "a")
    assert contents(tmp_path) == {"a": "old"}


def test_an_inputs_error_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), replacing(tmp_path / "a"):
        (tmp_path / "absent").read_bytes()


def test_a_set_of_files_is_replaced_whole_or_not_at_all(tmp_path):
    def write(second):
        with replacing_together(tmp_path, stale=["a", "b", "c"]) as staging:
            (staging / "a").write_text("new")
            (staging / second).write_text("new")

    for name in ("a", "c", "users"):
        (tmp_path / name).write_text("old")
    with pytest.raises(FileNotFoundError) as raised:
        write("absent/b")
    assert raised.value.filename == str(tmp_path / "absent/b")
    assert contents(tmp_path) == {"a": "old", "c": "old", "users": "old"}
    write("b")
    assert contents(tmp_path) == {"a": "new", "b": "new", "users": "old"}


@pytest.mark.parametrize("held", ["b", "stale"])
def test_a_file_that_windows_holds_open_keeps_the_whole_set(tmp_path, monkeypatch, held):
    def refusing(change):
        def checked(*paths, **options):
            if tmp_path / held in paths:
                raise PermissionError(errno.EACCES, "Access is denied")
            return change(*paths, **options)

        return checked

    def write():
        with replacing_together(tmp_path, stale=["stale"]) as staging:
            for name in "ab":
                (staging / name).write_text("new")

    for name in ("a", "b", "stale"):
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(files, "_WAITS_FOR_OPEN_FILES", (0,))
    for method in ("rename", "replace", "unlink"):
        monkeypatch.setattr(Path, method, refusing(getattr(Path, method)))
    with pytest.raises(PermissionError, match="has it open") as raised:
        write()
    assert raised.value.filename == str(tmp_path / held)
    assert contents(tmp_path) == {"a": "old", "b": "old", "stale": "old"}


def test_ctrl_c_between_two_moves_still_moves_both(tmp_path, monkeypatch):
    def replace_then_stop(path, target):
        os.replace(path, target)
        if target.name == "a":
            raise KeyboardInterrupt

    def write():
        with replacing_together(tmp_path) as staging:
            for name in "ab":
                (staging / name).write_text("new")

    monkeypatch.setattr(Path, "replace", replace_then_stop)
    with pytest.raises(KeyboardInterrupt):
        write()
    assert contents(tmp_path) == {"a": "new", "b": "new"}


def test_one_run_at_a_time_has_a_folder(tmp_path):
    with locked(tmp_path), pytest.raises(OSError, match="another run") as raised, locked(tmp_path):
        pass
    assert raised.value.errno == errno.EBUSY
    with locked(tmp_path):
        pass
    assert contents(tmp_path) == {}


def test_runs_share_a_folder_unless_they_write_the_same_files(tmp_path):
    with locked(tmp_path, ["a"]), locked(tmp_path, ["b"]):
        for _ in range(2):  # a refused run leaves the lock in place
            with pytest.raises(OSError, match="the same files"), locked(tmp_path, ["a"]):
                pass
    assert not any(tmp_path.iterdir())
