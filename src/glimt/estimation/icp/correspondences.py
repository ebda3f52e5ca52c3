"""ICP's work on the device: move the source, pair it with the target, and sum over the pairs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div
from glimt.spatial.clouds.normals import fit_normals
from glimt.spatial.kdtree import search
from glimt.spatial.kdtree.api import tree_of
from glimt.spatial.kdtree.build import Tree
from glimt.spatial.points import PER_POINT, tiles, typed

Matrix = NDArray[np.float64]

Loss = Literal["none", "huber", "cauchy", "tukey"]  # in losses.h's order
LOSSES = get_args(Loss)
_NORMAL_NEIGHBORS = 30
_SUM_COUNT = 35
_STRANDS = {"STRANDS": 64, "RUN": 8}  # the same everywhere, since they fix the order of the sums
_TRANSFORM = Kernel("estimation/icp/transform_points.c", "transform_points", **PER_POINT)
_SUMS = Kernel(
    "estimation/icp/normal_equations.c", "icp_sums", gpu={"TEAM_X": 64, **_STRANDS}, cpu=_STRANDS
)


@dataclass(frozen=True)
class NormalEquations:
    """Gauss-Newton's equations for a twist, with the statistics of the pairs behind them.

    The twist is a rotation vector about `pivot`, times `radius`, and then a translation. All six
    numbers are then lengths, so the Hessian's eigenvalues can be compared.
    """

    hessian: Matrix
    gradient: Matrix
    weight: float
    pairs: int
    rmse: float  # of the distances between paired points
    residual: float  # the weighted root mean square
    pivot: Matrix
    centroid: Matrix  # of the paired points
    radius: float  # their root mean square distance from the pivot

    def hessian_in(self, other: NormalEquations) -> Matrix:
        """For the twists of `other`, which has the same pivot."""
        units = np.repeat([self.radius / other.radius, 1], 3)
        return np.asarray(self.hessian * np.outer(units, units))

    def solve(self) -> Matrix:
        """The best twist. The pseudo-inverse takes no step in an unconstrained direction."""
        return np.asarray(np.linalg.lstsq(self.hessian, -self.gradient, rcond=1e-6)[0], float)

    def motion(self, twist: Matrix) -> Matrix:
        motion = poses.from_twist(twist / np.repeat([self.radius, 1], 3))
        motion[:3, 3] += self.pivot - motion[:3, :3] @ self.pivot
        return motion


class Correspondences:
    """Each source point's nearest target point, at the pose last given to `update`."""

    def __init__(
        self, source: Array, target: Array, tree: Tree, normals: Array, max_distance: float
    ) -> None:
        self.source, self.target, self.tree, self.normals = source, target, tree, normals
        self.max_distance = max_distance
        self._moved = Array.empty(source.device, source.shape, source.dtype)
        self.residuals = Array.empty(source.device, (len(source),), source.dtype)
        self._queries: search.Queries | None = None

    def update(self, pose: Matrix, reach: float | None = None) -> None:
        source = self.source
        kernel = _TRANSFORM.on(source.device, REAL=source.dtype)
        motion = Array.from_host(source.device, pose[:3].astype(source.dtype))
        kernel(tiles(kernel, len(source)), source, motion, self._moved, len(source)).run()
        # The points move together, so the order that suited the first pose suits them all.
        self._queries = self._queries or search.queries_of(self.tree, self._moved)
        _, self._partners = search.nearest(self.tree, self._queries, 1, reach or self.max_distance)

    def source_normals(self) -> Array:
        """At the latest pose."""
        return normals_of(self._moved, tree_of(self._moved, "source", True))

    def sums(
        self,
        pivot: Matrix,
        to_planes: bool,
        loss: str = "none",
        scale: float = 1,
        source_normals: Array | None = None,
    ) -> NormalEquations:
        """Over the latest pairs. It also fills `residuals`.

        With `source_normals`, the Hessian is the cross Hessian of normal_equations.c.
        """
        source, kernel = self.source, typed(_SUMS, self.source, 3)
        pivot = pivot.astype(source.dtype).astype(np.float64)
        teams = ceil_div(len(source), kernel["STRANDS"] * kernel["RUN"])
        rows = Array.empty(source.device, (teams, _SUM_COUNT), source.dtype)
        normals = self.normals if to_planes else None, source_normals
        pairs = self._moved, self.target, *normals, self._partners
        options = len(source), len(self.target), LOSSES.index(loss), scale
        kernel((teams,), *pairs, self.residuals, rows, *options, *pivot).run()
        return _unpack(rows.numpy().sum(axis=0, dtype=np.float64), pivot)


def normals_of(points: Array, tree: Tree) -> Array:
    normals = Array.empty(points.device, points.shape, points.dtype)
    fit_normals(tree, points, normals, _NORMAL_NEIGHBORS)
    return normals


def _unpack(totals: Matrix, pivot: Matrix) -> NormalEquations:
    weight, pairs, squared_gap, squared_residual, squared_arm = totals[27:32].tolist()
    lower = np.zeros((6, 6))
    lower[np.tril_indices(6)] = totals[:21]
    radius = math.sqrt(squared_arm / max(pairs, 1)) or 1.0
    units = np.repeat([1 / radius, 1], 3)
    return NormalEquations(
        hessian=(lower + np.tril(lower, -1).T) * np.outer(units, units),
        gradient=totals[21:27] * units,
        weight=weight,
        pairs=round(pairs),
        rmse=math.sqrt(squared_gap / max(pairs, 1)),
        residual=math.sqrt(squared_residual / weight) if weight else 0.0,
        pivot=pivot,
        centroid=pivot + totals[32:] / max(pairs, 1),
        radius=radius,
    )
