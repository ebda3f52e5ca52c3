import re
import sys
from pathlib import Path

import pytest
import skimage.data

import glimt
from glimt.cli import devices
from tests.helpers import run_python


def test_help_and_version(command):
    assert "match" in command().out
    assert "--json" in command("match", "--help").out
    assert command("--version").out == f"glimt {glimt.__version__}\n"


def test_devices_lists_every_back_end_usable_first(command):
    lines = command("devices").out.splitlines()
    usable = [str(device) for device in glimt.devices()]
    assert [line.split()[0] for line in lines[: len(usable)]] == usable
    assert all("unusable: " in line for line in lines[len(usable) :])
    assert {re.match("[a-z]+", line)[0] for line in lines} == {"cuda", "opencl", "cpu"}


def test_ctrl_c_is_quiet(command, monkeypatch):
    def interrupted():
        raise KeyboardInterrupt

    monkeypatch.setattr(devices, "survey", interrupted)
    outcome = command("devices")
    assert (outcome.status, outcome.err.strip()) == (130, "")


def test_the_demo_checks_itself_and_writes_its_pictures(command):
    outcome = command("demo", "--out", "some/where")
    assert outcome.status == 0
    known, right = re.search(r"of the (\d+) where .*, (\d+) are", outcome.out).groups()
    assert int(right) > 0.9 * int(known)
    assert float(re.search(r"corners land ([\d.]+) px", outcome.out)[1]) < 0.5
    assert float(re.search(r"([\d.]+) mm from its true place", outcome.out)[1]) < 3
    assert "8 of 8 frames placed" in outcome.out
    assert len(glimt.read_cloud("some/where/tracking/cloud.ply")) > 50_000
    written = sorted(map(Path, re.findall(r"Wrote (.+)", outcome.out)))
    others = Path("some/where").rglob("*.*")
    assert written == sorted(path for path in others if path.parts[2] not in ("photos", "scene"))
    assert "10 of 10 photos placed" in outcome.out
    assert float(re.search(r"a median ([\d.]+) mm off", outcome.out)[1]) < 5
    assert len(glimt.read_reconstruction("some/where/scene").points) > 1000
    assert all(glimt.read_image(path).std() > 20 for path in written if path.suffix == ".png")


def test_the_demo_names_its_extra(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage.data", None)
    assert "'demo' extra" in refusal("demo")


@pytest.mark.usefixtures("cpu")
def test_a_plain_install_matches_and_says_once_that_it_compiles(tmp_path):
    glimt.write_image(tmp_path / "a.png", skimage.data.camera()[:200, 100:300])
    code = """
    import sys
    sys.modules.update(dict.fromkeys(["cuda", "cupy", "cv2", "pyopencl", "scipy", "skimage"]))
    from glimt.cli.main import main
    main()
    """
    arguments = "match", tmp_path / "a.png", tmp_path / "a.png", "--out", tmp_path / "b.png"
    bare = {"GLIMT_CACHE_DIR": str(tmp_path / "cache"), "PATH": "", "GLIMT_DEVICE": ""}
    cold, warm = (run_python(code, *arguments, **bare) for _ in range(2))
    assert (cold.count("Compiling"), warm.count("Compiling")) == (1, 0)
    assert "fit one homography" in cold
