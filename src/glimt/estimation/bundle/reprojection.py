"""The residual of bundle adjustment: reprojection errors, and priors on the photos' centres."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.bundle.objective import Objective
from glimt.estimation.bundle.schur.elimination import Elimination
from glimt.estimation.bundle.schur.levenberg_marquardt import State
from glimt.estimation.bundle.schur.structure import REAL, Unknowns, Visibility
from glimt.estimation.bundle.terms import Layout, camera_from
from glimt.estimation.bundle.views import view_records
from glimt.geometry import poses
from glimt.geometry.reconstruction import Observations, Reconstruction, with_geometry
from glimt.runtime.array import Array
from glimt.runtime.interchange import uploaded
from glimt.runtime.kernel import Kernel, Launch, ceil_div

_SUMS = {"STRANDS": 128, "TILE": 256}
_LINEARIZE = Kernel(
    "estimation/bundle/linearize_reprojection.c",
    "linearize_reprojection",
    gpu={"TEAM_X": 128, **_SUMS},
    cpu=_SUMS,
)
_MOVE = Kernel(
    "estimation/bundle/move_scene.c",
    "move_scene",
    gpu={"TEAM_X": 128, "TILE": 128},
    cpu={"TILE": 8192},
)
_DISTORTED_PINHOLE = 1  # as in camera.h
_UNLIMITED = 1e300


class Reprojection:
    """For a model with at least one observation or prior. A state is its views and its points."""

    def __init__(self, model: Reconstruction, observed: Observations, objective: Objective) -> None:
        self._model, self._objective, device = model, objective, observed.xy.device
        (photo, point, xy), self._points = _with_priors(model, observed, objective)
        seen = Visibility(photo, point, len(model.camera_of), len(self._points))
        self._xy = xy[seen.source]

        self._is_free_photo = ~objective.is_fixed_photo & (seen.photo_counts > 0)
        self.layout = Layout(model.camera_of, self._is_free_photo, objective.is_free_term)
        unknowns = Unknowns(device, self.layout.unknown_of, self.layout.groups)
        is_fixed_point = np.ones(len(self._points), bool)
        is_fixed_point[: len(model.points)] = objective.is_fixed_point
        self.system = Elimination(seen, unknowns, is_fixed_point, rows=2)
        self.cost_count = ceil_div(seen.count, _SUMS["TILE"])

    def first_state(self) -> State:
        model, is_free = self._model, self._is_free_photo
        views = view_records(model.cameras, model.camera_of, model.T_camera_world)
        views["camera"]["model"] = np.maximum(views["camera"]["model"], _DISTORTED_PINHOLE)
        views["camera"]["widest"] = _UNLIMITED  # no limit, since it depends on the terms
        straight = poses.orthonormalized(
            poses.orthonormalized(poses.orthonormalized(model.T_camera_world))
        )
        views["rotation"][is_free] = straight[is_free, :3, :3].reshape(-1, 9)
        return uploaded(self.system.device, views), uploaded(self.system.device, self._points)

    def model_at(self, state: State, whole: Reconstruction) -> Reconstruction:
        """`whole`, which may have more observations, with this state's values."""
        views, cameras = state[0].numpy(), list(whole.cameras)
        for camera, photo in zip(*np.unique(whole.camera_of, return_index=True), strict=True):
            cameras[camera] = camera_from(views["camera"][photo], cameras[camera])
        rotations = views["rotation"].reshape(-1, 3, 3)
        moved = poses.from_parts(rotations, -(rotations @ views["center"][..., None])[..., 0])
        transforms = np.where(self._is_free_photo[:, None, None], moved, whole.T_camera_world)
        return with_geometry(whole, cameras, transforms, state[1].numpy()[: len(whole.points)])

    def linearizing(self, state: State, costs: Array) -> Launch:
        system, seen, objective = self.system, self.system.seen, self._objective
        return _LINEARIZE.on(system.device, **system.defines)(
            (self.cost_count,),
            *(*state, seen.photo_of, seen.point_of, self._xy, system.equations, costs),
            *(seen.count, len(self._model.points), self.layout.terms),
            *(objective.loss, objective.loss_scale),
        )

    def moving(self, state: State, moved: State) -> Launch:
        system, seen, kernel = (
            self.system,
            self.system.seen,
            _MOVE.on(self.system.device, REAL=REAL),
        )
        return kernel(
            (ceil_div(max(seen.photos, seen.points), kernel["TILE"]),),
            *(*state, system.photo_steps, system.point_steps),
            *(seen.tracks, seen.photo_of, system.is_fixed, *moved),
            *(seen.photos, seen.points, system.unknowns.block, self.layout.terms),
        )


def _with_priors(
    model: Reconstruction, observed: Observations, objective: Objective
) -> tuple[Observations, NDArray[Any]]:
    """Each known coordinate of a centre becomes an observation of a point of its own."""
    plain = model.observed_photo, model.observed_point, model.observed_xy, model.points
    photo, axis = np.nonzero(~np.isnan(objective.positions))
    if not len(photo):
        return observed, model.points
    priors = (
        photo,
        len(model.points) + np.arange(len(photo)),
        np.stack([axis, 1 / objective.position_sigma[photo, axis]], axis=1),
        np.nan_to_num(objective.positions[photo]),
    )
    both: Any = zip(plain, priors, strict=True)
    *columns, points = (np.concatenate([a, b], dtype=a.dtype) for a, b in both)
    return Observations._make(uploaded(observed.xy.device, each) for each in columns), points
