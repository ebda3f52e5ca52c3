"""The mappers that `glimt colmap` can run. Each writes numbered models into an empty folder."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from glimt.io.colmap.database import Database
from glimt.io.colmap.library import pycolmap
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
