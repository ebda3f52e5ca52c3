"""`glimt colmap` from start to end: the front end into a database, a picture, and the mapper."""

import warnings
from pathlib import Path

import numpy as np

from glimt.io.colmap import version3
from glimt.io.colmap.records import pair_ids
from glimt.io.images.files import image_format
from glimt.pipelines.collection import resuming
from glimt.pipelines.collection.folders import PICTURE_ENDING
from glimt.pipelines.collection.front_end import FrontEnd, open_front_end
from glimt.pipelines.collection.options import FrontEndOptions
from glimt.pipelines.collection.progress import Meter, Progress
from glimt.pipelines.colmap.mapping import MAPPERS, check_models_folder, map_photos
from glimt.pipelines.colmap.report import CollectionReport, SparseModel
from glimt.pipelines.colmap.view_graph import ViewGraph
from glimt.util import arguments
from glimt.util.files import check_output

_READ_BY_COLMAP = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".tga"),
    *(".ppm", ".pgm", ".pbm", ".pnm"),
)


def build_database(
    options: FrontEndOptions,
    picture: Path | None,
    models: Path | None,
    mapper: str,
    export: Path | None,
    progress: Progress | None,
) -> CollectionReport:
    arguments.choice("mapper", mapper, MAPPERS)
    if models is None and mapper != MAPPERS[0]:
        raise ValueError(f"the mapper {mapper} needs a folder for its models: give one with --map")
    options.check_outputs([picture, models, export])
    if export is not None:
        version3.check_models([options.for_photos.camera_model])
        version3.check_target(export)
    if models is not None:
        check_models_folder(models)
    if picture is not None:
        _check_picture(picture, options.folder)
    meter = Meter(progress)
    with open_front_end(options, meter) as front_end:
        database = front_end.database
        assert database is not None
        front_end.extract()
        _note_foreign_formats(front_end)
        pairs = front_end.selected_pairs()
        with meter.stage("choosing pairs"):
            resuming.note_selection(database, front_end.selection_record())
            if options.update:
                resuming.forget_unselected_pairs(database, pair_ids(pairs))
        front_end.match(pairs)
        front_end.end_matching()

        folder = front_end.collection.folder
        with meter.stage("summary"):
            matched, inliers = database.pairs()
            graph = ViewGraph(front_end.ids, matched, inliers)
            if picture is not None:
                graph.draw(picture, folder)
        if export is not None:
            with meter.stage("database"):
                version3.write_copy(database, export)
        made: tuple[SparseModel, ...] = ()
        if models is not None:
            with meter.stage("mapping"):
                made = map_photos(front_end, models, mapper)
        with meter.stage("database"):
            features = database.feature_count()
            database.release()
        return CollectionReport(
            folder=folder,
            photos=len(front_end.ids),
            new_photos=front_end.new_photos,
            features=features,
            pairs=len(matched),
            new_pairs=front_end.new_pairs,
            verified_pairs=int(np.count_nonzero(inliers)),
            groups=graph.groups,
            isolated=graph.isolated,
            unreadable=front_end.unreadable,
            passed_over=front_end.collection.passed_over,
            models=made,
            device=front_end.executor.description,
            seconds=meter.seconds,
            background_seconds=dict(meter.background),
        )


def _note_foreign_formats(front_end: FrontEnd) -> None:
    foreign = [name for name in front_end.ids if not name.lower().endswith(_READ_BY_COLMAP)]
    if foreign and front_end.new_photos:
        warnings.warn(
            f"COLMAP cannot read the format of {foreign[0]}: it can place such photos, but neither "
            "take colours from them nor undistort them",
            stacklevel=4,
        )


def _check_picture(picture: Path, photos: Path) -> None:
    image_format(picture)
    check_output(picture, ())
    is_among_photos = any(
        place.is_relative_to(photos.resolve())
        for place in (picture.resolve(), picture.parent.resolve())
    )
    if is_among_photos and not picture.name.endswith(PICTURE_ENDING):
        raise ValueError(
            f"{picture} would count as one of the photos: put it elsewhere, or end its name "
            f"with {PICTURE_ENDING}"
        )
