"""Bundle adjustment, from a model on the host to a model on the host, and triangulation.

The BAL problems take the squared loss, with each photo's focal length, k1 and k2 free. Ceres runs
through pycolmap on all cores, and both stop when a step gains under a millionth of the cost. Ceres
is timed on its solve alone. The made-up scenes have half a pixel of noise, 5% of wrong
observations, and one camera whose focal length starts 3% off.
"""

import functools
import tempfile
import time
import weakref
from contextlib import contextmanager
from unittest import mock

import cv2
import numpy as np

import glimt
from benchmarks.features import data_folder
from benchmarks.timing import Case, Contender
from glimt.util.threads import cores
from tests import scenes

TOLERANCE = 1e-6


def solved_by_ceres(model):
    """Its final cost, and the seconds that it took."""
    import pycolmap

    with tempfile.TemporaryDirectory() as folder:
        glimt.write_reconstruction(folder, model)
        theirs = pycolmap.Reconstruction(folder)
    assert {camera.model.name for camera in theirs.cameras.values()} == {"RADIAL"}
    options = pycolmap.BundleAdjustmentOptions(print_summary=False)
    options.ceres.solver_options.function_tolerance = TOLERANCE
    options.ceres.solver_options.num_threads = cores()
    options.ceres.min_num_residuals_for_cpu_multi_threading = 0
    config = pycolmap.BundleAdjustmentConfig()
    for photo in theirs.images:
        config.add_image(photo)
    config.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    adjuster = pycolmap.create_default_ceres_bundle_adjuster(options, config, theirs)
    start = time.perf_counter()
    summary = adjuster.solve()
    return summary.ceres_summary.final_cost, time.perf_counter() - start


def bal(devices, name):
    model = scenes.read_bal(data_folder() / "bal" / f"problem-{name}-pre.txt")

    def check(result):
        assert result.converged
        assert result.cost < 1.001 * scenes.BAL_COSTS[name]

    options = {"loss": "squared", "refine": ("focal", "k1", "k2"), "tolerance": TOLERANCE}
    for device in devices:
        run = functools.partial(glimt.bundle_adjust, model, device=device, **options)
        yield Contender(f"glimt {device}", run, check)
    costs, seconds = zip(*(solved_by_ceres(model) for _ in range(3)), strict=True)
    assert max(costs) < 1.001 * scenes.BAL_COSTS[name]
    yield "pycolmap", 1e3 * np.median(seconds)


@functools.lru_cache(maxsize=1)
def made_up(photos, points, spread=None):
    """A start with ten observations a point, and the cost of the truth, which a fit must beat."""
    rng = np.random.default_rng(0)
    truth = scenes.with_noise(scenes.orbit(rng, photos, points, 10, spread=spread), rng, 0.5, 0.05)
    cost = np.log1p(truth.reprojection_errors() ** 2).sum() / 2
    return scenes.perturbed(truth, rng, focal=1.03), cost


def check_adjusted(result, true_cost):
    assert result.converged
    assert result.cost < true_cost
    assert abs(result.reconstruction.cameras[0].fx / scenes.CAMERAS["simple radial"].fx - 1) < 1e-3


def steps(devices):
    """The whole call over its steps, so with its share of the set-up."""
    model, true_cost = made_up(300, 100_000)
    for device in devices:
        run = functools.partial(glimt.bundle_adjust, model, device=device)
        check = functools.partial(check_adjusted, true_cost=true_cost)
        yield Contender(f"glimt {device}", run, check, items=run().iterations)


@contextmanager
def watching_memory(device):
    """Gives the bytes that are allocated on the device, after every change."""
    held, allocate = [0], device.allocate

    def counted(nbytes):
        buffer = allocate(nbytes)
        held.append(held[-1] + nbytes)
        weakref.finalize(buffer, lambda: held.append(held[-1] - nbytes))
        return buffer

    with mock.patch.object(device, "allocate", counted):
        yield held


@functools.cache
def largest_run(device):
    model, true_cost = made_up(10_000, 5_000_000, spread=500)
    with watching_memory(device) as held:
        start = time.perf_counter()
        result = glimt.bundle_adjust(model, tolerance=1e-4, device=device)
        seconds = time.perf_counter() - start
    check_adjusted(result, true_cost)
    return {"s": seconds, "GB": max(held) / 1e9}


def largest(devices, unit):
    for device in devices:
        if device.traits.kind == "gpu":
            yield f"glimt {device}", largest_run(device)[unit]


def triangulation(devices):
    rng, camera = np.random.default_rng(0), scenes.CAMERAS["pinhole"]
    transforms = scenes.orbit(rng, 12, 1).T_camera_world[:2]
    points = rng.uniform(-1, 1, (100_000, 3))
    xy = camera.project(points @ transforms[:, :3, :3].mT + transforms[:, None, :3, 3])
    xy += rng.normal(0, 0.5, xy.shape)

    def check(found):
        assert np.median(np.linalg.norm(found - points, axis=1)) < 0.02

    def with_opencv():
        found = cv2.triangulatePoints(*(camera.matrix @ transforms[:, :3]), *xy.mT)
        return (found[:3] / found[3]).T

    for device in devices:
        run = functools.partial(glimt.triangulate, xy, transforms, camera, device=device)
        yield Contender(f"glimt {device}", run, check)
    yield Contender("OpenCV", with_opencv, check)


CASES = [
    *(
        Case(
            f"Bundle adjustment, {title}", "ms", functools.partial(bal, name=name), needs_data=True
        )
        for title, name in (("Ladybug-49", "49-7776"), ("Trafalgar-39", "39-18060"))
    ),
    Case("Bundle adjustment, a step: 300 photos, a million observations", "ms", steps),
    *(
        Case(
            "Bundle adjustment, 10,000 photos, 50 million observations",
            unit,
            functools.partial(largest, unit=unit),
        )
        for unit in ("s", "GB")
    ),
    Case("Triangulate 100,000 points from two views", "ms", triangulation),
]
