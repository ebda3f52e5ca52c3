"""Whether inliers lie on a line, which leaves most models open."""

import math

import numpy as np

from glimt.geometry.poses import Floats, lengths

ON_A_LINE = "the pairs that agree lie on a line or in one spot"

_FEWEST_ON_A_LINE = 8
_TRIED = 24  # lines; one that holds half of the points is then missed once in 1,000 times
_FAR = 1e3  # as a last coordinate, it makes normalized points into nearly parallel rays


def is_collinear(points: Floats, width: float, *, centred: bool = True) -> bool:
    """Whether they stray from one line by less than `width` (RMS), or only one of many does not.

    Rays are not `centred`: theirs is a line in the image if they lie in one plane.
    """
    for _ in range(2 if len(points) >= 8 else 1):
        if len(points) < 3:
            return True
        offsets = points - points.mean(axis=0) * centred
        variances, axes = np.linalg.eigh(offsets.T @ offsets / len(points))
        across = len(variances) - (1 if centred else 2)
        if variances[:across].sum() <= max(width**2, 1e-6 * variances[-1] * centred):
            return True
        points = np.delete(points, lengths(offsets @ axes[:, :across]).argmax(), axis=0)
    return False


def is_line_and_chance(
    sources: Floats,
    targets: Floats,
    inliers: np.ndarray,
    width: float,
    threshold: float,
    *,
    free_pairs: int,
    error_dimensions: int = 1,
    centred: bool = True,
) -> bool:
    """Whether most inliers' sources lie on one line, and the other inliers could be chance.

    A line does not determine the model, which can then fit any `free_pairs` wrong pairs, and a
    search finds more. So the pairs off the line get a test of their own (Moisan and Stival 2004).
    """
    rays = np.column_stack([sources, np.full(len(sources), _FAR)]) if centred else sources
    line = _dominant_line(rays[inliers], width)
    if line is None:
        return False
    is_off = _distances(rays, line) > 2 * width
    count, fitting = int(is_off.sum()), int(inliers[is_off].sum())
    if fitting == count > 1:  # there is no wrong pair to choose from
        return False
    if fitting <= free_pairs:
        return True
    spread = math.sqrt(targets[is_off].var(axis=0).sum())
    log_chance = error_dimensions * math.log(threshold / max(spread, threshold))
    choices = math.comb(count, fitting) * math.comb(fitting, free_pairs)
    return math.log(choices) + (fitting - free_pairs) * log_chance > math.log(0.01)


def _dominant_line(rays: Floats, width: float) -> Floats | None:
    """Two orthonormal columns, whose plane holds over half of the rays; or None."""
    if len(rays) < _FEWEST_ON_A_LINE:
        return None
    some = rays[np.random.default_rng(0).permutation(len(rays))[: 2 * _TRIED]]
    tried = np.linalg.qr(np.stack([some, np.roll(some, 1, axis=0)], axis=-1)[:_TRIED])[0]
    near = _distances(some, tried) < width
    best = near[near.sum(axis=1).argmax()]
    if 2 * best.sum() <= len(some) or best.sum() < _FEWEST_ON_A_LINE:
        return None
    return np.linalg.svd(some[best], full_matrices=False)[2][:2].T


def _distances(rays: Floats, lines: Floats) -> Floats:
    return lengths(rays - rays @ lines @ lines.mT)
