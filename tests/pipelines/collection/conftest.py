import shutil

import pytest

import glimt
from benchmarks.scene import Walk

pytest.register_assert_rewrite("tests.pipelines.collection.databases")


@pytest.fixture(scope="session")
def walk(tmp_path_factory):
    """A folder of ten small photos, each of which overlaps the next few. Leave it as it is."""
    folder = tmp_path_factory.mktemp("walk")
    Walk(10, (120, 160)).save(folder)
    return folder


@pytest.fixture(scope="session")
def finished(walk, tmp_path_factory):
    """Their database, from one undisturbed run."""
    path = tmp_path_factory.mktemp("finished") / "walk.db"
    glimt.build_colmap_database(walk, path)
    return path


@pytest.fixture
def photos(walk, tmp_path):
    return shutil.copytree(walk, tmp_path / "photos")


@pytest.fixture
def database(tmp_path):
    return tmp_path / "scene.db"


@pytest.fixture
def earlier(finished, database):
    """`database`, as a finished run left it."""
    return shutil.copy(finished, database)
