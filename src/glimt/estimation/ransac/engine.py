"""LO-RANSAC on the device, for many sets of matches at once. sets.h has the layouts.

Nothing here waits for the device: every round is launched, and a set that needs no more
hypotheses ends its teams at once.
"""

import functools
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, Variant, ceil_div, round_up, run_all
from glimt.runtime.source import struct_type
from glimt.util import arguments

BLOCK, KEPT = 128, 4
LEAST_EVIDENCE = 7.0  # bits: chance would give as much less than once in 100 tries
_FIRST_ROUND, _LARGEST_ROUND = KEPT * BLOCK, 1 << 17

_NORMALIZE = Kernel("estimation/ransac/normalize.c", "normalize_matches", gpu={"TEAM_X": 256})
_HYPOTHESES = Kernel("estimation/ransac/hypotheses.c", "make_hypotheses", gpu={"TEAM_X": BLOCK})
_REFINE = Kernel("estimation/ransac/refine.c", "refine_models", gpu={"TEAM_X": 64})
_OFF_PLANE = Kernel("estimation/ransac/off_plane.c", "list_off_plane", gpu={"TEAM_X": 256})
_SIGNIFICANCE = Kernel("estimation/ransac/significance.c", "test_significance", gpu={"TEAM_X": 256})


def fit_type(real: Any = np.float32) -> np.dtype[Any]:
    return struct_type("estimation/ransac/fits.h", "Fit", REAL=np.dtype(real))


class Side(IntEnum):
    """What one end of a match is, as in sets.h."""

    PIXEL = 0
    POINT = 1
    RAY = 2


class Model(NamedTuple):
    """A header in models/, and what its matches join."""

    name: str
    source: Side = Side.PIXEL
    target: Side = Side.PIXEL
    same_scale: bool = False  # its error, or the model itself, needs both sides in one unit
    farthest: int = 10**15  # times the points' spread; beyond it float32 cannot judge a match
    defines: tuple[tuple[str, int], ...] = ()

    @property
    def sides(self) -> dict[str, int]:
        return {"SOURCE": self.source, "TARGET": self.target}

    def variant(self, kernel: Kernel, device: Device, **more: Any) -> Variant:
        header = f"estimation/ransac/models/{self.name}.h"
        return kernel.on(device, header, **self.sides, **dict(self.defines), **more)

    def normalizer(self, device: Device, real: np.dtype[Any]) -> Variant:
        scaling = {"SAME_SCALE": self.same_scale, "FARTHEST": self.farthest}
        return _NORMALIZE.on(device, REAL=real, **self.sides, **scaling)

    def refiner(self, device: Device, real: np.dtype[Any]) -> Variant:
        return self.variant(_REFINE, device, REAL=real, STRANDS=64)

    def kernels(self, device: Device) -> list[Variant]:
        """Those of a public estimator's call, the slowest to compile first."""
        single, double = np.dtype(np.float32), np.dtype(np.float64)
        return [
            self.refiner(device, double),
            self.refiner(device, single),
            self.variant(_HYPOTHESES, device, BLOCK=BLOCK, FROM_PLANE=False),
            self.normalizer(device, double),
            self.variant(_SIGNIFICANCE, device),
        ]


class Sets(NamedTuple):
    values: Array  # (sets, rows, pitch)
    counts: Array  # (sets,) int32
    limits: Array  # (sets,): the squared inlier threshold, in normalized units


class Matched(NamedTuple):
    """Matches as they were given; normalize.c says how they are looked up."""

    sources: Array
    targets: Array
    ranges: Array | None
    indices: Array | None  # (sets, most, 2) int32
    counts: Array
    cameras: Array | None = None  # (sets, 2), in the points' precision


class Ransac:
    """Gathers launches, for `run` to compile side by side. The arrays are filled once it has."""

    def __init__(self, device: Device, seed: int, min_inliers: int) -> None:
        self.device, self.min_inliers = device, min_inliers
        self.launches: list[Launch] = []
        self._key = key_of(seed)

    def run(self, also: Variant | None = None) -> None:
        """A kernel that will be needed next can be compiled `also`."""
        run_all(self.launches, also)
        self.launches = []

    def normalize(
        self, model: Model, given: Matched, threshold: float
    ) -> tuple[Sets, Array, Sets | None]:
        """The sets in float32; the frames that undo that; and for float64 input, the sets in it."""
        real, count = given.sources.dtype, len(given.counts)
        most = len(given.sources) if given.indices is None else given.indices.shape[1]
        rows = sum(2 if side == Side.PIXEL else 3 for side in (model.source, model.target))
        shape = count, rows, round_up(max(most, 1), self.device.traits.vector)
        kinds = (shape, np.float32), ((count,), np.int32), ((count,), np.float32)
        frame = struct_type(_NORMALIZE.path, "Frame", REAL=real)
        *arrays, frames = Array.empty_together(self.device, *kinds, ((count,), frame))
        precise = Array.empty(self.device, shape, real) if real == np.float64 else None
        kernel = model.normalizer(self.device, real)
        outputs = *arrays, frames, precise
        self.launches.append(kernel((count,), *given, *outputs, most, shape[2], threshold))
        if precise is None:
            return Sets(*arrays), frames, None
        assert count == 1, "a frame starts with its limit, so one frame is a list of limits"
        return Sets(*arrays), frames, Sets(precise, given.counts, frames.part(0, (1,), real))

    def search(
        self,
        model: Model,
        sets: Sets,
        iterations: int,
        *,
        rivals: Array | None = None,
        planes: Array | None = None,
        drawn_from: Sets | None = None,
    ) -> Array:
        """The best fits, (sets, KEPT).

        With `rivals`, the fits of a more general model, it stops once this one cannot matter. With
        `planes`, homographies, it uses the model's FROM_PLANE solver. Samples come from
        `drawn_from`, by default `sets`. hypotheses.c has the details.
        """
        count, is_on_plane, drawn_from = len(sets.counts), drawn_from is None, drawn_from or sets
        rounds = [range(iterations)] if planes is not None else list(_rounds(iterations))
        most_blocks = ceil_div(max(map(len, rounds)), BLOCK)
        fits, hypotheses = Array.empty_together(
            self.device, ((count, KEPT), fit_type()), ((count, most_blocks), fit_type())
        )
        make = model.variant(_HYPOTHESES, self.device, BLOCK=BLOCK, FROM_PLANE=planes is not None)
        for numbers in rounds:
            grid = ceil_div(len(numbers), BLOCK), count
            arrays = *drawn_from, fits, rivals, planes, hypotheses
            draws = self._key, numbers.start, numbers.stop, self.min_inliers, is_on_plane
            self.launches.append(make(grid, *arrays, *drawn_from.values.shape[1:], *draws))
            self.refine(model, sets, hypotheses.part(0, grid[::-1]), fits, None, 0 in numbers)
        return fits

    def rough_search(self, model: Model, sets: Sets) -> Array:
        """One round with no refinement, for a caller that has its own: (sets, KEPT) hypotheses."""
        count, sizes = len(sets.counts), sets.values.shape[1:]
        hypotheses = Array.empty(self.device, (count, KEPT), fit_type())
        make = model.variant(_HYPOTHESES, self.device, BLOCK=BLOCK, FROM_PLANE=False)
        draws = self._key, 0, _FIRST_ROUND, self.min_inliers, True
        self.launches.append(make((KEPT, count), *sets, *[None] * 3, hypotheses, *sizes, *draws))
        return hypotheses

    def refine(
        self,
        model: Model,
        sets: Sets,
        starts: Array,
        fits: Array,
        flags: Array | None,
        is_first_round: bool = True,
    ) -> None:
        """In the sets' precision. `starts` and `fits` have a row for each set."""
        kernel = model.refiner(self.device, sets.values.dtype)
        sizes = *sets.values.shape[1:], starts.shape[1], is_first_round
        self.launches.append(kernel(fits.shape[::-1], *sets, starts, fits, flags, *sizes))

    def significance(self, model: Model, sets: Sets, fits: Array, results: Array) -> None:
        """Fills `results`, (sets,), with each set's best fit and the evidence for it."""
        kernel, pitch = model.variant(_SIGNIFICANCE, self.device), sets.values.shape[2]
        self.launches.append(kernel((1, len(fits)), *sets, fits, *[None] * 4, results, pitch))

    def search_epipolar(
        self, model: Model, sets: Sets, iterations: int, results: Array
    ) -> tuple[Array, Array]:
        """DEGENSAC: a dominant plane hides the matches that fix the epipoles, so it is sought too.

        Fills `results`, 3 * sets long: for each set the model's fit on all matches and on those off
        the plane, and then each set's homography. Returns the two searches' fits.
        """
        (count, rows, pitch), plane = sets.values.shape, Model("homography", *model[1:3])
        fits = self.search(model, sets, iterations)
        planes = self.search(plane, sets, ceil_div(iterations, 5), rivals=fits)  # smaller samples
        kinds = ((count, rows + 1, pitch), np.float32), ((count,), np.int32)
        off_plane = Array.empty_together(self.device, *kinds)
        list_off_plane = _OFF_PLANE.on(self.device, **model.sides)
        self.launches.append(list_off_plane((count,), *sets, planes, *off_plane, pitch))
        off, tries = Sets(off_plane[0], off_plane[1], sets.limits), ceil_div(iterations, 10)
        more = self.search(
            model, sets, min(tries, 8192), rivals=fits, planes=planes, drawn_from=off
        )
        test = model.variant(_SIGNIFICANCE, self.device)
        self.launches.append(
            test((2, count), *sets, fits, more, planes, *off_plane, results, pitch)
        )
        plane_results = results.part(2 * count * results.dtype.itemsize, (count,))
        self.significance(plane, sets, planes, plane_results)
        return fits, planes


def epipolar_results(results: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What `search_epipolar` filled: the fits on all matches, off the plane, and of the plane."""
    both, planes = np.split(results, [len(results) // 3 * 2])
    return both[::2], both[1::2], planes


def key_of(seed: int) -> int:
    """A user's seed, mixed so that near seeds draw unrelated samples."""
    return _mixed(arguments.integer("seed", seed, 0))


@functools.lru_cache(maxsize=16)
def _mixed(seed: int) -> int:
    return int(np.random.SeedSequence(seed).generate_state(1)[0])


def _rounds(most: int) -> Iterator[range]:
    tried = 0
    while tried < most:
        count = min(max(_FIRST_ROUND, 4 * tried), _LARGEST_ROUND, most - tried)
        yield range(tried, tried + count)
        tried += count
