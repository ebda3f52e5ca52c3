"""Describing the caller's own keypoints."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.features.sift.description import DESCRIBED_FROM, describing
from glimt.features.sift.detection import (
    BLOCK,
    COUNTERS,
    FEATURES,
    POINT_FIELDS,
    POINT_SCALE,
    POINTS,
    orienting,
)
from glimt.features.sift.pyramid import Pyramid
from glimt.features.sift.results import KEYPOINT_FIELDS, Features
from glimt.features.sift.settings import SHIFTS
from glimt.features.sift.workspace import Workspace
from glimt.runtime.array import Array
from glimt.runtime.interchange import uploaded, view_of
from glimt.runtime.kernel import ceil_div

Columns = dict[str, NDArray[Any]]

MOST_KEYPOINTS = 1 << 28
_CELLS = 12  # a descriptor's side, in scales
_SMALLEST_SCALE = 0.01
_LARGEST_SCALE = 64  # in its octave's pixels; the sums in the kernels then keep their precision


def columns_of(keypoints: Any, rectangles: Any) -> Columns:
    """On the host, under the names of `Features`; rectangles also have a "size"."""
    if (keypoints is None) == (rectangles is None):
        raise TypeError("describe needs either keypoints or rectangles=, and not both")
    if isinstance(keypoints, Features):
        return _features_columns(keypoints)
    if rectangles is not None:
        corners = _rows("rectangles", rectangles, (4,), "(N, 4): left, top, right, bottom")
        size = corners[:, 2:] - corners[:, :2]
        _require("rectangles", (size > 0).all(axis=1), "must end right of and below its start")
        scale, angle = np.sqrt(size.prod(axis=1)) / _CELLS, np.zeros(len(size), np.float32)
        return {"xy": corners[:, :2] + size / 2, "scale": scale, "angle": angle, "size": size}
    form = "Features, (N, 3): x, y, scale, or (N, 4): x, y, scale, angle"
    rows = _rows("keypoints", keypoints, (3, 4), form)
    angles = {"angle": rows[:, 3]} if rows.shape[1] == 4 else {}
    return {"xy": rows[:, :2].copy(), "scale": rows[:, 2].copy(), **angles}


def _features_columns(features: Features) -> Columns:
    columns = {}
    for name, (dtype, shape) in KEYPOINT_FIELDS.items():
        if name in ("xy", "scale") or getattr(features, name) is not None:
            values = np.array(view_of(getattr(features, name), f"keypoints.{name}"), dtype)
            if values.shape != (wanted := (len(features), *shape)):
                raise ValueError(f"keypoints.{name} has shape {values.shape}; it must be {wanted}")
            columns[name] = values
    return columns


def _rows(name: str, given: Any, widths: tuple[int, ...], form: str) -> NDArray[np.float32]:
    view = view_of(given, name)
    if view.shape == (0,):
        return np.zeros((0, 4), np.float32)
    if view.ndim != 2 or view.shape[1] not in widths or len(view) > MOST_KEYPOINTS:
        raise ValueError(f"{name} has shape {view.shape}; it must be {form}")
    rows = np.array(view, np.float64)
    _require(name, (np.abs(rows) < 1e15).all(axis=1), "must be finite")
    return rows.astype(np.float32)


def _require(name: str, is_good: Any, rule: str) -> None:
    if not is_good.all():
        raise ValueError(f"{name}[{is_good.argmin()}] {rule}")


def described(workspace: Workspace, given: Columns, origin: str) -> tuple[Columns, Array]:
    """Every field of the keypoints, and their descriptors from the workspace's pyramid."""
    pyramid, device, count = workspace.pyramid, workspace.table.device, len(given["xy"])
    columns = {"response": np.zeros(count, np.float32), **given, **_placed(given, pyramid, origin)}
    counters = np.zeros(COUNTERS, np.int32)
    counters[[POINTS, FEATURES]] = count
    status = Array.from_host(device, counters)
    if "angle" in columns:
        columns["angle"] = _wrapped(columns["angle"])
    elif pyramid.settings.upright:
        columns["angle"] = np.zeros(count, np.float32)
    else:
        columns["angle"] = _strongest_angles(workspace, columns, status, origin)
    keypoints = {
        name: uploaded(device, columns[name])
        for name in (*DESCRIBED_FROM, "size")
        if name in columns
    }
    descriptors = Array.empty(device, (count, 128), pyramid.settings.dtype)
    describing(pyramid, workspace.table, status, keypoints, descriptors, origin).run()
    columns.pop("size", None)
    return columns, descriptors


def _placed(given: Columns, pyramid: Pyramid, origin: str) -> Columns:
    """The octave and layer of the level whose blur is nearest to each scale."""
    extent, settings = pyramid.extent, pyramid.settings
    name, layers = "rectangles" if "size" in given else "keypoints", settings.layers
    corner_xy = given["xy"] + (0.5 - SHIFTS[origin])
    is_inside = ((corner_xy >= 0) & (corner_xy <= (extent.width, extent.height))).all(axis=1)
    _require(name, is_inside, f"must be centred in the image of {extent.height} x {extent.width}")
    smallest, largest = (
        (given["size"].min(axis=1) / _CELLS, given["size"].max(axis=1) / _CELLS)
        if "size" in given
        else (given["scale"],) * 2
    )
    _require(name, smallest >= _SMALLEST_SCALE, f"must have a scale of {_SMALLEST_SCALE} or more")

    # Steps count the levels through all octaves. The bounds are float32, so that no machine's last
    # digit of a power can move a keypoint.
    last = extent.octaves * layers + 1
    powers = extent.first_octave + (np.arange(last) + 0.5) / layers
    steps = np.searchsorted(np.float32(settings.sigma * 2.0**powers), given["scale"])
    if "octave" in given and "layer" in given:  # as detection left them, if the scale still suits
        stored = (given["octave"].astype(int) - extent.first_octave) * layers + given["layer"]
        own_scale = settings.sigma * 2.0 ** (extent.first_octave + stored.clip(0, last) / layers)
        is_near = np.abs(np.log2(given["scale"] / own_scale)) * layers < 0.501
        steps = np.where(is_near, stored.clip(0, last), steps)
    index = ((steps - 1) // layers).clip(0, extent.octaves - 1)
    octave = (index + extent.first_octave).astype(np.int32)
    _require(
        name,
        np.ldexp(largest, -octave) <= _LARGEST_SCALE,
        f"is too large or too thin: a descriptor spans {_CELLS * _LARGEST_SCALE} pixels of its "
        f"octave at most, and the coarsest here is {extent.first_octave + extent.octaves - 1}",
    )
    return {"octave": octave, "layer": (steps - index * layers).astype(np.int32)}


def _wrapped(angles: NDArray[np.float32]) -> NDArray[np.float32]:
    _require("keypoints", np.isfinite(angles), "must have a finite angle")
    wrapped = (angles.astype(np.float64) % (2 * np.pi)).astype(np.float32)
    return np.where(wrapped < np.float32(2 * np.pi), wrapped, np.float32(0))


def _strongest_angles(
    workspace: Workspace, columns: Columns, status: Array, origin: str
) -> NDArray[np.float32]:
    """0 where there is no gradient."""
    pyramid, count, octave = workspace.pyramid, len(columns["xy"]), columns["octave"]
    first = pyramid.extent.first_octave
    first_pixel = np.float32(min(0, 2.0**first / 2 - 0.5) + SHIFTS[origin])
    pixel = np.rint(np.ldexp(columns["xy"] - first_pixel, -octave[:, None])).clip(0, None)
    x, y = pixel.astype(np.int64).T
    places = (octave.astype(np.int64) - first) << 56 | columns["layer"].astype(np.int64) << 48
    points = np.zeros((count, POINT_FIELDS), np.float32)
    points[:, POINT_SCALE] = np.ldexp(columns["scale"], -octave)
    places, keys = (places | y << 24 | x).view(np.uint64), np.arange(count, dtype=np.uint64)
    listed, found = (
        tuple(Array.from_host(status.device, values) for values in arrays)
        for arrays in (
            (points, places, keys, keys.astype(np.int32)),
            (
                np.zeros((1, count, 1), np.float32),
                np.zeros(count, np.int32),
                np.zeros((1, ceil_div(count, BLOCK)), np.int32),
            ),
        )
    )
    orienting((pyramid.values, workspace.table), listed, status, found).run()
    return found[0].numpy().ravel()
