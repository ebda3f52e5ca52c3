"""A line of points leaves a model open, which then fits some wrong pairs as well."""

import pytest

import glimt
from tests.estimation.ransac.scenes import PINHOLE, line_scene, pose_errors


@pytest.mark.parametrize(("on_line", "wrong"), [(30, 5), (200, 60), (200, 1000)])
def test_wrong_pairs_do_not_make_a_line_ok(device, on_line, wrong):
    options = {"max_iterations": 5000, "device": device}
    for seed in range(8):
        points, source, target, _ = line_scene(seed, on_line, wrong)
        assert not glimt.find_relative_pose(source, target, PINHOLE, **options)
        assert not glimt.find_absolute_pose(points, target, PINHOLE, **options)
        assert not glimt.find_fundamental(source, target, **options)


def test_right_pairs_beside_a_line_do(device):
    for seed in range(4):
        points, source, target, true = line_scene(seed, 100, 40, deep=40)
        assert glimt.find_fundamental(source, target, device=device).inliers[:140].mean() > 0.97
        for estimate in (
            glimt.find_relative_pose(source, target, PINHOLE, device=device),
            glimt.find_absolute_pose(points, target, PINHOLE, device=device),
        ):
            assert (pose_errors(estimate.matrix, true) < (0.4, 2)).all()
