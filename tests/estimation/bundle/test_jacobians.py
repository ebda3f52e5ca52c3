"""Each column of the equations is the change of OpenCV's pixels under that step."""

import numpy as np
import pytest

from glimt.estimation.bundle.objective import checked_objective
from glimt.estimation.bundle.reprojection import Reprojection
from glimt.estimation.bundle.schur.structure import REAL
from glimt.geometry.reconstruction import observations_on_device
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.discovery import with_float64
from glimt.runtime.interchange import uploaded
from tests import scenes
from tests.estimation.bundle.references import residuals

EVERY_TERM = ("focal", "aspect", "center", "k1", "k2", "k3", "k4", "tangential")
STEP = 1e-6


@pytest.mark.parametrize("lens", scenes.CAMERAS)
def test_against_finite_differences(device, lens):
    rng, device = np.random.default_rng(0), with_float64(device)
    model = scenes.with_noise(scenes.orbit(rng, 4, 30, 3, [scenes.CAMERAS[lens]]), rng, 2)
    with Call(device, None) as call:
        objective = checked_objective(model, loss="squared", refine=EVERY_TERM)
        residual = Reprojection(model, observations_on_device(call, model), objective)
        system, state = residual.system, residual.first_state()
        residual.linearizing(state, Array.empty(device, (residual.cost_count,), REAL)).run()
        equations = system.equations.numpy()[np.argsort(system.seen.source.numpy())]
        block = system.unknowns.block

        def residuals_after(step):
            system.photo_steps = uploaded(device, np.tile(step[:block], 4))
            system.point_steps = uploaded(device, np.tile(step[block:], (30, 1)))
            moved = residual.first_state()
            residual.moving(state, moved).run()
            return residuals(residual.model_at(moved, model))

        free = np.flatnonzero([*(residual.layout.unknown_of[0] >= 0), True, True, True])
        steps = STEP * np.eye(block + 3)[free]
        slopes = [(residuals_after(-step) - residuals_after(step)) / (2 * STEP) for step in steps]
    assert len(free) == 6 + (8 if lens == "fisheye" else 9) + 3
    columns = np.concatenate([equations["of_photo"], equations["of_point"]], axis=2)[..., free]
    np.testing.assert_allclose(equations["residual"], residuals(model), atol=1e-9)
    np.testing.assert_allclose(columns, np.stack(slopes, axis=2), rtol=1e-6, atol=1e-6)
