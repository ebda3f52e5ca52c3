"""The map: keyframe selection, relocalization, loop closure and the merging of submaps.

As in ORB-SLAM3's atlas (Campos et al. 2021), a frame that cannot be placed starts a new submap, and
two submaps merge once the camera sees one from the other. A submap is a connected pose graph, and
has the number of its first frame. A view is a keyframe or a recent frame, which `views.py` keeps on
the device; a link is a measured motion from a view to a frame.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.pipelines.tracking import graph
from glimt.pipelines.tracking.candidates import Candidates, Flags
from glimt.pipelines.tracking.journal import GrowingRecords, Journal
from glimt.pipelines.tracking.links import LINK, Links, pass_for_tracking

_RECENT = 3  # frames that are kept, besides keyframes
_MOST_AGE = 10  # frames; a link to an older view needs the stricter test of a loop closure
# So does a link whose view changes by more radians than the jump, plus the speed times its age.
_MOST_JUMP, _MOST_SPEED = 0.5, 0.1
_MOST_EDGES = 12  # from a new keyframe
_ENOUGH_INLIERS = 40  # to a keyframe; with fewer, a recent frame may become one
_FEWEST_TO_BEGIN = 24  # features
_SMALL_SUBMAP, _LARGE_SUBMAP = 2, 10  # frames; a small first submap yields the world to a large one

_VIEW = np.dtype(
    [
        ("pose", np.float64, (4, 4)),
        *((name, np.int32) for name in ("frame", "submap", "features")),
        *((name, np.bool_) for name in ("is_used", "is_key")),
    ],
    align=True,
)


class Placement(NamedTuple):
    pose: Floats | None  # None unless the frame lies in the world's submap
    is_keyframe: bool = False
    closed_loop: bool = False
    inliers: int = 0


@dataclass(frozen=True)
class _PendingLoop:
    """A loop closure that one frame has proposed, and that a second must confirm."""

    frame: int
    submaps: tuple[int, int]
    correction: Floats


class Atlas:
    def __init__(self, keyframe_spacing: float) -> None:
        self._spacing = keyframe_spacing
        self._views = GrowingRecords(_VIEW)  # by slot
        self._edges = GrowingRecords(LINK)  # between keyframes
        self._recent: deque[int] = deque()
        self._sizes: dict[int, int] = {}  # of the submaps, in frames
        self._world: int | None = None
        self._pending_loop: _PendingLoop | None = None
        self.journal = Journal()

    @property
    def views(self) -> NDArray[Any]:
        return self._views.all

    def free_slot(self) -> int:
        if self.views["is_used"].all():
            self._views.extend(1)
        return int(self.views["is_used"].argmin())

    def place(self, frame: int, slot: int, features: int, links: Links) -> Placement:
        """Takes in the frame that `slot` holds. It has a link from every slot."""
        slots = pass_for_tracking(links).nonzero()[0]
        if not len(slots):
            return self._begin_submap(frame, slot, features)
        slots = slots[(-links["inliers"][slots]).argsort(kind="stable")]
        links = links.take(slots)
        candidates = Candidates(links, self.views.take(slots))
        links["frame"], links["view"] = frame, candidates.views["frame"]
        reference = self._reference(frame, slots, candidates)
        if reference is None:
            return self._begin_submap(frame, slot, features)

        agree, is_key = candidates.agreeing_with(reference), candidates.views["is_key"]
        submap, nearest = int(candidates.views["submap"][reference]), int(agree.argmax())
        keyframe_inliers = links["inliers"][agree & is_key].max(initial=0)
        is_losing_keyframes = keyframe_inliers < min(_ENOUGH_INLIERS, links["inliers"][nearest] / 2)
        if is_losing_keyframes:  # a recent frame overlaps far more than any keyframe
            self._make_keyframe(slots[nearest])
            is_key[nearest] = True
        to_keyframes = agree & is_key
        pose = candidates.fused(to_keyframes, reference)
        self.views[slot] = pose, frame, submap, features, True, False
        self._sizes[submap] += 1

        loop = self._confirmed_loop(frame, pose, candidates, reference, ~agree)
        is_keyframe = loop is not None or bool(
            candidates.view_changes[to_keyframes].min() > self._spacing
        )
        if is_keyframe:
            self.views["is_key"][slot], self.views["pose"][slot] = True, poses.straightened(pose)
            self._add_edges(links[to_keyframes][:_MOST_EDGES])
            for link in links[agree & ~is_key]:
                self.journal.offer(link["view"], link)
        else:
            self.journal.anchor(frame, links[to_keyframes])
        if loop is not None:
            self._add_edges(
                links[candidates.agreeing_with(loop) & is_key & ~to_keyframes][:_MOST_EDGES]
            )
            self._close_loop(slot, candidates, loop)
        self._keep_as_recent(slot)
        return Placement(
            self._world_pose(slot), is_keyframe, loop is not None, int(links["inliers"][nearest])
        )

    def trajectory(self) -> Trajectory:
        keys = self.views[self.views["is_key"]]
        keys = keys[np.argsort(keys["frame"])]
        return self.journal.trajectory(keys["frame"], keys["submap"], keys["pose"], self._edges.all)

    def _reference(self, frame: int, slots: NDArray[Any], candidates: Candidates) -> int | None:
        """The link that places the frame: by tracking from a recent one, else by relocalization."""
        ages, inliers = frame - candidates.views["frame"], candidates.links["inliers"]
        is_verified = candidates.passes_for_loop
        is_near = candidates.view_changes <= _MOST_JUMP + _MOST_SPEED * ages
        is_strong = is_verified | (2 * inliers > inliers[is_verified].max(initial=0))
        is_continuous = (ages <= _MOST_AGE) & is_near & is_strong
        for index in is_continuous.nonzero()[0].tolist():
            if slots[index] in self._recent:
                return int(index)
        known = is_verified & ((candidates.views["submap"] == self._world) | (ages > _MOST_AGE))
        found = candidates.unambiguous_best(known, self._edges.all, self.journal)
        return int(is_continuous.argmax()) if found is None and is_continuous.any() else found

    def _confirmed_loop(
        self, frame: int, pose: Floats, candidates: Candidates, reference: int, disagreeing: Flags
    ) -> int | None:
        """Loop detection: a link that puts the frame elsewhere, within drift, in two frames."""
        eligible = disagreeing & candidates.passes_for_loop & candidates.views["is_key"]
        if not eligible.any():
            return None
        eligible &= candidates.within_drift(reference, self._edges.all, self.journal)
        best = candidates.unambiguous_best(eligible, self._edges.all, self.journal)
        if best is None:
            return None
        submaps = int(candidates.views["submap"][reference]), int(candidates.views["submap"][best])
        earlier, self._pending_loop = (
            self._pending_loop,
            _PendingLoop(frame, submaps, candidates.poses[best] @ poses.inverse(pose)),
        )
        if earlier is None or earlier.submaps != submaps or frame - earlier.frame > _MOST_AGE:
            return None
        return best if candidates.agrees_with_pose(best, earlier.correction @ pose) else None

    def _close_loop(self, slot: int, candidates: Candidates, loop: int) -> None:
        """Merges the two ends' submaps if they differ, and optimises the pose graph."""
        views, self._pending_loop = self.views, None
        own, other = int(views["submap"][slot]), int(candidates.views["submap"][loop])
        if own != other:
            correction = candidates.poses[loop] @ poses.inverse(views["pose"][slot])
            if own == self._world or (other != self._world and own < other):
                own, other, correction = other, own, poses.inverse(correction)
            merged = views["submap"] == own
            views["pose"][merged], views["submap"][merged] = (
                correction @ views["pose"][merged],
                other,
            )
            self._sizes[other] += self._sizes.pop(own)
        members = np.flatnonzero(views["is_used"] & (views["submap"] == other))
        members = members[np.argsort(views["frame"][members])]
        frames = views["frame"][members]
        links = np.concatenate([self._edges.all, self.journal.anchors(frames).ravel()])
        links = links[(links["inliers"] > 0) & np.isin(links["frame"], frames)]
        views["pose"][members] = graph.refined(frames, views["pose"][members], links, other)

    def _begin_submap(self, frame: int, slot: int, features: int) -> Placement:
        """Also drops the submaps of one frame that nothing has joined."""
        if features < _FEWEST_TO_BEGIN:
            return Placement(None)
        for submap in [p for p, size in self._sizes.items() if size == 1 and p != self._world]:
            lone = int(np.flatnonzero(self.views["is_used"] & (self.views["submap"] == submap))[0])
            if frame - submap > 1:  # the next frame may still link to the previous one
                self.views["is_used"][lone] = self.views["is_key"][lone] = False
                self._recent = deque(s for s in self._recent if s != lone)
                del self._sizes[submap]
        self.views[slot] = np.eye(4), frame, frame, features, True, True
        self._sizes[frame] = 1
        if self._world is None:
            self._world = frame
            self._keep_as_recent(slot)
            return Placement(np.eye(4), is_keyframe=True)
        return Placement(None)

    def _make_keyframe(self, slot: int) -> None:
        self.views["is_key"][slot] = True
        self._add_edges(self.journal.release(self.views["frame"][slot]))

    def _add_edges(self, links: Links) -> None:
        self._edges.extend(len(links))[:] = links

    def _keep_as_recent(self, slot: int) -> None:
        self._recent.append(slot)
        if len(self._recent) > _RECENT:
            oldest = self._recent.popleft()
            self.views["is_used"][oldest] = self.views["is_key"][oldest]

    def _world_pose(self, slot: int) -> Floats | None:
        submap = int(self.views["submap"][slot])
        assert self._world is not None
        if self._sizes[self._world] <= _SMALL_SUBMAP and self._sizes[submap] >= _LARGE_SUBMAP:
            self._world = submap
        return self.views["pose"][slot].copy() if submap == self._world else None
