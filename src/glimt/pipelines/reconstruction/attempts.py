"""Running the mapper, and running it again where its result shows the cameras to be misjudged.

A strong lens bends the epipolar lines, so pairs that were verified without it have lost the matches
near the edges. And photos that share a camera only because they lack EXIF may differ in zoom.
"""

import dataclasses
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.two_view.verification import bends_lines, verify_matches
from glimt.geometry.camera import Camera
from glimt.pipelines.collection import watermarks
from glimt.pipelines.collection.options import FrontEndOptions
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.settings import PairSettings
from glimt.pipelines.reconstruction import sharing
from glimt.pipelines.reconstruction.mapper.api import map_scene
from glimt.pipelines.reconstruction.mapper.scene import Mapping, MatchedScene
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.util.groups import spans_of

_STRONG_LENS = 0.05  # distortion near a corner, as a share of the distance from the middle
_WORTH_REMAPPING = 1.03  # times the inliers


def best_mapping(
    scene: MatchedScene,
    unverified: Sequence[NDArray[np.int32]],
    options: FrontEndOptions,
    device: Device,
    meter: Meter,
) -> Mapping:
    """`unverified` has all the matches of each of the scene's pairs."""

    def mapped(scene: MatchedScene) -> Mapping:
        start = time.perf_counter()
        mapping = map_scene(
            scene,
            seed=options.for_pairs.seed,
            device=device,
            on_stage=lambda stage: meter.start(f"Mapping: {stage}", None),
        )
        for stage, seconds in mapping.timings.items():
            meter.add(stage, seconds)
        meter.add("start", time.perf_counter() - start - sum(mapping.timings.values()))
        return mapping

    def through_lenses(scene: MatchedScene) -> MatchedScene:
        meter.start("Verifying pairs again", None)
        with meter.stage("matching"):
            return _verified_again(scene, unverified, options.for_pairs, device)

    if any(_has_known_distortion(scene)):
        scene = through_lenses(scene)
    mapping = mapped(scene)

    if not options.for_photos.single_camera:
        with meter.stage("summary"):
            apart = sharing.with_misfits_apart(scene, mapping, device)
        if apart is not None and sharing.is_better(second := mapped(apart), mapping, device):
            scene, mapping = apart, second

    if (with_lenses := _with_strong_lenses(scene, mapping)) is not None:
        with_lenses = through_lenses(with_lenses)
        if _count(with_lenses.matches) > _WORTH_REMAPPING * _count(scene.matches):
            mapping = max(mapping, mapped(with_lenses), key=sharing.observation_count)
    return mapping


def _has_known_distortion(scene: MatchedScene) -> list[bool]:
    """For each camera, whether it was given with a lens that distorts."""
    sources = zip(scene.cameras, scene.focal_source, strict=True)
    return [source == "given" and bends_lines(camera) for camera, source in sources]


def _with_strong_lenses(scene: MatchedScene, mapping: Mapping) -> MatchedScene | None:
    """With the cameras that the mapper found, if it did not know before that one of them bends."""
    place = {name: photo for photo, name in enumerate(scene.names)}
    found = {
        int(scene.camera_of[place[name]]): model.cameras[camera]
        for model in reversed(mapping.models)
        for name, camera in zip(model.names or (), model.camera_of, strict=True)
    }
    was_known = _has_known_distortion(scene)
    if not any(_is_strong(c, scene.sizes[i]) and not was_known[i] for i, c in found.items()):
        return None
    return dataclasses.replace(
        scene,
        cameras=[found.get(i, camera) for i, camera in enumerate(scene.cameras)],
        focal_source=["given" if i in found else old for i, old in enumerate(scene.focal_source)],
    )


def _is_strong(camera: Camera, size: tuple[int, int]) -> bool:
    corner = 0.45 * np.array(size[::-1])
    straight = camera.unproject(np.add(corner, (camera.cx, camera.cy)), 1)[:2] * (
        camera.fx,
        camera.fy,
    )
    return not np.linalg.norm(straight - corner) <= _STRONG_LENS * np.linalg.norm(corner)  # or NaN


def _verified_again(
    scene: MatchedScene,
    unverified: Sequence[NDArray[np.int32]],
    settings: PairSettings,
    device: Device,
) -> MatchedScene:
    """Through the scene's cameras. A pair keeps its old inliers if it would have fewer."""
    xy = np.concatenate(scene.keypoints)
    spans = spans_of([len(keypoints) for keypoints in scene.keypoints])[scene.pairs]
    ends = scene.camera_of[scene.pairs]
    lenses = [(scene.cameras[first], scene.cameras[second]) for first, second in ends.tolist()]
    with Call(device, None) as call:
        views = verify_matches(
            call.input(xy), spans[..., 0], unverified, cameras=lenses, **settings.of_ransac
        )
    watermarked = watermarks.clean_lists(views, xy, spans, np.array(scene.sizes)[ends])
    matches = [
        old if pair in watermarked or len(old) > len(view.inliers) else view.inliers
        for pair, (old, view) in enumerate(zip(scene.matches, views, strict=True))
    ]
    return dataclasses.replace(scene, matches=matches)


def _count(lists: Sequence[NDArray[np.int32]]) -> int:
    return sum(map(len, lists))
