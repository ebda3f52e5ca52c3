"""`glimt.reconstruct`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from glimt.geometry.camera import Camera
from glimt.io.colmap.model.cameras import CameraModel
from glimt.pipelines.collection.selection import Pairing
from glimt.pipelines.reconstruction.report import ReconstructionReport
from glimt.runtime.device import Device
from glimt.runtime.discovery import starting_cuda
from glimt.util.files import PathLike, path_or_none


def reconstruct(
    photos_or_video: PathLike,
    *,
    out: PathLike | None = None,
    undistort: bool = True,
    camera: Camera | PathLike | None = None,
    fix_camera: bool = False,
    single_camera: bool = False,
    camera_model: CameraModel = "SIMPLE_RADIAL",
    masks: PathLike | None = None,
    frame_step: int | None = None,
    frames: PathLike | None = None,
    pairs: Pairing = "auto",
    overlap: int = 10,
    candidates: int = 40,
    pair_list: PathLike | None = None,
    max_features: int = 8192,
    max_size: int = 6400,
    contrast_threshold: float = 0.02,
    ratio: float = 0.8,
    threshold: float = 4.0,
    min_inliers: int = 15,
    seed: int = 0,
    database: PathLike | None = None,
    update: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    device: Device | str | None = None,
    progress: Callable[[str, int, int | None], None] | None = None,
) -> ReconstructionReport:
    """Structure from motion: the poses of photos, their cameras, and a coloured cloud of points.

    Separate scenes become separate models, and a photo that fits none is left out with the reason.
    The same input gives the same models on one machine.

    Parameters
    ----------
    photos_or_video : str or path
        A folder, which is searched with all below it, or a video (extra ``video``).
    out : str or path, optional
        The folder for the results, which appear whole or not at all. It must be new, empty, or of
        an earlier call. Gaussian splatting and NeRF programs load it as it is.
    undistort : bool
        Whether `out` gets the undistorted copies and their model, which those programs need.
    camera : Camera, str or path, optional
        The camera of all photos as they are stored, or a calibration file. By default it comes from
        EXIF, or is found.
    fix_camera : bool
        Keep `camera` exactly; or, without one, the calibrated cameras in `database`.
    single_camera : bool
        All photos of one size share a camera, whatever their EXIF says.
    camera_model : str
        One of COLMAP's. ``"fisheye"`` is for action cameras and wider lenses.
    masks : str or path, optional
        A folder with a mask for each photo, or one mask for all. Black is left out, as are a
        photo's own transparent pixels.
    frame_step : int, optional
        Of a video, take every so many frames. By default sharp ones are chosen by their motion.
    frames : str or path, optional
        Where those are saved; by default in `out`, or beside `database`.
    pairs : str
        ``"auto"`` starts from each photo's best few partners, and adds pairs where the verified
        ones ask for them. The others are as in `build_colmap_database`.
    overlap, candidates, pair_list, max_features, max_size, contrast_threshold : optional
        As in `build_colmap_database`.
    ratio, threshold, min_inliers, seed : optional
        Likewise.
    database : str or path, optional
        Keep features and matches in this COLMAP database (extra ``colmap``), so that a later call
        works only on what is new. One that another program made is mapped, and left unchanged.
    update, workers, scheduler, device, progress : optional
        As in `build_colmap_database`.

    Raises
    ------
    ValueError
        If there is no model, with the cause: too few matches, no parallax, one photo.

    Examples
    --------
    >>> report = glimt.reconstruct("photos", out="scene")  # doctest: +SKIP
    >>> report.models[0].centers.shape  # doctest: +SKIP
    (11, 3)
    """
    # Imported here, to keep the other commands quick.
    from glimt.io.colmap.model.cameras import parameters_of
    from glimt.pipelines.collection.options import FrontEndOptions
    from glimt.pipelines.collection.selection import Selection
    from glimt.pipelines.collection.settings import PairSettings, PhotoSettings

    options = FrontEndOptions(
        source=Path(photos_or_video),
        database=path_or_none(database),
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
        frame_step=frame_step,
        frames=path_or_none(frames),
        update=update,
        sensor_table=False,  # so that a database changes nothing
        workers=workers,
        scheduler=scheduler,
        device=device,
    )
    parameters_of(options.for_photos.camera_model)  # refuses a model that glimt lacks
    if fix_camera and camera is None and database is None:
        raise ValueError("there is no camera to keep fixed: give its intrinsics or a camera file")
    size = None
    if isinstance(camera, str | os.PathLike):
        from glimt.pipelines.reconstruction.camera_file import read_camera

        camera, size = read_camera(Path(camera))
    with starting_cuda(device if scheduler is None else None):
        from glimt.pipelines.reconstruction.cameras import Calibration
        from glimt.pipelines.reconstruction.job import reconstruct_scene
    is_fisheye = "FISHEYE" in options.for_photos.camera_model
    calibration = Calibration(camera, size, bool(fix_camera), is_fisheye)
    return reconstruct_scene(options, calibration, path_or_none(out), undistort, progress)
