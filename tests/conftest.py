import os
from pathlib import Path

import pytest

import glimt
from glimt.runtime.discovery import get_device

pytest.register_assert_rewrite("tests.helpers")


def pytest_report_header():
    return "devices: " + ", ".join(f"{d} ({d.description})" for d in glimt.devices())


def pytest_sessionstart():
    for name in filter(None, os.environ.get("GLIMT_TEST_DEVICES", "").split(",")):
        try:
            get_device(name)
        except (glimt.DeviceError, ValueError) as error:
            raise pytest.UsageError(f"GLIMT_TEST_DEVICES: {error}") from None
    if not glimt.devices():
        raise pytest.UsageError("no device is usable: run `glimt devices`")


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", glimt.devices(), ids=str)


@pytest.fixture
def cpu():
    if "cpu" not in map(str, glimt.devices()):
        pytest.skip("the cpu device is unusable here")
    return get_device("cpu")


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("GLIMT_TEST_DATA")
    if not folder:
        pytest.skip("GLIMT_TEST_DATA is unset")
    return Path(folder)
