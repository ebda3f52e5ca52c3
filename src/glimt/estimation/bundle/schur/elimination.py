"""Eliminating the points by the Schur complement. equations.h has the notation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.bundle.schur.structure import REAL, Unknowns, Visibility, running_sums
from glimt.primitives.scan.offsets import offsets_of
from glimt.primitives.sort.radix_sort import sorted_by
from glimt.runtime.array import Array
from glimt.runtime.interchange import uploaded
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.source import struct_type

_FOLDER = "estimation/bundle/schur/"
_POINT_SUMS = {"STRANDS": 64, "TILE": 64}
_ELIMINATE = Kernel(
    _FOLDER + "eliminate_points.c",
    "eliminate_points",
    gpu={"TEAM_X": 64, "TILE": 64},
    cpu={"TILE": 1024},
)
_SOLVE = Kernel(
    _FOLDER + "solve_points.c", "solve_points", gpu={"TEAM_X": 64, **_POINT_SUMS}, cpu=_POINT_SUMS
)
_SUM_PHOTOS = Kernel(
    _FOLDER + "sum_photos.c", "sum_photos", gpu={"TEAM_X": 64, "STRANDS": 64}, cpu={"STRANDS": 64}
)
_LIST_PAIRS = Kernel(_FOLDER + "list_pairs.c", "list_pairs", gpu={"TEAM_X": 128, "TILE": 128})
_BLOCKS = Kernel(_FOLDER + "schur_blocks.c", "schur_blocks", gpu={"TEAM_X": 64, "BATCH": 32})
_BLOCK_ROWS = Kernel(_FOLDER + "schur_blocks.cpu.c", "schur_block_rows", gpu={"TEAM_X": 1})


class Elimination:
    """A residual's kernel fills `equations`. The methods give launches, to be run in order.

    Attributes
    ----------
    right_side, diagonal : of the reduced system, and of J'J, for each unknown
    photo_steps, point_steps
    """

    def __init__(
        self, seen: Visibility, unknowns: Unknowns, is_fixed_point: NDArray[np.bool_], rows: int
    ) -> None:
        self.seen, self.unknowns, self.device = seen, unknowns, seen.device
        self.defines: dict[str, Any] = {"REAL": REAL, "ROWS": rows, "BLOCK": unknowns.block}
        self.is_fixed = uploaded(self.device, is_fixed_point, np.uint8)
        equations, factor = (
            struct_type(_FOLDER + "equations.h", name, **self.defines)
            for name in ("Equations", "PointFactor")
        )
        self.equations = Array.empty(self.device, (seen.count,), equations)
        self._factors = Array.empty(self.device, (seen.points,), factor)
        self.point_steps = Array.empty(self.device, (seen.points, 3), REAL)
        self.photo_steps, self._sums, self._squares, self.right_side, self.diagonal = (
            Array.empty_together(
                self.device,
                *[((seen.photos * unknowns.block,), REAL)] * 3,
                *[((unknowns.count,), REAL)] * 2,
            )
        )
        self.gain_count = ceil_div(seen.points, _POINT_SUMS["TILE"])

    def reducing(self, damping: float) -> list[Launch]:
        """Factors the points' blocks, and makes `right_side` and `diagonal`."""
        seen, kernel = self.seen, _ELIMINATE.on(self.device, **self.defines)
        tiles = (ceil_div(seen.points, kernel["TILE"]),)
        arrays = self.equations, seen.tracks, self.is_fixed, self._factors, self.point_steps
        eliminating = kernel(tiles, *arrays, seen.points, damping)
        if not self.unknowns.count:
            return [eliminating]
        return [
            eliminating,
            self._summing_photos(None, self._squares),
            self.unknowns.folding(self._sums, self.right_side),
            self.unknowns.folding(self._squares, self.diagonal),
        ]

    def multiplying(self, vector: Array, product: Array) -> list[Launch]:
        """By the Schur complement, without forming it."""
        return [
            *self.substituting(vector, None),
            self._summing_photos(self.photo_steps, None),
            self.unknowns.folding(self._sums, product),
        ]

    def substituting(self, solution: Array, gains: Array | None) -> list[Launch]:
        """Makes both steps. The `gain_count` gains add up to the predicted fall in cost."""
        seen, kernel = self.seen, _SOLVE.on(self.device, **self.defines)
        inputs = self.equations, seen.tracks, seen.photo_of, self._factors, self.photo_steps
        return [
            self.unknowns.spreading(solution, self.photo_steps),
            kernel((self.gain_count,), *inputs, self.point_steps, gains, seen.points),
        ]

    def forming(
        self, partners: NDArray[np.int32] | None = None, *, is_diagonal: bool = False
    ) -> tuple[Launch, Array]:
        """A launch for H of schur_blocks.c, or only its diagonal blocks; and that array.

        With `partners`, a photo's row has only the blocks of those: itself and the earlier photos
        that share a point with it, in order, and then the count of photos as padding.
        """
        seen, block = self.seen, self.unknowns.block
        across = 1 if is_diagonal else seen.photos if partners is None else partners.shape[1]
        listed = None if partners is None else uploaded(self.device, partners)
        blocks = Array.empty(self.device, (seen.photos * block, across * block), REAL)
        inputs = self.equations, self._factors, seen.point_of
        by_photo = seen.by_photo, seen.photo_starts
        if self.device.traits.kind == "cpu":
            kernel, tracks = (
                _BLOCK_ROWS.on(self.device, **self.defines),
                (seen.photo_of, seen.tracks),
            )
            launch = kernel(
                (seen.photos,), *inputs, *tracks, *by_photo, listed, blocks, across, is_diagonal
            )
        else:
            pairs = (seen.by_photo, *by_photo) if is_diagonal else _pairs_by_block(seen, listed)
            kernel = _BLOCKS.on(self.device, **self.defines)
            launch = kernel((across, seen.photos), *inputs, *pairs, blocks, across)
        return launch, blocks

    def _summing_photos(self, steps: Array | None, squares: Array | None) -> Launch:
        seen, kernel = self.seen, _SUM_PHOTOS.on(self.device, **self.defines)
        inputs = self.equations, seen.by_photo, seen.photo_starts, seen.point_of, self.point_steps
        return kernel((seen.photos,), *inputs, steps, self._sums, squares)


def pair_counts(seen: Visibility) -> NDArray[np.int64]:
    """For each point, the pairs of its observations that add to the Schur complement."""
    return seen.track_lengths * (seen.track_lengths + 1) // 2


def _pairs_by_block(seen: Visibility, partners: Array | None) -> tuple[Array, Array, Array]:
    across = seen.photos if partners is None else partners.shape[1]
    device, firsts = seen.device, running_sums(pair_counts(seen))
    keys, later, earlier = (
        Array.empty(device, (int(firsts[-1]),), dtype) for dtype in (np.uint32, np.int32, np.int32)
    )
    counts = uploaded(device, np.zeros(seen.photos * across, np.int32))
    kernel = _LIST_PAIRS.on(device)
    inputs = seen.tracks, seen.point_of, seen.photo_of, uploaded(device, firsts)
    tiles = (ceil_div(seen.count, kernel["TILE"]),)
    kernel(tiles, *inputs, partners, keys, later, earlier, counts, seen.count, across).run()
    order = sorted_by(keys, seen.photos * across)
    return later[order], earlier[order], offsets_of(counts)[0]
