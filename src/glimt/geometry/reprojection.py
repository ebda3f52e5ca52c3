"""A reconstruction's observations on a device, and their reprojection errors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import camera_records
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.kernel import Kernel, ceil_div

if TYPE_CHECKING:
    from glimt.geometry.reconstruction import Reconstruction

_ERRORS = Kernel(
    "geometry/reprojection.c",
    "reprojection_errors",
    gpu={"TEAM_X": 256, "TILE": 256},
    cpu={"TILE": 16384},
)


class Observations(NamedTuple):
    photo: Array
    point: Array
    xy: Array


def observations_on_device(call: Call, model: Reconstruction) -> Observations:
    """They may share the model's memory, so do not write to them."""
    columns: list[NDArray[Any]] = [model.observed_photo, model.observed_point, model.observed_xy]
    return Observations._make(map(call.input, columns))


def errors_on_device(call: Call, model: Reconstruction, observed: Observations) -> Array:
    """`reprojection_errors`, of a model that has been checked."""
    kernel, count = _ERRORS.on(call.device, REAL=np.dtype(np.float64)), len(observed.xy)
    errors = Array.empty(call.device, (count,), np.float64)
    cameras = camera_records(model.cameras, np.float64)
    given: list[NDArray[Any]] = [cameras, model.camera_of, model.T_camera_world, model.points]
    scene = map(call.input, given)
    kernel((ceil_div(count, kernel["TILE"]),), *scene, *observed, errors, count).run()
    return errors
