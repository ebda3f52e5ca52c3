"""Every frame's timestamp and links to its reference keyframes, and the final trajectory."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.pipelines.tracking.links.records import LINK, Links, motions_of
from glimt.pipelines.tracking.mapping import graph

ANCHORS = 3
# A frame that is no keyframe keeps its best links to keyframes: its anchors. The first is from its
# reference keyframe, and those with no strength are unused.
_ENTRY = np.dtype([("anchors", LINK, (ANCHORS,))])
_BYTES = np.dtype((np.void, LINK.itemsize))


class GrowingRecords:
    """A structured array that can be appended to, in amortised constant time."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._room = np.zeros(64, dtype)
        self.all = self._room[:0]

    def extend(self, count: int) -> NDArray[Any]:
        """The new ones, as zeros to fill in."""
        start, end = len(self.all), len(self.all) + count
        if end > len(self._room):
            self._room = np.zeros(end + end // 4, self.all.dtype)
            self._room[:start] = self.all
        self.all = self._room[:end]
        return self.all[start:]


class Journal:
    def __init__(self) -> None:
        self._entries = GrowingRecords(_ENTRY)
        self._timestamps: list[float] = []  # ints where a float would round them

    def __len__(self) -> int:
        return len(self._entries.all)

    def state(self) -> dict[str, NDArray[Any]]:
        is_whole = [isinstance(stamp, int) for stamp in self._timestamps]
        whole = [stamp if isinstance(stamp, int) else 0 for stamp in self._timestamps]
        return {
            "anchors": self._entries.all["anchors"],
            "timestamps": np.where(is_whole, np.nan, np.array(self._timestamps, np.float64)),
            "whole_timestamps": np.array(whole, np.int64),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Fills an empty journal."""
        both = state["timestamps"].tolist(), state["whole_timestamps"].tolist()
        self._timestamps = [n if math.isnan(t) else t for t, n in zip(*both, strict=True)]
        self._entries.extend(len(self._timestamps))["anchors"] = state["anchors"]

    def add(self, timestamp: float) -> int:
        self._entries.extend(1)
        self._timestamps.append(timestamp)
        return len(self) - 1

    def anchors(self, frames: Any) -> Links:
        return np.asarray(self._entries.all["anchors"][frames])

    def anchor(self, frame: int, links: Links) -> None:
        """`links` come strongest first."""
        self.anchors(frame).view(_BYTES)[: len(links)] = links.view(_BYTES)  # far quicker

    def offer(self, frame: int, link: Any) -> None:
        """A link to a later keyframe takes the place of a weaker anchor."""
        spare = self.anchors(frame)[1:]
        weakest = spare["strength"].argmin()
        if link["strength"] > spare["strength"][weakest]:
            spare[weakest] = link

    def release(self, frame: int) -> Links:
        """The anchors of a frame that becomes a keyframe."""
        anchors = self.anchors(frame)
        used = anchors[anchors["strength"] > 0]
        anchors["strength"] = 0
        return used

    def trajectory(
        self,
        keyframes: NDArray[Any],
        key_poses: Any,
        edges: Links,
        terms: Floats,
        origin: int | None,
    ) -> Trajectory:
        """That of one submap, whose `keyframes` ascend, with all its frames refined together.

        Its world is the camera of frame `origin`, or by default of its first frame.
        """
        entries, numbers = self._entries.all, np.arange(len(self), dtype=np.int32)
        anchors = entries["anchors"]
        anchored = (anchors["strength"][:, 0] > 0) & np.isin(anchors["view"][:, 0], keyframes)
        references = np.searchsorted(keyframes, anchors["view"][anchored, 0])
        if not len(keyframes):
            return Trajectory(numbers[:0], np.empty(0), np.empty((0, 4, 4)), numbers[:0], numbers)
        placed = anchored.copy()
        placed[keyframes] = True

        guesses = np.empty((len(self), 4, 4))
        guesses[keyframes] = key_poses
        guesses[anchored] = key_poses[references] @ poses.inverse(motions_of(anchors[anchored, 0]))
        # A camera that rests by a keyframe repeats one measurement. So of a keyframe's n frames,
        # each has its links weighted by 1/n.
        weights = np.zeros(anchors.shape)
        weights[anchored] = 1 / np.bincount(references)[references, None]
        used = (anchors["strength"] > 0) & placed[:, None]
        edges = edges[placed[edges["frame"]]]
        links = np.concatenate([edges, anchors[used]])
        frames, all_weights = numbers[placed], np.concatenate([np.ones(len(edges)), weights[used]])
        origin = int(frames[0]) if origin is None else origin
        guesses = poses.orthonormalized(poses.inverse(guesses[origin]) @ guesses[placed])
        guesses[frames == origin] = np.eye(4)
        found = graph.refined(frames, guesses, links, origin, terms, all_weights)
        keys = keyframes.astype(np.int32)
        stamps = [self._timestamps[frame] for frame in frames]
        return Trajectory(frames, np.array(stamps), found, keys, numbers[~placed])
