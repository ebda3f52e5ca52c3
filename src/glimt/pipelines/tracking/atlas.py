"""The map: which views are kept and where they are, and what a new frame's links mean for it.

Views that links join form a piece, named by the frame that began it. A frame that cannot be placed
begins a piece of its own, so nothing is thrown away: once the camera sees a known place from there,
the two pieces become one.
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
from glimt.pipelines.tracking.journal import Growing, Journal
from glimt.pipelines.tracking.links import LINK, Links, are_sound
from glimt.pipelines.tracking.sightings import Sightings

_RECENT = 3  # frames that are kept, besides keyframes
_FRESH = 10  # for so many frames, a recent one is a guide to where the camera is
_LEAP, _SPEED = 0.5, 0.1  # unless the view changed by more radians: at once, and for each frame
_MOST_EDGES = 12  # from a new keyframe
_FIRM = 40  # inliers
_FEWEST_TO_BEGIN = 24  # features
_FALSE_START, _TRUE_START = 2, 10  # frames in a piece

_VIEW = np.dtype(
    [
        ("pose", np.float64, (4, 4)),
        *((name, np.int32) for name in ("frame", "piece", "features")),
        *((name, np.bool_) for name in ("is_used", "is_key")),
    ],
    align=True,
)


class Placement(NamedTuple):
    pose: Floats | None  # None unless the frame lies in the world's piece
    is_keyframe: bool = False
    closed_loop: bool = False
    inliers: int = 0


@dataclass(frozen=True)
class _Claim:
    """That the frame is somewhere else than it seemed, until a second frame says the same."""

    frame: int
    pieces: tuple[int, int]
    correction: Floats


class Atlas:
    def __init__(self, keyframe_spacing: float) -> None:
        self._spacing = keyframe_spacing
        self._views = Growing(_VIEW)  # by slot
        self._edges = Growing(LINK)  # between keyframes
        self._recent: deque[int] = deque()
        self._sizes: dict[int, int] = {}  # of the pieces, in frames
        self._world: int | None = None
        self._claim: _Claim | None = None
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
        slots = are_sound(links).nonzero()[0]
        if not len(slots):
            return self._begin_piece(frame, slot, features)
        slots = slots[(-links["inliers"][slots]).argsort(kind="stable")]
        links = links.take(slots)
        seen = Sightings(links, self.views.take(slots))
        links["frame"], links["view"] = frame, seen.views["frame"]
        guide = self._guide(frame, slots, seen)
        if guide is None:
            return self._begin_piece(frame, slot, features)

        agree, is_key = seen.agreeing_with(guide), seen.views["is_key"]
        piece, nearest = int(seen.views["piece"][guide]), int(agree.argmax())
        hold = links["inliers"][agree & is_key].max(initial=0)
        is_slipping = hold < min(_FIRM, links["inliers"][nearest] / 2)
        if is_slipping:  # the keyframes have all but gone from view, and a recent frame has not
            self._promote(slots[nearest])
            is_key[nearest] = True
        held = agree & is_key
        pose = seen.fused(held, guide)
        self.views[slot] = pose, frame, piece, features, True, False
        self._sizes[piece] += 1

        loop = self._confirmed_loop(frame, pose, seen, guide, ~agree)
        is_keyframe = loop is not None or bool(seen.lengths[held].min() > self._spacing)
        if is_keyframe:
            self.views["is_key"][slot], self.views["pose"][slot] = True, poses.straightened(pose)
            self._join(links[held][:_MOST_EDGES])
            for link in links[agree & ~is_key]:
                self.journal.offer(link["view"], link)
        else:
            self.journal.anchor(frame, links[held])
        if loop is not None:
            self._join(links[seen.agreeing_with(loop) & is_key & ~held][:_MOST_EDGES])
            self._close(slot, seen, loop)
        self._remember(slot)
        return Placement(
            self._world_pose(slot), is_keyframe, loop is not None, int(links["inliers"][nearest])
        )

    def trajectory(self) -> Trajectory:
        keys = self.views[self.views["is_key"]]
        keys = keys[np.argsort(keys["frame"])]
        return self.journal.trajectory(keys["frame"], keys["piece"], keys["pose"], self._edges.all)

    def _guide(self, frame: int, slots: NDArray[Any], seen: Sightings) -> int | None:
        """The link to believe: one to a frame of a moment ago, or else to a place beyond doubt."""
        ages, inliers = frame - seen.views["frame"], seen.links["inliers"]
        follows = (ages <= _FRESH) & (seen.lengths <= _LEAP + _SPEED * ages)
        follows &= seen.certain | (2 * inliers > inliers[seen.certain].max(initial=0))
        for index in follows.nonzero()[0].tolist():
            if slots[index] in self._recent:
                return int(index)
        known = seen.certain & ((seen.views["piece"] == self._world) | (ages > _FRESH))
        found = seen.unrivalled(known, self._edges.all, self.journal) if known.any() else None
        return int(follows.argmax()) if found is None and follows.any() else found

    def _confirmed_loop(
        self, frame: int, pose: Floats, seen: Sightings, guide: int, dissenting: NDArray[np.bool_]
    ) -> int | None:
        """A link that puts the frame elsewhere, if drift can explain that and it is seen twice."""
        claims = dissenting & seen.certain & seen.views["is_key"]
        if not claims.any():
            return None
        claims &= seen.within_drift(guide, self._edges.all, self.journal)
        best = seen.unrivalled(claims, self._edges.all, self.journal) if claims.any() else None
        if best is None:
            return None
        pieces = int(seen.views["piece"][guide]), int(seen.views["piece"][best])
        earlier, self._claim = (
            self._claim,
            _Claim(frame, pieces, seen.poses[best] @ poses.inverse(pose)),
        )
        if earlier is None or earlier.pieces != pieces or frame - earlier.frame > _FRESH:
            return None
        return best if seen.bears_out(best, earlier.correction @ pose) else None

    def _close(self, slot: int, seen: Sightings, loop: int) -> None:
        views, self._claim = self.views, None
        own, other = int(views["piece"][slot]), int(seen.views["piece"][loop])
        if own != other:
            correction = seen.poses[loop] @ poses.inverse(views["pose"][slot])
            if own == self._world or (other != self._world and own < other):
                own, other, correction = other, own, poses.inverse(correction)
            moving = views["piece"] == own
            views["pose"][moving], views["piece"][moving] = (
                correction @ views["pose"][moving],
                other,
            )
            self._sizes[other] += self._sizes.pop(own)
        members = np.flatnonzero(views["is_used"] & (views["piece"] == other))
        members = members[np.argsort(views["frame"][members])]
        frames = views["frame"][members]
        links = np.concatenate([self._edges.all, self.journal.anchors(frames).ravel()])
        links = links[(links["inliers"] > 0) & np.isin(links["frame"], frames)]
        views["pose"][members] = graph.refined(frames, views["pose"][members], links, other)

    def _begin_piece(self, frame: int, slot: int, features: int) -> Placement:
        if features < _FEWEST_TO_BEGIN:
            return Placement(None)
        for piece in [p for p, size in self._sizes.items() if size == 1 and p != self._world]:
            lone = int(np.flatnonzero(self.views["is_used"] & (self.views["piece"] == piece))[0])
            if frame - piece > 1:  # the one before may still find a follower
                self.views["is_used"][lone] = self.views["is_key"][lone] = False
                self._recent = deque(s for s in self._recent if s != lone)
                del self._sizes[piece]
        self.views[slot] = np.eye(4), frame, frame, features, True, True
        self._sizes[frame] = 1
        if self._world is None:
            self._world = frame
            self._remember(slot)
            return Placement(np.eye(4), is_keyframe=True)
        return Placement(None)

    def _promote(self, slot: int) -> None:
        self.views["is_key"][slot] = True
        self._join(self.journal.release(self.views["frame"][slot]))

    def _join(self, links: Links) -> None:
        self._edges.extend(len(links))[:] = links

    def _remember(self, slot: int) -> None:
        self._recent.append(slot)
        if len(self._recent) > _RECENT:
            oldest = self._recent.popleft()
            self.views["is_used"][oldest] = self.views["is_key"][oldest]

    def _world_pose(self, slot: int) -> Floats | None:
        piece = int(self.views["piece"][slot])
        assert self._world is not None
        if self._sizes[self._world] <= _FALSE_START and self._sizes[piece] >= _TRUE_START:
            self._world = piece
        return self.views["pose"][slot].copy() if piece == self._world else None
