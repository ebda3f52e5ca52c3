import numpy as np
import pytest

from benchmarks.surveys import center_errors
from glimt.estimation.bundle.positioning import position_globally
from glimt.geometry import poses
from tests import scenes


@pytest.mark.parametrize("kind", ["orbit", "loop", "survey", "street", "wall"])
def test_paths_are_found_from_a_random_start_despite_wrong_rays(device, kind):
    photo, point, rays, truth = scenes.rays_of_a_path(np.random.default_rng(0), kind)
    centers, _ = position_globally(photo, point, rays, len(truth), 1200, device=device)
    assert center_errors(centers, truth).max() < 0.02 * poses.lengths(np.ptp(truth, axis=0))
