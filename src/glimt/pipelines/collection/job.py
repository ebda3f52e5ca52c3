"""A run from start to end."""

import os
import warnings
from contextlib import ExitStack, closing

import numpy as np

from glimt.io.colmap.database import PAIR_BASE, Database, Extracted
from glimt.io.colmap.library import quiet
from glimt.io.colmap.records import READABLE_SUFFIXES
from glimt.io.pair_lists import read_pair_list
from glimt.pipelines.collection import resuming
from glimt.pipelines.collection.blocks import match_all
from glimt.pipelines.collection.first_pass import similar_pairs
from glimt.pipelines.collection.flow import Meter, Progress, Writer, short_turns
from glimt.pipelines.collection.folders import Collection, find_photos
from glimt.pipelines.collection.frames import export_frames
from glimt.pipelines.collection.graph import MatchGraph
from glimt.pipelines.collection.mapping import map_photos
from glimt.pipelines.collection.report import CollectionReport, SparseModel
from glimt.pipelines.collection.request import Request
from glimt.pipelines.collection.runners import OneDevice, Runner
from glimt.pipelines.collection.selection import pair_numbers
from glimt.pipelines.collection.tasks import Unreadable
from glimt.runtime.discovery import get_device, names_of_its_kind

_PHOTOS_UNWRITTEN = 64


def run(request: Request, progress: Progress | None) -> CollectionReport:
    meter = Meter(progress)
    with quiet(), ExitStack() as stack:
        with meter.stage("start"):
            # A cluster's devices need not exist here.
            device = get_device(request.device) if request.scheduler is None else None
            collection = (
                None if request.from_video else find_photos(request.source, request.database)
            )
            database = stack.enter_context(closing(Database(request.database)))
            stack.callback(_discard_if_empty, database)
            resuming.adopt_settings(database, request.for_photos, request.for_pairs, request.update)
        if collection is None:
            with meter.stage("saving frames"):
                collection = export_frames(request, database, device or get_device(), meter)
        with meter.stage("start"):
            methods = request.selection.methods_for(len(collection.names))
            pair_list = request.selection.pair_list
            listed = read_pair_list(pair_list, collection.names) if pair_list else []
            new_names = resuming.photos_to_add(database, collection, request.update, meter)

        with ExitStack() as working, short_turns():
            with meter.stage("start"):
                runner = _runner(request, meter, working)
            unreadable = _add_photos(request, collection, new_names, database, runner, meter)
            stored = database.photos()
            ids = {name: stored[name].image_id for name in collection.names if name in stored}
            if not ids:
                raise ValueError(f"none of the photos in {collection.folder} can be read")
            new_pairs = _add_pairs(request, methods, listed, ids, database, runner, meter)

        with meter.stage("summary"):
            numbers, inliers = database.pairs()
            graph = MatchGraph(
                ids, *np.divmod(numbers[inliers > 0], PAIR_BASE), inliers[inliers > 0]
            )
            if request.picture is not None:
                graph.draw(request.picture, collection.folder)
        models: tuple[SparseModel, ...] = ()
        if request.models is not None:
            with meter.stage("mapping"):
                seed = request.for_pairs.seed
                models = map_photos(database, collection.folder, request.models, seed, meter)
        with meter.stage("database"):
            features = database.feature_count()
            database.release()
        return CollectionReport(
            folder=collection.folder,
            photos=len(ids),
            new_photos=sum(name in ids for name in new_names),
            features=features,
            pairs=len(numbers),
            new_pairs=new_pairs,
            verified_pairs=int(np.count_nonzero(inliers)),
            groups=graph.groups,
            isolated=graph.isolated,
            unreadable=unreadable,
            passed_over=collection.passed_over,
            models=models,
            device=runner.description,
            seconds=meter.seconds,
            background_seconds=dict(meter.background),
        )


def _discard_if_empty(database: Database) -> None:
    if database.is_new and not database.photos():
        database.discard()


def _runner(request: Request, meter: Meter, stack: ExitStack) -> Runner:
    if request.workers is None and request.scheduler is None:
        return OneDevice(get_device(request.device), meter)
    from glimt.pipelines.collection.cluster import connected

    named = None if request.device is None else str(request.device)
    devices: list[str | None] = [named]
    if request.scheduler is None and ":" not in (named or os.environ.get("GLIMT_DEVICE", "")):
        devices = [*names_of_its_kind(get_device(named))]
    return stack.enter_context(connected(request.scheduler, request.workers, devices, meter))


def _add_photos(
    request: Request,
    collection: Collection,
    names: list[str],
    database: Database,
    runner: Runner,
    meter: Meter,
) -> dict[str, str]:
    """Returns those that cannot be read, with the reasons."""
    settings, unreadable, sizes = request.for_photos, {}, set()

    def write(photos: list[Extracted]) -> None:
        database.add_photos(photos, settings.camera_model, settings.single_camera)

    if foreign := [name for name in names if not name.lower().endswith(READABLE_SUFFIXES)]:
        warnings.warn(
            f"COLMAP cannot read the format of {foreign[0]}: it can place such photos, but neither "
            "take colours from them nor undistort them",
            stacklevel=4,
        )
    meter.start("Finding features", len(names))
    with (
        Writer(write, _PHOTOS_UNWRITTEN, meter) as writer,
        closing(runner.extract(collection.folder, names, settings)) as results,
    ):
        for result in results:
            if isinstance(result, Unreadable):
                unreadable[result.name] = result.reason
                warnings.warn(f"cannot read {result.name}: {result.reason}", stacklevel=4)
            else:
                writer.put(result)
                sizes.add(result.facts.size)
            meter.advance(1)
    if settings.single_camera and len(sizes) > 1:
        warnings.warn(
            f"the photos have {len(sizes)} sizes, so each size has a camera", stacklevel=4
        )
    return unreadable


def _add_pairs(
    request: Request,
    methods: frozenset[str],
    listed: list[tuple[str, str]],
    ids: dict[str, int],
    database: Database,
    runner: Runner,
    meter: Meter,
) -> int:
    selection, similar = request.selection, np.empty((0, 2), np.int64)
    if "similar" in methods and "exhaustive" not in methods:
        in_order = np.sort(np.fromiter(ids.values(), np.int64))
        # A frame's best partners are all its neighbours, which would leave no room for a loop.
        stretch = selection.overlap if request.from_video and "sequential" in methods else 1
        similar = similar_pairs(database, in_order, selection.candidates, stretch, runner, meter)
    with meter.stage("choosing pairs"):
        wanted = pair_numbers(selection, methods, ids, listed, similar)
        missing = np.setdiff1d(wanted, database.pairs()[0], assume_unique=True)
    meter.start("Matching pairs", len(missing))
    if len(missing):
        most = request.for_photos.max_features
        match_all(database, missing, most, request.for_pairs, runner, meter)
    return len(missing)
