"""`glimt.build_colmap_database`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from glimt.io.colmap.model.cameras import CameraModel
from glimt.pipelines.collection.selection import Pairing
from glimt.pipelines.colmap.report import CollectionReport
from glimt.runtime.device import Device
from glimt.util import arguments
from glimt.util.files import PathLike, path_or_none


def build_colmap_database(
    photos: PathLike,
    database: PathLike,
    *,
    pairs: Pairing = "auto",
    overlap: int = 10,
    candidates: int = 40,
    pair_list: PathLike | None = None,
    frame_step: int = 1,
    frames: PathLike | None = None,
    single_camera: bool = False,
    camera_model: CameraModel = "SIMPLE_RADIAL",
    masks: PathLike | None = None,
    max_features: int = 8192,
    max_size: int = 6400,
    contrast_threshold: float = 0.02,
    ratio: float = 0.8,
    threshold: float = 4.0,
    min_inliers: int = 15,
    seed: int = 0,
    update: bool = False,
    picture: PathLike | None = None,
    map: PathLike | None = None,
    mapper: Literal["incremental", "global", "glimt"] = "incremental",
    export_colmap3: PathLike | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    device: Device | str | None = None,
    progress: Callable[[str, int, int | None], None] | None = None,
) -> CollectionReport:
    """Find features in photos, match and verify them, and store all that for COLMAP's mapper.

    A database from an earlier call is continued: only new photos and pairs are worked on. An
    unreadable photo gives a warning, and is left out. It needs the extra ``colmap``.

    Parameters
    ----------
    photos : str or path
        A folder, which is searched with all below it, or a video.
    database : str or path
    pairs : str
        ``"exhaustive"``, ``"sequential"``, ``"similar"``, or several joined by ``+``. ``"auto"`` is
        exhaustive up to 300 photos, and ``"sequential+similar"`` beyond.
    overlap : int
        For ``"sequential"``: how many of the following photos each is matched with.
    candidates : int
        For ``"similar"``: how many partners a first pass over coarse features picks for each.
    pair_list : str or path, optional
        A text file that names two photos a line. With ``"auto"``, only these are matched.
    frame_step : int
        Of a video, take every so many frames.
    frames : str or path, optional
        Where those are saved; by default ``VIDEO-frames`` beside the database.
    single_camera : bool
        All photos of one size share a camera, as a video's frames always do. Otherwise those share
        one whose EXIF gives the same make, model, serial number and focal length.
    camera_model : str
        One of COLMAP's, such as ``"PINHOLE"`` or ``"OPENCV"``.
    masks : str or path, optional
        A folder with a mask for each photo, or one mask for all. Black is left out, as are a
        photo's own transparent pixels.
    max_features : int
        For each photo; the coarsest are kept.
    max_size : int
        The longer side of the finest octave that is searched. Photos up to half of it are doubled.
    contrast_threshold : float
        As in `SIFT`.
    ratio : float
        As in `match`.
    threshold : float
        The largest error of an inlier, in pixels.
    min_inliers : int
        The fewest that verify a pair.
    seed : int
    update : bool
        If settings or photos differ from the database's, redo or remove what that affects.
        Cameras that were edited in the database are kept.
    picture : str or path, optional
        Draw the match graph here.
    map : str or path, optional
        Run a mapper, and write its models to this folder.
    mapper : {"incremental", "global", "glimt"}
        One of pycolmap's two, or the far quicker one of `reconstruct`.
    export_colmap3 : str or path, optional
        Also write a copy here that COLMAP 3 can open. It replaces only an earlier such copy.
    workers : int, optional
        Start so many Dask workers here, with the GPUs dealt out among them (extra ``dask``). Each
        imports the calling script, which therefore needs ``if __name__ == "__main__":``.
    scheduler : str or distributed.Client, optional
        Use this Dask cluster. Its workers must see the photos at the same path.
    device : Device or str, optional
        By default ``GLIMT_DEVICE``, else the best one found; on a cluster, each worker's own.
    progress : callable, optional
        Called with a task's name, how much of it is done, and the total if that is known.

    Raises
    ------
    ValueError
        If the database is someone else's or in use, or its photos cannot be opened; or, without
        `update`, if it was made with other settings, or a photo in it has changed or gone. Nothing
        is changed then.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> scene = glimt.gaussian_blur(np.random.default_rng(0).integers(0, 256, (200, 300), "u1"), 2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     glimt.write_image(pathlib.Path(folder, "left.png"), scene[:, :220])
    ...     glimt.write_image(pathlib.Path(folder, "right.png"), scene[:, 80:])
    ...     glimt.build_colmap_database(folder, pathlib.Path(folder, "scene.db")).groups
    (('left.png', 'right.png'),)
    """
    # Imported here, to keep the other commands quick.
    from glimt.pipelines.collection.options import FrontEndOptions
    from glimt.pipelines.collection.selection import Selection
    from glimt.pipelines.collection.settings import PairSettings, PhotoSettings
    from glimt.pipelines.colmap.job import build_database

    options = FrontEndOptions(
        source=Path(photos),
        database=Path(database),
        for_photos=PhotoSettings(
            max_features=max_features,
            max_size=max_size,
            contrast_threshold=contrast_threshold,
            camera_model=camera_model,
            single_camera=single_camera,
        ),
        for_pairs=PairSettings(
            ratio=ratio, threshold=threshold, min_inliers=min_inliers, seed=seed
        ),
        selection=Selection(
            pairs=pairs, overlap=overlap, candidates=candidates, pair_list=path_or_none(pair_list)
        ),
        masks=path_or_none(masks),
        frame_step=arguments.integer("frame_step", frame_step, 1),
        frames=path_or_none(frames),
        update=update,
        workers=workers,
        scheduler=scheduler,
        device=device,
    )
    drawn, models, export = (path_or_none(path) for path in (picture, map, export_colmap3))
    return build_database(options, drawn, models, mapper, export, progress)
