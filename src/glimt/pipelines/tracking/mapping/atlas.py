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
from glimt.pipelines.tracking.links.records import FOR_LOOPS, LINK, Candidate, Links, separations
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
_STRAIGHTENING = 16  # frames, after which the odometry's rounding errors are taken out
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
        self._origin: int | None = None  # in a loaded map, the frame that the world is tied to
        self._pending_loop: _PendingLoop | None = None
        self._last: int | None = None  # the slot of the newest frame that lies in a submap
        self._depth = _USUAL_DEPTH  # of that frame's scene
        self._restored = 0  # frames that came from a file: the camera may have been anywhere since
        self._unfiled: tuple[int, bool, Candidates, list[Candidate], list[Candidate]] | None = None
        self.journal, self._sensor = Journal(), sensor

    @property
    def sensor(self) -> SensorModel:
        self.file_links()
        return self._sensor

    @property
    def views(self) -> NDArray[Any]:
        return self._views.all

    def free_slot(self) -> int:
        is_used = self.views["is_used"]
        if len(is_used) and not is_used[slot := int(is_used.argmin())]:
            return slot
        self._views.extend(1)
        return len(is_used)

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
        self.file_links()
        reference = self._reference(frame, candidates, coasted)
        if reference is None:
            return None

        views, submap = self.views, reference.submap
        agreeing, anchors = candidates.agreeing_with(reference), candidates.anchors_of(reference)
        if not anchors[0].is_key:
            self._make_keyframe(anchors[0].slot)
        pose, self._depth = candidates.fused(reference), candidates.depth
        step = self._step(frame, pose, candidates, agreeing) or coasted
        views[slot] = pose, step.pose, self._velocity(step), frame, submap, features, True, False
        self._sizes[submap] += 1
        self._last = slot

        loop = self._confirmed_loop(frame, pose, candidates, reference)
        is_keyframe = loop is not None or all(one.view_change > self._spacing for one in anchors)
        if is_keyframe:
            views["is_key"][slot], views["pose"][slot] = True, poses.orthonormalized(pose)
        self._unfiled = frame, is_keyframe, candidates, agreeing, anchors
        if loop is not None:
            self.file_links()
            far = [c for c in candidates.agreeing_with(loop) if c.is_key and c not in anchors]
            self._add_edges(candidates.links(far[:_MOST_EDGES], frame))
            self._close_loop(slot, loop.submap, candidates.pose(loop))
            pose, submap = views["pose"][slot].copy(), int(views["submap"][slot])
        self._keep_as_recent(slot)
        placed = pose if self._is_world(submap) else None
        return Placement(placed, is_keyframe, loop is not None, agreeing[0].inliers, submap, step)

    def file_links(self) -> None:
        """Stores the last frame's links, and learns the sensor from them.

        The frame's pose does not need this, so it is put off until a GPU is busy with the next.
        """
        if self._unfiled is None:
            return
        (frame, is_keyframe, candidates, agreeing, anchors), self._unfiled = self._unfiled, None
        if is_keyframe:
            self._add_edges(candidates.links(anchors[:_MOST_EDGES], frame))
            for link in candidates.links([one for one in agreeing if one not in anchors], frame):
                self.journal.offer(link["view"], link)
        else:
            self.journal.anchor(frame, candidates.links(anchors[:ANCHORS], frame))
        if is_keyframe or not anchors[0].is_key:
            self._sensor.learn(candidates.evidence(agreeing))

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
        self.file_links()
        keys = self.views[self.views["is_key"] & (self.views["submap"] == self._main_submap())]
        keys = keys[np.argsort(keys["frame"])]
        edges, terms = self._edges.all, self.sensor.terms
        return self.journal.trajectory(keys["frame"], keys["pose"], edges, terms, self._origin)

    def views_along(self, trajectory: Trajectory) -> NDArray[Any]:
        """A copy of `views` in which the keyframes are the trajectory's, with its poses."""
        views = self.views.copy()
        keys = views["is_key"] = views["is_key"] & np.isin(views["frame"], trajectory.keyframes)
        rows = np.searchsorted(trajectory.indices, views["frame"][keys])
        views["pose"][keys] = trajectory.T_world_camera[rows]
        return views

    def locate(self, candidates: Candidates) -> Placement:
        """Relocalization that changes nothing. The step's covariance is that of the best link."""
        verified = [one for one in candidates.all if one.verdict == FOR_LOOPS]
        best = candidates.unambiguous_best(verified, self._edges.all, self.journal)
        if best is None:
            return Placement(None)
        pose = poses.orthonormalized(candidates.fused(best))
        step = Step(pose, candidates.covariance(best))
        return Placement(pose, inliers=best.inliers, submap=best.submap, step=step)

    def state(self) -> dict[str, NDArray[Any]]:
        """With the keyframes in the order of their slots."""
        self.file_links()
        submaps = np.array(list(self._sizes.items()), np.int64).reshape(-1, 2)
        own = {"keyframes": self.views[self.views["is_key"]], "edges": self._edges.all}
        own |= {"submaps": submaps, "world_submap": np.array(self._main_submap())}
        if self._origin is not None:
            own["origin"] = np.array(self._origin)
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
            self._world = int(state["world_submap"])
            if self._world not in self._sizes:
                raise ValueError("its world is none of its submaps")
            frames = self.views["frame"][self.views["submap"] == self._world]
            self._origin = int(state.get("origin", frames.min()))
            if self._origin not in frames:
                raise ValueError("its origin is none of its world's keyframes")
        trajectory = self.trajectory()
        self.views["pose"] = self.views_along(trajectory)["pose"]
        return trajectory

    def _main_submap(self) -> int:
        """That of the trajectory: a saved map's world, else the first with the most frames."""
        if self._origin is not None and self._world is not None:
            return self._world
        return max(sorted(self._sizes), key=self._sizes.__getitem__, default=-1)

    def _reference(self, frame: int, candidates: Candidates, coasted: Step) -> Candidate | None:
        """The link that places the frame: by tracking from a recent one, else by relocalization."""
        verified = [one for one in candidates.all if one.verdict == FOR_LOOPS]
        least, oldest = verified[0].strength / 2 if verified else 0, frame - _MOST_AGE
        oldest, continuous = max(oldest, self._restored), []
        for one in candidates.all:
            is_strong = one.verdict == FOR_LOOPS or one.strength > least
            if one.frame >= oldest and is_strong and self._is_near(frame, one, candidates, coasted):
                if one.slot in self._recent:
                    return one
                continuous.append(one)
        known = [one for one in verified if one.submap == self._world or one.frame < oldest]
        found = candidates.unambiguous_best(known, self._edges.all, self.journal)
        return continuous[0] if found is None and continuous else found

    def _is_near(self, frame: int, one: Candidate, candidates: Candidates, coasted: Step) -> bool:
        """To its view, or else to where the odometry expects the frame."""
        if one.view_change <= _MOST_JUMP + _MOST_SPEED * (frame - one.frame):
            return True
        reached = self.views["odometry"][one.slot] @ candidates.step(one)
        surprise = separations(poses.inverse(coasted.pose) @ reached, candidates.depth)
        return bool(surprise <= _MOST_JUMP)

    def _step(
        self, frame: int, pose: Floats, candidates: Candidates, agreeing: list[Candidate]
    ) -> Step | None:
        """The odometry's step, if it was measured.

        It follows the link from the newest recent frame. The map's pose would not do: that hops as
        keyframes come into view.
        """
        if self._last is None:
            return None
        newest, views = max(agreeing, key=lambda one: one.frame), self.views
        slot, age, motion = newest.slot, frame - newest.frame, candidates.step(newest)
        if slot != self._last and slot not in self._recent:
            slot, age = self._last, frame - views["frame"][self._last]
            motion = poses.inverse(views["pose"][slot]) @ pose
            is_near = separations(motion, candidates.depth) <= _MOST_JUMP + _MOST_SPEED * age
            if not (views["submap"][slot] == newest.submap and is_near and age <= _MOST_AGE):
                return None
        odometry = views["odometry"][slot] @ motion
        if frame % _STRAIGHTENING == 0:
            odometry = poses.orthonormalized(odometry)
        return Step(odometry, candidates.covariance(newest), motion if age == 1 else None)

    def _velocity(self, step: Step) -> Any:
        """The new frame's. The last frame's becomes the mean of the steps to it and from it."""
        if step.motion is None or self._last is None:
            return 0
        velocity, before = poses.to_small_twist(step.motion), self.views["velocity"][self._last]
        before[:] = (before + velocity) / 2 if any(before.tolist()) else velocity
        return velocity

    def _confirmed_loop(
        self, frame: int, pose: Floats, candidates: Candidates, reference: Candidate
    ) -> Candidate | None:
        """Loop detection: a link that puts the frame elsewhere, within drift, in two frames."""
        eligible = [
            one
            for one in candidates.all
            if not reference.agreeing >> one.rank & 1 and one.verdict == FOR_LOOPS and one.is_key
        ]
        if not eligible:
            return None
        eligible = candidates.within_drift(reference, eligible, self._edges.all, self.journal)
        best = candidates.unambiguous_best(eligible, self._edges.all, self.journal)
        if best is None:
            return None
        earlier, submaps = self._pending_loop, (reference.submap, best.submap)
        correction = candidates.pose(best) @ poses.inverse(pose)
        self._pending_loop = _PendingLoop(frame, submaps, correction)
        if earlier is None or earlier.submaps != submaps or frame - earlier.frame > _MOST_AGE:
            return None
        return best if candidates.agrees_with_pose(best, earlier.correction @ pose) else None

    def _close_loop(self, slot: int, other: int, pose_there: Floats) -> None:
        """Merges the slot's submap with the other if they differ, and optimises the pose graph."""
        views, self._pending_loop = self.views, None
        own = int(views["submap"][slot])
        if own != other:
            correction = pose_there @ poses.inverse(views["pose"][slot])
            if own == self._world or (other != self._world and own < other):
                own, other, correction = other, own, poses.inverse(correction)
            merged = views["submap"] == own
            views["pose"][merged] = correction @ views["pose"][merged]
            views["submap"][merged] = other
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

    def _is_world(self, submap: int) -> bool:
        assert self._world is not None
        is_false_start = self._sizes[self._world] <= _SMALL_SUBMAP and self._origin is None
        if is_false_start and self._sizes[submap] >= _LARGE_SUBMAP:
            self._world = submap
        return submap == self._world
