"""What a robust estimator returns."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from glimt.util.public import public


@public
@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A model fitted to pairs of points, or the reason why none can be trusted. True if `ok`.

    Attributes
    ----------
    ok : bool
    matrix : numpy.ndarray of float64, or None unless `ok`
    inliers : (N,) bool
        The pairs that the matrix fits within the threshold; none unless `ok`. A `glimt.Array` for
        device input.
    rmse : float or None
        The inliers' root mean square error, in the targets' units.
    reason : str or None
        Why it is not `ok`.
    homography : numpy.ndarray of float64, or None
        Set by `find_fundamental` when the reason is a flat scene or a camera that only turned.
    kind : {"general", "planar", "rotation"} or None
        Set by `find_relative_pose` and `verify_pairs`: whether the scene has depth, is one plane,
        or shows no parallax at all.
    alternative : numpy.ndarray of float64, or None
        For a plane, the second relative pose, if that fits as well as `matrix`.
    """

    ok: bool
    matrix: NDArray[np.float64] | None
    inliers: Any
    rmse: float | None = None
    reason: str | None = None
    homography: NDArray[np.float64] | None = None
    kind: Literal["general", "planar", "rotation"] | None = None
    alternative: NDArray[np.float64] | None = None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if not self.ok:
            return f"<glimt.Estimate: not ok, {self.reason}>"
        count = np.count_nonzero(self.inliers)
        state = "ok" if self.kind in (None, "general") else f"ok, {self.kind}"
        return (
            f"<glimt.Estimate: {state}, {count} inliers of {len(self.inliers)}, "
            f"rmse {self.rmse:.3g}>"
        )
