"""Whether photos were all taken from one spot.

Through a wrong focal length or lens, a camera that only turns looks like one that moves before a
plane. So the test is a rotation for each pair, with the focal length and the lens free.
"""

from collections.abc import Callable

import numpy as np

from glimt.geometry.poses import Floats, lengths
from glimt.pipelines.reconstruction.mapper.correspondences import Correspondences
from glimt.pipelines.reconstruction.mapper.view_graph import ViewGraph

_PAIRS, _MATCHES = 40, 32  # that are sampled
_GUESSED_ZOOM, _KNOWN_ZOOM = 1.3, 0.25  # how far off the logarithm of a focal length may be
_HOPELESS, _FITTING = 12, 1.5  # errors in pixels, before the `pixel_scale`
_MOST_STEPS, _NUDGE, _LEAST_GAIN = 12, 1e-6, 0.003  # of the fit; the gain is a share of its cost


def is_panorama(inputs: Correspondences, graph: ViewGraph) -> bool:
    scene = inputs.scene
    pairs = graph.pairs[np.linspace(0, len(graph.pairs) - 1, _PAIRS).astype(int)].tolist()
    matches = [inputs.matches_of(pair) for pair in pairs]
    ends = np.array([some[np.arange(_MATCHES) * len(some) // _MATCHES].T for some in matches])
    rays = np.nan_to_num(inputs.rays[ends.ravel()].numpy()).reshape(*ends.shape, 3)
    plane = rays[..., :2] / np.maximum(rays[..., 2:], 0.1, dtype=np.float64)
    pixels = inputs.records["fx"][scene.pairs[pairs, :1]] / inputs.pixel_scale

    def typical_errors(zoom: float, lens: float) -> Floats:
        return np.asarray(np.quantile(_residuals(plane, zoom, lens) * pixels, 0.7, axis=1))

    is_guess = any(scene.focal_source[c] == "guess" for c in scene.camera_of[scene.pairs[pairs, 0]])
    widest = _GUESSED_ZOOM if is_guess else _KNOWN_ZOOM
    zooms = np.linspace(-widest, widest, 11)[1:-1]
    errors = [np.median(typical_errors(zoom, 0)) for zoom in zooms]
    if min(errors) > _HOPELESS:
        return False
    start = np.array([zooms[np.argmin(errors)], 0])
    (zoom, _), fitted = _minimized(typical_errors, start, np.array([widest, 1]))
    # Under an infinite focal length a step along a wall looks like a turn, so reject that bound.
    return bool(zoom < 0.95 * widest and np.mean(fitted < _FITTING) > 0.92)


def _minimized(
    errors_at: Callable[[float, float], Floats], terms: Floats, bounds: Floats
) -> tuple[Floats, Floats]:
    """The terms within plus and minus `bounds`, and their errors: Gauss-Newton, with Cauchy's loss.

    Importing SciPy's optimizers would take ten times as long.
    """

    def cost(errors: Floats) -> float:
        return float(np.log1p(errors**2).sum())

    errors = errors_at(*terms)
    for _ in range(_MOST_STEPS):
        slopes = np.array([errors_at(*terms + d) - errors for d in _NUDGE * np.eye(2)]) / _NUDGE
        weights = 1 / np.hypot(1, errors)
        step = np.linalg.lstsq((slopes * weights).T, -errors * weights)[0]
        for share in 1, 0.3, 0.1:
            tried = np.clip(terms + share * step, -bounds, bounds)
            if cost(new := errors_at(*tried)) < (1 - _LEAST_GAIN) * cost(errors):
                terms, errors = tried, new
                break
        else:
            break
    return terms, errors


def _residuals(plane: Floats, zoom: float, lens: float) -> Floats:
    """The residuals of each pair's best rotation (Kabsch), for (pairs, 2, matches, 2) points.

    The points are at depth 1. `zoom` is the logarithm of a factor on the focal length, and `lens`
    is a radial distortion coefficient.
    """
    bent = plane * (1 + lens * np.vecdot(plane, plane)[..., None])
    rays = np.concatenate([bent, np.full((*plane.shape[:-1], 1), np.exp(zoom))], axis=-1)
    source, target = (rays / lengths(rays)[..., None]).swapaxes(0, 1)
    weights = np.ones(source.shape[:2])
    for _ in range(3):
        left, _, right = np.linalg.svd((source * weights[..., None]).mT @ target)
        residuals = lengths(source @ left @ right - target)
        weights = 1 / (residuals**2 + np.median(residuals, axis=1, keepdims=True) ** 2 + 1e-18)
    return np.asarray(residuals * np.exp(zoom))
