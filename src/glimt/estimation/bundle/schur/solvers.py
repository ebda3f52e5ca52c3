"""Solving the reduced system: densely if it is small, as a band, or by conjugate gradients."""

from collections.abc import Sequence

import numpy as np

from glimt.estimation.bundle.schur.banded import BandedSolver, banded_solver
from glimt.estimation.bundle.schur.elimination import Elimination, pair_counts
from glimt.estimation.bundle.schur.structure import REAL
from glimt.primitives.maths.cholesky import PANEL, Cholesky
from glimt.runtime.array import Array
from glimt.runtime.interchange import uploaded
from glimt.runtime.kernel import Kernel, Launch, run_all

# Where a dense step costs about as much as a hundred products. Both also bound the dense memory.
_MOST_DENSE_VALUES = {"cpu": 4096, "gpu": 8192}
_MOST_PAIRS_PER_OBSERVATION = 100
_MOST_PAIRS = 1 << 27

_MOST_PRODUCTS = 1000
_PRODUCTS_AT_ONCE = 4  # between two looks at the progress, each of which waits for the device

_FOLDER = "estimation/bundle/schur/"
_ASSEMBLE = Kernel(
    _FOLDER + "assemble_system.c", "assemble_system", gpu={"TEAM_X": 32, "TEAM_Y": 8}
)
_INVERT = Kernel(_FOLDER + "invert_blocks.c", "invert_blocks", gpu={"TEAM_X": 64})
_ADVANCE = Kernel(
    _FOLDER + "advance_gradients.c",
    "advance_gradients",
    gpu={"TEAM_X": 256, "STRANDS": 256},
    cpu={"STRANDS": 256},
)


class DenseSolver:
    """Forms the Schur complement, and factors it."""

    def __init__(self, system: Elimination) -> None:
        self._system, count = system, system.unknowns.count
        self._cholesky = Cholesky(system.device, count)
        forming, blocks = system.forming()
        self._folded = Array.empty(system.device, (count, len(blocks)), REAL)
        self._forming = [forming, system.unknowns.folding(blocks, self._folded)]

    def preparing(self, damping: float) -> list[Launch]:
        system, unknowns, matrix = self._system, self._system.unknowns, self._cholesky.matrix
        assembling = _ASSEMBLE.on(system.device, REAL=REAL)(
            (len(matrix) // PANEL,) * 2,
            *(self._folded, unknowns.members, unknowns.starts, system.diagonal, matrix),
            *(self._folded.shape[1], unknowns.count, damping),
        )
        return [*self._forming, assembling, *self._cholesky.factorization]

    def solve(self, right_side: Array, solution: Array, forcing: float) -> None:
        run_all(self._cholesky.solving(right_side, solution))


class IterativeSolver:
    """Conjugate gradients with a block-Jacobi preconditioner, which never form the matrix."""

    def __init__(self, system: Elimination) -> None:
        self._system, unknowns = system, system.unknowns
        self._forming, self._blocks = system.forming(is_diagonal=True)
        self._inverses, self._history, self._product, *self._vectors = Array.empty_together(
            system.device,
            ((unknowns.count, unknowns.block), REAL),
            ((_MOST_PRODUCTS + 1, 2), REAL),
            *[((unknowns.count,), REAL)] * 4,
        )
        self._multiplying = system.multiplying(self._vectors[-1], self._product)
        self._damping = 0.0

    def preparing(self, damping: float) -> list[Launch]:
        system, unknowns, self._damping = self._system, self._system.unknowns, damping
        inverting = _INVERT.on(system.device, REAL=REAL, BLOCK=unknowns.block)(
            (len(unknowns.groups) - 1,),
            *(self._blocks, unknowns.members, unknowns.starts, unknowns.groups),
            *(system.diagonal, self._inverses, damping),
        )
        return [self._forming, inverting]

    def solve(self, right_side: Array, solution: Array, forcing: float) -> None:
        """Stops by Nash and Sofer's rule: when a step gains under `forcing` times the average."""
        run_all([self._advancing(right_side, solution, 0)])
        for step in range(1, _MOST_PRODUCTS + 1):
            run_all([*self._multiplying, self._advancing(self._product, solution, step)])
            if step % _PRODUCTS_AT_ONCE == 0:
                falls = self._history.part(0, (step + 1, 2)).numpy()[1:, 1]
                if not falls[-_PRODUCTS_AT_ONCE:].mean() > forcing * falls.mean():
                    return

    def _advancing(self, product: Array, solution: Array, step: int) -> Launch:
        system, groups = self._system, self._system.unknowns.groups
        return _ADVANCE.on(system.device, REAL=REAL, BLOCK=system.unknowns.block)(
            (1,),
            *(product, system.diagonal, self._inverses, groups, solution, *self._vectors),
            *(self._history, len(groups) - 1, step, self._damping),
        )


Solver = DenseSolver | BandedSolver | IterativeSolver


def solver_for(system: Elimination) -> Solver:
    seen, pairs = system.seen, int(pair_counts(system.seen).sum())
    side, traits = seen.photos * system.unknowns.block, seen.device.traits
    fits = (side + PANEL) ** 2 * REAL.itemsize <= traits.largest_allocation
    is_small = fits and side <= _MOST_DENSE_VALUES[traits.kind]
    most_pairs = min(_MOST_PAIRS, traits.largest_allocation // 4)
    has_few_pairs = pairs <= min(_MOST_PAIRS_PER_OBSERVATION * seen.count, most_pairs)
    if not has_few_pairs:
        return IterativeSolver(system)
    return DenseSolver(system) if is_small else banded_solver(system) or IterativeSolver(system)


def inverse_diagonal(system: Elimination, wanted: Sequence[int], damping: float) -> list[float]:
    """These unknowns' entries of the diagonal of the reduced system's inverse."""
    solver, count = solver_for(system), system.unknowns.count
    run_all([*system.reducing(damping), *solver.preparing(damping)])
    solution, entries = Array.empty(system.device, (count,), REAL), []
    for unknown in wanted:
        solver.solve(uploaded(system.device, np.arange(count) == unknown, REAL), solution, 1e-4)
        entries.append(float(solution.numpy()[unknown]))
    return entries
