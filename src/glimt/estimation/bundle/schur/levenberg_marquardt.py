"""Levenberg-Marquardt, with Nielsen's rule for the damping."""

from dataclasses import dataclass
from typing import Protocol

from glimt.estimation.bundle.schur.elimination import Elimination
from glimt.estimation.bundle.schur.solvers import solver_for
from glimt.estimation.bundle.schur.structure import REAL
from glimt.runtime.array import Array
from glimt.runtime.kernel import Launch, run_all

# Damping is also what holds the gauge: a damped step has no part that changes no residual. So it
# must stay well above the rounding errors of the reduced system.
LEAST_DAMPING = 1e-10
_FIRST_DAMPING, _MOST_DAMPING = 1e-4, 1e10
_FORCING = 0.1  # inexact Newton's forcing term: how roughly conjugate gradients solve a step
_EXACT = 1e-22  # a cost for each observation that is only rounding

State = tuple[Array, ...]


class Residual(Protocol):
    """What is minimized. Its state is whatever arrays its two kernels agree on."""

    system: Elimination
    cost_count: int

    def linearizing(self, state: State, costs: Array) -> Launch:
        """Fills the system's equations, and `cost_count` costs that add up to the whole."""

    def moving(self, state: State, moved: State) -> Launch:
        """Takes the system's steps."""


@dataclass(frozen=True)
class Minimum:
    state: State
    initial_cost: float
    cost: float
    iterations: int
    converged: bool


class Minimizer:
    """It keeps its solver, so that several runs on one system share the set-up."""

    def __init__(self, residual: Residual) -> None:
        self._residual, system = residual, residual.system
        self._solver = solver_for(system) if system.unknowns.count else None
        self._solution = Array.empty(system.device, (system.unknowns.count,), REAL)
        self._sums = Array.empty(system.device, (residual.cost_count + system.gain_count,), REAL)
        self._costs = self._sums.part(0, (residual.cost_count,))
        self._gains = self._sums.part(self._costs.nbytes, (system.gain_count,))

    def minimize(self, state: State, max_iterations: int, tolerance: float) -> Minimum:
        """Until a step lowers the cost by less than `tolerance` of it. `state` is used up."""
        initial_cost = cost = self.cost_at(state)
        trial = tuple(Array.empty(part.device, part.shape, part.dtype) for part in state)
        exact = _EXACT * self._residual.system.seen.count
        damping, growth, iterations, converged = _FIRST_DAMPING, 2.0, 0, cost <= exact
        while iterations < max_iterations and not converged and damping < _MOST_DAMPING:
            iterations += 1
            new_cost, predicted = self.try_step(state, trial, damping)
            if (fall := cost - new_cost) > 0 and predicted > 0:
                converged = max(fall, predicted) <= tolerance * cost or new_cost <= exact
                state, trial, cost, growth = trial, state, new_cost, 2.0
                change = max(0.1, 1 - (2 * min(fall / predicted, 1) - 1) ** 3)
                damping = max(damping * change, LEAST_DAMPING)
            else:  # or NaN
                converged = abs(predicted) <= max(tolerance, 1e-15) * cost
                damping, growth = damping * growth, 2 * growth
                self.cost_at(state)
        return Minimum(state, initial_cost, cost, iterations, converged)

    def cost_at(self, state: State) -> float:
        """It also leaves the equations linearized there."""
        self._residual.linearizing(state, self._costs).run()
        return float(self._costs.numpy().sum())

    def try_step(self, state: State, trial: State, damping: float) -> tuple[float, float]:
        """The cost after a step, and the fall that was predicted.

        Nearly all steps are kept, so the trial is linearized at once, over the state's equations.
        """
        residual, system, solver = self._residual, self._residual.system, self._solver
        run_all([*system.reducing(damping), *(solver.preparing(damping) if solver else ())])
        if solver:
            solver.solve(system.right_side, self._solution, _FORCING)
        moving, linearizing = (
            residual.moving(state, trial),
            residual.linearizing(trial, self._costs),
        )
        run_all([*system.substituting(self._solution, self._gains), moving, linearizing])
        sums = self._sums.numpy()
        return float(sums[: residual.cost_count].sum()), float(sums[residual.cost_count :].sum())
