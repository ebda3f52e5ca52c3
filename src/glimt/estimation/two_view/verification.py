"""Matching many pairs of photos, and verifying each with its two-view geometry."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.ransac import frames
from glimt.estimation.ransac.engine import (
    LEAST_EVIDENCE,
    Matched,
    Ransac,
    epipolar_results,
    fit_type,
    key_of,
)
from glimt.estimation.ransac.models.fundamental import FUNDAMENTAL
from glimt.features.matching.nearest import send
from glimt.features.matching.pairs import checked_ranges, checked_tests, chunks_of, match_pairs
from glimt.geometry.projective import Floats
from glimt.runtime.array import Array
from glimt.runtime.copying import plain
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel
from glimt.runtime.source import struct_type
from glimt.util import arguments

_LIST = Kernel("estimation/two_view/list_inliers.c", "list_inliers", gpu={"TEAM_X": 256})
_VERDICT = struct_type(_LIST.path, "Verdict")
_ITERATIONS = 10_240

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
    """

    matches: NDArray[np.int32]
    inliers: NDArray[np.int32]
    kind: Kind
    F: Floats | None
    H: Floats | None

    def __repr__(self) -> str:
        return f"<TwoView: {self.kind}, {len(self.inliers)} inliers of {len(self.matches)}>"


class _Queued(NamedTuple):
    """A chunk's results on the device; list_inliers.c has the layouts."""

    verdicts: Array
    frames: Array
    fits: Array
    lists: Array


class _Arrived(NamedTuple):
    verdicts: NDArray[np.void]
    frames: NDArray[np.void]
    fits: NDArray[np.void]
    lists: NDArray[np.int32]  # in memory that the next chunk will use


def verify_pairs(
    descriptors: Array,
    xy: Array,
    ranges: NDArray[np.int32],
    *,
    ratio: float | None = 0.8,
    cross_check: bool = True,
    max_distance: float | None = None,
    threshold: float = 4.0,
    min_inliers: int = 15,
    seed: int = 0,
) -> list[TwoView]:
    """Match and verify each (a's start, a's count, b's start, b's count) of `ranges`.

    `xy` is (total, 2) float32, row for row with `descriptors`. A pair's result is the same on every
    device, whatever other pairs share the call. Device memory is bounded however many there are.
    """
    checked_tests(ratio, cross_check, max_distance)
    threshold = max(arguments.positive("threshold", threshold, 1e9), 1e-9)
    min_inliers = arguments.integer("min_inliers", min_inliers, 4, 1 << 30)
    key_of(seed)
    ranges = checked_ranges(ranges, len(descriptors))
    if xy.shape != (len(descriptors), 2) or xy.dtype != np.float32:
        raise ValueError(f"xy is {xy.shape} {xy.dtype}; it must be ({len(descriptors)}, 2) float32")

    def queue(chunk: NDArray[np.int32]) -> _Queued:
        indices, _, counts = match_pairs(
            descriptors, chunk, ratio=ratio, cross_check=cross_check, max_distance=max_distance
        )
        given = Matched(xy, xy, send(xy.device, chunk), indices, counts)
        return _verify(Ransac(xy.device, seed, min_inliers), given, threshold)

    results: list[TwoView] = []
    with descriptors.device.scope():
        descriptors, xy, arrived = plain(descriptors), plain(xy), None
        for chunk in chunks_of(descriptors.device, ranges):
            queued = queue(chunk)
            if arrived:  # while the device works
                results += _unpacked(arrived)
            arrived = _fetched(queued)
            del queued
    return [*results, *_unpacked(arrived)] if arrived else []


def _verify(ransac: Ransac, given: Matched, threshold: float) -> _Queued:
    assert given.indices is not None
    pairs, most, _ = given.indices.shape
    verdicts, fits, lists = Array.empty_together(
        ransac.device,
        ((pairs,), _VERDICT),
        ((3 * pairs,), fit_type()),
        ((2 * pairs * most,), np.int64),
    )
    sets, normalized, _ = ransac.normalize(FUNDAMENTAL, given, threshold)
    ransac.search_epipolar(FUNDAMENTAL, sets, _ITERATIONS, fits)
    matches = given.indices.part(0, (pairs, most), np.int64)
    sizes = most, sets.values.shape[2], ransac.min_inliers, LEAST_EVIDENCE
    list_inliers = _LIST.on(ransac.device, **FUNDAMENTAL.sides)
    ransac.launches.append(list_inliers((pairs,), *sets, fits, matches, lists, verdicts, *sizes))
    ransac.run()
    return _Queued(verdicts, normalized, fits, lists)


class _Landing(threading.local):
    """Pinned memory for the lists, which copy several times as fast into it."""

    def __init__(self) -> None:
        self.on: dict[Device, NDArray[np.uint8]] = {}


_landing = _Landing()


def _fetched(queued: _Queued) -> _Arrived:
    device, verdicts = queued.lists.device, queued.verdicts.numpy()
    length = 2 * int(verdicts["matches"].sum())
    if device not in _landing.on or len(_landing.on[device]) < 8 * length:
        _landing.on[device] = device.pinned_bytes(max(1 << 20, 8 << length.bit_length()))
    lists: NDArray[np.int32] = np.ndarray((length, 2), np.int32, _landing.on[device])
    if length:
        device.download(lists, queued.lists.part(0, lists.shape, np.int32))
    return _Arrived(verdicts, queued.frames.numpy(), queued.fits.numpy(), lists)


def _unpacked(arrived: _Arrived) -> Iterator[TwoView]:
    lists, start = arrived.lists.copy(), 0
    epipolar, _, planes = epipolar_results(arrived.fits)
    normalizing = frames.normalizing(arrived.frames)
    matrices = (
        frames.fundamental_of(epipolar, *normalizing),
        frames.homography_of(planes, *normalizing),
    )
    for verdict, f, h in zip(arrived.verdicts.tolist(), *matrices, strict=True):
        kind, has_f, has_h, matched, fitted = verdict
        middle = start + matched
        matches, inliers = lists[start:middle], lists[middle : middle + fitted]
        yield TwoView(matches, inliers, _KINDS[kind], f if has_f else None, h if has_h else None)
        start = middle + matched
