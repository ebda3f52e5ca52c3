import dataclasses

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

import glimt
from glimt.estimation.bundle.alignment import similarity_to_priors
from glimt.estimation.bundle.api import camera_deviations
from glimt.estimation.bundle.objective import checked_objective
from glimt.estimation.bundle.schur import solvers
from glimt.geometry import poses
from tests import scenes
from tests.estimation.bundle.references import LOSSES, cost, residuals


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["dense", "banded", "iterative"])
def solver(request, monkeypatch):
    if request.param == "iterative":
        monkeypatch.setattr(solvers, "_MOST_PAIRS", 0)
    if request.param == "banded":
        monkeypatch.setattr(solvers, "_MOST_DENSE_VALUES", {"cpu": 0, "gpu": 0})


def noisy_start(rng, *size, outliers=0.0, **options):
    truth = scenes.with_noise(scenes.orbit(rng, *size, **options), rng, 0.5, outliers)
    return truth, scenes.perturbed(truth, rng, focal=1.02)


def assert_same_model(a, b):
    assert a.cameras == b.cameras
    assert a.T_camera_world.tobytes() == b.T_camera_world.tobytes()
    assert a.points.tobytes() == b.points.tobytes()


@pytest.mark.parametrize("loss", LOSSES)
def test_scipy_finds_nothing_lower(device, solver, rng, loss):
    truth, start = noisy_start(rng, 5, 40, outliers=0.05 * (loss != "squared"))
    options = {"loss": loss, "loss_scale": 1.5, "tolerance": 1e-12, "max_iterations": 500}
    result = glimt.bundle_adjust(start, device=device, **options)
    model = result.reconstruction
    assert result.converged
    assert result.initial_cost == pytest.approx(cost(start, loss, 1.5), 1e-9)
    assert result.cost == pytest.approx(cost(model, loss, 1.5), 1e-9)
    assert result.cost < cost(truth, loss, 1.5)

    def errors(x):
        own = model.cameras[0]
        focal, lens = own.fx + x[0], (own.distortion[0] + x[1], 0, 0, 0)
        moved = dataclasses.replace(
            model,
            cameras=[glimt.Camera(focal, focal, own.cx, own.cy, distortion=lens)],
            T_camera_world=poses.from_twist(x[2:32].reshape(5, 6)) @ model.T_camera_world,
            points=model.points + x[32:].reshape(-1, 3),
        )
        plain = residuals(moved)
        squares = np.square(plain / 1.5).sum(axis=1, keepdims=True)
        return (plain * np.sqrt(LOSSES[loss](squares) / squares)).ravel()

    assert least_squares(errors, np.zeros(152), x_scale="jac", max_nfev=4).cost > result.cost - 1e-5


@pytest.mark.parametrize(
    ("lens", "refine"),
    [
        ("pinhole", ("focal", "aspect", "center")),
        ("radial", ("focal", "center", "k1", "k2")),
        ("tangential", ("focal", "aspect", "center", "k1", "k2", "k3", "tangential")),
        ("fisheye", ("focal", "aspect", "center", "k1", "k2", "k3", "k4")),
    ],
)
def test_exact_pixels_give_the_true_camera(device, rng, lens, refine):
    true = scenes.CAMERAS[lens]
    truth = scenes.orbit(rng, 10, 300, 5, [true])
    guess = glimt.Camera(1.03 * true.fx, 1.03 * true.fx, 320, 240, model=true.model)
    start = dataclasses.replace(scenes.perturbed(truth, rng), cameras=[guess])
    result = glimt.bundle_adjust(start, refine=refine, tolerance=1e-14, device=device)
    found = result.reconstruction.cameras[0]
    assert result.cost < 1e-10
    np.testing.assert_allclose(found.matrix, true.matrix, atol=1e-4)
    np.testing.assert_allclose(found.distortion[:2] or 0, true.distortion[:2] or 0, atol=1e-4)


def test_each_camera_has_its_own_terms(device, solver, rng):
    cameras = [scenes.CAMERAS[name] for name in ("simple radial", "fisheye", "radial")]
    truth = scenes.orbit(rng, 9, 300, 4, cameras)
    start = scenes.perturbed(truth, rng, focal=1.02)
    with_unused = [*start.cameras[:2], cameras[2], cameras[0]]
    start = dataclasses.replace(start, cameras=with_unused, sizes=None)
    refine = [("focal", "k1"), ("focal",), (), ("focal",)]
    found = glimt.bundle_adjust(start, refine=refine, tolerance=1e-12, device=device).reconstruction
    assert [camera.fx for camera in found.cameras[:2]] == pytest.approx([520, 300], abs=1e-4)
    assert found.cameras[1].distortion == cameras[1].distortion
    assert found.cameras[2:] == start.cameras[2:]


def test_what_is_fixed_stays_and_holds_the_rest(device, solver, rng):
    truth = scenes.orbit(rng)
    start = scenes.perturbed(truth, rng)
    start.T_camera_world[[1, 5]], start.points[:7] = truth.T_camera_world[[1, 5]], truth.points[:7]
    fixed = {"fixed_photos": [1, 5], "fixed_points": np.arange(200) < 7}
    found = glimt.bundle_adjust(start, tolerance=1e-14, device=device, **fixed).reconstruction
    np.testing.assert_array_equal(found.T_camera_world[[1, 5]], truth.T_camera_world[[1, 5]])
    np.testing.assert_array_equal(found.points[:7], truth.points[:7])
    np.testing.assert_allclose(found.T_camera_world, truth.T_camera_world, atol=1e-7)
    np.testing.assert_allclose(found.points, truth.points, atol=1e-7)


def test_only_points_and_only_poses(device, rng):
    truth = scenes.orbit(rng)
    start, options = scenes.perturbed(truth, rng), {"refine": (), "device": device}
    posed = dataclasses.replace(start, T_camera_world=truth.T_camera_world)
    found = glimt.bundle_adjust(posed, fixed_photos=range(8), **options).reconstruction
    np.testing.assert_allclose(found.points, truth.points, atol=1e-8)
    surveyed = dataclasses.replace(start, points=truth.points)
    found = glimt.bundle_adjust(surveyed, fixed_points=range(200), **options).reconstruction
    np.testing.assert_allclose(found.T_camera_world, truth.T_camera_world, atol=1e-8)


def test_a_free_scene_keeps_its_place_and_scale(device, solver, rng):
    truth, start = noisy_start(rng, 12, 400)
    found = glimt.bundle_adjust(start, tolerance=1e-12, device=device).reconstruction
    assert abs(found.points - truth.points).mean() < 0.02


def test_priors_bring_the_scene_to_them(device, solver, rng):
    truth = scenes.orbit(rng)
    turn = 1.2 * Rotation.from_rotvec((0.1, -0.05, 0.2)).as_matrix()
    start = scenes.perturbed(truth, rng).transformed(poses.from_parts(turn, np.array([1, 0, -2.0])))
    positions = truth.centers.copy()
    positions[2], positions[4:6, 1] = np.nan, np.nan
    result = glimt.bundle_adjust(
        start, positions=positions, position_sigma=(0.01, 0.1, 0.01), tolerance=1e-14, device=device
    )
    priors = np.nansum(np.square((start.centers - positions) / (0.01, 0.1, 0.01))) / 2
    assert result.initial_cost == pytest.approx(cost(start) + priors, 1e-9)
    np.testing.assert_allclose(result.reconstruction.centers, truth.centers, atol=1e-6)


@pytest.mark.parametrize("sigma", [0.01, 0.3])
@pytest.mark.parametrize(("turn", "scale"), [(0, 1), (1.5, 0.1), (3, 50)])
def test_priors_in_another_frame(device, rng, sigma, turn, scale):
    truth, start = noisy_start(rng)
    rotation = Rotation.from_rotvec((0, turn, 0)).as_matrix()
    mapped = truth.transformed(poses.from_parts(scale * rotation, np.array([5e5, 5e6, 100])))
    positions = mapped.centers
    positions[2], positions[4:6, 1] = np.nan, np.nan
    priors = {"positions": positions, "position_sigma": sigma * scale}
    result = glimt.bundle_adjust(start, **priors, device=device)
    assert result.converged
    assert result.cost == pytest.approx(glimt.bundle_adjust(mapped, **priors).cost, 1e-3)
    assert abs(result.reconstruction.points - mapped.points).mean() < 0.02 * scale


@pytest.mark.parametrize(("turn", "scale"), [(0, 1e3), (1.5, 1e5), (np.pi, 1e3)])
def test_rough_priors_in_another_unit_give_the_scene_their_size(rng, turn, scale):
    truth = scenes.orbit(rng)
    rotation = Rotation.from_rotvec((0, turn, 0)).as_matrix()
    mapped = truth.transformed(poses.from_parts(scale * rotation, np.array([5e5, 5e6, 100])))
    sigma = np.ptp(mapped.centers, axis=0).max() / 10
    result = glimt.bundle_adjust(truth, positions=mapped.centers, position_sigma=sigma)
    np.testing.assert_allclose(result.reconstruction.centers, mapped.centers, 0, 0.01 * sigma)


def test_one_prior_only_shifts_the_scene(device, rng):
    truth, positions = scenes.orbit(rng), np.full((8, 3), np.nan)
    positions[3, :2] = truth.centers[3, :2] + (300, -400)
    result = glimt.bundle_adjust(truth, positions=positions, position_sigma=1, device=device)
    moved = truth.points + np.array([300, -400, 0])
    np.testing.assert_allclose(result.reconstruction.points, moved, atol=1e-6)


def test_the_first_move_to_noisy_priors_does_not_roll_a_straight_walk(rng):
    centers = np.column_stack([np.arange(60.0), rng.normal(0, 0.1, (60, 2))])
    points, camera = rng.uniform((0, -3, 8), (60, 3, 15), (900, 3)), glimt.Camera(700, 700, 0, 0)
    photo, point = np.nonzero(abs(centers[:, :1] - points[:, 0]) < 5)
    walk = glimt.Reconstruction(
        cameras=[camera],
        camera_of=[0] * 60,
        T_camera_world=poses.from_parts(np.eye(3), -centers),
        points=points,
        observed_photo=photo,
        observed_point=point,
        observed_xy=rng.normal(camera.project(points[point] - centers[photo]), 0.5),
    )
    for positions in rng.normal(centers, 3, (3, 60, 3)):
        objective = checked_objective(walk, positions=positions, position_sigma=3)
        moved = walk.transformed(similarity_to_priors(walk, objective))
        assert np.degrees(poses.angles(moved.T_camera_world)).max() < 8


def test_map_coordinates_lose_nothing(device, rng):
    _, start = noisy_start(rng)
    far = start.transformed(poses.from_parts(np.eye(3), np.array([5e5, 5e6, 100])))
    near, moved = (glimt.bundle_adjust(each, device=device) for each in (start, far))
    assert moved.cost == pytest.approx(near.cost, 1e-5)


def test_it_repeats_whatever_the_order_of_observations(device, solver, rng):
    _, start = noisy_start(rng, 20, 1500, outliers=0.05)
    first, *others = (
        glimt.bundle_adjust(each, device=device)
        for each in (start, start, scenes.shuffled(start, rng))
    )
    for other in others:
        assert_same_model(first.reconstruction, other.reconstruction)


def test_many_shared_cameras_are_solved_as_a_band(cpu, rng, monkeypatch):
    _, start = noisy_start(rng, 140, 700, 6)
    start = dataclasses.replace(
        start, cameras=[start.cameras[0]] * 70, camera_of=np.arange(140) // 2, sizes=None
    )
    dense = glimt.bundle_adjust(start, max_iterations=3, device="cpu")
    monkeypatch.setattr(solvers, "_MOST_DENSE_VALUES", {"cpu": 0})
    monkeypatch.delattr(solvers, "IterativeSolver")
    banded = glimt.bundle_adjust(start, max_iterations=3, device="cpu")
    assert banded.cost == pytest.approx(dense.cost, 1e-9)


def test_devices_and_solvers_agree(rng, monkeypatch):
    _, start = noisy_start(rng, 40, 2000, 6, outliers=0.05)
    costs = []
    for most_pairs in (solvers._MOST_PAIRS, 0):
        monkeypatch.setattr(solvers, "_MOST_PAIRS", most_pairs)
        costs += [glimt.bundle_adjust(start, device=device).cost for device in glimt.devices()]
    assert costs == pytest.approx([costs[0]] * len(costs), 1e-5)


def test_what_cannot_be_seen_is_counted_and_nothing_is_nan(device, solver, rng):
    _, start = noisy_start(rng)
    own = start.observed_photo[0]
    start.points[0] = 2 * start.centers[own]  # behind that photo, and perhaps others
    is_kept = (start.observed_photo != (own + 1) % 8) & (start.observed_point != 1)
    is_kept[np.flatnonzero(is_kept & (start.observed_point == 2))[1:]] = False
    names = "observed_photo", "observed_point", "observed_xy"
    start = dataclasses.replace(start, **{name: getattr(start, name)[is_kept] for name in names})
    result = glimt.bundle_adjust(start, device=device)
    found = result.reconstruction
    assert result.left_out == np.count_nonzero(~np.isfinite(start.reprojection_errors())) > 0
    assert result.converged
    assert np.median(found.reprojection_errors()) < 1
    np.testing.assert_array_equal(found.points[1], start.points[1])
    np.testing.assert_array_equal(*(m.T_camera_world[(own + 1) % 8] for m in (found, start)))


def test_no_steps_and_no_observations(device, rng):
    _, start = noisy_start(rng)
    result = glimt.bundle_adjust(start, max_iterations=0, device=device)
    assert (result.iterations, result.converged, result.cost) == (0, False, result.initial_cost)
    empty = glimt.bundle_adjust(start.select(points=[]), device=device)
    assert (empty.cost, empty.converged, len(empty.reconstruction.camera_of)) == (0, True, 8)


def test_deviations_are_the_scatter_over_noise(device, rng):
    truth, focals = scenes.orbit(rng), []
    for _ in range(40):
        noisy = scenes.with_noise(truth, rng)
        found = glimt.bundle_adjust(noisy, loss="squared", device=device).reconstruction
        focals.append(found.cameras[0].fx / 520)
    predicted = camera_deviations(found, loss="squared", device=device)[0]["focal"]
    assert np.std(focals) == pytest.approx(predicted, rel=0.35)


@pytest.mark.parametrize("name", scenes.BAL_COSTS)
def test_bal_ends_at_ceres_cost(device, data, name):
    start = scenes.read_bal(data / "bal" / f"problem-{name}-pre.txt")
    result = glimt.bundle_adjust(start, loss="squared", refine=("focal", "k1", "k2"), device=device)
    assert result.converged
    assert cost(result.reconstruction, "squared") < 1.001 * scenes.BAL_COSTS[name]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "l1"}, "loss='l1'"),
        ({"loss_scale": 0}, "loss_scale"),
        ({"refine": ("zoom",)}, "zoom"),
        ({"refine": [("focal",), ()]}, "one a camera"),
        ({"fixed_photos": [8]}, "fixed_photos"),
        ({"fixed_points": np.ones(3, bool)}, "fixed_points"),
        ({"positions": np.zeros((8, 3))}, "go together"),
        ({"positions": np.zeros((7, 3)), "position_sigma": 1}, r"\(8, 3\)"),
        ({"positions": np.zeros((8, 3)), "position_sigma": 0}, "above 0"),
        ({"positions": np.full((8, 3), 1e200), "position_sigma": 1}, "holds 1e"),
        ({"max_iterations": -1}, "max_iterations"),
    ],
)
def test_wrong_options_are_named(rng, options, words):
    with pytest.raises(ValueError, match=words):
        glimt.bundle_adjust(scenes.orbit(rng), **options)
