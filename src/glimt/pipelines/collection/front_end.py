"""The front end of structure from motion: features, cameras and verified pairs, in a store.

    with open_front_end(FrontEndOptions(source=folder)) as front_end:
        front_end.extract()
        front_end.match(front_end.selected_pairs())
        ...                                # a mapper reads front_end.store,
        front_end.match(more_pairs)        # and may ask for more

Only a database needs pycolmap.
"""

import functools
import os
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glimt.io.colmap.database import Database
from glimt.io.colmap.library import sensor_width
from glimt.io.colmap.records import pair_ids
from glimt.io.fingerprints import Fingerprint, fingerprint_of
from glimt.io.pair_lists import read_pair_list
from glimt.pipelines.collection import resuming, retrieval
from glimt.pipelines.collection.blocks import Pace, Resident, match_in_blocks, resident_features
from glimt.pipelines.collection.cameras import CameraChooser
from glimt.pipelines.collection.executors import Executor, OneDevice
from glimt.pipelines.collection.extraction import Unreadable
from glimt.pipelines.collection.folders import Collection, find_photos
from glimt.pipelines.collection.frames import VideoFrames, keyframes_of
from glimt.pipelines.collection.masks import find_masks
from glimt.pipelines.collection.options import FrontEndOptions
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.selection import sequential_pairs
from glimt.pipelines.collection.store import MemoryStore, Store
from glimt.pipelines.collection.write_behind import Writer
from glimt.runtime.discovery import get_device, names_of_its_kind

_PHOTOS_UNWRITTEN = 64


@contextmanager
def open_front_end(options: FrontEndOptions, meter: Meter | None = None) -> Iterator["FrontEnd"]:
    """It holds the database, if there is one, and the device or the cluster."""
    meter = meter or Meter(None)
    with ExitStack() as stack:
        with meter.stage("start"):
            database, new_state = None, {}
            if options.database is not None:
                database = stack.enter_context(closing(Database(options.database)))
                stack.callback(_discard_if_empty, database)
                new_state = resuming.changed_settings(database, options)
            workers = stack.enter_context(ExitStack())
            executor = workers.enter_context(_executor_for(options, meter))
        yield FrontEnd(options, database, new_state, executor, workers, meter)


@contextmanager
def _executor_for(options: FrontEndOptions, meter: Meter) -> Iterator[Executor]:
    if options.workers is None and options.scheduler is None:
        yield OneDevice(get_device(options.device), meter, options.database is not None)
        return
    from glimt.pipelines.collection.cluster import connected

    named = None if options.device is None else str(options.device)
    devices: list[str | None] = [named]
    if options.scheduler is None:  # else the devices need not exist here
        device = get_device(named)
        if ":" not in (named or os.environ.get("GLIMT_DEVICE", "")):
            devices = [*names_of_its_kind(device)]
    with connected(options.scheduler, options.workers, devices, meter) as cluster:
        yield cluster


def _discard_if_empty(database: Database) -> None:
    if database.is_new and not database.photos():
        database.discard()


class FrontEnd:
    """Call `extract` once, which sets these, and then `match` as often as needed.

    Attributes
    ----------
    store : Store
    collection : Collection
        The photos' folder and names.
    ids : dict
        From the name of each photo that could be read to its image id, in name order.
    unreadable : dict
        From the others' names to the reasons.
    listed : list
        The pairs of names in the selection's file.
    new_photos, new_pairs : int
        Those that the store did not have already.
    """

    collection: Collection

    def __init__(
        self,
        options: FrontEndOptions,
        database: Database | None,
        new_state: dict[str, Any],
        executor: Executor,
        workers: ExitStack,
        meter: Meter,
    ) -> None:
        self.options, self.database, self.executor, self.meter = options, database, executor, meter
        self.store: Store = database or MemoryStore()
        self.ids: dict[str, int] = {}
        self.unreadable: dict[str, str] = {}
        self.new_photos = self.new_pairs = self._watermarked = 0
        self._new_state, self._workers = new_state, workers
        self._pace = Pace()
        self.listed: list[tuple[str, str]] = []

    def extract(self) -> None:
        """Features and cameras for the source's photos."""
        options, meter = self.options, self.meter
        collection = self._photos_of_source()
        with meter.stage("start"):
            if options.masks is not None:
                collection = collection._replace(masks=find_masks(options.masks, collection.names))
            self.collection = collection
            options.selection.methods_for(len(collection.names))  # may refuse so many
            if options.selection.pair_list is not None:
                self.listed = read_pair_list(options.selection.pair_list, collection.names)
            update = None
            if self.database is not None:
                state = self._new_state
                update = resuming.plan_update(
                    self.database, collection, state, options.update, meter
                )
        self._add_photos(update)
        stored = self.store.photos()
        self.ids = {name: stored[name].image_id for name in collection.names if name in stored}

    def selected_pairs(self) -> NDArray[np.int64]:
        """(P, 2) image ids, as the options' selection asks. Some may come twice."""
        selection, ids = self.options.selection, np.fromiter(self.ids.values(), np.int64)
        methods = selection.methods_for(len(self.collection.names))
        listed = [[self.ids[a], self.ids[b]] for a, b in self.listed if {a, b} <= self.ids.keys()]
        parts = [np.array(listed, np.int64).reshape(-1, 2)]
        if "exhaustive" in methods:
            parts.append(sequential_pairs(ids, len(ids)))
        if "sequential" in methods:
            parts.append(sequential_pairs(ids, selection.overlap))
        if "similar" in methods:
            # A frame's best partners are all its neighbours, which would leave no room for a loop.
            window = selection.overlap if self.options.from_video and "sequential" in methods else 1
            partners, _ = self.similar_photos(selection.candidates, window)
            rows, columns = np.nonzero(partners)
            parts.append(np.column_stack([ids[rows], partners[rows, columns]]))
        return np.concatenate(parts)

    def selection_record(self, methods: list[str] | None = None) -> list[object]:
        """The selection as a database records it. `methods` stand in for its own."""
        selection, listed = self.options.selection, zlib.crc32(ascii(self.listed).encode())
        methods = methods or selection.methods_for(len(self.collection.names))
        return [methods, selection.overlap, selection.candidates, listed]

    def similar_photos(
        self, count: int, window: int = 1
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each of `ids`, its likeliest partners' ids and their scores: see `retrieval`."""
        ids = np.fromiter(self.ids.values(), np.int64)
        return retrieval.similar_photos(self.store, ids, count, window, self.executor, self.meter)

    def similar_across(
        self, groups: NDArray[np.int64], count: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """As `similar_photos`, with partners from other groups only. `groups` has each photo's."""
        ids = np.fromiter(self.ids.values(), np.int64)
        return retrieval.similar_across(self.store, ids, groups, count, self.executor, self.meter)

    def match(self, pairs: ArrayLike) -> NDArray[np.int64]:
        """Match and verify those of (P, 2) image ids that the store lacks. Returns their ids."""
        store, options, meter = self.store, self.options, self.meter
        with meter.stage("choosing pairs"):
            ends = np.asarray(pairs, np.int64).reshape(-1, 2)
            missing = np.setdiff1d(pair_ids(ends[ends[:, 0] != ends[:, 1]]), store.pairs()[0])
        meter.start("Matching pairs", len(missing))
        if len(missing):
            photos, by_id = store.photos(), store.cameras()
            camera_of = {i: by_id[photos[name].camera_id] for name, i in self.ids.items()}
            most = options.for_photos.max_features
            self._watermarked += match_in_blocks(
                store,
                missing,
                camera_of,
                most,
                options.for_pairs,
                self.executor,
                meter,
                self._pace,
                self._resident,
            )
            self.new_pairs += len(missing)
        return missing

    def end_matching(self) -> None:
        """Frees the workers and the device's memory."""
        vars(self).pop("_resident", None)
        self._workers.close()
        if self._watermarked:
            warnings.warn(
                f"{self._watermarked:,} of the pairs match only in a caption, a watermark or "
                "something else that never moves, and do not count as verified",
                stacklevel=2,
            )

    @functools.cached_property
    def _resident(self) -> Resident | None:
        if self.database is not None or not isinstance(self.executor, OneDevice):
            return None
        with self.meter.stage("matching"):
            return resident_features(self.store, self.executor.device)

    def _photos_of_source(self) -> Collection:
        options = self.options
        if not options.from_video:
            with self.meter.stage("start"):
                return find_photos(options.source, options.database, options.masks)
        with self.meter.stage("saving frames"):
            video, step = options.source, options.frame_step
            earlier = self.store.state().get("video")
            fingerprint = fingerprint_of(video, earlier and Fingerprint(*earlier["fingerprint"]))
            is_same = earlier is not None and earlier["fingerprint"][1] == fingerprint.digest
            if self.database and earlier and not options.update:
                resuming.check_video(self.database, video, is_same, earlier["step"], step)
            known = earlier if earlier and is_same and earlier["step"] == step else {}
            device = options.local_device()
            if step is None:
                numbers = known.get("keyframes") or keyframes_of(video, device, self.meter)
            else:
                numbers = range(0, known["count"] * step if known else sys.maxsize, step)
            frames = VideoFrames(video, fingerprint, numbers, options.folder)
            collection = frames.save(options.update, device, self.meter)
        if not known:
            state = {"fingerprint": fingerprint, "step": step, "count": len(collection.names)}
            self._new_state["video"] = state | ({"keyframes": numbers} if step is None else {})
        return collection

    def _add_photos(self, update: resuming.Update | None) -> None:
        folder, settings, meter = self.collection.folder, self.options.for_photos, self.meter
        names = [name for name in self.collection.names if not (update and name in update.kept)]
        table = sensor_width if self.database and self.options.sensor_table else None
        chooser = CameraChooser(settings, table)
        meter.start("Finding features", len(names))
        with (
            Writer(self.store.add_photos, _PHOTOS_UNWRITTEN, meter) as writer,
            closing(
                self.executor.extract([*map(self.collection.file, names)], settings)
            ) as results,
        ):
            for result in results:
                if isinstance(result, Unreadable):
                    self.unreadable[result.name] = result.reason
                    warnings.warn(f"cannot read {result.name}: {result.reason}", stacklevel=3)
                else:
                    if update and not self.new_photos:  # now that the settings are seen to work
                        update.apply()
                    writer.put(chooser.with_camera(result))
                    self.new_photos += 1
                meter.advance(1)
        if not self.new_photos:
            if not (update and update.kept):
                reason = next(iter(self.unreadable.values()))
                raise ValueError(f"none of the photos in {folder} can be read: {reason}")
            update.apply()
        for doubt in chooser.doubts():
            warnings.warn(doubt, stacklevel=3)
