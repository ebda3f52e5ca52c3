import json

import numpy as np
import pytest

import glimt

run = pytest.importorskip("glimt.cli.main").run


@pytest.fixture
def cloud(tmp_path):
    """A flat 6x5 lattice of step 2, a copy of its first point, and a missing return."""
    lattice = np.stack(np.mgrid[:12:2, :10:2, 3:4], -1).reshape(-1, 3)
    np.save(tmp_path / "cloud.npy", np.float32([*lattice, lattice[0], [np.nan] * 3]))
    return str(tmp_path / "cloud.npy")


def test_the_report_counts_and_measures(cloud, capsys):
    assert run(["neighbors", cloud, "-k", "2", "--radius", "2", "--json", "--timings"]) == 0
    output = capsys.readouterr()
    report = json.loads(output.out)
    assert [report[key] for key in ("points", "skipped", "duplicates")] == [32, 1, 1]
    assert report["extent"] == [10, 8, 0]
    assert (report["nearest"]["min"], report["nearest_distinct"]["min"]) == (0, 2)
    assert (report["within_radius"]["min"], report["within_radius"]["max"]) == (2, 4)
    assert "build" in report["timings"]
    assert "1 points are not finite" in output.err
    assert run(["neighbors", cloud]) == 0
    assert "32 points, 10 x 8 x 0 across" in capsys.readouterr().out


def test_neighbours_and_normals_are_written(cloud, tmp_path):
    paths = [str(tmp_path / name) for name in ("n.npz", "n.csv", "normals.xyz")]
    assert run(["neighbors", cloud, "-k", "2", "--out", paths[0], "--normals", paths[2]]) == 0
    saved = np.load(paths[0])
    assert saved["indices"][[0, 30, 31]].tolist() == [[30, 1], [0, 1], [32, 32]]
    assert saved["distances"][0].tolist() == [0, 2]
    assert glimt.read_cloud(paths[2]).normals[:31].tolist() == [[0, 0, -1]] * 31
    assert run(["neighbors", cloud, "--radius", "1", "--out", paths[1]]) == 0
    assert (tmp_path / "n.csv").read_text() == "point,neighbor,distance\n0,30,0.0\n30,0,0.0\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.ply"], "missing.ply: No such file"),
        (["cloud.npy", "--out", "a.txt"], ".npz or .csv"),
        (["cloud.npy", "--normals", "cloud.npy"], "also an input"),
        (["cloud.npy", "-k", "0"], "--k=0"),
        (["one.xyz"], "need at least 2"),
    ],
)
@pytest.mark.usefixtures("cloud")
def test_a_failure_is_one_line(tmp_path, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one.xyz").write_text("1 2 3\n")
    assert run(["neighbors", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


def test_the_columns_and_the_viewpoint_are_heeded(cloud, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    glimt.write_cloud("a.pcd", glimt.Cloud(np.load(cloud), viewpoint=(9, 0, 0)))
    assert run(["neighbors", "a.pcd", "--columns", "z y x", "--normals", "b.ply"]) == 0
    assert glimt.read_cloud("b.ply").points[1].tolist() == [3, 2, 0]
    assert glimt.read_cloud("b.ply").normals[:31].tolist() == [[1, 0, 0]] * 31
