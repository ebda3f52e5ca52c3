"""A command as a process: signals, closed pipes, the terminal, and what it imports."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import glimt
from glimt.cli.output import printable
from tests.helpers import run_python, start_python

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and names")


@posix
@pytest.mark.parametrize(("name", "is_heard"), [("SIGTERM", 1), ("SIGHUP", 1), ("SIGTERM", 0)])
def test_a_signal_leaves_the_old_file_and_nothing_else(tmp_path, name, is_heard):
    code = """
    import ctypes, os, signal, sys, threading, time
    from glimt.cli import main
    from glimt.util.files import replacing
    number, is_heard = getattr(signal, sys.argv[2]), int(sys.argv[3])
    if signal.getsignal(number) == signal.SIG_IGN:  # inherited, as under nohup
        signal.signal(number, signal.SIG_DFL)
    def run(_):
        try:
            with replacing(sys.argv[1]):
                if is_heard:
                    try:
                        signal.raise_signal(number)
                    finally:
                        time.sleep(0.1)  # so that the watching thread has seen the first
                        signal.raise_signal(number)  # as `timeout` does
                        print("cleaned up")
                threading.Timer(0.2, signal.raise_signal, [number]).start()
                ctypes.CDLL(None).sleep(30)  # as a driver holds the main thread
        except KeyboardInterrupt:
            return main.INTERRUPTED
    main.run = run
    main.main()
    """
    (tmp_path / "a").write_text("old")
    process = start_python(code, tmp_path / "a", name, is_heard)
    output, _ = process.communicate(timeout=25)
    assert (process.returncode, output) == (128 + getattr(signal, name), "cleaned up\n" * is_heard)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@posix
@pytest.mark.parametrize("is_closed", [False, True])
def test_neither_a_closed_pipe_nor_its_encoding_costs_a_result(tmp_path, cpu, is_closed):
    code = f"""
    import os
    from glimt.cli.main import main
    if {is_closed}:
        gone, pipe = os.pipe()
        os.close(gone), os.dup2(pipe, 1), os.dup2(pipe, 2)
    main()
    """
    glimt.write_image(tmp_path / "a.png", np.zeros((4, 4), np.uint8))
    arguments = "morph", "erode", tmp_path / "a.png", tmp_path / "照.png", "--timings"
    said = run_python(code, *arguments, GLIMT_DEVICE="cpu", PYTHONIOENCODING="cp1252")
    assert ("\\u7167.png" in said) != is_closed
    assert (tmp_path / "照.png").exists()


@posix
def test_names_reach_the_terminal_as_text(command):
    Path("in").mkdir()
    Path("in/a\x1b[2J\nb.png").write_text("not an image")
    outcome = command("morph", "erode", "in", "c\x9b\rd")
    assert "a\\x1b[2J\\nb.png" in outcome.err
    assert "c\\x9b\\rd" in outcome.out
    assert all(line.isprintable() for line in (outcome.out + outcome.err).split("\n"))
    assert printable(os.fsdecode(b"\xff") + "\u202e雪 é\\") == "\\udcff\\u202e雪 é\\"


def test_a_command_imports_only_what_it_uses():
    code = """
    import sys
    from glimt.cli.main import build_app
    build_app([])
    assert "numpy" not in sys.modules
    build_app(["morph"])
    print(*sys.modules)
    """
    loaded = set(run_python(code).split())
    assert "glimt.cli.morph" in loaded
    unused = "features", "spatial", "estimation", "pipelines.collection", "pipelines.tracking"
    assert not loaded & {*(f"glimt.{name}" for name in unused), "av", "scipy", "tifffile"}
