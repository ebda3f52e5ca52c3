"""What the tracker says of each frame."""

from dataclasses import dataclass

from glimt.geometry.poses import Floats
from glimt.util.public import public


@public
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TrackedFrame:
    """What was known of a frame when it arrived. True if `ok`.

    Attributes
    ----------
    index : int
        Its number among all the frames, from 0; -1 from `RGBDTracker.locate`.
    timestamp : float
    ok : bool
        False if it is lost.
    T_world_camera : (4, 4) float64, or None unless `ok`
    is_keyframe, closed_loop : bool
        Closing a loop moves the keyframes, so the pose may jump.
    features, inliers : int
        Its features with depth, and how many of them fit the view that matches best. A frame that
        was followed by depth alone has no inliers.
    reason : str or None
        Why it is lost.
    submap : int or None
        The number of the first frame of the submap that it lies in, which may be one that has not
        joined the world. None if it lies in none.
    T_odometry_camera : (4, 4) float64, or None without a `submap`
        The sum of the steps from frame to frame. It drifts, but never jumps.
    covariance : (6, 6) float64, or None without a `submap`
        Of the step to this frame, in its camera's axes: three angles, and then x, y and z. A step
        that could not be measured has variances of a million.
    """

    index: int
    timestamp: float
    T_world_camera: Floats | None = None
    is_keyframe: bool = False
    closed_loop: bool = False
    features: int = 0
    inliers: int = 0
    reason: str | None = None
    submap: int | None = None
    T_odometry_camera: Floats | None = None
    covariance: Floats | None = None

    @property
    def ok(self) -> bool:
        return self.T_world_camera is not None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        state = f"ok, {self.inliers} inliers" if self.ok else f"lost, {self.reason}"
        return f"<glimt.TrackedFrame {self.index}: {state}>"
