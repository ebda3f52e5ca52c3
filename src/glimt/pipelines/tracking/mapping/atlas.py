"""The map: keyframe selection, relocalization, loop closure and the merging of submaps.

As in ORB-SLAM3's atlas (Campos et al. 2021), a frame that cannot be placed starts a new submap, and
two submaps merge once the camera sees one from the other. A submap is a connected pose graph, and
has the number of its first frame. A view is a keyframe or a recent frame, which `views` keeps on
the device; a link is a measured motion from a view to a frame.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.pipelines.tracking.links.records import LINK, Flags, Links, separations
from glimt.pipelines.tracking.mapping import graph
from glimt.pipelines.tracking.mapping.candidates import Candidates
from glimt.pipelines.tracking.mapping.journal import ANCHORS, GrowingRecords, Journal
from glimt.pipelines.tracking.mapping.odometry import Step
from glimt.pipelines.tracking.mapping.selection import nearest_views
from glimt.pipelines.tracking.sensor.self_calibration import SensorModel

_RECENT = 3  # frames that are kept, besides keyframes
_MOST_AGE = 10  # frames; a link to an older view needs the stricter test of a loop closure
# So does a link whose view changes by more radians than the jump, plus the speed times its age.
_MOST_JUMP, _MOST_SPEED = 0.5, 0.1
_MOST_EDGES = 12  # from a new keyframe
_ENOUGH_INLIERS = 40  # to a keyframe; with fewer, a recent frame may become one
_USUAL_DEPTH = 2.0  # metres, until a link tells
_SMALL_SUBMAP, _LARGE_SUBMAP = 2, 10  # frames; a small first submap yields the world to a large one

_VIEW = np.dtype(
    [
        *((name, np.float64, (4, 4)) for name in ("pose", "odometry")),
        ("velocity", np.float64, (6,)),  # the camera's twist in a frame's time; 0 if unknown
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
    submap: int | None = None
    step: Step | None = None


@dataclass(frozen=True)
class _PendingLoop:
    """A loop closure that one frame has proposed, and that a second must confirm."""

    frame: int
    submaps: tuple[int, int]
    correction: Floats


class Atlas:
    def __init__(self, keyframe_spacing: float, sensor: SensorModel) -> None:
        self._spacing = keyframe_spacing
        self._views = GrowingRecords(_VIEW)  # by slot
        self._edges = GrowingRecords(LINK)  # between keyframes
        self._recent: deque[int] = deque()
        self._sizes: dict[int, int] = {}  # of the submaps, in frames
        self._world: int | None = None
        self._is_world_fixed = False  # as a saved map's is
        self._pending_loop: _PendingLoop | None = None
        self._last: int | None = None  # the slot of the newest frame that lies in a submap
        self._depth = _USUAL_DEPTH  # of that frame's scene
        self._restored = 0  # frames that came from a file: the camera may have been anywhere since
        self.journal, self.sensor = Journal(), sensor

    @property
    def views(self) -> NDArray[Any]:
        return self._views.all

    def free_slot(self) -> int:
        if self.views["is_used"].all():
            self._views.extend(1)
        return int(self.views["is_used"].argmin())

    def is_following(self) -> bool:
        """The next frame comes soon after one that lies in a submap."""
        last = self._last
        return last is not None and len(self.journal) - self.views["frame"][last] <= _MOST_AGE

    def recent_slots(self) -> list[int]:
        """The last frame's comes first."""
        return [] if self._last is None else list(dict.fromkeys([self._last, *self._recent]))

    def neighbors(self, motion: Floats, keyframes: int) -> list[int]:
        """The recent slots, and the keyframes nearest to where the last frame's `motion` leads."""
        slots, views = self.recent_slots(), self.views
        if not slots:
            return slots
        others = views["is_key"] & (views["submap"] == views["submap"][slots[0]])
        others[slots] = False
        expected = views["pose"][slots[0]] @ motion
        return slots + nearest_views(views, others, expected, self._depth, keyframes)

    def place(
        self, frame: int, slot: int, features: int, candidates: Candidates, coasted: Step
    ) -> Placement | None:
        """Takes the frame into `slot`; None if no link places it.

        `coasted` is its odometry, should the step to it not be measured.
        """
        links, slots = candidates.links, candidates.slots
        links["frame"], links["view"] = frame, candidates.views["frame"]
        reference = self._reference(frame, candidates, coasted)
        if reference is None:
            return None

        agree, is_key = candidates.agreeing_with(reference), candidates.views["is_key"]
        submap, nearest = int(candidates.views["submap"][reference]), int(agree.argmax())
        strengths = links["strength"]
        keyframe_strength = strengths[agree & is_key].max(initial=0)
        is_losing_keyframes = keyframe_strength < min(_ENOUGH_INLIERS, strengths[nearest] / 2)
        if is_losing_keyframes:  # a recent frame overlaps far more than any keyframe
            self._make_keyframe(slots[nearest])
            is_key[nearest] = True
        to_keyframes = agree & is_key
        pose = candidates.fused(to_keyframes, reference)
        step, velocity = self._step(frame, pose, candidates, agree)
        step = step or coasted
        self.views[slot] = pose, step.pose, velocity, frame, submap, features, True, False
        self._sizes[submap] += 1
        self._last, self._depth = slot, candidates.depth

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
            self.journal.anchor(frame, links.take(to_keyframes.nonzero()[0][:ANCHORS]))
        if is_keyframe or is_losing_keyframes:
            self.sensor.learn(candidates.found["evidence"][agree])
        if loop is not None:
            self._add_edges(
                links[candidates.agreeing_with(loop) & is_key & ~to_keyframes][:_MOST_EDGES]
            )
            self._close_loop(slot, candidates, loop)
        self._keep_as_recent(slot)
        inliers, submap = int(candidates.found["inliers"][nearest]), int(self.views["submap"][slot])
        return Placement(
            self._world_pose(slot), is_keyframe, loop is not None, inliers, submap, step
        )

    def begin_submap(self, frame: int, slot: int, features: int, step: Step) -> Placement:
        """Also drops the submaps of one frame that nothing has joined."""
        for submap in [p for p, size in self._sizes.items() if size == 1 and p != self._world]:
            lone = int(np.flatnonzero(self.views["is_used"] & (self.views["submap"] == submap))[0])
            if frame - submap > 1:  # the next frame may still link to the previous one
                self.views["is_used"][lone] = self.views["is_key"][lone] = False
                self._recent = deque(s for s in self._recent if s != lone)
                del self._sizes[submap]
        self.views[slot] = np.eye(4), step.pose, 0, frame, frame, features, True, True
        self._sizes[frame], self._last = 1, slot
        if self._world is None:
            self._world = frame
            self._keep_as_recent(slot)
            return Placement(np.eye(4), is_keyframe=True, submap=frame, step=step)
        return Placement(None, submap=frame, step=step)

    def trajectory(self) -> Trajectory:
        keys = self.views[self.views["is_key"] & (self.views["submap"] == self._main_submap())]
        keys = keys[np.argsort(keys["frame"])]
        edges, terms = self._edges.all, self.sensor.terms
        return self.journal.trajectory(keys["frame"], keys["pose"], edges, terms)

    def views_along(self, trajectory: Trajectory) -> NDArray[Any]:
        """A copy of `views` in which the keyframes are the trajectory's, with its poses."""
        views = self.views.copy()
        keys = views["is_key"] = views["is_key"] & np.isin(views["frame"], trajectory.keyframes)
        rows = np.searchsorted(trajectory.indices, views["frame"][keys])
        views["pose"][keys] = trajectory.T_world_camera[rows]
        return views

    def locate(self, candidates: Candidates) -> Placement:
        """Relocalization that changes nothing. The step's covariance is that of the best link."""
        best = candidates.unambiguous_best(
            candidates.passes_for_loop, self._edges.all, self.journal
        )
        if best is None:
            return Placement(None)
        pose = poses.straightened(candidates.fused(candidates.agreeing_with(best), best))
        inliers, submap = (
            int(candidates.found["inliers"][best]),
            int(candidates.views["submap"][best]),
        )
        return Placement(
            pose, False, False, inliers, submap, Step(pose, candidates.covariance(best))
        )

    def state(self) -> dict[str, NDArray[Any]]:
        """With the keyframes in the order of their slots."""
        submaps = np.array(list(self._sizes.items()), np.int64).reshape(-1, 2)
        own = {"keyframes": self.views[self.views["is_key"]], "edges": self._edges.all}
        own |= {"submaps": submaps, "world_submap": np.array(self._main_submap())}
        return own | {"evidence": self.sensor.moments} | self.journal.state()

    def restore(self, state: Mapping[str, NDArray[Any]]) -> Trajectory:
        """Fills an empty atlas. Its world becomes that of the trajectory, which it returns."""
        self.journal.restore(state)
        self._views.extend(len(state["keyframes"]))[:] = state["keyframes"]
        self._add_edges(state["edges"])
        self._sizes, self._restored = dict(state["submaps"].tolist()), len(self.journal)
        self.sensor.moments[:] = state["evidence"]
        self.sensor.solve()
        if set(self.views["submap"].tolist()) != self._sizes.keys():
            raise ValueError("its keyframes and its submaps disagree")
        if self._sizes:
            self._world, self._is_world_fixed = int(state["world_submap"]), True
            if self._world not in self._sizes:
                raise ValueError("its world is none of its submaps")
        trajectory = self.trajectory()
        self.views["pose"] = self.views_along(trajectory)["pose"]
        return trajectory

    def _main_submap(self) -> int:
        """That of the trajectory: a saved map's world, else the first with the most frames."""
        if self._is_world_fixed and self._world is not None:
            return self._world
        return max(sorted(self._sizes), key=self._sizes.__getitem__, default=-1)

    def _reference(self, frame: int, candidates: Candidates, coasted: Step) -> int | None:
        """The link that places the frame: by tracking from a recent one, else by relocalization."""
        frames, strengths = candidates.views["frame"], candidates.links["strength"]
        ages, is_verified = frame - frames, candidates.passes_for_loop
        is_young = frames >= max(frame - _MOST_AGE, self._restored)
        is_near = candidates.view_changes <= _MOST_JUMP + _MOST_SPEED * ages
        if not is_near[0]:  # a larger jump may have been predicted
            surprises = np.linalg.solve(
                coasted.pose, candidates.views["odometry"] @ candidates.steps
            )
            is_near |= separations(surprises, candidates.depth) <= _MOST_JUMP
        is_strong = is_verified | (2 * strengths > strengths[is_verified].max(initial=0))
        is_continuous = is_young & is_near & is_strong
        for index in is_continuous.nonzero()[0].tolist():
            if candidates.slots[index] in self._recent:
                return int(index)
        known = is_verified & ((candidates.views["submap"] == self._world) | ~is_young)
        found = candidates.unambiguous_best(known, self._edges.all, self.journal)
        return int(is_continuous.argmax()) if found is None and is_continuous.any() else found

    def _step(
        self, frame: int, pose: Floats, candidates: Candidates, agree: Flags
    ) -> tuple[Step | None, Any]:
        """The odometry's step, if it was measured, and the camera's velocity.

        It follows the link from the newest recent frame. The map's pose would not do: that hops as
        keyframes come into view.
        """
        newest = int((candidates.views["frame"] * agree - ~agree).argmax())
        slot, motion, views = int(candidates.slots[newest]), candidates.steps[newest], self.views
        if self._last is None:
            return None, 0
        if slot != self._last and slot not in self._recent:
            slot, age = self._last, frame - views["frame"][self._last]
            motion = poses.inverse(views["pose"][slot]) @ pose
            is_same_map = views["submap"][slot] == candidates.views["submap"][newest]
            is_near = separations(motion, candidates.depth) <= _MOST_JUMP + _MOST_SPEED * age
            if not (is_same_map and is_near and age <= _MOST_AGE):
                return None, 0
        velocity: Any = 0
        if views["frame"][slot] == frame - 1:
            velocity, before = poses.to_small_twist(motion), views["velocity"][slot]
            before[:] = (before + velocity) / 2 if before.any() else velocity
        odometry = poses.straightened(views["odometry"][slot] @ motion)
        return Step(odometry, candidates.covariance(newest)), velocity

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
        links = links[(links["strength"] > 0) & np.isin(links["frame"], frames)]
        views["pose"][members] = graph.refined(
            frames, views["pose"][members], links, other, self.sensor.terms
        )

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
        is_false_start = self._sizes[self._world] <= _SMALL_SUBMAP and not self._is_world_fixed
        if is_false_start and self._sizes[submap] >= _LARGE_SUBMAP:
            self._world = submap
        return self.views["pose"][slot].copy() if submap == self._world else None
