"""Matching many pairs of photos, and verifying each with its two-view geometry."""

import dataclasses
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.batches import batches
from glimt.estimation.ransac.engine import (
    LEAST_EVIDENCE,
    Matched,
    Model,
    Ransac,
    Side,
    epipolar_results,
    fit_type,
    key_of,
)
from glimt.estimation.ransac.models.fundamental import FUNDAMENTAL
from glimt.estimation.ransac.models.relative_pose import KINDS
from glimt.estimation.two_view.poses import relative_poses
from glimt.features.matching.nearest import send
from glimt.features.matching.pairs import checked_ranges, checked_tests, chunks_of, match_pairs
from glimt.geometry.camera import Camera, camera_records
from glimt.geometry.poses import Floats, cross_matrix
from glimt.runtime.array import Array
from glimt.runtime.copying import plain
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel
from glimt.runtime.source import struct_type
from glimt.util import arguments

_LIST = Kernel("estimation/two_view/list_inliers.c", "list_inliers", gpu={"TEAM_X": 256})
_VERDICT = struct_type(_LIST.path, "Verdict")
_ITERATIONS = 10_240
_CALIBRATED = 0.95  # of the inliers must fit the pose, as in COLMAP
_ON_RAYS = FUNDAMENTAL._replace(source=Side.RAY, target=Side.RAY)

CameraPair = tuple[Camera, Camera]

Kind = Literal["none", "general", "planar"]
_KINDS: tuple[Kind, ...] = ("none", "general", "planar")


@dataclass(frozen=True, eq=False, repr=False)
class TwoView:
    """The matches between two photos, and the geometry that they support.

    Attributes
    ----------
    matches : (M, 2) int32
        Into the first photo's features and into the second's.
    inliers : (K, 2) int32
        The matches that fit `F`, or `H` if there is no `F`; none if there is neither.
    kind : {"none", "general", "planar"}
        "planar" is a plane or a camera that only turned: `H` fits over 80% as many matches as `F`,
        or all the others that could be right lie within twice the threshold of it.
    F : (3, 3) float64 or None
        ``target @ F @ source == 0``. A planar pair has one only if matches off the plane fix it.
    H : (3, 3) float64 or None
        From source to target. A general pair has one if it shows a plane.
    T_target_source, alternative, motion
        As `find_relative_pose`'s matrix, alternative and kind. They need cameras that fit 95% of
        the inliers. Through a lens that distorts, `F` and `H` are those of undistorted pixels.
    rmse, distances
        The inliers' error in pixels; and, if asked for, each match's distance between descriptors.
    """

    matches: NDArray[np.int32]
    inliers: NDArray[np.int32]
    kind: Kind
    F: Floats | None
    H: Floats | None
    T_target_source: Floats | None = None
    alternative: Floats | None = None
    motion: Literal["general", "planar", "rotation"] | None = None
    rmse: float | None = None
    distances: NDArray[np.float32] | None = None

    @property
    def E(self) -> Floats | None:  # noqa: N802
        """The essential matrix; all zeros for a rotation."""
        pose = self.T_target_source
        return None if pose is None else cross_matrix(pose[:3, 3]) @ pose[:3, :3]

    def __repr__(self) -> str:
        return f"<TwoView: {self.kind}, {len(self.inliers)} inliers of {len(self.matches)}>"


class _Queued(NamedTuple):
    """A chunk's results on the device; list_inliers.c has the layouts."""

    verdicts: Array
    frames: Array
    fits: Array
    lists: Array


class _Downloaded(NamedTuple):
    verdicts: NDArray[np.void]
    frames: NDArray[np.void]
    fits: NDArray[np.void]
    lists: NDArray[np.int32]  # in memory that the next chunk will use
    distances: NDArray[np.float32] | None


def verify_pairs(
    descriptors: Array,
    xy: Array,
    ranges: NDArray[np.int32],
    *,
    cameras: Sequence[CameraPair | None] | None = None,
    ratio: float | None = 0.8,
    cross_check: bool = True,
    max_distance: float | None = None,
    threshold: float = 4.0,
    min_inliers: int = 15,
    seed: int = 0,
    with_distances: bool = False,
) -> list[TwoView]:
    """Match and verify each (a's start, a's count, b's start, b's count) of `ranges`.

    `xy` is (total, 2) float32, row for row with `descriptors`. A pair's result is the same on every
    device, whatever other pairs share the call. Device memory is bounded however many there are.
    `cameras` has the two of each pair, or None where they are not known.
    """
    checked_tests(ratio, cross_check, max_distance)
    threshold = max(arguments.positive("threshold", threshold, 1e9), 1e-9)
    min_inliers = arguments.integer("min_inliers", min_inliers, 4, 1 << 30)
    key_of(seed)
    ranges = checked_ranges(ranges, len(descriptors))
    if xy.shape != (len(descriptors), 2) or xy.dtype != np.float32:
        raise ValueError(f"xy is {xy.shape} {xy.dtype}; it must be ({len(descriptors)}, 2) float32")

    known = [None] * len(ranges) if cameras is None else list(cameras)
    device = xy.device

    def verified(chosen: NDArray[np.intp], model: Model) -> Iterator[TwoView]:
        downloaded, done = None, 0
        for chunk in chunks_of(device, ranges[chosen]):
            indices, distances, counts = match_pairs(
                descriptors, chunk, ratio=ratio, cross_check=cross_check, max_distance=max_distance
            )
            lenses = (
                [known[i] for i in chosen[done : done + len(chunk)]] if model is _ON_RAYS else []
            )
            records = Array.from_host(device, _records(lenses)) if lenses else None
            given = Matched(xy, xy, send(device, chunk), indices, counts, records)
            queued = _verify(Ransac(device, seed, min_inliers), model, given, threshold)
            if downloaded:  # while the device works
                yield from _unpacked(*downloaded, threshold)
            downloaded = _download(queued, distances if with_distances else None), lenses
            done += len(chunk)
            del queued
        if downloaded:
            yield from _unpacked(*downloaded, threshold)

    with device.scope():
        descriptors, xy = plain(descriptors), plain(xy)
        views: dict[int, TwoView] = {}
        for model, chosen in _by_model(known):
            views.update(zip(chosen.tolist(), verified(chosen, model), strict=True))
        return _with_poses(views, xy, ranges[:, ::2], known, threshold, seed)


def verify_matches(
    xy: Array,
    starts: NDArray[np.integer],
    matches: Sequence[NDArray[np.int32]],
    *,
    cameras: Sequence[CameraPair | None],
    threshold: float,
    min_inliers: int,
    seed: int,
) -> list[TwoView]:
    """As `verify_pairs`, for pairs that are matched already. `batches` has the arguments.

    Call it in the device's scope.
    """
    views: dict[int, TwoView] = {}
    for model, chosen in _by_model(cameras):
        records = _records([cameras[i] for i in chosen]) if model is _ON_RAYS else None
        for some, given in batches(xy, xy, starts[chosen], [matches[i] for i in chosen], records):
            queued = _verify(Ransac(xy.device, seed, min_inliers), model, given, threshold)
            lenses = [] if records is None else [cameras[i] for i in chosen[some]]
            found = _unpacked(_download(queued, None), lenses, threshold)
            views.update(zip(chosen[some].tolist(), found, strict=True))
    return _with_poses(views, xy, starts, cameras, threshold, seed)


def _by_model(known: Sequence[CameraPair | None]) -> Iterator[tuple[Model, NDArray[np.intp]]]:
    bends = np.array([bool(two) and any(map(bends_lines, two or ())) for two in known], bool)
    for model, mask in ((FUNDAMENTAL, ~bends), (_ON_RAYS, bends)):
        if mask.any():
            yield model, np.flatnonzero(mask)


def _with_poses(
    views: dict[int, TwoView],
    xy: Array,
    starts: NDArray[np.integer],
    known: Sequence[CameraPair | None],
    threshold: float,
    seed: int,
) -> list[TwoView]:
    posed = [i for i, two in enumerate(known) if two and views[i].kind != "none"]
    if posed:
        lists, records = [views[i].inliers for i in posed], _records([known[i] for i in posed])
        found = relative_poses(xy, starts[posed], lists, records, threshold=threshold, seed=seed)
        for i, (pose, alternative, kind, fitting, rmse) in zip(
            posed, zip(*found, strict=True), strict=True
        ):
            if fitting >= _CALIBRATED * len(views[i].inliers):
                views[i] = dataclasses.replace(
                    views[i],
                    T_target_source=pose,
                    alternative=None if np.isnan(alternative[0, 0]) else alternative,
                    motion=KINDS[kind],
                    rmse=float(rmse),
                )
    return [views[i] for i in range(len(known))]


def bends_lines(camera: Camera) -> bool:
    return camera.model == "fisheye" or bool(camera.distortion)


def _records(pairs: Sequence[CameraPair | None]) -> NDArray[np.void]:
    """(pairs, 2), with each distinct camera made once."""
    places: dict[Camera, int] = {}
    numbers = [[places.setdefault(camera, len(places)) for camera in two or ()] for two in pairs]
    return camera_records(list(places), np.float32).take(numbers)


def _verify(ransac: Ransac, model: Model, given: Matched, threshold: float) -> _Queued:
    assert given.indices is not None
    pairs, most, _ = given.indices.shape
    verdicts, fits, lists = Array.empty_together(
        ransac.device,
        ((pairs,), _VERDICT),
        ((3 * pairs,), fit_type()),
        ((2 * pairs * most,), np.int64),
    )
    sets, normalized, _ = ransac.normalize(model, given, threshold)
    ransac.search_epipolar(model, sets, _ITERATIONS, fits)
    matches = given.indices.part(0, (pairs, most), np.int64)
    sizes = most, sets.values.shape[2], ransac.min_inliers, LEAST_EVIDENCE
    list_inliers = _LIST.on(ransac.device, **model.sides)
    ransac.launches.append(list_inliers((pairs,), *sets, fits, matches, lists, verdicts, *sizes))
    ransac.run()
    return _Queued(verdicts, normalized, fits, lists)


class _PinnedBuffers(threading.local):
    """Pinned memory for the lists, which copy several times as fast into it."""

    def __init__(self) -> None:
        self.on: dict[Device, NDArray[np.uint8]] = {}


_pinned = _PinnedBuffers()


def _download(queued: _Queued, distances: Array | None) -> _Downloaded:
    device, verdicts = queued.lists.device, queued.verdicts.numpy()
    length = 2 * int(verdicts["matches"].sum())
    if device not in _pinned.on or len(_pinned.on[device]) < 8 * length:
        _pinned.on[device] = device.pinned_bytes(max(1 << 20, 8 << length.bit_length()))
    lists: NDArray[np.int32] = np.ndarray((length, 2), np.int32, _pinned.on[device])
    if length:
        device.download(lists, queued.lists.part(0, lists.shape, np.int32))
    longest = max(int(verdicts["matches"].max()), 1)
    near = None if distances is None else plain(distances[:, :longest]).numpy()
    return _Downloaded(verdicts, queued.frames.numpy(), queued.fits.numpy(), lists, near)


def _unpacked(
    downloaded: _Downloaded, lenses: Sequence[CameraPair | None], threshold: float
) -> Iterator[TwoView]:
    """`lenses` is empty unless the fits are between rays."""
    lists, start = downloaded.lists.copy(), 0
    epipolar, _, planes = epipolar_results(downloaded.fits)
    normalizing = frames.normalizing(downloaded.frames)
    if lenses:
        matrices = [[camera.matrix for camera in two or ()] for two in lenses]
        to_rays = np.linalg.inv(matrices).astype(np.float64)
        normalizing = to_rays[:, 0], to_rays[:, 1]
    fits = np.where(downloaded.verdicts["has_fundamental"], epipolar, planes)
    errors = threshold * np.sqrt(fits["squared_error"] / np.maximum(fits["inliers"], 1))
    columns = (
        downloaded.verdicts.tolist(),
        frames.fundamental_of(epipolar, *normalizing),
        frames.homography_of(planes, *normalizing),
        errors.tolist(),
    )
    for pair, (verdict, f, h, rmse) in enumerate(zip(*columns, strict=True)):
        kind, has_f, has_h, matched, fitted = verdict
        middle = start + matched
        yield TwoView(
            lists[start:middle],
            lists[middle : middle + fitted],
            _KINDS[kind],
            f if has_f else None,
            h if has_h else None,
            rmse=rmse if kind else None,
            distances=None
            if downloaded.distances is None
            else downloaded.distances[pair, :matched],
        )
        start = middle + matched
