"""The mapper's result, with the reason for each photo that is in no model."""

import numpy as np

from glimt.geometry.reconstruction import Reconstruction
from glimt.pipelines.reconstruction.mapper.model import Model
from glimt.pipelines.reconstruction.mapper.scene import Mapping, MatchedScene
from glimt.pipelines.reconstruction.mapper.view_graph import ViewGraph

_UNMATCHED = "it has too few matches with any other photo"
_NO_POSE = "its matches fit no camera motion: check its focal length and lens"
_NO_PARALLAX = "it shows no parallax with the photos that it matches"
_NO_FIT = "too few of its matches fit any one place among the others"
_FAILURES = {
    _UNMATCHED: "no two photos have enough matches: they need more overlap, and sharp texture",
    _NO_POSE: "the matches fit no camera motion: check the focal length and the lens",
    _NO_PARALLAX: "the photos show no parallax: move the camera between them, not only turn it",
    _NO_FIT: "too few matches have enough parallax and fit one scene: take more photos, all around",
}


def mapping_of(
    scene: MatchedScene, models: list[Model], graph: ViewGraph | None, timings: dict[str, float]
) -> Mapping:
    reasons = np.full(len(scene.names), _UNMATCHED, object)
    reasons[scene.pairs] = _NO_POSE
    if graph is not None:
        for model in models:  # if a model uses a photo's camera, that camera is not at fault
            shares_camera = np.isin(scene.camera_of, scene.camera_of[model.is_placed])
            reasons[shares_camera & (reasons == _NO_POSE)] = _NO_FIT
        reasons[graph.photos] = _NO_PARALLAX
        reasons[graph.photos[graph.has_parallax]] = _NO_FIT
    for model in models:
        reasons[model.is_placed] = None
    left_out = {name: why for name, why in zip(scene.names, reasons, strict=True) if why}
    failure = None
    if len(scene.names) < 2:
        failure = "a model needs at least two photos"
    elif not models:
        matched = [why for why in left_out.values() if why != _UNMATCHED] or [_UNMATCHED]
        failure = _FAILURES[max(matched, key=matched.count)]
    largest_first = sorted(models, key=lambda model: -model.is_placed.sum())
    found = [_without_unused_cameras(model.reconstruction()) for model in largest_first]
    return Mapping(models=found, left_out=left_out, failure=failure, timings=timings)


def _without_unused_cameras(model: Reconstruction) -> Reconstruction:
    return model if len(np.unique(model.camera_of)) == len(model.cameras) else model.select()
