"""`glimt.scan`."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from glimt.image.rgbd import DEPTH_RANGE, checked_depth_range
from glimt.io.rgbd.sequences import RGBDSequence, read_rgbd
from glimt.pipelines.scanning.given_poses import poses_for
from glimt.pipelines.scanning.report import ScanReport
from glimt.pipelines.tracking.recording.feeding import Feed, Watcher
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.util.files import PathLike, path_or_none

T = TypeVar("T")
Progress = Callable[[str, int, int | None], None]


def scan(
    sequence: RGBDSequence | PathLike,
    *,
    out: PathLike | None = None,
    poses: Any = None,
    voxel_size: float = 0.01,
    truncation: float | None = None,
    depth_range: tuple[float, float] = DEPTH_RANGE,
    min_area: float | None = None,
    level: bool | None = None,
    odometry: Any = None,
    shrink: int | None = None,
    colmap: bool = False,
    save_map: bool = False,
    device: Device | str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> ScanReport:
    """Turn an RGB-D recording into a coloured mesh: track it, then fuse it at the final poses.

    A frame that is lost or damaged is left out, and the report says why.

    Parameters
    ----------
    sequence : RGBDSequence, str or path
        What `read_rgbd` gives or takes. Slice a sequence to choose frames.
    out : str or path, optional
        The folder for the files of ``glimt scan``, which appear whole or not at all.
    poses : str, path, Trajectory or (frames, 4, 4) array, optional
        Each frame's ``T_world_camera``, in place of tracking; NaN where unknown. A file is one that
        `read_trajectory` or `read_reconstruction` reads. For a slice, they may be those of the
        whole recording.
    voxel_size, truncation : float
        As in `TSDFVolume`.
    depth_range : (float, float)
        Depth outside it, in metres, is ignored.
    min_area : float, optional
        Smaller pieces, in square metres, are removed. By default about 0.2% of the surface, and
        five times that for pieces far from the rest.
    level : bool, optional
        Move the world so that z is up from the floor. By default only if the poses are tracked.
    odometry : optional
        As `poses`, but only to help the tracker. By default the recording's own.
    shrink : int, optional
        Track and fuse with the colour this many times smaller. By default only the large colour
        of a bag or a phone is shrunk.
    colmap, save_map : bool
        Whether `out` also gets the keyframes for splatting, and the tracker's map.
    device : Device or str, optional
    progress : callable, optional
        Called with a stage's name, the frames done, and their total.
    **options
        For a path, those of `read_rgbd`, such as ``camera=`` and ``depth_scale=``. And those of
        `RGBDTracker`, such as ``icp=False``.

    Raises
    ------
    ValueError
        If no motion can be tracked or no surface is found, with the cause.

    Examples
    --------
    >>> report = glimt.scan("kitchen.bag", out="kitchen")  # doctest: +SKIP
    >>> glimt.write_mesh("kitchen.glb", report.mesh)  # doctest: +SKIP
    """
    from glimt.pipelines.scanning.job import ScanOptions, scan_recording  # it loads Pillow

    if out is None and (colmap or save_map):
        raise ValueError(f"{'colmap' if colmap else 'save_map'}=True needs a folder: give out=")
    reading = {n: options.pop(n) for n in read_rgbd.__kwdefaults__ or () if n in options}
    if isinstance(sequence, RGBDSequence) and reading:
        raise TypeError(f"give {min(reading)}= to read_rgbd, or give scan the recording's path")
    recording = sequence if isinstance(sequence, RGBDSequence) else read_rgbd(sequence, **reading)
    chosen = ScanOptions(
        poses=None if poses is None else poses_for("poses", poses, recording),
        odometry=None if odometry is None else poses_for("odometry", odometry, recording),
        voxel_size=voxel_size,
        truncation=truncation,
        min_area=min_area,
        level=level,
        colmap=colmap,
        save_map=save_map,
        tracking=options | {"depth_range": checked_depth_range("depth_range", depth_range)},
        inputs=tuple(Path(p) for p in (poses, odometry) if isinstance(p, str | os.PathLike)),
    )
    feed = Feed(recording, get_device(device), _Callback(progress), shrink)
    return scan_recording(feed, path_or_none(out), chosen)[0]


class _Callback(Watcher):
    def __init__(self, progress: Progress | None) -> None:
        super().__init__()
        self._progress = progress

    def progress(
        self, items: Iterable[T], description: str, total: int | None = None
    ) -> Iterator[T]:
        for done, item in enumerate(items, start=1):
            yield item
            if self._progress is not None:
                self._progress(description, done, total)
