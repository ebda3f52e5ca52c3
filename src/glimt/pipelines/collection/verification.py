"""Matching and geometric verification of a block of pairs.

A pair's result depends on its two photos alone, wherever it is computed. The photo whose name comes
first is always the source, so the order in which photos were added does not matter either.
"""

import dataclasses
import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.estimation.two_view.verification import (
    CameraPair,
    TwoView,
    bends_lines,
    verify_matches,
    verify_pairs,
)
from glimt.geometry import poses
from glimt.io.colmap.records import PANORAMA, CameraRecord, pair_ids
from glimt.pipelines.collection import watermarks
from glimt.pipelines.collection.lenses import as_fisheye, lens_for
from glimt.pipelines.collection.settings import PairSettings
from glimt.runtime.array import Array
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
    descriptors: NDArray[np.uint8] | Array
    xy: NDArray[np.float32]
    pairs: NDArray[np.intp]  # (P, 2): the source and the target, among these photos
    settings: PairSettings
    wants_poses: bool  # they change no inlier

    def compute(self, device: Device) -> VerifiedBlock:
        start = time.perf_counter()
        xy, lenses, spans = self._lens_pixels(), self._lenses(), self.spans[self.pairs]
        sizes = np.array([camera.size for camera in self.cameras])[self.pairs]
        with Call(device, None) as call:
            on_device = call.input(xy)
            views = verify_pairs(
                call.input(self.descriptors),
                on_device,
                spans.reshape(-1, 4),
                cameras=lenses,
                max_distance=MAX_DISTANCE,
                **vars(self.settings),
            )
            clean = watermarks.clean_lists(views, self.xy, spans, sizes)
            again = verify_matches(
                on_device,
                spans[list(clean), :, 0],
                list(clean.values()),
                cameras=[lenses[index] for index in clean],
                **self.settings.of_ransac,
            )
        for index, view in zip(clean, again, strict=True):
            views[index] = dataclasses.replace(view, matches=views[index].matches)
        watermarked = sum(view.kind == "none" for view in again)
        views = [self._as_stored(*each) for each in zip(views, self.pairs.tolist(), strict=True)]
        ids = pair_ids(self.image_ids[self.pairs])
        return VerifiedBlock(ids, views, watermarked, time.perf_counter() - start)

    def _lens_pixels(self) -> NDArray[np.float32]:
        xy = self.xy
        for camera, (start, count) in zip(self.cameras, self.spans.tolist(), strict=True):
            if camera.model == PANORAMA:
                xy = xy.copy() if xy is self.xy else xy
                xy[start : start + count] = as_fisheye(xy[start : start + count], camera)
        return xy

    def _lenses(self) -> list[CameraPair | None]:
        """Each pair's cameras, or None. A panorama needs them, so then even a guess will do."""
        lens_of = {record: lens_for(record) for record in set(self.cameras)}
        lenses = [lens_of[record] for record in self.cameras]

        def of_pair(first: int, second: int) -> CameraPair | None:
            a, b = lenses[first], lenses[second]
            one, other = self.cameras[first], self.cameras[second]
            if a is None or b is None:
                return None
            is_wanted = one.has_prior_focal and other.has_prior_focal
            is_wanted &= self.wants_poses or bends_lines(a) or bends_lines(b)
            return (a, b) if is_wanted or PANORAMA in (one.model, other.model) else None

        return [of_pair(*pair) for pair in self.pairs.tolist()]

    def _as_stored(self, view: TwoView, pair: list[int]) -> TwoView:
        changes: dict[str, Any] = {}
        if 0 < len(view.matches) < self.settings.min_inliers:  # COLMAP stores these with none
            changes["matches"] = _NO_MATCHES
        cameras = [self.cameras[photo] for photo in pair]
        if any(camera.model == PANORAMA for camera in cameras):  # F and H are the fisheye's
            changes |= {"F": None, "H": None}
            if not all(camera.model == PANORAMA or camera.has_prior_focal for camera in cameras):
                changes |= {"T_target_source": None, "alternative": None, "motion": None}
        view = dataclasses.replace(view, **changes) if changes else view
        return inverted(view) if self.image_ids[pair[0]] > self.image_ids[pair[1]] else view


def inverted(view: TwoView) -> TwoView:
    """From the target to the source."""
    pose, alternative = (
        T if T is None else poses.inverse(T) for T in (view.T_target_source, view.alternative)
    )
    return dataclasses.replace(
        view,
        matches=view.matches[:, ::-1],
        inliers=view.inliers[:, ::-1],
        F=None if view.F is None else view.F.T,
        H=None if view.H is None else np.linalg.inv(view.H).astype(np.float64),
        T_target_source=pose,
        alternative=alternative,
    )
