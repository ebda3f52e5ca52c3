"""What differs between systems: names, open files, locks, signals, consoles and new processes."""

import ctypes
import multiprocessing
import os
import stat
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import glimt
from glimt.cli import options, output
from glimt.cli.interrupts import STOP_SIGNALS
from glimt.util import files
from tests.helpers import assert_same_bytes, random_image, run_python, start_python

windows = pytest.mark.skipif(sys.platform != "win32", reason="other systems move open files")
IMAGE = random_image(np.random.default_rng(0), (24, 32, 3), np.uint8)
NAME = "Jürgen's 写真 [1] #2 100%"
GLIMT = "from glimt.cli.main import main; main()"


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(files, "_WAITS_FOR_OPEN_FILES", (0.01, 0.01))


@pytest.mark.parametrize("depth", [1, 16], ids=["short", "long"])
def test_files_under_any_name(tmp_path, monkeypatch, depth):
    folder = tmp_path.joinpath(*[NAME] * depth)
    if sys.platform == "win32" and depth > 1:
        folder = Path(rf"\\?\{folder}")  # which works whether or not long paths are turned on
        if hasattr(ctypes.windll.ntdll, "wine_get_version"):  # which cannot resolve a long path
            monkeypatch.setattr(os.path, "realpath", os.path.abspath)
    folder.mkdir(parents=True)
    for suffix in ("png", "tif", "ppm"):
        path = folder / f"{NAME}.{suffix}"
        for values in (IMAGE[::-1], IMAGE):  # a reader that kept it open would stop the second
            glimt.write_image(path, values)
            assert_same_bytes(glimt.read_image(path), values)
    for suffix in ("ply", "pcd", "npy", "xyz"):
        path = folder / f"cloud.{suffix}"
        for count in (5, 7):
            glimt.write_cloud(path, np.ones((count, 3), np.float32))
            assert len(glimt.read_cloud(path)) == count
    assert len(list(folder.iterdir())) == 7


@pytest.mark.usefixtures("cpu")
def test_a_user_of_any_name_with_a_narrow_console(tmp_path):
    """The name is in the cache's path, in that of the temporary files, and in the summary."""
    home = tmp_path / NAME
    (home / "temp").mkdir(parents=True)
    glimt.write_image(home / "a.png", IMAGE)
    variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(home / "temp"))
    variables |= {"GLIMT_CACHE_DIR": str(home / "cache"), "PYTHONIOENCODING": "cp1251"}
    arguments = "morph", "erode", home / "a.png", home / "b.png", "--device", "cpu"
    assert "J\\xfcrgen's \\u5199\\u771f" in run_python(GLIMT, *arguments, **variables)
    assert_same_bytes(glimt.read_image(home / "b.png"), glimt.erode(IMAGE, (3, 3)))
    assert any((home / "cache").iterdir())
    assert not any((home / "temp").iterdir())


def test_help_on_a_narrow_console():
    assert "--out" in run_python(GLIMT, "reconstruct", "--help", PYTHONIOENCODING="cp1251")


def test_windows_gets_its_wildcards_expanded(tmp_path, monkeypatch):
    monkeypatch.setattr(options, "_IS_WINDOWS", True)
    folder = tmp_path / NAME
    folder.mkdir()
    for name in ("10.jpg", "9.jpg", "9.txt"):
        (folder / name).touch()
    found = options.expanded([folder / "*.jpg", folder / "*.png", folder / "9.txt"])
    assert [path.name for path in found] == ["9.jpg", "10.jpg", "*.png", "9.txt"]


def test_windows_gets_a_hint_at_a_long_path(monkeypatch):
    monkeypatch.setattr(output, "_IS_WINDOWS", True)
    assert "too long" in output.one_line(FileNotFoundError(2, "No such file", "/" + "a" * 250))
    assert output.one_line(FileNotFoundError(2, "No such file", "/a")) == "/a: No such file"


@pytest.mark.usefixtures("short_waits")
@pytest.mark.parametrize("refusals", [2, 3])
def test_a_move_waits_for_a_virus_scanner(tmp_path, monkeypatch, refusals):
    rename, tries = Path.rename, iter(range(9))

    def refusing(source, target):
        if next(tries) < refusals:
            raise PermissionError(13, "Access is denied")
        rename(source, target)

    monkeypatch.setattr(Path, "rename", refusing)
    (tmp_path / "a").mkdir()
    if refusals == 2:
        files.rename(tmp_path / "a", tmp_path / "b")
    else:
        with pytest.raises(PermissionError, match=r"another program has it open: .*a'"):
            files.rename(tmp_path / "a", tmp_path / "b")
    assert os.listdir(tmp_path) == ["b" if refusals == 2 else "a"]


@windows
def test_a_file_that_is_closed_soon_is_replaced(tmp_path):
    path = tmp_path / "a.png"
    path.write_text("old")
    threading.Timer(0.3, path.open().close).start()
    glimt.write_image(path, IMAGE)
    assert_same_bytes(glimt.read_image(path), IMAGE)


@windows
@pytest.mark.usefixtures("short_waits")
def test_a_file_that_stays_open_is_named_and_kept(tmp_path):
    path = tmp_path / "a.png"
    path.write_text("old")
    with path.open(), pytest.raises(PermissionError, match=r"has it open: .*a\.png"):
        glimt.write_image(path, IMAGE)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_draft_that_is_read_only_is_removed(tmp_path):
    with files.temporary_in(tmp_path) as draft:
        draft.mkdir()
        (draft / "a").touch()
        (draft / "a").chmod(stat.S_IREAD)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("names", [[], ["a"]], ids=["folder", "files"])
def test_a_lock_holds_across_processes_and_ends_with_a_killed_one(tmp_path, names):
    code = """
    import pathlib, sys, time
    from glimt.util.files import locked
    with locked(pathlib.Path(sys.argv[1]), sys.argv[2:]):
        print("locked", flush=True)
        time.sleep(100)
    """
    with start_python(code, tmp_path, *names) as process:
        try:
            assert process.stdout.readline() == "locked\n"
            with pytest.raises(OSError, match="another run"), files.locked(tmp_path, names):
                pass
        finally:
            process.kill()
    with files.locked(tmp_path, names):
        pass
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("number", STOP_SIGNALS, ids=lambda number: number.name)
def test_each_signal_of_this_system_stops_a_command_cleanly(tmp_path, number):
    code = """
    import signal, sys
    from glimt.cli import main
    from glimt.util.files import replacing
    number = int(sys.argv.pop())
    signal.signal(number, signal.SIG_DFL)  # the tests may have been started with it ignored
    def command(arguments):
        with replacing(arguments[0]):
            signal.raise_signal(number)
    main._run_command = command
    main.main()
    """
    (tmp_path / "a").write_text("old")
    process = start_python(code, tmp_path / "a", int(number))
    assert (process.communicate(timeout=100)[0], process.returncode) == ("", 128 + number)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_spawned_process_takes_and_returns_arrays(cpu):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        eroded = pool.submit(glimt.erode, glimt.asarray(IMAGE, device=cpu), (3, 3)).result()
    assert eroded.device is cpu
    assert_same_bytes(eroded.numpy(), glimt.erode(IMAGE, (3, 3)))
