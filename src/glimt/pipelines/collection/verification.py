"""Matching and geometric verification of a block of pairs.

A pair's result depends on its two photos alone, wherever it is computed. The photo whose name comes
first is always the source, so the order in which photos were added does not matter either.
"""

import dataclasses
import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.two_view.verification import TwoView, verify_pairs
from glimt.io.colmap.records import CameraRecord, pair_ids
from glimt.pipelines.collection import watermarks
from glimt.pipelines.collection.settings import PairSettings
from glimt.runtime.call import Call
from glimt.runtime.device import Device

MAX_DISTANCE = 351.0  # COLMAP's limit of 0.7 radians, between descriptors 512 long

_NO_MATCHES = np.empty((0, 2), np.int32)


class VerifiedBlock(NamedTuple):
    pair_ids: NDArray[np.int64]
    views: list[TwoView]  # each from its lower image id to its higher
    watermarked: int  # the pairs that only a watermark would have joined
    seconds: float


class PairBlock(NamedTuple):
    image_ids: NDArray[np.int64]  # (photos,)
    cameras: list[CameraRecord]  # one a photo
    spans: NDArray[np.int32]  # (photos, 2): the start and the count of each one's features
    descriptors: NDArray[np.uint8]
    xy: NDArray[np.float32]
    pairs: NDArray[np.intp]  # (P, 2): the source and the target, among these photos
    settings: PairSettings

    def compute(self, device: Device) -> VerifiedBlock:
        start = time.perf_counter()
        ranges = self.spans[self.pairs].reshape(-1, 4)
        views = self._verify(device, self.descriptors, self.xy, ranges)
        watermarked = self._verify_without_watermarks(device, views)
        ids, fewest = self.image_ids[self.pairs], self.settings.min_inliers
        for index, view in enumerate(views):
            if 0 < len(view.matches) < fewest:  # COLMAP stores these with none
                views[index] = dataclasses.replace(view, matches=_NO_MATCHES)
        for index in np.flatnonzero(ids[:, 0] > ids[:, 1]).tolist():
            views[index] = inverted(views[index])
        return VerifiedBlock(pair_ids(ids), views, watermarked, time.perf_counter() - start)

    def _verify(
        self,
        device: Device,
        descriptors: NDArray[np.uint8],
        xy: NDArray[np.float32],
        ranges: NDArray[np.int32],
    ) -> list[TwoView]:
        with Call(device, None) as call:
            return verify_pairs(
                call.input(descriptors),
                call.input(xy),
                ranges,
                max_distance=MAX_DISTANCE,
                **vars(self.settings),
            )

    def _verify_without_watermarks(self, device: Device, views: list[TwoView]) -> int:
        """Replaces the views that rest on one. Returns how many of those have nothing else."""
        sizes = np.array([camera.size[::-1] for camera in self.cameras], float)[self.pairs]
        starts, remaining = self.spans[self.pairs, 0], {}
        for index in watermarks.suspects(views, self.xy, starts, sizes):
            xy = [self.xy[start : start + count] for start, count in self.spans[self.pairs[index]]]
            clean = watermarks.clean_matches(views[index], xy, sizes[index])
            if clean is not None:
                remaining[index] = clean
        again = self._verify_matches(device, remaining)
        for index, view in zip(remaining, again, strict=True):
            views[index] = dataclasses.replace(view, matches=views[index].matches)
        return sum(view.kind == "none" for view in again)

    def _verify_matches(
        self, device: Device, matches: dict[int, NDArray[np.int32]]
    ) -> list[TwoView]:
        """Some pairs again, with only these matches' features, which still match each other."""
        if not matches:
            return []
        sides = [
            some[:, side] + self.spans[self.pairs[index, side], 0]
            for index, some in matches.items()
            for side in (0, 1)
        ]
        rows, spans = np.concatenate([*sides, [0]]), spans_of([len(side) for side in sides])
        views = self._verify(device, self.descriptors[rows], self.xy[rows], spans.reshape(-1, 4))
        return [
            dataclasses.replace(view, inliers=np.take_along_axis(some, view.inliers, axis=0))
            for view, some in zip(views, matches.values(), strict=True)
        ]


def spans_of(counts: list[int]) -> NDArray[np.int32]:
    """The start and the count of each of some lists that are laid end to end."""
    return np.column_stack([np.cumsum(counts) - counts, counts]).astype(np.int32)


def inverted(view: TwoView) -> TwoView:
    """From the target to the source."""
    return dataclasses.replace(
        view,
        matches=view.matches[:, ::-1],
        inliers=view.inliers[:, ::-1],
        F=None if view.F is None else view.F.T,
        H=None if view.H is None else np.linalg.inv(view.H).astype(np.float64),
    )
