"""Global positioning: photos and points placed together, from rays alone (Pan et al. 2024)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.bundle.schur.elimination import Elimination
from glimt.estimation.bundle.schur.levenberg_marquardt import Minimizer, State
from glimt.estimation.bundle.schur.structure import REAL, Unknowns, Visibility
from glimt.geometry.checks import checked_indices, finite_rows
from glimt.geometry.poses import Floats, lengths
from glimt.primitives.maths.losses import LOSSES
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.discovery import with_float64
from glimt.runtime.interchange import uploaded
from glimt.runtime.kernel import Kernel, Launch, ceil_div

_SUMS = {"STRANDS": 128, "TILE": 256}
_LINEARIZE = Kernel(
    "estimation/bundle/linearize_direction.c",
    "linearize_direction",
    gpu={"TEAM_X": 128, **_SUMS},
    cpu=_SUMS,
)
_MOVE = Kernel(
    "estimation/bundle/move_positions.c",
    "move_positions",
    gpu={"TEAM_X": 128, "TILE": 128},
    cpu={"TILE": 8192},
)


class Stage(NamedTuple):
    is_linear: bool
    loss: str
    scale: float  # in radians
    stiffness: float  # damps changes of a point's distance, which its directions leave free
    max_iterations: int
    tolerance: float


# The last stops early: in a long sequence, drift in scale would make up for the rotations' errors.
_STAGES = (
    Stage(True, "huber", 0.02, 0, 8, 1e-3),
    Stage(False, "cauchy", 0.05, 0.02, 30, 1e-3),
    Stage(False, "cauchy", 0.01, 0.002, 40, 1e-2),
)


def position_globally(
    observed_photo: Any,
    observed_point: Any,
    directions: Any,
    n_photos: int,
    n_points: int,
    *,
    start: tuple[Any, Any] | None = None,
    seed: int = 0,
    device: Device | str | None = None,
) -> tuple[Floats, Floats]:
    """The (n_photos, 3) centres and (n_points, 3) points that best fit the observed directions.

    The result's origin and scale are arbitrary. What has no observation stays at its start, and a
    point whose observations disagree may end anywhere, so triangulate afresh afterwards.

    Parameters
    ----------
    directions : (observations, 3)
        From the photo towards the point, in the world's axes.
    start : (centres, points), optional
        By default they are random, by `seed`.
    """
    rays = finite_rows("directions", directions, 3)
    photo = checked_indices("observed_photo", observed_photo, len(rays), n_photos)
    point = checked_indices("observed_point", observed_point, len(rays), n_points)
    if not (sizes := lengths(rays)).all():
        raise ValueError(f"directions[{sizes.argmin()}] is 0; each must have a length")
    if start is None:
        rng = np.random.default_rng(seed)
        centers, points = (rng.uniform(-1, 1, (count, 3)) for count in (n_photos, n_points))
    else:
        centers, points = (finite_rows("start", part, 3) for part in start)
        if (len(centers), len(points)) != (n_photos, n_points):
            raise ValueError(f"start must be {n_photos} centres and {n_points} points")
    if not len(rays):
        return centers, points

    chosen = with_float64(device)
    with chosen.scope():
        seen = Visibility(uploaded(chosen, photo), uploaded(chosen, point), n_photos, n_points)
        residual = Directions(seen, rays / sizes[:, None])
        minimizer = Minimizer(residual)
        state: State = uploaded(chosen, centers), uploaded(chosen, points)
        for stage in _STAGES if start is None else _STAGES[1:]:
            residual.stage = stage
            state = minimizer.minimize(state, stage.max_iterations, stage.tolerance).state
        return state[0].numpy(), state[1].numpy()


class Directions:
    """The residual. A state is the centres and the points."""

    def __init__(self, seen: Visibility, directions: NDArray[Any]) -> None:
        self._directions = uploaded(seen.device, directions)[seen.source]
        values = np.arange(3 * seen.photos + 1)
        unknowns = Unknowns(seen.device, values[:-1].reshape(-1, 3), values[::3])
        self.system = Elimination(seen, unknowns, np.zeros(seen.points, bool), rows=3)
        self.cost_count = ceil_div(seen.count, _SUMS["TILE"])
        self.stage = _STAGES[0]

    def linearizing(self, state: State, costs: Array) -> Launch:
        system, seen, stage = self.system, self.system.seen, self.stage
        return _LINEARIZE.on(system.device, **system.defines)(
            (self.cost_count,),
            *(*state, seen.photo_of, seen.point_of, self._directions, system.equations, costs),
            *(seen.count, stage.is_linear, LOSSES.index(stage.loss), stage.scale, stage.stiffness),
        )

    def moving(self, state: State, moved: State) -> Launch:
        system, seen = self.system, self.system.seen
        kernel = _MOVE.on(system.device, REAL=REAL)
        return kernel(
            (ceil_div(max(seen.photos, seen.points), kernel["TILE"]),),
            *(*state, system.photo_steps, system.point_steps, seen.tracks, seen.photo_of, *moved),
            *(seen.photos, seen.points, self.stage.is_linear),
        )
