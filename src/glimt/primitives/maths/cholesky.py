"""Solving a large symmetric positive definite system by blocked Cholesky factorization."""

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, round_up

PANEL = 32  # as in cholesky.h

_REAL = np.dtype(np.float64)
_PANEL = Kernel(
    "primitives/maths/cholesky_panel.c",
    "cholesky_panel",
    gpu={"TEAM_X": 32, "TEAM_Y": 8, "PATCH_X": 2, "PATCH_Y": 2},
    cpu={"PATCH_X": 8, "PATCH_Y": 4},
)
_SOLVE = Kernel("primitives/maths/cholesky_solve.c", "cholesky_solve", gpu={"TEAM_X": 256})


class Cholesky:
    """For `count` unknowns, in float64. Every device rounds alike.

    Fill `matrix`, padding it with the identity, and run `factorization`, which overwrites it. Only
    its tiles of `PANEL` a side on and above the diagonal are read. If it is not positive definite,
    solutions are not finite.
    """

    def __init__(self, device: Device, count: int) -> None:
        self._count, self._side = count, (side := round_up(count, PANEL))
        self.matrix, self._factor, self._scratch = Array.empty_together(
            device, ((side, side), _REAL), ((side, side), _REAL), ((side,), _REAL)
        )
        kernel, panels = _PANEL.on(device, REAL=_REAL), side // PANEL
        self.factorization = [
            kernel((panels - k, panels - k if k else 1), self.matrix, self._factor, side, k)
            for k in range(panels)
        ]

    def solving(self, right_side: Array, solution: Array) -> Launch:
        kernel = _SOLVE.on(solution.device, REAL=_REAL)
        arrays = self._factor, right_side, self._scratch, solution
        return kernel((1,), *arrays, self._side, self._count)
