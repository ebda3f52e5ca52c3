import pytest

from benchmarks import poses


@pytest.mark.parametrize("which", [0, 1], ids=["relative", "absolute"])
def test_poses_on_herz_jesus_are_as_accurate_as_pycolmaps(device, data, which):
    pytest.importorskip("pycolmap")
    problems = poses.problems(data / "scenes" / "herz_jesus_p8")[which]
    found = poses.errors(problems, [poses.with_glimt(problem, device) for problem in problems])
    theirs = poses.errors(problems, [poses.with_pycolmap(problem) for problem in problems])
    assert found.mean() < 1.1 * theirs.mean()
    assert found.max() < 1.25 * theirs.max()
