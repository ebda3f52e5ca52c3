import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

import glimt
from glimt.estimation import pose_graph
from glimt.estimation.pose_graph import Edges, refine_poses
from glimt.geometry import poses


def ring(count, noise, steps=(1, 2, 3)):
    """True poses, noisy edges between near ones, and the poses that chaining those gives."""
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, count, endpoint=False)
    zeros = np.zeros(count)
    truth = poses.from_twist(np.c_[zeros, angles, zeros, np.sin(angles), zeros, np.cos(angles)])
    sources = np.tile(np.arange(count), len(steps))
    targets = (sources + np.repeat(steps, count)) % count
    motions = poses.from_twist(rng.normal(0, noise, (len(sources), 6)))
    motions = motions @ np.linalg.inv(truth[targets]) @ truth[sources]
    roots = np.eye(6) + rng.normal(0, 0.15, (len(sources), 6, 6))
    edges = Edges(targets, sources, motions, roots.mT @ roots / noise**2, np.ones(len(sources)))
    chained = [truth[0]]
    for motion in motions[: count - 1]:
        chained.append(chained[-1] @ np.linalg.inv(motion))
    return truth, edges, np.array(chained), roots / noise


def test_twists_are_scipys_rotation_vectors():
    twists = np.random.default_rng(0).uniform(-1.8, 1.8, (50, 6))
    twists[0] = 0
    found = poses.from_twist(twists)
    expected = Rotation.from_rotvec(twists[:, :3]).as_matrix()
    np.testing.assert_allclose(found[:, :3, :3], expected, atol=1e-12)
    np.testing.assert_allclose(poses.to_twist(found), twists, atol=1e-9)
    np.testing.assert_allclose(poses.inverse(found), np.linalg.inv(found), atol=1e-12)
    np.testing.assert_allclose(poses.angles(found), poses.lengths(twists[:, :3]), atol=1e-7)
    small = poses.from_twist(twists[1] / 100)
    np.testing.assert_allclose(poses.to_small_twist(small), twists[1] / 100, atol=1e-5)
    half_turn = poses.to_twist(np.diag([-1.0, 1, -1, 1]))
    assert np.linalg.norm(half_turn) == pytest.approx(np.pi)


def test_it_finds_what_a_general_solver_does():
    _, edges, chained, roots = ring(8, 0.003)
    found = refine_poses(chained, edges, 0)

    def costs(twists):
        moved = found @ poses.from_twist(np.r_[np.zeros(6), twists].reshape(-1, 6))
        gaps = np.linalg.inv(
            edges.motions @ np.linalg.inv(moved[edges.sources]) @ moved[edges.targets]
        )
        errors = (roots @ poses.to_twist(gaps)[..., None])[..., 0]
        return errors.ravel(), 1 / (1 + np.square(errors).sum(1) / width)

    width = 1
    width = max(12, 4 * np.median(np.square(costs(np.zeros(42))[0]).reshape(-1, 6).sum(1)))
    weights = np.repeat(np.sqrt(costs(np.zeros(42))[1]), 6)
    better = least_squares(lambda twists: weights * costs(twists)[0], np.zeros(42)).x
    assert np.abs(better).max() < 1e-4 < 0.005 < np.abs(found - chained).max()
    np.testing.assert_array_equal(found[0], chained[0])


def test_a_long_loop_closes_and_wrong_edges_are_let_go():
    truth, edges, chained, _ = ring(300, 0.002)
    clean = refine_poses(chained, edges, 0)
    assert np.abs(clean - truth).max() < np.abs(chained - truth).max() / 3
    edges.motions[[340, 555, 800], :3, 3] += 0.5
    assert np.abs(refine_poses(chained, edges, 0) - clean).max() < 0.005


def test_the_schur_complement_gives_the_poses_of_the_sparse_factorization(monkeypatch):
    _, edges, chained, _ = ring(40, 0.002, steps=(1, 4))
    some = np.r_[:40, 40:80:4]  # so that three poses in four have few edges
    edges = Edges(*(values[some] for values in vars(edges).values()))
    found = [refine_poses(chained, edges, fixed) for fixed in (0, 1)]
    monkeypatch.setattr(pose_graph, "_MOST_DENSE", 0)
    np.testing.assert_allclose(found, [refine_poses(chained, edges, i) for i in (0, 1)], atol=1e-9)
    assert np.abs(found[0] - chained).max() > 0.005


def test_a_well_knit_graph_is_solved_iteratively_to_the_same_poses(monkeypatch):
    _, edges, chained, _ = ring(300, 0.002, steps=(1, 2, 7, 23, 61, 113))
    ends = np.c_[edges.targets, edges.sources]
    assert pose_graph._fills_in(ends, 300)
    assert not pose_graph._fills_in(ends[:600], 300)
    found = refine_poses(chained, edges, 5)
    np.testing.assert_array_equal(found[5], chained[5])
    monkeypatch.setattr(pose_graph, "_fills_in", lambda *_: False)
    assert np.abs(found - refine_poses(chained, edges, 5)).max() < 3e-4
    assert np.abs(found - chained).max() > 0.05


def test_errors_do_not_depend_on_the_world_frame():
    truth = ring(12, 1)[0]
    ours = poses.from_twist(np.array([1, 2, 0, 4, 5, 6.0])) @ truth
    ours[-1] = ours[-1] @ poses.from_twist(np.array([0, 0, 0.1, 0, 0, 0]))
    numbers = np.arange(12, dtype=np.int32)
    trajectory = glimt.Trajectory(
        numbers[1:], numbers[1:] / 30, ours[1:], numbers[1:2], numbers[:1]
    )
    truth[3] = np.nan
    errors = trajectory.errors(truth)
    assert (errors.frames, errors.ate) == (10, pytest.approx(0, abs=1e-9))
    assert (errors.last_rotation, errors.step_rotation) == pytest.approx((0.1, 0.1 / 3))
    assert trajectory.errors(truth * np.nan) is None
