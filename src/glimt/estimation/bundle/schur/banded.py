"""A direct solver for long sequences, on which conjugate gradients need hundreds of products.

In reverse Cuthill-McKee order their reduced system is a narrow band, with a border for the terms of
shared cameras. The device forms its blocks, and LAPACK factors them on the host.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.bundle.schur.elimination import Elimination
from glimt.estimation.bundle.schur.structure import Visibility
from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into
from glimt.runtime.interchange import uploaded
from glimt.runtime.kernel import Launch

_MOST_ENTRIES, _MOST_WORK = 1 << 26, 1 << 35  # stored; and multiplications in a factorization


class BandedSolver:
    """Make one with `banded_solver`.

    Parameters
    ----------
    partners : (photos, most), as `Elimination.forming` takes them
    place : each unknown's row. The `length` rows of the band come first.
    width : of the band, with its diagonal
    """

    def __init__(
        self,
        system: Elimination,
        partners: NDArray[np.int32],
        place: NDArray[np.intp],
        length: int,
        width: int,
    ) -> None:
        self._system, self._place, self._shape = system, place, (length, width)
        self._forming, self._blocks = system.forming(partners)
        self._damping = 0.0
        self._factors: tuple[Any, ...] = ()
        # Each entry of the blocks adds to one of the lower triangle: in the band, or in the border.
        rows = np.append(place, -1)[system.unknowns.unknown_of]
        own, other = rows[:, :, None, None], np.vstack([rows, -1 + 0 * rows[0]])[partners][:, None]
        high, low, count = np.maximum(own, other), np.minimum(own, other), len(place)
        self._size = length * width + (count - length) * count
        in_border = length * width + (high - length) * count + low
        targets = np.where(high < length, low * width + high - low, in_border)
        self._targets = np.where(low < 0, self._size, targets).ravel()

    def preparing(self, damping: float) -> list[Launch]:
        self._damping, self._factors = damping, ()
        return [self._forming]

    def solve(self, right_side: Array, solution: Array, forcing: float) -> None:
        """The solution is NaN if rounding leaves the system indefinite."""
        given = np.empty(len(self._place))
        given[self._place] = right_side.numpy()
        try:
            found = self._solved(given)[self._place]
        except np.linalg.LinAlgError:
            found = np.full_like(given, np.nan)
        copy_into(solution, uploaded(solution.device, found))

    def _solved(self, given: NDArray[np.float64]) -> NDArray[np.float64]:
        from scipy.linalg import cho_solve_banded, cholesky_banded

        def through_band(factor: Any, values: Any) -> Any:
            return cho_solve_banded((factor, True), values, check_finite=False)

        if not self._factors:
            band, border, corner = self._assembled()
            factor = cholesky_banded(band.T, overwrite_ab=True, lower=True, check_finite=False)
            solved = through_band(factor, border.T) if len(border) else border.T
            self._factors = factor, solved, corner - border @ solved
        factor, solved, corner = self._factors
        of_band, of_border = np.split(given, [self._shape[0]])
        shared = np.linalg.solve(corner, of_border - of_band @ solved)
        return np.concatenate([through_band(factor, of_band) - solved @ shared, shared])

    def _assembled(self) -> tuple[NDArray[np.float64], ...]:
        """H + H' with its damping: the band by columns, the border's rows, and their own square."""
        (length, width), count = self._shape, len(self._place)
        sums: Any = np.bincount(self._targets, self._blocks.numpy().ravel(), self._size + 1)
        band = sums[: length * width].reshape(length, width)
        border, corner = np.hsplit(sums[band.size : -1].reshape(-1, count), [length])
        diagonal, added = self._system.diagonal.numpy(), np.empty(count)
        added[self._place] = np.where(diagonal > 0, self._damping * diagonal, 1)
        band[:, 0] += band[:, 0] + added[:length]
        return band, border, corner + corner.T + np.diag(added[length:])


def banded_solver(system: Elimination) -> BandedSolver | None:
    """None unless the band and its border are narrow."""
    from scipy.sparse import tril
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    unknown_of, count = system.unknowns.unknown_of, system.unknowns.count
    photo, is_free = np.indices(unknown_of.shape)[0], unknown_of >= 0
    owner = np.zeros(count, np.intp)
    owner[unknown_of[is_free]] = photo[is_free]
    is_shared = np.zeros(count, bool)
    is_shared[unknown_of[is_free & (owner[unknown_of] != photo)]] = True
    length = count - int(is_shared.sum())
    border = count - length
    if not length or border * count > _MOST_ENTRIES or border**2 * count > _MOST_WORK:
        return None

    covisible = _covisibility(system.seen)
    rank = np.argsort(reverse_cuthill_mckee(covisible, symmetric_mode=True))
    place = np.argsort(np.lexsort((rank[owner], is_shared)))
    lower = tril(covisible, format="csr").sorted_indices()
    degrees = np.diff(lower.indptr)
    later = np.repeat(np.arange(len(degrees)), degrees)
    most_own = np.bincount(owner[~is_shared]).max()
    width = min(int(abs(rank[later] - rank[lower.indices]).max() + 1) * int(most_own), length)
    entries = max(length * width, unknown_of.size * system.unknowns.block * int(degrees.max()))
    if entries > _MOST_ENTRIES or length * width * max(width, 2 * border) > _MOST_WORK:
        return None
    partners = np.full((len(degrees), degrees.max()), len(degrees), np.int32)
    partners[later, np.arange(len(later)) - lower.indptr[later]] = lower.indices
    return BandedSolver(system, partners, place, length, width)


def _covisibility(seen: Visibility) -> Any:
    """Which photos share a point, as a sparse matrix."""
    from scipy.sparse import csr_array

    photo, point = seen.photo_of.numpy(), seen.point_of.numpy()
    by_point = csr_array((np.ones(seen.count, bool), (point, photo)), (seen.points, seen.photos))
    return by_point.T.tocsr() @ by_point
