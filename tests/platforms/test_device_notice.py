"""No command falls to the CPU without a word, and each names its device."""

import sys

import numpy as np
import pytest

import glimt
from glimt.cli import main
from glimt.cli.output import say
from glimt.runtime import discovery, placement
from glimt.runtime.backends import adapters
from glimt.runtime.device import Candidate
from tests.pretend import Pretend


@pytest.fixture
def machine(cpu, monkeypatch, nvidia_driver):
    """One on which only `cpu` works. A back end that is named is installed, and lists that."""

    def make(makers, driver=None, capability=90, status=0, **listed):
        nvidia_driver(driver, capability, status)
        monkeypatch.delenv("GLIMT_DEVICE", raising=False)
        monkeypatch.setattr(adapters, "makers", lambda: makers)
        monkeypatch.setattr(discovery, "is_installed", listed.__contains__)
        monkeypatch.setattr(discovery, "_listed", {"cuda": "absent", "opencl": "absent", **listed})
        monkeypatch.setattr(discovery, "_opened", {"cpu": cpu})
        monkeypatch.setattr(discovery, "_best", [])

    return make


@pytest.fixture
def stderr_of(capsys, monkeypatch):
    """Runs a new command that does nothing but call `body`."""

    def run(body):
        monkeypatch.setattr(main, "build_app", lambda _: lambda *_, **__: body() and None)
        assert main.run(["new"]) == 0
        return [line for line in capsys.readouterr().err.splitlines() if "Compiling" not in line]

    return run


def summary(device=None):
    for _ in range(2):
        say(f"Done, on {glimt.get_device(device)}")


def broken():
    raise glimt.DeviceError("it is broken: mend it")


BROKEN_CUDA = [Candidate("cuda:0", "NVIDIA Toy", True, broken)]
BROKEN_OPENCL = [Candidate("opencl:0", "Radeon", True, broken)]
EXTRA = "NVIDIA Toy is unused: install glimt with the '{}' extra"


@pytest.mark.parametrize(
    ("makers", "options", "said"),
    [
        (["NVIDIA", "Intel"], {"driver": (13, 0)}, EXTRA.format("cuda13")),
        ([], {"driver": (12, 6)}, EXTRA.format("cuda12")),  # WSL and Jetson have no PCI entry
        (["NVIDIA"], {"driver": (13, 0), "capability": 61}, EXTRA.format("cuda12")),
        (["NVIDIA"], {"driver": (11, 4), "capability": 35}, EXTRA.format("opencl")),
        (["NVIDIA"], {"driver": (13, 0), "cuda": BROKEN_CUDA}, "Toy is unused: it is broken: mend"),
        (["NVIDIA"], {}, "NVIDIA GPU is unused: install NVIDIA's driver"),
        (["NVIDIA"], {"driver": (13, 0), "status": 100}, "CUDA_VISIBLE_DEVICES"),
        ([], {"driver": (13, 0), "status": 803}, "(CUDA_ERROR): its update needs a restart"),
        (["Apple"], {}, "Apple GPU is unused: install glimt with the 'opencl' extra"),
        (["AMD"], {"opencl": "no driver found"}, "AMD GPU is unused: install AMD's OpenCL driver"),
        ([], {"opencl": BROKEN_OPENCL}, "Radeon is unused: it is broken: mend it"),
    ],
)
def test_an_idle_gpu_is_named_once_with_the_fix(machine, stderr_of, makers, options, said):
    machine(makers, **options)
    (line,) = stderr_of(summary)
    assert said in line
    assert line.endswith(". Running on cpu; --device cpu hides this note.")


@pytest.mark.parametrize("options", [{}, {"driver": (13, 0), "status": 100}])
def test_a_machine_without_a_gpu_hears_nothing(machine, stderr_of, options):
    machine([], **options)
    assert stderr_of(summary) == []


def test_whoever_names_the_cpu_hears_nothing(machine, stderr_of, monkeypatch):
    machine(["NVIDIA"], (13, 0))
    assert stderr_of(lambda: summary("cpu")) == []
    monkeypatch.setenv("GLIMT_DEVICE", "cpu")
    assert stderr_of(summary) == []


def light_work(device=None):
    for _ in range(2):
        glimt.erode(np.zeros((32, 32), np.uint8), (3, 3), device=device)


def test_a_command_of_light_calls_hears_of_the_idle_gpu_too(machine, stderr_of):
    machine(["NVIDIA"], (13, 0))
    warning, device = stderr_of(light_work)
    assert EXTRA.format("cuda13") in warning
    assert device == "Ran on cpu"
    assert stderr_of(lambda: (summary("cpu"), light_work())) == []


@pytest.fixture
def working_gpu(machine, monkeypatch):
    machine(["NVIDIA"], (13, 0))
    gpu = Pretend(processors=132)
    gpu.name = "cuda:0"
    monkeypatch.setattr(discovery, "_best", [gpu])
    placement._usable_cpu.cache_clear()
    return gpu


def test_beside_a_working_gpu_the_device_that_ran_is_named(working_gpu, stderr_of):
    def heavy_work():
        glimt.gaussian_blur(np.zeros((1080, 1920), np.uint8), 20)

    assert stderr_of(heavy_work) == ["Ran on cuda:0"]
    assert stderr_of(light_work) == ["Ran on cpu"]
    assert stderr_of(lambda: (summary(), light_work())) == ["Ran on cuda:0 and cpu"]


@pytest.mark.parametrize(
    "command",
    [
        "morph erode in.png out.png",
        "filter in.png out.png -f sharpen",
        "resize in.png out.png --size 20x16",
        "convert in.png out.y4m",
    ],
)
def test_a_light_command_runs_where_its_summary_says(
    working_gpu, cpu, command, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cpu, "launch", lambda launch: pytest.fail(f"{launch} ran on cpu"))
    glimt.write_image("in.png", np.zeros((32, 40, 3), np.uint8))
    assert main.run(command.split()) == 0
    assert "".join(capsys.readouterr()).endswith(", on cuda:0\n")
    assert working_gpu.variants


def test_the_list_of_devices_gives_the_same_fix(machine, capsys):
    machine(["NVIDIA"], (12, 6))
    assert main.run(["devices"]) == 0
    assert capsys.readouterr().err == f"glimt: note: the {EXTRA.format('cuda12')}.\n"


def test_a_summary_that_forgets_its_device_gets_it(stderr_of, device):
    def forgetful():
        light_work(str(device))
        say("Made 2 things")

    assert stderr_of(forgetful) == [f"Ran on {device}"]
    assert stderr_of(lambda: say("Computed nothing")) == []


def test_a_device_that_did_nothing_is_not_named(working_gpu, stderr_of):
    assert stderr_of(lambda: (glimt.get_device(), light_work("cpu"))) == ["Ran on cpu"]


def test_a_second_device_is_named_too(stderr_of, device, cpu):
    lines = stderr_of(lambda: (summary(str(device)), light_work("cpu")))
    assert lines == [f"Ran on {device} and cpu"] * (device is not cpu)


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's list of PCI devices")
def test_only_gpus_count_among_the_pci_devices(tmp_path, monkeypatch):
    monkeypatch.setattr(adapters, "PCI_DEVICES", tmp_path / "absent")
    assert adapters.makers() == []
    cards = {"0x030000": "0x8086", "0x030200": "0x10de", "0x040300": "0x1002", "0x038000": "0x1a03"}
    for kind, vendor in cards.items():
        (tmp_path / kind).mkdir()
        (tmp_path / kind / "class").write_text(kind + "\n")
        (tmp_path / kind / "vendor").write_text(vendor + "\n")
    monkeypatch.setattr(adapters, "PCI_DEVICES", tmp_path)
    assert adapters.makers() == ["NVIDIA", "Intel"]


def test_this_system_lists_its_makers():
    assert set(adapters.makers()) <= {"NVIDIA", "AMD", "Intel", "Qualcomm", "Apple"}
