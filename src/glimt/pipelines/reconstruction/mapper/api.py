"""The mapper's stages: a global start (Pan et al. 2024), and then a check of every photo."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from glimt.pipelines.reconstruction.mapper import adjustment, reasons, repair
from glimt.pipelines.reconstruction.mapper.adjustment import Terms, adjusted
from glimt.pipelines.reconstruction.mapper.correspondences import Correspondences
from glimt.pipelines.reconstruction.mapper.focal_lengths import calibrated
from glimt.pipelines.reconstruction.mapper.model import Model
from glimt.pipelines.reconstruction.mapper.panoramas import is_panorama
from glimt.pipelines.reconstruction.mapper.positions import positioned
from glimt.pipelines.reconstruction.mapper.rotations import averaged_rotations, largest_component
from glimt.pipelines.reconstruction.mapper.scene import Mapping, MatchedScene
from glimt.pipelines.reconstruction.mapper.tracks import Mask
from glimt.pipelines.reconstruction.mapper.triangulation import filtered, triangulated
from glimt.pipelines.reconstruction.mapper.view_graph import ViewGraph, view_graph
from glimt.runtime.device import Device
from glimt.runtime.discovery import with_float64
from glimt.util.stopwatch import Stopwatch

_MOST_STARTS = 4
_MOST_REPAIRS = 30


def map_scene(
    scene: MatchedScene,
    *,
    seed: int = 0,
    device: Device | str | None = None,
    on_stage: Callable[[str], None] | None = None,
) -> Mapping:
    """`on_stage` is told each stage's name as it starts. A stage may come several times."""
    if not len(scene.pairs):
        return reasons.mapping_of(scene, [], None, {})
    chosen = with_float64(device)
    with chosen.scope():
        mapper = _Mapper(scene, chosen, seed, on_stage)
        models = list(mapper.models())
        return reasons.mapping_of(scene, models, mapper.graph, mapper.stopwatch.seconds)


class _Mapper:
    def __init__(
        self, scene: MatchedScene, device: Device, seed: int, on_stage: Callable[[str], None] | None
    ) -> None:
        self.seed, self.stopwatch, self._on_stage = seed, Stopwatch(device), on_stage
        with self.stage("focal lengths"):
            self.inputs = Correspondences(scene, device)
            self.first_cameras = calibrated(self.inputs, seed)
            self.inputs.set_cameras(self.first_cameras)
        with self.stage("relative poses"):
            self.graph = view_graph(self.inputs, np.arange(len(scene.pairs)), seed)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        if self._on_stage:
            self._on_stage(name)
        with self.stopwatch.stage(name):
            yield

    def models(self) -> Iterator[Model]:
        """One for each connected part of the view graph, and for what those leave unplaced."""
        is_unplaced = np.ones(len(self.inputs.scene.names), bool)
        is_untried = is_unplaced.copy()
        while (photos := largest_component(self.graph, is_untried)).sum() >= 2:
            self.inputs.set_cameras(self.first_cameras)
            if is_panorama(self.inputs, self.graph.among(photos)):
                self.graph.has_parallax[photos[self.graph.photos[:, 0]]] = False
            start = self.started(photos)
            model = start and self.repaired(*start, is_unplaced)
            model = model and self.finished(model)
            if model is not None and self.is_leftover_pair(model, is_unplaced):
                model = None
            if model is not None:
                is_unplaced = is_unplaced & ~model.is_placed
                yield model
            has_gone_on = model is not None and (model.is_placed & photos).any()
            is_untried &= is_unplaced if has_gone_on else is_unplaced & ~photos

    def is_leftover_pair(self, model: Model, is_unplaced: Mask) -> bool:
        """Whether it is two photos that match an earlier model, and did not fit there.

        No third photo checks such a pair, and it often rests on repeated structure.
        """
        ends = self.graph.photos
        matches_earlier = model.is_placed[ends] & ~is_unplaced[ends[:, ::-1]]
        return bool(model.is_placed.sum() == 2 and matches_earlier.any())

    def started(self, photos: Mask) -> tuple[Model, ViewGraph, Terms] | None:
        """A first model, from a sample of the tracks; made anew if the cameras were far off."""
        inputs, graph, cameras = self.inputs, self.graph.among(photos), self.first_cameras
        for attempt in range(_MOST_STARTS):
            inputs.set_cameras(cameras)
            if attempt:
                with self.stage("relative poses"):
                    pairs = np.flatnonzero(photos[inputs.scene.pairs].all(axis=1))
                    graph = view_graph(inputs, pairs, self.seed)
            with self.stage("rotations"):
                graph = graph.among(largest_component(graph, photos))
                if not graph.has_parallax.any():
                    return None
                rotations, agreeing = averaged_rotations(graph, len(photos))
                agreeing = agreeing.among(largest_component(agreeing, photos))
            with self.stage("positions"):
                model = positioned(inputs, agreeing, rotations, self.seed)
            if model is None:
                return None
            with self.stage("adjustment"):
                model = adjusted(model, [()] * len(cameras), 8, 4, 1e-2)
                terms = adjustment.coarse_terms(model, 2)
                model = adjusted(model, terms, 2, 40, 1e-3)
            if not adjustment.changed_much(cameras, model):
                break
            cameras = list(model.cameras)
        return None if model is None else (model, graph, terms)

    def repaired(
        self, model: Model, graph: ViewGraph, terms: Terms, is_wanted: Mask
    ) -> Model | None:
        """With all its tracks, less the photos that do not fit, plus those that PnP places."""
        drops = np.zeros(len(is_wanted), int)
        for _ in range(_MOST_REPAIRS):
            with self.stage("triangulation"):
                model = triangulated(model, 6)
            with self.stage("adjustment"):
                model = filtered(adjusted(model, terms, 1, 6, 3e-3), 4)
            with self.stage("repair"):
                checked = repair.checked(model, graph)
                if checked is None:
                    return None
                drops += model.is_placed & ~checked.is_placed
                model = repair.with_more_photos(checked, is_wanted & (drops < 2), self.seed)
                if (model.is_placed == checked.is_placed).all():
                    break
        return checked

    def finished(self, model: Model) -> Model | None:
        with self.stage("triangulation"):
            model = triangulated(model, 4)
        with self.stage("adjustment"):
            terms = adjustment.final_terms(model, 1)
            # The longer a sequence, the less its cost shows a bend of the whole.
            tolerance = 3e-4 * min(300 / model.is_placed.sum(), 1) ** 2
            model = filtered(adjusted(model, terms, 1, 60, tolerance), 4)
        with self.stage("repair"):
            return repair.checked(model, None)
