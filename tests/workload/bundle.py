from unittest import mock

import numpy as np

from glimt.estimation.bundle import positioning
from glimt.estimation.bundle.objective import checked_objective
from glimt.estimation.bundle.reprojection import Reprojection
from glimt.estimation.bundle.schur import solvers
from glimt.estimation.bundle.schur.levenberg_marquardt import Minimizer
from glimt.estimation.bundle.schur.structure import Visibility
from glimt.estimation.bundle.triangulation import triangulate_tracks
from glimt.geometry.reconstruction import observations_on_device
from glimt.primitives.maths.cholesky import Cholesky
from glimt.runtime.call import Call
from glimt.runtime.copying import copy_into
from glimt.runtime.interchange import uploaded
from glimt.runtime.kernel import run_all
from tests import scenes


def small_model(rng):
    return scenes.with_noise(scenes.orbit(rng, 6, 10, 3, list(scenes.CAMERAS.values())), rng)


def one_step(residual, state):
    """Apart from the loop, which a device that only pretends would never enter."""
    minimizer = Minimizer(residual)
    minimizer.cost_at(state)
    trial = tuple(part.empty(part.device, part.shape, part.dtype) for part in state)
    return [np.array(minimizer.try_step(state, trial, 0.01)), trial[1].numpy()]


def reprojection(device, rng):
    return [small_model(rng).reprojection_errors(device=device)]


def adjustment(device, rng):
    model, positions = small_model(rng), np.full((6, 3), np.nan)
    positions[2] = model.centers[2]
    objective = checked_objective(model, fixed_points=[1], positions=positions, position_sigma=0.1)
    with Call(device, None) as call:
        residual = Reprojection(model, observations_on_device(call, model), objective)
        dense = one_step(residual, residual.first_state())
        with mock.patch.multiple(solvers, _MOST_PAIRS=-1, _MOST_PRODUCTS=4):
            iterative = one_step(residual, residual.first_state())
        with mock.patch.object(solvers, "_MOST_DENSE_VALUES", {"cpu": 0, "gpu": 0}):
            return dense + iterative + one_step(residual, residual.first_state())


def substitution(device, rng):
    """With more unknowns than a GPU's strip, and a made-up factor."""
    with device.scope():
        cholesky = Cholesky(device, 130)
        copy_into(cholesky._factor, uploaded(device, rng.random(cholesky.matrix.shape) / 10))
        given, solution = (uploaded(device, rng.random(130)) for _ in range(2))
        run_all(cholesky.solving(given, solution))
        return [solution.numpy()]


def global_positioning(device, rng):
    photo, point, rays, _ = scenes.rays_of_a_path(rng, "orbit", 4, 8)
    with device.scope():
        seen = Visibility(*(uploaded(device, each, np.int32) for each in (photo, point)), 4, 8)
        residual = positioning.Directions(seen, rays)
        return one_step(residual, tuple(uploaded(device, rng.random((n, 3))) for n in (4, 8)))


def triangulation(device, rng):
    model = small_model(rng)
    seen = model.observed_photo, model.observed_point, model.observed_xy
    views = model.T_camera_world, model.cameras, model.camera_of
    return list(triangulate_tracks(*seen, 11, *views, device=device))


PARTS = [reprojection, adjustment, substitution, global_positioning, triangulation]
