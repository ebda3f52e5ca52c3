"""Tracks: for each point of the scene, the keypoints that show it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.poses import Floats

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Keypoints(NamedTuple):
    """Of all the photos, one after another."""

    photo: NDArray[np.int32]
    xy: NDArray[np.float32]
    photos: int


@dataclass(frozen=True, eq=False)
class Tracks:
    """Observations, in the order of their tracks and then of their photos. Do not write to them."""

    keypoints: Keypoints
    keypoint: Indices  # of each observation
    lengths: Indices  # of each track

    @property
    def count(self) -> int:
        return len(self.lengths)

    @cached_property
    def track(self) -> NDArray[np.int32]:
        return np.arange(self.count, dtype=np.int32).repeat(self.lengths)

    @cached_property
    def photo(self) -> NDArray[np.int32]:
        return self.keypoints.photo.take(self.keypoint)

    @cached_property
    def xy(self) -> Floats:
        return self.keypoints.xy.take(self.keypoint, axis=0).astype(np.float64)

    @cached_property
    def photo_counts(self) -> Indices:
        """The observations of each photo."""
        return np.bincount(self.photo, minlength=self.keypoints.photos)

    def counts_without(self, is_left_out: Mask) -> Indices:
        """`photo_counts`, less the observations of those tracks."""
        photo = self.photo[is_left_out.repeat(self.lengths)]
        return self.photo_counts - np.bincount(photo, minlength=self.keypoints.photos)

    def repeats(self) -> Indices:
        """The observations that follow another of the same track and photo."""
        rows = np.flatnonzero(self.photo[1:] == self.photo[:-1])
        return np.asarray(rows[self.track[rows] == self.track[rows + 1]] + 1)

    def chosen(self, is_kept: Mask) -> "Tracks":
        """Those whole tracks."""
        if is_kept.all():
            return self
        keypoint = self.keypoint[is_kept.repeat(self.lengths)]
        return Tracks(self.keypoints, keypoint, self.lengths[is_kept])

    def where(self, kept: Mask) -> tuple["Tracks", Mask]:
        """Those observations, less the tracks that are left with one; and which tracks remain."""
        lengths = self.lengths - np.bincount(self.track[~kept], minlength=self.count)
        is_long = lengths >= 2
        keypoint = self.keypoint[kept & is_long.repeat(self.lengths)]
        if len(keypoint) == len(self.keypoint):
            return self, is_long
        return Tracks(self.keypoints, keypoint, lengths[is_long]), is_long

    def followed_by(self, more: "Tracks") -> "Tracks":
        keypoint = np.concatenate([self.keypoint, more.keypoint])
        return Tracks(self.keypoints, keypoint, np.concatenate([self.lengths, more.lengths]))
