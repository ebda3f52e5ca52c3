"""Solving a large symmetric positive definite system by blocked Cholesky factorization."""

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, ceil_div, round_up

PANEL = 32  # as in cholesky.h

_REAL = np.dtype(np.float64)
_FOLDER = "primitives/maths/"
_PANEL = {
    "gpu": Kernel(_FOLDER + "cholesky_panel.c", "cholesky_panel", gpu={"TEAM_X": 32, "TEAM_Y": 8}),
    "cpu": Kernel(
        _FOLDER + "cholesky_panel.cpu.c",
        "cholesky_panel_patches",
        gpu={"TEAM_X": 1},
        cpu={"PATCH_X": 8, "PATCH_Y": 4},
    ),
}
_SOLVE = Kernel(
    _FOLDER + "cholesky_solve.c",
    "cholesky_solve",
    gpu={"TEAM_X": 256, "STRIP": 128},  # a lane for each value of two strips
    cpu={"STRIP": 512},
)


class Cholesky:
    """For `count` unknowns, in float64. Every device rounds alike.

    Fill `matrix`, padding it with the identity, and run `factorization`, which overwrites it. Only
    its tiles of `PANEL` a side on and above the diagonal are read. If it is not positive definite,
    solutions are not finite.
    """

    def __init__(self, device: Device, count: int) -> None:
        self._count, self._side = count, (side := round_up(count, PANEL))
        self.matrix, self._factor, *self._scratch = Array.empty_together(
            device, *[((side, side), _REAL)] * 2, *[((side,), _REAL)] * 2
        )
        kernel, panels = _PANEL[device.traits.kind].on(device, REAL=_REAL), side // PANEL
        self.factorization = [
            kernel((panels - k, panels - k if k else 1), self.matrix, self._factor, side, k)
            for k in range(panels)
        ]

    def solving(self, right_side: Array, solution: Array) -> list[Launch]:
        """Forward and then back substitution, a strip at a time."""
        kernel, (rest, halfway) = _SOLVE.on(solution.device, REAL=_REAL), self._scratch
        strips = ceil_div(self._side, kernel["STRIP"])

        def step(strip: int, teams: int, is_forward: bool, *arrays: Array) -> Launch:
            sizes = self._side, self._count, strip * kernel["STRIP"]
            return kernel((teams,), self._factor, *arrays, *sizes, is_forward)

        forward = [
            step(s, strips - s, True, rest if s else right_side, rest, halfway)
            for s in range(strips)
        ]
        back = [step(s, s + 1, False, halfway, halfway, solution) for s in range(strips)]
        return forward + back[::-1]
