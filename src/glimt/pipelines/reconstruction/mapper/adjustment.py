"""Bundle adjustment of a model, with those terms of its cameras free that the photos determine."""

from collections.abc import Sequence

import numpy as np

from glimt.estimation.bundle.api import Adjustment, bundle_adjust, camera_deviations
from glimt.geometry import poses
from glimt.geometry.camera import Camera
from glimt.pipelines.reconstruction.mapper.model import Model

Terms = list[tuple[str, ...]]  # for each camera, as `bundle_adjust` names them

_FEWEST_OBSERVATIONS = 60  # of a camera
_MOST_CAMERAS_TESTED = 12  # each term's deviation takes a solve
_SHARED_BY = 5  # photos, for the finer terms
_SAMPLED_OBSERVATIONS = 100_000  # enough to judge a camera
_NEEDED_IN_ORBIT = 0.75  # in an orbit, the finer terms must cut the cost to this share
_PARALLEL, _AIMED = np.cos(np.radians([4, 15]))

# The largest standard deviations with which terms are set free; the centre's is in focal lengths.
_COARSE = {"focal": 0.02, "k1": 0.02, "k2": 0.02}
_FINE = {"center": 0.002, "k2": 0.01}
_GUESSED = {"focal": 0.1}  # a guessed one is further off than that, and k1 would absorb its error


def adjusted(model: Model, terms: Terms, pixels: float, steps: int, tolerance: float) -> Model:
    """Under Cauchy's loss, whose scale is `pixels` times the `pixel_scale`.

    A camera that comes out implausible is held fixed, and the adjustment is run again.
    """
    moved = model.moved_to(_adjustment(model, terms, pixels, steps, tolerance).reconstruction)
    starts = model.inputs.scene.cameras
    has_diverged = [not _is_plausible(*two) for two in zip(moved.cameras, starts, strict=True)]
    if not any(diverged and free for diverged, free in zip(has_diverged, terms, strict=True)):
        return moved
    held = [() if diverged else free for diverged, free in zip(has_diverged, terms, strict=True)]
    return adjusted(model, held, pixels, steps, tolerance)


def _adjustment(
    model: Model, terms: Terms, pixels: float, steps: int, tolerance: float
) -> Adjustment:
    return bundle_adjust(
        model.reconstruction(),
        loss_scale=pixels * model.inputs.pixel_scale,
        refine=terms,
        max_iterations=steps,
        tolerance=tolerance,
        device=model.inputs.device,
    )


def coarse_terms(model: Model, pixels: float) -> Terms:
    """The focal length and the lens."""
    scene, wanted = model.inputs.scene, []
    seen = np.bincount(scene.camera_of, model.tracks.photo_counts, len(model.cameras))
    is_parallel = _are_parallel(model)
    for index, camera in enumerate(model.cameras):
        # Parallel views cannot tell a focal length from a depth, whatever noise seems to say.
        is_held = scene.focal_source[index] != "guess" and is_parallel
        terms = ("focal", "k1", "k2") if camera.model == "fisheye" else ("focal", "k1")
        is_refined = not scene.fixed[index] and seen[index] >= _FEWEST_OBSERVATIONS
        wanted.append(terms[is_held:] if is_refined else ())
    return _determined(model, [()] * len(wanted), wanted, _COARSE, pixels)


def final_terms(model: Model, pixels: float) -> Terms:
    """Also the principal point and k2 of cameras that many photos share."""
    sample = model.thinned(max(_SAMPLED_OBSERVATIONS, 300 * int(model.is_placed.sum())))
    coarse = coarse_terms(sample, pixels)
    users = np.bincount(model.inputs.scene.camera_of[model.is_placed], minlength=len(coarse))
    is_shared = (users >= _SHARED_BY) & (not _are_parallel(model))
    wanted = [
        tuple(term for term in _FINE if shared and "k1" in free and term not in free)
        for shared, free in zip(is_shared, coarse, strict=True)
    ]
    fine = _determined(sample, coarse, wanted, _FINE, pixels)
    if fine != coarse and _is_orbit(sample):
        # There a shifted principal point acts almost as a turn of every camera, and moves no point.
        plain = _adjustment(sample, coarse, pixels, 4, 3e-3)
        finer = _adjustment(sample.moved_to(plain.reconstruction), fine, pixels, 4, 3e-3)
        return fine if finer.cost < _NEEDED_IN_ORBIT * plain.cost else coarse
    return fine


def _determined(
    model: Model, free: Terms, wanted: Terms, limits: dict[str, float], pixels: float
) -> Terms:
    """`free`, and those of `wanted` whose standard deviations are within the `limits`."""
    both = [old + new for old, new in zip(free, wanted, strict=True)]
    tested = np.flatnonzero([bool(terms) for terms in wanted])
    if not 0 < len(tested) <= _MOST_CAMERAS_TESTED:
        return both
    deviations = camera_deviations(
        model.reconstruction(),
        loss_scale=pixels * model.inputs.pixel_scale,
        refine=both,
        cameras=tested,
        device=model.inputs.device,
    )
    for camera in tested.tolist():
        own = deviations[camera]
        own["center"] = max(own.get("cx", 0), own.get("cy", 0)) / model.cameras[camera].fx
        most = limits | _GUESSED if model.inputs.scene.focal_source[camera] == "guess" else limits
        both[camera] = free[camera] + tuple(t for t in wanted[camera] if own[t] < most[t])
    return both


def _are_parallel(model: Model) -> bool:
    axes = model.poses[model.is_placed, 2, :3]
    usual = np.median(axes, axis=0)
    return bool(np.mean(axes @ usual > _PARALLEL * max(np.linalg.norm(usual), 0.99)) > 0.9)


def _is_orbit(model: Model) -> bool:
    """Whether the photos look at one object, from all around it.

    Views across a courtyard also meet at one spot, but what they show is far beyond it.
    """
    inverse = poses.inverse(model.poses[model.is_placed])
    axes, centres = inverse[:, :3, 2], inverse[:, :3, 3]
    across = np.eye(3) - axes[:, :, None] * axes[:, None]
    focus = np.linalg.lstsq(across.sum(axis=0), np.einsum("nij,nj->i", across, centres))[0]
    distances = poses.lengths(focus - centres)
    are_aimed = np.mean(np.vecdot(focus - centres, axes) > _AIMED * distances) > 0.75
    are_around = poses.lengths(axes.mean(axis=0)) < 0.8
    is_filled = np.quantile(poses.lengths(model.points - focus), 0.1) < np.median(distances) / 2
    return bool(are_aimed and are_around and is_filled)


def _is_plausible(camera: Camera, start: Camera) -> bool:
    return 0.1 < camera.fx / start.fx < 10 and max(map(abs, camera.distortion), default=0) < 3


def changed_much(before: Sequence[Camera], model: Model) -> bool:
    """Whether the rays of a tenth of the photos turned so far that they need new poses."""
    scene, turns = model.inputs.scene, []
    for old, new, (height, width) in zip(before, model.cameras, scene.sizes, strict=True):
        xy = np.array([(0.7, 0.7), (0.95, 0.95)]) * (width, height)
        middle, corner = np.arccos(new.rays(xy)[:, 2]) / np.arccos(old.rays(xy)[:, 2])
        turns.append(not (abs(middle - 1) < 0.05 and abs(corner / middle - 1) < 0.03))
    return bool(np.mean(np.array(turns)[scene.camera_of[model.is_placed]]) > 0.1)
