import inspect
import json
import re
import sys
from pathlib import Path

import pytest
from PIL import Image

import glimt
from benchmarks.scene import Walk
from glimt.cli import tasks_progress
from glimt.cli.colmap import colmap

pytest.importorskip("pycolmap")

RUN = "colmap", "photos", "--database", "a.db"


@pytest.fixture(autouse=True)
def photos(tmp_path):
    return Walk(3, (120, 160)).save(tmp_path / "photos")


def test_the_summary_names_what_needs_attention(command):
    Walk(1, (120, 160), seed=1).photo(0).save("photos/elsewhere.png")
    Path("photos/bad.jpg").write_text("no photo")
    Path("photos/notes.txt").write_text("stray")
    outcome = command(*RUN, "--timings")
    first, *lines = outcome.out.splitlines()
    assert outcome.status == 0
    assert re.fullmatch(r"4 photos in photos \(4 new\), [\d,]+ features, on \S+", first)
    assert lines == [
        "6 pairs matched (6 new), 3 verified",
        "1 connected group, of 3 photos",
        "1 photo connected to nothing: elsewhere.png",
        "1 unreadable photo: bad.jpg",
        "1 other file passed over: 1 .txt",
    ]
    assert "cannot read bad.jpg: it is not an image" in outcome.err
    for stage in ("decoding", "features", "matching", "database", "total"):
        assert re.search(rf"^{stage} +[\d.]+ m?s +\d+%", outcome.err, re.MULTILINE)
    assert Image.open("a.db.graph.png").width > 1000
    again = json.loads(command(*RUN, "--json").out)
    assert (again["new_photos"], again["new_pairs"], again["isolated"]) == (0, 0, ["elsewhere.png"])


def test_the_command_has_the_functions_options_and_defaults():
    ours, its = (
        {name: parameter.default for name, parameter in inspect.signature(f).parameters.items()}
        for f in (colmap, glimt.build_colmap_database)
    )
    del ours["as_json"], ours["timings"], its["progress"]
    assert ours == its


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["colmap", "nowhere", "--database", "a.db"], "nowhere: No such file"),
        (["colmap", "photos/0000.jpg", "--database", "a.db"], "neither a folder of photos nor"),
        (["colmap", "photos", "--database", "photos/0000.jpg"], "not a database that glimt made"),
        (["colmap", "photos", "--database", "photos"], "not a database that glimt made"),
        (["colmap", "photos", "--database", "no/a.db"], "its folder does not exist"),
        ([*RUN, "--picture", "photos/0000.jpg"], "would count as one of the photos"),
        ([*RUN, "--picture", "graph.txt"], "must name an image format"),
        ([*RUN, "--map", "a.db"], "named twice"),
        ([*RUN, "--map", "photos/0000.jpg"], "the models need a folder"),
        ([*RUN, "--map", "m", "--mapper", "best"], "'incremental', 'global'"),
        ([*RUN, "--mapper", "global"], "give one with --map"),
        ([*RUN, "--masks", "photos"], "a folder of their own"),
        ([*RUN, "--masks", "nowhere"], "nowhere: No such file"),
        ([*RUN, "--pairs", "pairs.txt"], "--pair-list"),
        ([*RUN, "--pair-list", "pairs.txt"], "pairs.txt: No such file"),
        ([*RUN, "--pair-list", "photos/0000.jpg"], "not UTF-8"),
        ([*RUN, "--frame-step", "5"], "for a video"),
        ([*RUN, "--camera-model", "box"], "SIMPLE_RADIAL"),
        ([*RUN, "--max-features", "0"], "max_features=0"),
        ([*RUN, "--ratio", "nan"], "ratio=nan"),
        ([*RUN, "--workers", "0"], "workers=0"),
        ([*RUN, "--device", "tpu"], "not a device"),
    ],
)
def test_refusals(refusal, arguments, message):
    assert message in refusal(*arguments)


def test_a_folder_of_other_files_and_a_file_that_is_no_video(refusal):
    Path("phone").mkdir()
    Path("phone/IMG_1.CR3").touch()
    assert "only 1 .cr3" in refusal("colmap", "phone", "--database", "a.db")
    Path("clip.mp4").write_text("no video")
    assert "clip.mp4" in refusal("colmap", "clip.mp4", "--database", "a.db")


def test_missing_extras_are_named(refusal, monkeypatch):
    monkeypatch.delitem(sys.modules, "glimt.pipelines.collection.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "glimt[dask]" in refusal(*RUN, "--workers", "2")
    monkeypatch.setitem(sys.modules, "pycolmap", None)
    assert "glimt[colmap]" in refusal(*RUN)


def test_no_model_is_a_failure_that_keeps_the_database(command, photos):
    for path in photos[1:]:
        path.unlink()
    outcome = command(*RUN, "--map", "sparse")
    assert (outcome.status, Path("a.db").exists()) == (1, True)
    assert "made no model" in outcome.err


def test_progress_estimates_the_time_left(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr(tasks_progress, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    with tasks_progress.tasks_progress() as progress:
        for now[0], done in [(0, 0), (8, 10), (12, 30), (13, 35)]:
            progress("Matching pairs", done, 1030)
    assert capsys.readouterr().err == "Matching pairs: 30 of 1,030, 0:03:20 left\n"
