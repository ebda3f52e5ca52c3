"""How far apart a cloud's points lie, with their neighbours and normals: `glimt neighbors`."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.io.clouds.files import cloud_writer, read_cloud, write_cloud
from glimt.io.clouds.text import write_rows
from glimt.runtime.device import Device
from glimt.runtime.discovery import with_float64
from glimt.runtime.interchange import asarray
from glimt.spatial.clouds.normals import estimate_normals
from glimt.spatial.kdtree.api import KDTree
from glimt.spatial.points import LARGEST_COORDINATE
from glimt.util.files import check_output, replacing
from glimt.util.stopwatch import Stopwatch

_PERCENTILES = {"min": 0, "p5": 5, "median": 50, "p95": 95, "max": 100}


def measure_spacing(
    cloud: Path,
    *,
    device: Device,
    stopwatch: Stopwatch,
    columns: str | None = None,
    k: int = 8,
    radius: float | None = None,
    out: Path | None = None,
    normals: Path | None = None,
    normal_k: int = 30,
) -> dict[str, Any]:
    """Statistics of the distances to each point's `k` neighbours, of which it is not one itself.

    The neighbours are written to `out`, and the cloud with its normals to `normals`.
    """
    _check_outputs(cloud, out, normals)
    reach = math.inf if radius is None else radius
    with stopwatch.stage("reading"):
        stored = read_cloud(cloud, columns=columns)
    usable = (np.abs(stored.points) <= LARGEST_COORDINATE[stored.points.dtype]).all(axis=1)
    if usable.sum() < 2:
        raise ValueError(f"{cloud} has {usable.sum()} finite points; neighbours need at least 2")
    if not usable.all():
        warnings.warn(f"{(~usable).sum():,} points are not finite, and are skipped", stacklevel=1)
    if normals is not None and stored.points.shape[1] != 3:
        raise ValueError(f"{cloud} is 2-D, and --normals needs x, y and z")
    k = min(k, int(usable.sum()) - 1)
    if stored.points.dtype == np.float64:
        device = with_float64(device)

    with stopwatch.stage("upload"):
        points = asarray(stored.points, device=device)
    with stopwatch.stage("build"):
        tree = KDTree(points, skip_invalid=True)
    with stopwatch.stage("query"):
        found = tree.query(points, k + 1)
        counts = None if radius is None else tree.count_radius(points, reach)
    with stopwatch.stage("download"):
        distances, indices = _without_self(*map(np.asarray, found))
        within = None if counts is None else counts.numpy()[usable] - 1
    repeats = (distances[:, 0] == 0) & (indices[:, 0] < np.arange(len(indices)))
    with stopwatch.stage("query"):
        apart = (
            _distinct_spacing(stored.points[usable & ~repeats], device) if repeats.any() else None
        )
    report = {
        "points": len(stored),
        "skipped": int((~usable).sum()),
        "duplicates": int(repeats.sum()),
        "extent": np.ptp(stored.points[usable], axis=0).tolist(),
        "k": k,
        "nearest": _statistics(distances[usable, 0]),
        "nearest_distinct": _statistics(apart),
        "kth_nearest": _statistics(distances[usable, -1]),
        "within_radius": _statistics(within),
        "device": str(device),
    }

    if normals is not None:
        with stopwatch.stage("normals"):
            fitted = estimate_normals(
                points, k=normal_k, radius=reach, viewpoint=stored.viewpoint, skip_invalid=True
            ).numpy()
        if lacking := int(np.isnan(fitted[usable, 0]).sum()):
            message = f"{lacking:,} normals are NaN, since their neighbours span no plane"
            warnings.warn(message, stacklevel=1)
        with stopwatch.stage("writing"):
            write_cloud(normals, stored, normals=fitted)
    if out is not None:
        if within is not None and within.max() > k:
            message = f"--radius holds up to {within.max():,} neighbours, but -k writes {k}"
            warnings.warn(message, stacklevel=1)
        with stopwatch.stage("writing"):
            beyond = distances > reach
            distances[beyond], indices[beyond] = np.inf, len(indices)
            _write_neighbors(out, distances, indices)
    return report


def _check_outputs(cloud: Path, out: Path | None, normals: Path | None) -> None:
    if out is not None and out.suffix.lower() not in (".npz", ".csv"):
        raise ValueError(f"--out {out} must end in .npz or .csv; for a cloud, use --normals")
    if normals is not None:
        cloud_writer(normals)
        if out is not None and out.resolve() == normals.resolve():
            raise ValueError(f"--out and --normals are both {out}: choose two names")
    for path in filter(None, (out, normals)):
        check_output(path, [cloud])


def _without_self(distances: NDArray[Any], indices: NDArray[Any]) -> list[NDArray[Any]]:
    """Among duplicates a point need not come first, or at all. Then the last one goes."""
    is_self = indices == np.arange(len(indices))[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)
    return [values[~is_self].reshape(len(values), -1) for values in (distances, indices)]


def _distinct_spacing(distinct: NDArray[Any], device: Device) -> NDArray[Any] | None:
    """Duplicates would hide a scan's real spacing behind zeros."""
    if len(distinct) < 2:
        return None
    return np.asarray(KDTree(distinct, device=device).query(distinct, 2)[0][:, 1])


def _statistics(values: NDArray[Any] | None) -> dict[str, float] | None:
    if values is None:
        return None
    marks = np.percentile(values, list(_PERCENTILES.values())).tolist()
    return dict(zip(_PERCENTILES, marks, strict=True), mean=float(values.mean(dtype=np.float64)))


def _write_neighbors(path: Path, distances: NDArray[Any], indices: NDArray[Any]) -> None:
    with replacing(path) as file:
        if path.suffix.lower() == ".npz":
            np.savez(file, distances=distances, indices=indices)
        else:
            found = np.isfinite(distances)
            fields = [("point", np.int32), ("neighbor", np.int32), ("distance", distances.dtype)]
            columns = np.nonzero(found)[0], indices[found], distances[found]
            write_rows(file, np.rec.fromarrays(columns, np.dtype(fields)), ",")
