"""Finding photos of another zoom among those that share a camera only because they lack EXIF.

The test is a short bundle adjustment in which each has its own focal length. The pairs' fundamental
matrices cannot decide it: on real photos of one camera, a tenth of them look like a zoom.
"""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.bundle.api import bundle_adjust
from glimt.geometry.reconstruction import Reconstruction
from glimt.pipelines.reconstruction.mapper.scene import Mapping, MatchedScene
from glimt.runtime.device import Device

_OBSERVATIONS_PER_PHOTO, _STEPS = 150, 10
_BETTER_FIT = 0.75  # of a photo's mean error
_OTHER_ZOOM = 0.04  # in the logarithm of the focal length
_WELL_MATCHED = 100  # inliers of a pair, with which both photos should be in one model
_FEW = 0.2  # of a camera's photos; if more disagree, it is not clear which are the odd ones
_CLEARLY_BETTER = 1.02
# At least one photo must gain so much. Any weakly constrained one gains up to a fifth.
_MUCH_BETTER = 1.25


def with_misfits_apart(
    scene: MatchedScene, mapping: Mapping, device: Device
) -> MatchedScene | None:
    """The scene with a camera of its own for each photo that disagrees; None if none does."""
    users = np.bincount(scene.camera_of, minlength=len(scene.cameras))
    is_assumed = (np.equal(scene.focal_source, "guess") & (users > 1))[scene.camera_of]
    if not (is_assumed.any() and mapping.models):
        return None
    place = {name: photo for photo, name in enumerate(scene.names)}
    model_of, is_odd = np.full(len(place), -1), np.zeros(len(place), bool)
    for number, model in enumerate(mapping.models):
        photos = np.array([place[name] for name in model.names or ()])
        model_of[photos] = number
        if is_assumed[photos].sum() > 2:
            is_odd[photos] = _zooms_apart(model, is_assumed[photos], device)
    ends = scene.pairs[[len(inliers) >= _WELL_MATCHED for inliers in scene.matches]]
    models = model_of[ends] % (len(mapping.models) + 1)  # those left out count as the last model
    is_odd[ends[models > models[:, ::-1]]] = True
    is_odd &= is_assumed
    if not is_odd.any():
        return None
    is_odd |= (np.bincount(scene.camera_of, is_odd, len(users)) > _FEW * users)[scene.camera_of]
    own = np.where(is_odd, len(users) + np.arange(len(place)), scene.camera_of)
    _, firsts, camera_of = np.unique(own, return_index=True, return_inverse=True)
    old = scene.camera_of[firsts].tolist()
    return dataclasses.replace(
        scene,
        cameras=[scene.cameras[camera] for camera in old],
        sizes=[scene.sizes[camera] for camera in old],
        focal_source=[scene.focal_source[camera] for camera in old],
        fixed=[scene.fixed[camera] for camera in old],
        camera_of=camera_of.astype(np.int32),
    )


def is_better(apart: Mapping, shared: Mapping, device: Device) -> bool:
    """By the photos in the largest model, and then by its observations that fit closely."""
    if not apart.models:
        return False
    new, old = apart.models[0], shared.models[0]
    if len(new.camera_of) != len(old.camera_of):
        return len(new.camera_of) > len(old.camera_of)
    errors = [model.reprojection_errors(device=device) for model in (new, old)]
    scale = 2 * np.median(errors[1]) + 1e-9
    # For each photo, so that one odd photo among hundreds counts.
    fits = [
        np.bincount(model.observed_photo, 1 / (1 + (each / scale) ** 2), len(model.camera_of))
        for model, each in zip((new, old), errors, strict=True)
    ]
    gains = np.log((fits[0] + 1) / (fits[1] + 1))
    is_better_overall = gains.sum() > np.log(_CLEARLY_BETTER) * np.sqrt(len(gains))
    return bool(is_better_overall and gains.max() > np.log(_MUCH_BETTER))


def observation_count(mapping: Mapping) -> int:
    return sum(len(model.observed_xy) for model in mapping.models)


def _zooms_apart(
    model: Reconstruction, is_assumed: NDArray[np.bool_], device: Device
) -> NDArray[np.bool_]:
    """The photos that fit much better with a focal length far from their camera's usual one."""
    count, long_enough = len(model.camera_of), np.flatnonzero(model.track_lengths >= 3)
    step = model.track_lengths[long_enough].sum() // (_OBSERVATIONS_PER_PHOTO * count) + 1
    sample = model.select(points=long_enough[::step])
    if not len(sample.points):
        return np.zeros(count, bool)
    own = dataclasses.replace(
        sample,
        cameras=[sample.cameras[camera] for camera in sample.camera_of],
        sizes=None,
        camera_of=np.arange(count, dtype=np.int32),
    )
    terms = [("focal",) if assumed else () for assumed in is_assumed]
    freed = bundle_adjust(own, refine=terms, max_iterations=_STEPS, device=device).reconstruction
    zooms = np.log([new.fx / old.fx for new, old in zip(freed.cameras, own.cameras, strict=True)])
    before, after = (
        np.bincount(each.observed_photo, each.reprojection_errors(device=device), count)
        for each in (own, freed)
    )
    is_apart = abs(zooms - np.median(zooms[is_assumed])) > _OTHER_ZOOM
    return np.asarray(is_apart & (after < _BETTER_FIT * before))
