"""A model's world frame: z is up and, where GPS allows, x is east and y north, in metres.

The scene is levelled from its cameras, since the altitudes in EXIF can drift by a hundred metres.
GPS then gives only the scale, the heading and the place, by a robust similarity in the horizontal.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import geodesy, poses
from glimt.geometry.poses import Floats
from glimt.geometry.reconstruction import Reconstruction
from glimt.io.images.photo_tags import PhotoTags
from glimt.pipelines.reconstruction.report import Georeference
from glimt.pipelines.reconstruction.undistortion import upright_rotation

# How far from level each cue is expected to be.
_ROLL, _SLOPE, _PITCH = np.radians([1.5, 5, 30])
_ROLL_OUTLIER = np.radians(10)
_MANY_PHOTOS = 20  # the rolls of fewer can look like a tilt by chance
_REWEIGHTINGS = 10
_SAMPLED_OBSERVATIONS = 20_000

_FEWEST_FIXES = 3
_GPS_NOISE = 1.0  # metres; a better fit is luck, unless the photos are spread far beyond it
_LARGEST_MISFIT = 0.5  # the median error, as a share of the positions' spread
_LARGEST_SCALE_ERROR = 0.1
_TRIED_PAIRS = 64


class World(NamedTuple):
    matrix: Floats  # the similarity from the model's frame
    georeference: Georeference | None
    why_arbitrary: str | None  # the unit, if there is no georeference


def world_of(model: Reconstruction, tags: Sequence[PhotoTags]) -> World:
    """`tags` has each photo's."""
    turns = np.array([upright_rotation(each.orientation) for each in tags])
    rotations, centers = turns @ model.T_camera_world[:, :3, :3], model.centers
    distance = _viewing_distance(model, centers)
    located = [photo for photo, each in enumerate(tags) if each.position]
    reason = "too few of the photos have GPS" if located else "the photos have no GPS"
    up = _up(rotations, centers, distance)
    if len(located) >= _FEWEST_FIXES:
        fixes = np.array([tags[photo].position for photo in located])
        # Also try trusting fully that the cameras lie in a level plane, as in an aerial survey.
        ups = up, _up(rotations, centers, 0)
        first, second = (
            _georeferenced(_levelled(u, rotations), centers[located], fixes) for u in ups
        )
        world = second if _misfit(second) < _misfit(first) / 2 else first
        if world.georeference is not None:
            return world
        reason = str(world.why_arbitrary)
    level = _levelled(up, rotations) / distance
    return World(poses.from_parts(level, -level @ np.median(model.points, axis=0)), None, reason)


def _viewing_distance(model: Reconstruction, centers: Floats) -> float:
    some = slice(None, None, len(model.observed_xy) // _SAMPLED_OBSERVATIONS + 1)
    rays = model.points[model.observed_point[some]] - centers[model.observed_photo[some]]
    return float(np.median(poses.lengths(rays)))


def _up(rotations: Floats, centers: Floats, distance: float) -> Floats:
    """The direction that best agrees with three cues, from the strongest to the weakest.

    An upright photo's rows are level. Cameras that move far, for the `distance` of what they see,
    move on the level. And on average they look ahead, if they agree on what is up at all.
    """
    right, down, forward = rotations.swapaxes(0, 1)
    offsets = centers - centers.mean(axis=0)
    spread = offsets.T @ offsets / len(offsets)
    spread /= np.linalg.eigvalsh(spread)[-1] + distance**2 + 1e-300
    mean_up = -down.mean(axis=0)
    ahead = mean_up @ mean_up * np.eye(3) - np.outer(mean_up, mean_up)
    leaning = -(down + forward / 2)  # people look down more than up
    up, weights = mean_up, np.ones(len(right))
    if poses.lengths(mean_up) > 0.5:  # start without photos that are on their sides, untagged
        weights = np.maximum(-down @ mean_up, 0) ** 4
    for _ in range(_REWEIGHTINGS):
        rows = (right.T * weights) @ right / weights.sum()
        roll = max(_ROLL**2, np.linalg.eigvalsh(rows)[0]) * (1 + _MANY_PHOTOS / len(right))
        up = np.linalg.eigh(rows / roll + spread / _SLOPE**2 + ahead / _PITCH**2)[1][:, 0]
        weights = 1 / (1 + (right @ up / _ROLL_OUTLIER) ** 2) ** 2
    return np.asarray(up if weights @ (leaning @ up) >= 0 else -up)


def _levelled(up: Floats, rotations: Floats) -> Floats:
    """The rotation that takes `up` to z, and the first photo's right to x."""
    right, _, forward = rotations[0]
    y = np.cross(up, right) if abs(right @ up) < 0.9 else forward - up * (forward @ up)
    y /= poses.lengths(y)
    return np.array([np.cross(y, up), y, up])


def _georeferenced(level: Floats, centers: Floats, fixes: Floats) -> World:
    """Horizontal positions are complex numbers here, so a similarity is a product and a sum."""
    origin = geodesy.middle_of(fixes[:, :2])
    levelled = centers @ level.T
    source, target = levelled[:, :2] @ (1, 1j), geodesy.east_north(fixes[:, :2], origin) @ (1, 1j)
    spread = float(np.median(abs(target)))
    if spread < _GPS_NOISE or not np.ptp(levelled[:, :2], axis=0).any():
        return World(np.eye(4), None, "the photos' GPS positions are too close together")
    factor, shift = _similarity(source, target)
    error = float(np.median(abs(factor * source + shift - target)))
    # Two fixes always fit, and a receiver that repeats itself adds nothing.
    spare_fixes = len(np.unique(target)) - 2
    scale_error = max(error, _GPS_NOISE) / spread / np.sqrt(max(spare_fixes, 1e-9))
    if error > _LARGEST_MISFIT * spread or scale_error > _LARGEST_SCALE_ERROR:
        reason = (
            f"the photos' GPS positions are a median {error:.1f} m off, and only {spread:.1f} m "
            "from their middle"
        )
        return World(np.eye(4), None, reason)
    scale = abs(factor)
    turn = np.array([[factor.real, -factor.imag, 0], [factor.imag, factor.real, 0], [0, 0, scale]])
    heights = scale * levelled[:, 2]
    middle = np.median(heights)
    altitudes = (fixes[:, 2] - (heights - middle))[np.isfinite(fixes[:, 2])]
    georeference = Georeference(
        latitude=origin[0],
        longitude=origin[1],
        altitude=float(np.median(altitudes)) if len(altitudes) else None,
        photos=len(fixes),
        error=error,
    )
    matrix = poses.from_parts(turn @ level, np.array([shift.real, shift.imag, -middle]))
    return World(matrix, georeference, None)


def _similarity(source: NDArray[Any], target: NDArray[Any]) -> tuple[complex, complex]:
    """Least median of squares (Rousseeuw 1984) over some pairs, then Cauchy's reweighting."""
    first, second = np.random.default_rng(0).integers(len(source), size=(2, _TRIED_PAIRS))
    is_apart = source[first] != source[second]
    first, second = first[is_apart, None], second[is_apart, None]
    factors = (target[first] - target[second]) / (source[first] - source[second])
    tried = abs(factors * (source - source[first]) + target[first] - target)
    errors = tried[np.median(tried, axis=1).argmin()] if len(tried) else abs(target)
    for _ in range(_REWEIGHTINGS):
        weights = 1 / (1 + (errors / (3 * max(np.median(errors), _GPS_NOISE))) ** 2) ** 2
        a, b = (side - np.average(side, weights=weights) for side in (source, target))
        factor = np.vdot(a * weights, b) / np.vdot(a * weights, a)
        errors = abs(factor * a - b)
    return complex(factor), complex(np.average(target - factor * source, weights=weights))


def _misfit(world: World) -> float:
    return np.inf if world.georeference is None else world.georeference.error
