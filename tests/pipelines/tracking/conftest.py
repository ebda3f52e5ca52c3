import pytest

import glimt
from benchmarks.rgbd import rendered
from benchmarks.room import Room, lap
from tests.pipelines.tracking.playing import SMALL


@pytest.fixture(scope="session")
def fast():
    """Long runs use one device: a GPU, or else the CPU, on which OpenCL would be slow."""
    return glimt.devices()[0]


@pytest.fixture(scope="session")
def walk():
    return rendered(Room(size=SMALL), lap(66, 1.1))
