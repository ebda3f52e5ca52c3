"""The steps that a frame goes through: intake, the search for links, and its place in the atlas.

Poses here are the depth camera's, from where it was in the first frame.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glimt.features.sift.sources import note_unused_bits
from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.image.rgbd import median_depth
from glimt.pipelines.tracking.links.linker import Linker
from glimt.pipelines.tracking.links.records import FEWEST_INLIERS, FOR_LOOPS, rejection_reason
from glimt.pipelines.tracking.mapping.atlas import Atlas, Placement
from glimt.pipelines.tracking.mapping.candidates import Candidates
from glimt.pipelines.tracking.mapping.odometry import Odometer
from glimt.pipelines.tracking.mapping.search import Scores, Search
from glimt.pipelines.tracking.sensor.alignment import Alignment, find_alignment
from glimt.pipelines.tracking.sensor.rig import Rig, Size, given_rig
from glimt.pipelines.tracking.sensor.self_calibration import BENDS, TERMS, SensorModel
from glimt.pipelines.tracking.settings import Settings
from glimt.pipelines.tracking.views.intake import Intake, kind_of
from glimt.pipelines.tracking.views.store import Views
from glimt.runtime.device import Device
from glimt.runtime.interchange import View
from glimt.util.stopwatch import Stopwatch

_FEWEST_TO_BEGIN = 24  # features, for a submap
_MOST_KEYFRAMES_TO_ALIGN = 32
_MOST_OFF_CENTRE = 0.12  # of the image's side
_SHAPELESS = ", and its shape leaves the motion open"
_UNLIKE = ", and its shape fits no recent frame"


class Outcome(NamedTuple):
    placement: Placement
    features: int
    reason: str | None  # why it is lost


class Slam:
    """Use it inside the device's scope. `rig` and `views` are None before the first frame."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.rig: Rig | None = None
        self.views: Views | None = None
        self._intake: Intake | None = None
        self.reset()

    @property
    def device(self) -> Device | None:
        return None if self.views is None else self.views.device

    def reset(self) -> None:
        settings = self._settings
        sensor = SensorModel(TERMS if settings.self_calibrate is False else 0)
        self.atlas, self._odometer = Atlas(settings.keyframe_spacing, sensor), Odometer()
        self.stopwatch = Stopwatch()
        self._trajectory: Trajectory | None = None
        self._refined: NDArray[Any] | None = None
        self._scores = np.empty(0, np.int32)  # of place recognition, for the last frame
        self._terms = sensor.terms  # as they were before the last frame, whose links may be unfiled
        self._keyframes = 0
        self._aligning_at = 0 if settings.align and not settings.is_calibrated else None
        if self.rig is not None and self.views is not None:
            self.rig = given_rig(settings, self.rig.size, self.rig.depth_size)
            self.views.places.clear()

    def set_up(self, device: Device, size: Size, depth_size: Size) -> Views:
        rig = given_rig(self._settings, size, depth_size)
        views = Views(device, self._settings, rig)
        self._linker, self._intake = Linker(views), None
        self._signature = views.part(self._linker.row, "signature")
        self.rig, self.views = rig, views
        return views

    def resume(self, alignment: Alignment | None, state: dict[str, NDArray[Any]]) -> None:
        """With a saved atlas, whose keyframes `views` holds."""
        if self.rig is not None and len(state["keyframes"]):
            self._settle(self.rig if alignment is None else self.rig.aligned(alignment), None)
        self._trajectory = self.atlas.restore(state)
        self._terms = self.atlas.sensor.terms

    def add_frame(self, timestamp: float) -> int:
        self._trajectory = self._refined = None
        return self.atlas.journal.add(timestamp)

    def trajectory(self) -> Trajectory:
        if self._trajectory is None:
            with self.stopwatch.stage("refinement"):
                self._trajectory = self.atlas.trajectory()
        return self._trajectory

    def refined_views(self) -> NDArray[Any]:
        if self._refined is None:
            self._refined = self.atlas.views_along(self.trajectory())
        return self._refined

    def track(
        self, device: Device, color: View, depth: View, timestamp: float, predicted: Floats | None
    ) -> Outcome:
        is_first = self.views is None
        try:
            return self._track(device, color, depth, timestamp, predicted)
        except ValueError:
            if is_first:  # a refused frame fixes neither the size nor the device
                self.rig = self.views = None
            raise

    def locate(self, device: Device, color: View, depth: View) -> Outcome:
        stored = self.refined_views()
        if self.views is None or self.rig is None or not stored["is_key"].any():
            return Outcome(Placement(None), 0, "the map is empty")
        intake, count = self._intake_for(device, color, depth), None
        intake.take(color, depth)
        while count is None:
            intake.finish(self.rig)
            intake.ask_for_count()
            scores = self._start_scoring(intake)()
            if (count := intake.features()) is None:
                intake.start()
        if count < FEWEST_INLIERS:
            return Outcome(Placement(None), count, self._too_few(count))
        terms = self.atlas.sensor.terms
        found = Search(self.atlas, stored, terms, self._linker, self._settings.icp).anywhere(scores)
        placed = self.atlas.locate(found)
        return Outcome(placed, count, None if placed.pose is not None else _why_unlinked(found))

    def _track(
        self, device: Device, color: View, depth: View, timestamp: float, predicted: Floats | None
    ) -> Outcome:
        lap, atlas = self.stopwatch.lap, self.atlas
        self.stopwatch.restart()
        intake = self._intake_for(device, color, depth)
        assert self.views is not None
        # This comes first, since copying the images empties the host's caches.
        slot = atlas.free_slot()
        search = Search(atlas, atlas.views, self._terms, self._linker, self._settings.icp)
        motions = self._odometer.likely_motions(len(atlas.journal), predicted)
        requests = search.first_requests(motions[0], self._scores)
        lap("matching")
        intake.take(color, depth)
        lap("upload")
        (rig, aligning_at), count = self._try_aligning(intake), None
        while count is None:
            intake.finish(rig)
            intake.ask_for_count()
            lap("features")
            search.start(requests)
            # The pose needs none of this, so it is queued while the device measures the links.
            scores = self._start_scoring(intake)
            self._linker.forget(slot)
            self.views.keep(slot, self._linker.row)
            atlas.file_links()
            found = search.finish()
            if (count := intake.features()) is None:
                intake.start()
        self._settle(rig, aligning_at)
        self._terms = atlas.sensor.terms
        found = search.completed(found, count, scores, motions)
        lap("matching")
        placed = self._place(search, found, self.add_frame(timestamp), slot, count, predicted)
        self._scores = scores()
        lap("placing")
        return Outcome(placed, count, self._why_lost(placed, found, count))

    def _place(
        self,
        search: Search,
        found: Candidates,
        frame: int,
        slot: int,
        count: int,
        predicted: Floats | None,
    ) -> Placement:
        atlas, coasted = self.atlas, self._odometer.coasted(predicted)
        placed = atlas.place(frame, slot, count, found, coasted)
        if placed is None and (count >= _FEWEST_TO_BEGIN or search.has_shape()):
            placed = atlas.begin_submap(frame, slot, count, coasted)
        if placed is None or placed.step is None:
            return Placement(None)
        self._odometer.advance(frame, placed.step, predicted)
        self._keyframes += placed.is_keyframe
        return placed

    def _start_scoring(self, intake: Intake) -> Callable[[], Scores]:
        assert self.views is not None
        intake.sign()
        return self.views.places.start_scoring(self._signature)

    def _intake_for(self, device: Device, color: View, depth: View) -> Intake:
        size, depth_size = (color.shape[0], color.shape[1]), (depth.shape[0], depth.shape[1])
        if self.rig is None:
            self.set_up(device, size, depth_size)
            _note_if_off_centre(self._settings.camera, *size)
        elif (size, depth_size) != (self.rig.size, self.rig.depth_size):
            raise ValueError(
                f"color has size {size} and depth {depth_size}; they must stay "
                f"{self.rig.size} and {self.rig.depth_size}, as in the first frame"
            )
        assert self.views is not None
        note_unused_bits(color, "an image")
        kinds, linker = (kind_of(color), kind_of(depth)), self._linker
        if self._intake is None or self._intake.kinds != kinds:
            self._intake = Intake(self.views, self._settings, kinds, linker.row, linker.count)
        return self._intake

    def _try_aligning(self, intake: Intake) -> tuple[Rig, int | None]:
        """Looks for unregistered depth. Also returns the keyframe count at which to look again."""
        assert self.rig is not None
        if self._aligning_at is None or self._keyframes < self._aligning_at:
            return self.rig, self._aligning_at
        intake.cleaning(self.rig).run()
        found = find_alignment(intake.color, intake.metres, self._settings.camera)
        rig = self.rig if found is None or found == Alignment() else self.rig.aligned(found)
        is_over = found is not None or self._keyframes >= _MOST_KEYFRAMES_TO_ALIGN
        self.stopwatch.lap("alignment")
        return rig, None if is_over else self._keyframes + bool(self._keyframes)

    def _settle(self, rig: Rig, aligning_at: int | None) -> None:
        if rig is not self.rig:
            sensor = self.atlas.sensor
            if self._settings.self_calibrate is None:
                sensor.first_free = BENDS
            sensor.forget()  # its evidence came through the wrong colour camera
        self.rig, self._aligning_at = rig, aligning_at

    def _why_lost(self, placed: Placement, found: Candidates, count: int) -> str | None:
        if placed.pose is not None:
            return None
        if placed.submap not in (None, len(self.atlas.journal) - 1):
            return "it matches only frames that are lost"
        if count < FEWEST_INLIERS or not len(found.measured):
            return self._too_few(count, _SHAPELESS if placed.submap is None else _UNLIKE)
        return _why_unlinked(found)

    def _too_few(self, features: int, of_shape: str = "") -> str:
        settings = self._settings
        assert self._intake is not None
        reason, (near, far) = f"it has only {features} features with depth", settings.depth_range
        median = median_depth(self._intake.depth.numpy(), settings.depth_scale)
        if median is None:
            return reason
        if near <= median <= far:
            return reason + of_shape
        return (
            f"{reason}, and its median depth of {median:.3g} m is outside depth_range "
            f"({near:g} to {far:g} m): check depth_scale"
        )


def _why_unlinked(found: Candidates) -> str:
    if any(one.verdict == FOR_LOOPS for one in found.all):
        return "it looks like two different places"
    return rejection_reason(found.measured[found.measured["candidate"]["inliers"].argmax()])


def _note_if_off_centre(camera: Camera, height: int, width: int) -> None:
    """Intrinsics for a smaller image give a path that looks sound and is wrong."""
    if max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5)) > _MOST_OFF_CENTRE:
        warnings.warn(
            f"the camera's principal point ({camera.cx:g}, {camera.cy:g}) is far from the middle "
            f"of the {width}x{height} colour image: unless that is cropped, the intrinsics are for "
            "another size",
            stacklevel=1,
        )
