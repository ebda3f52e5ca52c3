"""The folder of results is replaced whole or not at all, and only if it is glimt's."""

import shutil
from pathlib import Path

import pytest

from glimt.pipelines.reconstruction.folder import replacing_scene

FIRST = {"images/a.jpg": "1", "sparse/0/cameras.bin": "1", "report.json": "1"}
SECOND = {"images/b.jpg": "2", "points.ply": "2", "report.json": "2"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, files, inputs=(), companions=(), error=None):
    with replacing_scene(folder, inputs, companions) as draft:
        fill(draft, files)
        if error:
            raise error


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".glimt-scene")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "scenes" / "out", FIRST)
    return tmp_path / "scenes" / "out"


def test_results_and_caches_go_and_the_users_other_files_stay(out, tmp_path):
    others = {"output/splat.ply": "hours of training", "notes.txt": "mine"}
    caches = {"images_4_png/a.png": "", "sparse/0/points3D.ply": "", "images/.DS_Store": ""}
    fill(out, others | caches | {".glimt-123.part/images/a.jpg": "a killed run's"})
    out = shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copy)
    write(out, SECOND)
    assert held(out) == SECOND | others


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failed_run_changes_nothing(out, tmp_path, error):
    for folder in out, tmp_path / "new" / "out":
        with pytest.raises(error):
            write(folder, SECOND, error=error)
    assert held(out) == FIRST
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("moves", range(6))
@pytest.mark.parametrize("error", [KeyboardInterrupt, PermissionError])
def test_a_stop_while_the_results_move_puts_the_old_ones_back(out, monkeypatch, moves, error):
    rename, counter = Path.rename, iter(range(99))

    def stopping(source, target):
        if next(counter) == moves:
            raise error
        rename(source, target)

    monkeypatch.setattr(Path, "rename", stopping)
    with pytest.raises(error):
        write(out, SECOND)
    assert held(out) == FIRST
    write(out, SECOND)
    assert held(out) == SECOND


@pytest.mark.parametrize("name", ["sparse/0/cameras.bin", "images/mine.jpg", "masks/a.png"])
def test_what_the_user_changed_or_added_is_never_lost(out, name):
    fill(out, {name: "9"})
    with pytest.raises(ValueError, match="is not as glimt wrote it"):
        write(out, SECOND)
    assert held(out) == FIRST | {name: "9"}


@pytest.mark.parametrize("name", ["notes.txt", "images/a.jpg", "report.json"])
def test_someone_elses_folder_is_refused(tmp_path, name):
    fill(tmp_path, {name: "mine"})
    with pytest.raises(ValueError, match="not a folder that glimt made"):
        write(tmp_path, FIRST)
    assert [path.name for path in tmp_path.iterdir()] == [name.partition("/")[0]]


def test_a_database_may_lie_in_it_but_no_input_among_its_results(tmp_path):
    fill(tmp_path, {"scene.db": "", "scene.db-wal": ""})
    write(tmp_path, FIRST, companions=[tmp_path / "scene.db"])
    for photos in tmp_path, tmp_path / "images":
        with pytest.raises(ValueError, match="would replace"):
            write(tmp_path, SECOND, inputs=[photos])


def test_two_runs_do_not_share_it(out):
    with replacing_scene(out, (), ()) as draft:
        fill(draft, SECOND)
        with pytest.raises(OSError, match="another run is writing"):
            write(out, FIRST)
    assert held(out) == SECOND


def test_a_record_of_a_later_version_is_refused(out):
    (out / ".glimt-scene").write_text('{"format": 2}')
    with pytest.raises(ValueError, match="later version"):
        write(out, SECOND)
