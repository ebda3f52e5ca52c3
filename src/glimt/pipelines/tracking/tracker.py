"""`glimt.RGBDTracker`: keyframe RGB-D SLAM from SIFT and ICP, as in Henry et al. (2012)."""

import dataclasses
import math
import threading
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from glimt.geometry import poses
from glimt.geometry.camera import Camera
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory
from glimt.image.rgbd import DEPTH_RANGE, VOXEL_SIZES, checked_color, checked_depth
from glimt.pipelines.tracking import map_file, settings
from glimt.pipelines.tracking.frames import TrackedFrame
from glimt.pipelines.tracking.mapping.atlas import Placement
from glimt.pipelines.tracking.mapping.cloud import fused_cloud
from glimt.pipelines.tracking.sensor.alignment import Alignment
from glimt.pipelines.tracking.sensor.self_calibration import corrected_depth
from glimt.pipelines.tracking.slam import Outcome, Slam
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.spatial.cloud import Cloud
from glimt.util import arguments
from glimt.util.files import PathLike
from glimt.util.public import public


@public
class RGBDTracker:
    """Follows a colour and depth camera, one frame at a time, and maps what it sees.

    Each frame is matched with the last few, and with the keyframes that are near or look alike,
    so loops close and a lost camera finds itself again. Threads that share a tracker take turns.

    Parameters
    ----------
    camera : Camera
        In the colour images' pixels. All poses are this camera's. Without a `depth_camera`, depth
        shows the same view, at any resolution.
    depth_camera : Camera, optional
        In the depth images' pixels, where those are not registered to the colour.
    T_color_depth : (4, 4) array, optional
        From the depth camera's frame to the colour camera's, in metres.
    T_world_start : (4, 4) array, optional
        The first placed frame's pose, in the world and in the odometry's frame.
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
        that. `camera` is then taken as the depth camera. A given calibration turns this off.
    self_calibrate : bool, optional
        Estimate the depth's fixed bend, the rolling shutter and the lag of the colour, and take
        them out of the poses. By default it does, but leaves the bend once `align` has had to
        guess the colour camera.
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
        depth_camera: Camera | None = None,
        T_color_depth: Any = None,  # noqa: N803
        T_world_start: Any = None,  # noqa: N803
        depth_scale: float | None = None,
        depth_range: tuple[float, float] = DEPTH_RANGE,
        depth_noise: float = settings.DEPTH_NOISE,
        max_features: int = settings.FEATURES,
        keyframe_spacing: float = settings.KEYFRAME_SPACING,
        icp: bool = True,
        align: bool = True,
        self_calibrate: bool | None = None,
        device: Device | str | None = None,
    ) -> None:
        self._settings = settings.Settings(
            camera=camera,
            depth_camera=depth_camera,
            T_color_depth=T_color_depth,
            depth_scale=depth_scale,
            depth_range=depth_range,
            depth_noise=depth_noise,
            max_features=max_features,
            keyframe_spacing=keyframe_spacing,
            icp=bool(icp),
            align=bool(align),
            self_calibrate=self_calibrate,
        )
        # Inside, poses are the depth camera's, from where it was in the first frame.
        offset = self._settings.T_color_depth
        self._camera_from_depth = np.eye(4) if offset is None else offset
        self._depth_from_camera = poses.inverse(self._camera_from_depth)
        self._adjoint = poses.adjoint(self._camera_from_depth)
        self._start = np.eye(4)
        if T_world_start is not None:
            self._start = poses.checked_pose("T_world_start", T_world_start)
        self._device = None if device is None else get_device(device)
        self._slam = Slam(self._settings)
        self._lock = threading.RLock()
        self.reset()

    @property
    def alignment(self) -> Alignment | None:
        """How the colour camera differs from the depth camera; None unless it was found to."""
        return self._slam.rig.alignment if self._slam.rig else None

    @property
    def color_camera(self) -> Camera:
        """As given, or as found."""
        return self._slam.rig.color_camera if self._slam.rig else self._settings.camera

    @property
    def depth_camera(self) -> Camera | None:
        """In the depth images' pixels. Unless it was given, None before the first frame."""
        return self._slam.rig.depth_camera if self._slam.rig else self._settings.depth_camera

    @property
    def T_color_depth(self) -> Floats:  # noqa: N802
        """As given, or as found."""
        return (self._slam.rig.T_color_depth if self._slam.rig else self._camera_from_depth).copy()

    @property
    def T_camera_depth(self) -> Floats:  # noqa: N802
        """A pose times this is the depth camera's pose."""
        return self._camera_from_depth.copy()

    @property
    def T_camera_color(self) -> Floats:  # noqa: N802
        """A pose times this is the colour camera's pose."""
        return np.eye(4) if self.alignment is None else poses.inverse(self.T_color_depth)

    def reset(self) -> None:
        """Forget every frame, but keep the buffers, for another recording from the same camera."""
        with self._lock:
            self._slam.reset()
            self._world_from_map = self._odometry_from_map = self._start @ self._camera_from_depth
            self.timings = self._slam.stopwatch.seconds

    def track(
        self,
        color: Any,
        depth: Any,
        *,
        timestamp: float | None = None,
        predicted: Any = None,
        stream: object = None,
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
        predicted : (4, 4) array, optional
            The camera's pose by wheel odometry or an IMU, in any fixed frame. Only its change since
            the last followed frame is used: as where to start looking, and to carry
            `T_odometry_camera` over a gap. It never stands in for a measurement.
        stream : optional
            As in `correlate`.
        """
        if predicted is not None:
            predicted = poses.checked_pose("predicted", predicted) @ self._camera_from_depth
        with self._lock, Call(self._slam.device or self._device, stream, color, depth) as call:
            index, moment = len(self._slam.atlas.journal), self._moment(timestamp)
            images = checked_color(color), checked_depth(depth, self._settings.depth_scale)
            outcome = self._slam.track(call.device, *images, moment, predicted)
            return self._result(index, moment, outcome)

    def skip(
        self, reason: str = "it was skipped", *, timestamp: float | None = None
    ) -> TrackedFrame:
        """Count a frame that cannot be had as lost, so that later frames keep their numbers."""
        with self._lock:
            moment = self._moment(timestamp)
            index = self._slam.add_frame(moment)
            return self._result(index, moment, Outcome(Placement(None), 0, reason))

    def locate(self, color: Any, depth: Any, *, stream: object = None) -> TrackedFrame:
        """Find one frame in the world of `trajectory`, from its looks alone. The map is unchanged.

        The frame must pass the tests of a loop closure, so one of another room is lost. The result
        has no odometry, and its `covariance` is that of its pose relative to the best keyframe.
        """
        with self._lock, Call(self._slam.device or self._device, stream, color, depth) as call:
            images = checked_color(color), checked_depth(depth, self._settings.depth_scale)
            frame = self._result(-1, math.nan, self._slam.locate(call.device, *images))
            return dataclasses.replace(frame, T_odometry_camera=None)

    def trajectory(self) -> Trajectory:
        """The poses of all frames so far, refined together. Tracking can go on, unaffected.

        It includes frames that were lost on arrival and have since been tied to the others. If the
        recording fell into submaps that never met, it is the submap with the most frames; after
        `load`, the saved one.
        """
        with self._lock:
            found = self._slam.trajectory()
            placed = self._world_from_map @ found.T_world_camera @ self._depth_from_camera
            return dataclasses.replace(found, T_world_camera=placed)

    def cloud(self, *, voxel_size: float = 0.01) -> Cloud:
        """The keyframes' coloured points in the world of `trajectory`, one a voxel, less strays.

        They are float32, or float64 if the first frame lies over 32,768 voxels from the origin.
        """
        voxel_size = arguments.number("voxel_size", voxel_size, *VOXEL_SIZES)
        with self._lock:
            slam = self._slam
            stored = slam.refined_views()
            slots = np.flatnonzero(stored["is_key"])
            if slam.views is None or not len(slots):
                return Cloud(np.empty((0, 3), np.float32), np.empty((0, 3), np.uint8))
            slots = slots[stored["frame"][slots].argsort()]
            placed, terms = self._world_from_map @ stored["pose"][slots], slam.atlas.sensor.terms
            with slam.stopwatch.stage("cloud"):
                return fused_cloud(slam.views, slots.tolist(), placed, terms, voxel_size)

    def corrected_depth(self, depth: Any, *, stream: object = None) -> Any:
        """A depth image as float32 metres, with the bend found so far taken out; 0 for no reading.

        Fuse this at the tracker's poses, since they are those of the corrected depth.
        """
        with self._lock, Call(self._slam.device or self._device, stream, depth) as call:
            scale = self._settings.depth_scale
            raw = call.input(checked_depth(depth, scale))
            metres = call.output(raw.shape[:2], np.dtype(np.float32))
            corrected_depth(raw, metres, scale or 1, self._slam.atlas.sensor.terms)
            return call.result(metres)

    def transform(self, T_new_world: Any) -> None:  # noqa: N803
        """Move the world, as to level it. The odometry's frame stays."""
        moved = poses.checked_pose("T_new_world", T_new_world)
        with self._lock:
            self._world_from_map = moved @ self._world_from_map

    def save(self, path: PathLike) -> None:
        """Write the map, the options and the calibration to a `.npz` file, for `load`."""
        with self._lock:
            frames = {"start": self._start, "world": self._world_from_map}
            map_file.save_map(path, self._settings, self._slam, frames)

    @classmethod
    def load(cls, path: PathLike, *, device: Device | str | None = None) -> Self:
        """A tracker with a saved map, to `locate` frames in, or to `track` on and extend it.

        Its camera may have been anywhere since, so frames are lost until one shows a known place.
        """
        chosen = get_device(device)

        def build(options: dict[str, Any], state: dict[str, NDArray[Any]]) -> Any:
            tracker = cls(**options, T_world_start=state["start"], device=chosen)
            tracker._world_from_map = poses.checked_pose("its world", state["world"])
            map_file.restore(tracker._slam, chosen, state)
            return tracker

        loaded: Self = map_file.load_map(path, build)
        return loaded

    def _moment(self, timestamp: float | None) -> float:
        given = len(self._slam.atlas.journal) if timestamp is None else timestamp
        moment = arguments.number("timestamp", given)
        is_exact = isinstance(timestamp, Integral) and 1 << 53 < abs(moment) < 1 << 63
        return int(given) if is_exact else moment

    def _in(self, frame_from_map: Floats, pose: Floats) -> Floats:
        """The camera's pose, from the depth camera's. On one matrix `dot` is quicker than @."""
        placed: Floats = frame_from_map.dot(pose).dot(self._depth_from_camera)
        return placed

    def _result(self, index: int, timestamp: float, outcome: Outcome) -> TrackedFrame:
        placed = outcome.placement
        pose, step, covariance = placed.pose, placed.step, None
        if step is not None:
            covariance = self._adjoint.dot(step.covariance).dot(self._adjoint.T)
            covariance = (covariance + covariance.T) / 2
        return TrackedFrame(
            index=index,
            timestamp=timestamp,
            T_world_camera=None if pose is None else self._in(self._world_from_map, pose),
            is_keyframe=placed.is_keyframe,
            closed_loop=placed.closed_loop,
            features=outcome.features,
            inliers=placed.inliers,
            reason=outcome.reason,
            submap=placed.submap,
            T_odometry_camera=self._in(self._odometry_from_map, step.pose) if step else None,
            covariance=covariance,
        )
