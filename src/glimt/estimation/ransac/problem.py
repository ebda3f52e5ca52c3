"""One call of a public estimator: its arguments, the float64 polish, and the verdict."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from glimt.estimation.ransac.engine import LEAST_EVIDENCE, Matched, Model, Ransac, Side, fit_type
from glimt.estimation.ransac.estimate import Estimate
from glimt.geometry.camera import Camera, camera_record
from glimt.geometry.poses import Floats
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import View, view_of
from glimt.spatial.points import FLOAT64, as_coordinates
from glimt.util import arguments

MOST_PAIRS = 1 << 24  # float32 then counts them exactly
_SEEN_BY_HOST = 2048  # pairs, for the checks of their layout


class Options(NamedTuple):
    threshold: float
    seed: int
    min_inliers: int
    max_iterations: int


def checked_options(
    threshold: float, seed: int, min_inliers: int, max_iterations: int, fewest: int
) -> Options:
    return Options(
        arguments.number("threshold", arguments.positive("threshold", threshold), 1e-100, 1e100),
        arguments.integer("seed", seed, 0),
        arguments.integer("min_inliers", min_inliers, fewest, (1 << 31) - 1),
        arguments.integer("max_iterations", max_iterations, 1, 1 << 28),
    )


@contextmanager
def problem_of(
    model: Model,
    points: dict[str, Any],
    options: Options,
    device: Device | str | None,
    stream: object,
    cameras: tuple[Camera, Camera] | None = None,
) -> Iterator["Problem"]:
    """`points` holds the sources and then the targets, under their arguments' names."""
    with Call(device, stream, *points.values()) as call:
        views = _checked_views(points, model)
        with Call(call.device if call.device.traits.float64 else "cpu", None) as worker:
            arrays = [as_coordinates(worker, view, FLOAT64) for view in views]
            yield Problem(
                model, arrays, options, None if call.returns_numpy else call.device, cameras
            )


class Problem:
    """The pairs on a device that has float64. The host sees a bounded sample of them at most."""

    def __init__(
        self,
        model: Model,
        points: list[Array],
        options: Options,
        home: Device | None,
        cameras: tuple[Camera, Camera] | None,
    ) -> None:
        self.model, self.options, self._home = model, options, home
        self._count, device = len(points[0]), points[0].device
        self.ransac = Ransac(device, options.seed, options.min_inliers)
        counts = Array.from_host(device, np.array([self._count], np.int32))
        records = cameras and np.stack([camera_record(camera, FLOAT64) for camera in cameras])
        lenses = None if records is None else Array.from_host(device, records)
        given = Matched(points[0], points[1], None, None, counts, lenses)
        self.sets, self._frames, precise = self.ransac.normalize(model, given, options.threshold)
        assert precise is not None
        self._precise = precise

    def solve(self) -> str | None:
        """Search, test and polish. Returns the reason not to trust the result, if there is one."""
        results = Array.empty(self.ransac.device, (1,), fit_type())
        fits = self.ransac.search(self.model, self.sets, self.options.max_iterations)
        self.ransac.significance(self.model, self.sets, fits, results)
        (best,) = self.fetch(results)
        self.polish(self.model, best)
        return self.objection(best, trusts_unanimity=True)

    def fetch(self, results: Array) -> np.ndarray:
        """Run what has been gathered, and get these results of it."""
        self.ransac.run(also=self.model.refiner(self.ransac.device, FLOAT64))
        self.frame, self.usable = self._frames.numpy()[0], int(self.sets.counts.numpy()[0])
        self.threshold = math.sqrt(self.frame["limit"])  # in normalized units, as `sample` is
        return results.numpy()

    def polish(self, model: Model, start: np.ndarray) -> None:
        """Refine a fit in float64, and make it the problem's `fit`."""
        device, real = self.ransac.device, fit_type(FLOAT64)
        fits, flags = Array.empty_together(device, ((1, 1), real), ((self._count,), np.uint8))
        starts = Array.from_host(device, np.array(start, real).reshape(1, 1))
        self.ransac.refine(model, self._precise, starts, fits, flags)
        self.ransac.run()
        self.fit, self._flags = fits.numpy()[0, 0], flags.part(0, flags.shape, bool)

    def sample(self) -> tuple[Floats, Floats, np.ndarray]:
        """Some of the usable pairs, normalized: sources, targets, and which of them are inliers."""
        step = self._count // _SEEN_BY_HOST + 1
        values = self._precise.values.numpy() if step == 1 else self._precise.values[..., ::step]
        pairs = np.asarray(values)[0, :, : -(-self._count // step)].T
        flags = self._flags[::step].numpy() if self.fit["inliers"] else np.zeros(len(pairs), bool)
        usable, width = np.isfinite(pairs[:, 0]), 2 if self.model.source == Side.PIXEL else 3
        return pairs[usable, :width], pairs[usable, width:], flags[usable]

    def objection(self, tested: np.ndarray, *, trusts_unanimity: bool = False) -> str | None:
        """Too few inliers, or no more than chance gives. Pairs that all agree may be trusted."""
        needed, distinct = (
            self.options.min_inliers,
            int(min(tested["distinct"], self.fit["inliers"])),
        )
        if self.usable < needed:
            return f"there are only {self.usable} pairs, and {needed} are needed"
        if distinct < needed:
            return f"only {distinct} distinct pairs agree, and {needed} are needed"
        is_trusted = trusts_unanimity and self.fit["inliers"] == self.usable
        if tested["evidence"] < LEAST_EVIDENCE and not is_trusted:
            return (
                f"the {distinct} distinct pairs of {self.usable} that agree could do so by chance"
            )
        return None

    @property
    def rms_error(self) -> float:
        """Of the inliers, in thresholds."""
        return math.sqrt(self.fit["squared_error"] / max(self.fit["inliers"], 1))

    def estimate(self, matrix: Floats, **more: Any) -> Estimate:
        rmse = self.rms_error * self.threshold / float(self.frame["scales"][1])
        return Estimate(True, matrix, self._at_home(self._flags), rmse, **more)

    def failure(self, reason: str, **more: Any) -> Estimate:
        return Estimate(
            False, None, self._at_home(np.zeros(self._count, bool)), None, reason, **more
        )

    def _at_home(self, flags: View) -> View:
        if isinstance(flags, Array) and flags.device is self._home:
            return flags
        values = np.asarray(flags)
        return values if self._home is None else Array.from_host(self._home, values)


def _checked_views(points: dict[str, Any], model: Model) -> list[View]:
    views = [view_of(given, name) for name, given in points.items()]
    for name, view, side in zip(points, views, (model.source, model.target), strict=True):
        width = 3 if side == Side.POINT else 2
        is_points = view.shape[1:] in ((width,), (1, width))  # the second is OpenCV's habit
        if not (is_points or view.shape == (0,)) or len(view) > MOST_PAIRS:
            raise ValueError(
                f"{name} has shape {view.shape}; it must be (N, {width}), N up to {MOST_PAIRS:,}"
            )
    if len(views[0]) != len(views[1]):
        first, second = points
        raise ValueError(
            f"{first} has {len(views[0])} points and {second} {len(views[1])}; they must pair up"
        )
    return views
