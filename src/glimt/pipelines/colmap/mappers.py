"""The mappers that `glimt colmap` can run. Each writes numbered models into an empty folder."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from glimt.io.colmap.database import Database
from glimt.io.colmap.library import pycolmap
from glimt.io.colmap.records import image_ids
from glimt.pipelines.collection.front_end import FrontEnd


def incremental(front_end: FrontEnd, database: Database, folder: Path) -> None:
    """pycolmap's (Schonberger and Frahm 2016)."""
    colmap, meter, count = pycolmap(), front_end.meter, len(front_end.ids)
    meter.start("Mapping", count)
    options = colmap.IncrementalPipelineOptions(random_seed=front_end.options.for_pairs.seed)
    stop = colmap.CancellationToken()
    with ThreadPoolExecutor(1, "glimt-mapper") as pool:  # leaves this thread free for Ctrl-C
        try:
            pool.submit(
                colmap.incremental_mapping,
                database.real_path,
                front_end.collection.folder,
                folder,
                options,
                initial_image_pair_callback=lambda: meter.start("Mapping", count, 2),
                next_image_callback=lambda: meter.advance(1),
                cancellation_token=stop,
            ).result()
        finally:
            stop.cancel()


def glomap(front_end: FrontEnd, database: Database, folder: Path) -> None:
    """pycolmap's global one (Pan et al. 2024). It cannot be told to stop."""
    colmap = pycolmap()
    front_end.meter.start("Mapping", None)
    options = colmap.GlobalPipelineOptions(random_seed=front_end.options.for_pairs.seed)
    colmap.global_mapping(database.real_path, front_end.collection.folder, folder, options)


def glimt_mapper(front_end: FrontEnd, database: Database, folder: Path) -> None:
    """That of `glimt reconstruct`. Its models are upright, and placed by GPS where that serves."""
    from glimt.io.reconstructions.files import write_reconstruction
    from glimt.pipelines.collection.progress import Meter
    from glimt.pipelines.reconstruction import attempts, cameras, matching, photo_pass, world

    options, ids, collection = front_end.options, front_end.ids, front_end.collection
    meter = Meter(front_end.meter.progress)  # its stages are all within the job's "mapping"
    device = options.local_device()
    starts = cameras.cameras_of(
        database, ids, cameras.Calibration(), matching.edited_cameras(database)
    )
    matched = matching.scene_of(database, ids, image_ids(database.pairs()[0]), starts)
    mapping = attempts.best_mapping(*matched, options, device, meter)
    if mapping.failure:
        warnings.warn(mapping.failure, stacklevel=2)
    for number, model in enumerate(mapping.models):
        meter.start("Colouring points", len(model.camera_of))
        viewed = photo_pass.view_photos(model, collection, None, meter)
        upright = viewed.model.transformed(world.world_of(model, viewed.tags).matrix)
        write_reconstruction(folder / str(number), upright, device=device)
