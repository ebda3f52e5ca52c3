import os
import shutil
import signal
import sys
import time

import numpy as np
import pytest
from PIL import Image

import glimt
from benchmarks.scene import Walk
from glimt import build_colmap_database
from glimt.io.colmap import rows
from glimt.io.fingerprints import fingerprint_of
from glimt.pipelines.collection.frames import VideoFrames
from glimt.pipelines.collection.progress import Meter
from tests.helpers import full_disk, start_python
from tests.io.video.clips import encode
from tests.pipelines.collection.databases import PAIR_BASE, by_name, contents, pycolmap, query

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")

# Once something is stored, the process kills itself in the middle of the next transaction.
KILLED = """
import os, signal, sys, time
import glimt
from glimt.io.colmap import rows

photos, database, function, task, calls = sys.argv[1:]
original, count = getattr(rows, function), iter(range(1, 1000))

def fatal(*arguments):
    if next(count) == int(calls):
        os.kill(os.getpid(), signal.SIGKILL)
    return original(*arguments)

def pause(name, done, total):
    time.sleep(0.3 * (name == task and 0 < done < int(calls)))

setattr(rows, function, fatal)
glimt.build_colmap_database(photos, database, progress=pause)
"""


def kill_during(*arguments):
    process = start_python(KILLED, *arguments)
    output, _ = process.communicate(timeout=400)
    assert process.returncode == -signal.SIGKILL, output


def stored_by_now(database, tmp_path):
    """From a copy, so that the next run meets the files as the kill left them."""
    for suffix in ("", "-wal"):
        (tmp_path / f"copy.db{suffix}").unlink(missing_ok=True)
        if os.path.exists(f"{database}{suffix}"):
            shutil.copy(f"{database}{suffix}", tmp_path / f"copy.db{suffix}")
    rows = contents(tmp_path / "copy.db")
    return len(rows["images"]), len(rows["matches"])


@posix
def test_a_killed_run_resumes_and_redoes_nothing(walk, finished, database, tmp_path):
    kill_during(walk, database, "pose_prior_row", "Finding features", 4)
    assert stored_by_now(database, tmp_path) in [(1, 0), (2, 0), (3, 0)]
    kill_during(walk, database, "geometry_row", "Matching pairs", 12)
    assert stored_by_now(database, tmp_path) == (10, 8)
    report = build_colmap_database(walk, database)
    assert (report.new_photos, report.new_pairs) == (0, 45 - 8)
    assert contents(database) == contents(finished)
    assert [path.name for path in tmp_path.glob("*scene.db*")] == ["scene.db"]


@posix
def test_a_deleted_databases_log_is_not_replayed(photos, database):
    kill_during(photos, database, "geometry_row", "Matching pairs", 12)
    assert os.path.getsize(f"{database}-wal")
    database.unlink()
    for index in range(3, 10):
        (photos / f"{index:04}.jpg").unlink()
    assert build_colmap_database(photos, database).new_pairs == 3
    assert len(contents(database)["images"]) == 3


@posix
@pytest.mark.large
def test_kills_at_random_moments(database, tmp_path):
    photos, rng = tmp_path / "photos", np.random.default_rng(0)
    Walk(150, (240, 320)).save(photos)
    build_colmap_database(photos, tmp_path / "whole.db", pairs="similar")
    code = """
    import sys, glimt, glimt.pipelines.colmap.job, pycolmap
    print(flush=True)
    glimt.build_colmap_database(*sys.argv[1:], pairs="similar")
    """
    history = [(0, 0)]
    while True:
        with start_python(code, photos, database) as process:
            process.stdout.readline()
            time.sleep(rng.uniform(0, 0.4 * len(history)))
            process.kill()
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL
        history.append(stored_by_now(database, tmp_path) if database.exists() else (0, 0))
    assert len(history) > 2
    assert history == sorted(history)
    assert contents(database) == contents(tmp_path / "whole.db")


def test_ctrl_c_keeps_what_was_finished(walk, finished, database):
    def interrupt(task, done, total):
        if (task, done) == ("Finding features", 4):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_colmap_database(walk, database, progress=interrupt)
    assert build_colmap_database(walk, database).new_photos == 6
    assert contents(database) == contents(finished)


def test_a_failed_write_is_undone(walk, finished, database, monkeypatch):
    calls, pose_prior_row = iter(range(10)), rows.pose_prior_row
    with monkeypatch.context() as patch:
        patch.setattr(
            rows, "pose_prior_row", lambda *a: 1 / (next(calls) - 3) and pose_prior_row(*a)
        )
        with pytest.raises(ZeroDivisionError):
            build_colmap_database(walk, database)
    assert build_colmap_database(walk, database).new_photos >= 7
    assert contents(database) == contents(finished)


def test_rows_that_were_left_unfinished_are_redone(walk, earlier, finished):
    query(earlier, "DELETE FROM descriptors WHERE image_id = 4")
    query(earlier, f"DELETE FROM two_view_geometries WHERE pair_id = {PAIR_BASE + 2}")
    report = build_colmap_database(walk, earlier)
    assert (report.new_photos, report.new_pairs) == (1, 10)
    assert contents(earlier) == contents(finished)


def test_a_full_disk_is_named(photos, earlier, finished, monkeypatch):
    shutil.copy(photos / "0000.jpg", photos / "new.jpg")
    full = shutil.disk_usage(photos)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(OSError, match="the disk is full"):
        build_colmap_database(photos, earlier)
    assert contents(earlier) == contents(finished)


def test_new_photos_are_added(photos, finished, database, tmp_path):
    for name in ("0008.jpg", "0009.jpg"):
        (photos / name).rename(tmp_path / name)
    build_colmap_database(photos, database)
    for name in ("0008.jpg", "0009.jpg"):
        (tmp_path / name).rename(photos / name)
    report = build_colmap_database(photos, database)
    assert (report.photos, report.new_photos, report.pairs, report.new_pairs) == (10, 2, 45, 17)
    assert contents(database) == contents(finished)


def test_copied_photos_and_a_database_that_colmap_opened_are_no_change(photos, earlier, finished):
    pycolmap.Database.open(earlier).close()
    query(earlier, "VACUUM")
    report = build_colmap_database(photos, earlier)
    assert (report.new_photos, report.new_pairs) == (0, 0)
    assert contents(earlier) == contents(finished)


def refused(photos, database, message, **options):
    before = database.read_bytes()
    with pytest.raises(ValueError, match=message):
        build_colmap_database(photos, database, **options)
    assert database.read_bytes() == before
    assert [path.name for path in database.parent.glob(f"*{database.name}*")] == [database.name]


def test_a_changed_photo_is_noticed_though_its_size_and_date_are_not(photos, database, tmp_path):
    last, picture = photos / "0010.bmp", Walk(11, (120, 160)).photo(10)
    picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(last)
    build_colmap_database(photos, database)
    status = last.stat()
    picture.save(last)
    os.utime(last, ns=(status.st_atime_ns, status.st_mtime_ns))
    refused(photos, database, r"1 photo \(0010.bmp\) whose content has changed")
    report = build_colmap_database(photos, database, update=True)
    assert (report.new_photos, report.new_pairs) == (1, 10)
    build_colmap_database(photos, tmp_path / "fresh.db")
    assert by_name(database) == by_name(tmp_path / "fresh.db")
    assert len(contents(database)["cameras"]) == len(contents(database)["rigs"]) == 2


def test_a_removed_photo_is_noticed(photos, earlier, finished):
    (photos / "0004.jpg").unlink()
    refused(photos, earlier, r"1 photo \(0004.jpg\) that .* does not")
    assert build_colmap_database(photos, earlier, update=True).new_pairs == 0
    assert by_name(earlier) == {k: v for k, v in by_name(finished).items() if "0004.jpg" not in k}


@pytest.mark.parametrize(
    ("option", "value", "new_photos"),
    [("max_features", 200, 10), ("camera_model", "RADIAL", 10), ("ratio", 0.7, 0)],
)
def test_changed_settings_are_noticed(walk, earlier, tmp_path, option, value, new_photos):
    refused(walk, earlier, f"made with {option}=.*, not {value}", **{option: value})
    report = build_colmap_database(walk, earlier, update=True, **{option: value})
    assert (report.new_photos, report.new_pairs) == (new_photos, 45)
    build_colmap_database(walk, tmp_path / "fresh.db", **{option: value})
    assert by_name(earlier) == by_name(tmp_path / "fresh.db")


def test_someone_elses_file_is_left_alone(walk, database):
    pycolmap.Database.open(database).close()
    pycolmap.import_images(database, walk)
    refused(walk, database, "not a database that glimt made", update=True)
    database.write_text("my thesis")
    refused(walk, database, "not a database that glimt made", update=True)


def test_photos_that_colmap_added_are_left_alone(photos, earlier):
    shutil.copy(photos / "0000.jpg", photos / "theirs.jpg")
    pycolmap.import_images(earlier, photos, image_names=["theirs.jpg"])
    refused(photos, earlier, r"\(theirs.jpg\) that another program added", update=True)


def test_a_later_format_is_refused(walk, earlier):
    query(earlier, "UPDATE glimt_state SET value = '2' WHERE key = 'format'")
    refused(walk, earlier, "has glimt's format 2", update=True)


def test_two_runs_do_not_share_a_database(walk, finished, database):
    refusals = []

    def intrude(task, done, total):
        with pytest.raises(ValueError, match="another run of glimt") as refusal:
            build_colmap_database(walk, database)
        refusals.append(refusal)

    build_colmap_database(walk, database, progress=intrude)
    assert len(refusals) > 10
    assert contents(database) == contents(finished)


@pytest.mark.parametrize("absent", ["links", "linked folder", "mount point"])
def test_an_update_while_the_photos_disk_is_away_changes_nothing(walk, database, tmp_path, absent):
    photos, disk = tmp_path / "photos", shutil.copytree(walk, tmp_path / "disk")
    photos.mkdir()
    shutil.copy(walk / "0000.jpg", photos / "at home.jpg")
    if absent == "links":
        (photos / "1.jpg").symlink_to(disk / "0001.jpg")
    elif absent == "linked folder":
        (photos / "card").symlink_to(disk)
    else:
        disk = disk.rename(photos / "card")
    build_colmap_database(photos, database, pairs="sequential", overlap=1)
    disk.rename(tmp_path / "unmounted")
    if absent == "mount point":
        disk.mkdir()
    refused(photos, database, "cannot be opened .* bring back their disk", update=True)


def test_an_update_that_is_refused_late_has_deleted_nothing(photos, earlier, finished, tmp_path):
    (photos / "0004.jpg").unlink()
    (tmp_path / "pairs.txt").write_text("0000.jpg 0004.jpg")
    refused(photos, earlier, "not the names", update=True, pair_list=tmp_path / "pairs.txt")
    for path in photos.iterdir():
        path.write_text("damaged")
    with pytest.warns(UserWarning, match="cannot read"), pytest.raises(ValueError, match="none of"):
        build_colmap_database(photos, earlier, update=True)
    assert contents(earlier) == contents(finished)


def test_an_update_keeps_a_calibration(photos, earlier):
    params = np.array([170.0, 81, 59, -0.01]).tobytes()
    query(earlier, f"UPDATE cameras SET params = x'{params.hex()}'")
    with pytest.warns(UserWarning, match="that calibration is kept"):
        assert build_colmap_database(photos, earlier, update=True, max_features=99).new_photos == 10
    assert query(earlier, "SELECT camera_id, params FROM cameras") == [(1, params)]
    assert query(earlier, "SELECT DISTINCT camera_id FROM images") == [(1,)]


def test_an_update_of_the_first_photo_equals_a_fresh_run(photos, database, tmp_path):
    ranked, options = [], {"pairs": "similar", "candidates": 2}
    original = (photos / "0000.jpg").read_bytes()
    Walk(1, (120, 160), seed=5).save(photos)
    build_colmap_database(photos, database, **options)
    (photos / "0000.jpg").write_bytes(original)
    options["progress"] = lambda task, done, _: task == "Ranking pairs" and ranked.append(done)
    build_colmap_database(photos, database, update=True, **options)
    assert ranked[-1] - ranked[0] < 45 / 2
    build_colmap_database(photos, tmp_path / "fresh.db", **options)
    assert contents(database) == contents(tmp_path / "fresh.db")


def test_a_changed_mask_is_noticed(photos, earlier, tmp_path):
    (masks := tmp_path / "masks").mkdir()
    Image.new("L", (160, 120)).save(masks / "0003.png")
    with pytest.warns(UserWarning, match="no mask for 9"):
        refused(photos, earlier, r"\(0003.jpg\) whose content or mask has changed", masks=masks)
    with pytest.warns(UserWarning, match="no mask for 9"):
        report = build_colmap_database(photos, earlier, masks=masks, update=True)
    assert (report.new_photos, report.isolated) == (1, ("0003.jpg",))


@pytest.mark.skipif(sys.platform == "win32", reason="its locks work within a process")
def test_a_database_that_the_caller_holds_open_is_named(walk, earlier, finished):
    with pycolmap.Database.open(earlier), pytest.raises(ValueError, match="open: close it"):
        build_colmap_database(walk, earlier)
    assert contents(earlier) == contents(finished)


@posix
def test_a_frame_that_a_full_disk_cut_is_never_used(database, tmp_path):
    walk = Walk(3, (120, 160))
    video = encode(tmp_path / "clip.mp4", [np.array(walk.photo(index)) for index in range(3)])
    build_colmap_database(video, database)
    frame = tmp_path / "clip-frames" / "clip_000001.jpg"
    whole = frame.read_bytes()
    frame.write_bytes(whole[:2000])
    frames = VideoFrames(video, fingerprint_of(video), range(3), frame.parent)
    with full_disk(3000), pytest.raises(OSError, match="clip_000001"):
        frames.save(False, glimt.get_device(), Meter(None))
    assert len(list(frame.parent.iterdir())) == 3
    assert build_colmap_database(video, database).new_photos == 0
    assert frame.read_bytes() == whole
