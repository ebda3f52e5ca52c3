import shutil

import pytest

import glimt
from benchmarks.scene import Walk

pytest.register_assert_rewrite("tests.pipelines.reconstruction.checks")


@pytest.fixture(scope="session")
def walk():
    return Walk(6, (240, 320))


@pytest.fixture(scope="session")
def walk_folder(walk, tmp_path_factory):
    """Leave it as it is."""
    return walk.save(tmp_path_factory.mktemp("six"))[0].parent


@pytest.fixture
def photos(walk_folder, tmp_path):
    return shutil.copytree(walk_folder, tmp_path / "photos")


@pytest.fixture(scope="session")
def usual(walk_folder):
    """The report of an undisturbed run."""
    return glimt.reconstruct(walk_folder, max_features=500)
