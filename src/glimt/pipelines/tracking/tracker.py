"""`glimt.RGBDTracker`: keyframe RGB-D SLAM from SIFT and ICP, as in Henry et al. (2012)."""

import threading
import warnings
from numbers import Integral
from typing import Any

import numpy as np

from glimt.features.sift.api import SIFT
from glimt.geometry.camera import Camera
from glimt.geometry.trajectory import Trajectory
from glimt.image.rgbd import DEPTH_RANGE, check_same_view, checked_color, checked_depth
from glimt.pipelines.tracking import settings
from glimt.pipelines.tracking.alignment import Alignment, find_alignment
from glimt.pipelines.tracking.atlas import Atlas, Placement
from glimt.pipelines.tracking.cloud import fused_cloud
from glimt.pipelines.tracking.frames import TrackedFrame, unit_hint
from glimt.pipelines.tracking.links import (
    FEWEST_INLIERS,
    Links,
    measure_links,
    pass_for_loops,
    rejection_reason,
)
from glimt.pipelines.tracking.views import Views
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.runtime.interchange import View
from glimt.spatial.cloud import Cloud
from glimt.util import arguments
from glimt.util.public import public
from glimt.util.stopwatch import Stopwatch

_CONTRAST = 0.015  # low, for bare walls and blur; max_features bounds the work in rich views
_ANY_DEPTH = 1e-4, 1e5  # cleaning has applied the range
_MOST_KEYFRAMES_TO_ALIGN = 32
_MOST_OFF_CENTRE = 0.12  # of the image's side


@public
class RGBDTracker:
    """Follows a colour and depth camera, one frame at a time, and maps what it sees.

    Each frame is matched with the last few and with every keyframe, so loops close and a lost
    camera finds itself again. Threads that share a tracker take turns.

    Parameters
    ----------
    camera : Camera
        In the colour images' pixels. Depth shows the same view, at any resolution.
    depth_scale : float, optional
        Metres per unit of depth: 0.001 for millimetres. Integer depth needs it.
    depth_range : (float, float)
        Depth outside it, in metres, is ignored.
    depth_noise : float
        The depth's standard deviation at 1 m, in metres. It is taken to grow as ``1 + z * z``.
    max_features : int
        The most SIFT features of a frame.
    keyframe_spacing : float
        A frame becomes a keyframe when its view differs by more from every keyframe's: the angle in
        radians, plus the distance over the scene's depth.
    icp : bool
        Refine each motion on the depth images too, not only on the features.
    align : bool
        Notice from their edges if colour and depth were never registered to each other, and correct
        that. `camera` is then taken as the depth camera.
    device : Device or str, optional
        By default the first frame's, else ``GLIMT_DEVICE``, else the best one found.

    Attributes
    ----------
    timings : dict
        The seconds spent so far in each stage.

    Examples
    --------
    >>> blocks = np.random.default_rng(0).integers(0, 256, (40, 60), np.uint8)
    >>> wall, depth = blocks.repeat(4, 0).repeat(4, 1), np.full((160, 200), 2000, np.uint16)
    >>> tracker = glimt.RGBDTracker(glimt.Camera(200, 200, 99.5, 79.5), depth_scale=0.001)
    >>> for shift in (0, 8, 16):
    ...     frame = tracker.track(wall[:, shift : shift + 200], depth)
    >>> frame.ok, (tracker.trajectory().positions[-1].round(2) + 0).tolist()
    (True, [0.16, 0.0, 0.0])
    """

    def __init__(
        self,
        camera: Camera,
        *,
        depth_scale: float | None = None,
        depth_range: tuple[float, float] = DEPTH_RANGE,
        depth_noise: float = settings.DEPTH_NOISE,
        max_features: int = settings.FEATURES,
        keyframe_spacing: float = settings.KEYFRAME_SPACING,
        icp: bool = True,
        align: bool = True,
        device: Device | str | None = None,
    ) -> None:
        self._settings = settings.Settings(
            camera=camera,
            depth_scale=depth_scale,
            depth_range=depth_range,
            depth_noise=depth_noise,
            max_features=max_features,
            keyframe_spacing=keyframe_spacing,
            icp=bool(icp),
            align=bool(align),
        )
        self._device = None if device is None else get_device(device)
        self._sift = SIFT(
            max_features=max_features, contrast_threshold=_CONTRAST, normalization="root"
        )
        self._views: Views | None = None
        self._lock = threading.RLock()
        self.reset()

    @property
    def alignment(self) -> Alignment | None:
        """How the colour camera differs from the depth camera; None unless it was found to."""
        found = Alignment() if self._views is None else self._views.alignment
        return None if found == Alignment() else found

    def reset(self) -> None:
        """Forget every frame, but keep the buffers, for another recording from the same camera."""
        with self._lock:
            self._atlas = Atlas(self._settings.keyframe_spacing)
            self._trajectory: Trajectory | None = None
            self._keyframes = 0
            self._aligning_at = 0 if self._settings.align else None
            if self._views is not None:
                self._views.align(Alignment())
            self._stopwatch = Stopwatch()
            self.timings = self._stopwatch.seconds

    def track(
        self, color: Any, depth: Any, *, timestamp: float | None = None, stream: object = None
    ) -> TrackedFrame:
        """Place one frame. A frame that is refused with an error leaves the tracker as it was.

        Parameters
        ----------
        color : (H, W) or (H, W, C) array
            Grey, RGB or RGBA; uint8, uint16 (0 to 65535) or float (0 to 1).
        depth : (h, w) array
            z, not the ray's length; uint16 or float. 0, 65535, NaN and infinity are no reading.
        timestamp : float, optional
            It is only handed back: as a float, or as an int if a float would round it, as with
            nanoseconds. By default the frame's number.
        stream : optional
            As in `correlate`.
        """
        if timestamp is not None:
            arguments.number("timestamp", timestamp)
        with self._lock:
            device = self._device if self._views is None else self._views.device
            with Call(device, stream, color, depth) as call:
                return self._track(call, color, depth, timestamp)

    def skip(
        self, reason: str = "it was skipped", *, timestamp: float | None = None
    ) -> TrackedFrame:
        """Count a frame that cannot be had as lost, so that later frames keep their numbers."""
        with self._lock:
            return self._result(self._add_frame(timestamp), Placement(None), 0, reason)

    def trajectory(self) -> Trajectory:
        """The poses of all frames so far, refined together. Tracking can go on, unaffected.

        It includes frames that were lost on arrival and have since been tied to the others. If the
        recording fell into submaps that never met, it is the submap with the most frames.
        """
        with self._lock:
            if self._trajectory is None:
                with self._stopwatch.stage("refinement"):
                    self._trajectory = self._atlas.trajectory()
            return self._trajectory

    def cloud(self, *, voxel_size: float = 0.01) -> Cloud:
        """The keyframes' coloured points in the world of `trajectory`, one a voxel, less strays."""
        voxel_size = arguments.number("voxel_size", voxel_size, *settings.VOXEL_SIZES)
        with self._lock:
            trajectory, stored = self.trajectory(), self._atlas.views
            slots = np.flatnonzero(
                stored["is_key"] & np.isin(stored["frame"], trajectory.keyframes)
            )
            found = trajectory.T_world_camera[
                np.searchsorted(trajectory.indices, stored["frame"][slots])
            ]
            if self._views is None or not len(slots):
                return Cloud(np.empty((0, 3), np.float32), np.empty((0, 3), np.uint8))
            with self._stopwatch.stage("cloud"):
                return fused_cloud(self._views, slots.tolist(), found, voxel_size)

    def _track(self, call: Call, color: Any, depth: Any, timestamp: float | None) -> TrackedFrame:
        stage, atlas = self._stopwatch.stage, self._atlas
        with stage("upload"):
            images = checked_color(color), checked_depth(depth, self._settings.depth_scale)
            views = self._views_for(call.device, *images)
            pixels, raw = map(call.input, images)
        with stage("depth"):
            metres = views.cleaned(raw)
            aligning_at = self._try_aligning(views, pixels, metres)
            registered = views.registered(metres)
        with stage("features"):
            features = self._sift(pixels, depth=registered, depth_range=_ANY_DEPTH)
        self._views, self._aligning_at, count = views, aligning_at, len(features)
        if count < FEWEST_INLIERS:
            cause = _too_few(count) + unit_hint(raw.numpy(), self._settings)
            return self._result(self._add_frame(timestamp), Placement(None), count, cause)
        with stage("matching"):
            slot = atlas.free_slot()
            views.keep(slot, pixels, metres, features)
            links = measure_links(
                views, slot, count, atlas.views["features"] * atlas.views["is_used"]
            )
        with stage("placing"):
            index = self._add_frame(timestamp)
            placed = atlas.place(index, slot, count, links)
        self._keyframes += placed.is_keyframe
        reason = None if placed.pose is not None else _why_lost(placed, links, count)
        return self._result(index, placed, count, reason)

    def _try_aligning(self, views: Views, color: Array, metres: Array) -> int | None:
        """Looks for unregistered depth. Returns the keyframe count at which to look again."""
        if self._aligning_at is None or self._keyframes < self._aligning_at:
            return self._aligning_at
        found = find_alignment(color, metres, views.intrinsics)
        views.align(found or Alignment())
        is_over = found is not None or self._keyframes >= _MOST_KEYFRAMES_TO_ALIGN
        return None if is_over else self._keyframes + bool(self._keyframes)

    def _add_frame(self, timestamp: float | None) -> int:
        journal = self._atlas.journal
        moment = arguments.number("timestamp", len(journal) if timestamp is None else timestamp)
        is_exact = isinstance(timestamp, Integral) and 1 << 53 < abs(moment) < 1 << 63
        self._trajectory = None
        return journal.add(int(timestamp or 0) if is_exact else moment)

    def _result(
        self, index: int, placed: Placement, features: int, reason: str | None
    ) -> TrackedFrame:
        return TrackedFrame(
            index=index,
            timestamp=self._atlas.journal.timestamp(index),
            T_world_camera=placed.pose,
            is_keyframe=placed.is_keyframe,
            closed_loop=placed.closed_loop,
            features=features,
            inliers=placed.inliers,
            reason=reason,
        )

    def _views_for(self, device: Device, color: View, depth: View) -> Views:
        size, depth_size = (color.shape[0], color.shape[1]), (depth.shape[0], depth.shape[1])
        if self._views is None:
            check_same_view(size, depth_size)
            views = Views(device, self._settings, size, depth_size)
            _note_if_off_centre(self._settings.camera, *size)
            return views
        if (size, depth_size) != (self._views.size, self._views.depth_size):
            raise ValueError(
                f"color has size {size} and depth {depth_size}; they must stay "
                f"{self._views.size} and {self._views.depth_size}, as in the first frame"
            )
        return self._views


def _note_if_off_centre(camera: Camera, height: int, width: int) -> None:
    """Intrinsics for a smaller image give a path that looks sound and is wrong."""
    if max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5)) > _MOST_OFF_CENTRE:
        warnings.warn(
            f"the camera's principal point ({camera.cx:g}, {camera.cy:g}) is far from the middle "
            f"of the {width}x{height} colour image: unless that is cropped, the intrinsics are for "
            "another size",
            stacklevel=1,
        )


def _too_few(features: int) -> str:
    return f"it has only {features} features with depth"


def _why_lost(placed: Placement, links: Links, features: int) -> str:
    if placed.inliers:
        return "it matches only frames that are lost"
    if pass_for_loops(links).any():
        return "it looks like two different places"
    return (
        rejection_reason(links[links["inliers"].argmax()]) if len(links) > 1 else _too_few(features)
    )
