"""`glimt.Camera`."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from glimt.geometry.poses import Floats
from glimt.util import arguments
from glimt.util.public import public

_UNDISTORTING_STEPS = 20  # as in camera.h


@public
@dataclass(frozen=True)
class Camera:
    """A pinhole camera that looks along +z, with x to the right and y down.

    Parameters
    ----------
    fx, fy, cx, cy : float
        Focal lengths and principal point in pixels, with the first pixel's centre at (0, 0).
    distortion : sequence of float
        OpenCV's ``k1, k2, p1, p2``, optionally followed by ``k3``, or by ``k3, k4, k5, k6``.

    Examples
    --------
    >>> camera = glimt.Camera(500, 500, 320, 240)
    >>> camera.unproject([[420, 240]], [2.0]).tolist()
    [[0.4, 0.0, 2.0]]
    >>> camera.project([[0.4, 0, 2]]).tolist()
    [[420.0, 240.0]]
    """

    fx: float
    fy: float
    cx: float
    cy: float
    _: KW_ONLY
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        terms = tuple(arguments.number("distortion", k) for k in np.ravel(self.distortion).tolist())
        if len(terms) not in (0, 4, 5, 8):
            raise ValueError(
                f"distortion has {len(terms)} numbers; it must be k1, k2, p1, p2, optionally "
                "followed by k3, or by k3, k4, k5, k6"
            )
        vars(self).update(
            {name: arguments.positive(name, getattr(self, name), 1e9) for name in ("fx", "fy")},
            **{
                name: arguments.number(name, getattr(self, name), -1e9, 1e9)
                for name in ("cx", "cy")
            },
            distortion=terms if any(terms) else (),
        )

    @staticmethod
    def from_matrix(matrix: Any, *, distortion: Any = ()) -> Camera:
        """From ``[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]``."""
        k = np.asarray(matrix, np.float64)
        if k.shape != (3, 3) or k[0, 1] or k[1, 0] or k[2].tolist() != [0, 0, 1]:
            raise ValueError(f"matrix={k.tolist()} must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        return Camera(k[0, 0], k[1, 1], k[0, 2], k[1, 2], distortion=distortion)

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def project(self, points: Any) -> Floats:
        """The pixels (..., 2) of points (..., 3) in the camera's frame; NaN for those behind it."""
        points = _coordinates("points", points, 3)
        rays = points[..., :2] / np.where(points[..., 2:] > 0, points[..., 2:], np.nan)
        if self.distortion:
            stretch, shift = self._lens(rays)
            rays = rays * stretch + shift
        return np.asarray(rays * (self.fx, self.fy) + (self.cx, self.cy))

    def unproject(self, xy: Any, depth: Any) -> Floats:
        """The points (..., 3) seen at pixels (..., 2), whose z is `depth`."""
        rays = seen = (_coordinates("xy", xy, 2) - (self.cx, self.cy)) / (self.fx, self.fy)
        for _ in range(_UNDISTORTING_STEPS if self.distortion else 0):
            stretch, shift = self._lens(rays)
            rays = (seen - shift) / stretch
        directions = np.concatenate([rays, np.ones_like(rays[..., :1])], axis=-1)
        return np.asarray(directions * np.asarray(depth, np.float64)[..., None])

    def _terms(self) -> tuple[float, ...]:
        return (*self.distortion, *[0.0] * 8)[:8]

    def _lens(self, rays: Floats) -> tuple[Floats, Floats]:
        k1, k2, p1, p2, k3, k4, k5, k6 = self._terms()
        x, y = rays[..., :1], rays[..., 1:]
        r2 = x * x + y * y
        stretch = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        shifts = 2 * p1 * x * y + p2 * (r2 + 2 * x * x), 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return stretch, np.concatenate(shifts, axis=-1)


def camera_values(camera: Camera, height: int, width: int) -> Floats:
    """What camera.h reads from the start of a table, for images of this size."""
    if not (0 < camera.cx < width and 0 < camera.cy < height):
        raise ValueError(
            f"the camera's principal point ({camera.cx:g}, {camera.cy:g}) lies outside the "
            f"{width}x{height} image: give fx, fy, cx and cy in pixels, for that size"
        )
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) - 0.5
    with np.errstate(all="ignore"):
        rays = camera.unproject(corners, 1)
        if not np.abs(camera.project(rays) - corners).max() < 1:
            raise ValueError(
                f"distortion={camera.distortion} cannot be undone at the image's corners: check "
                "that its order is k1, k2, p1, p2, k3, or undistort the images first"
            )
    widest = np.square(rays[:, :2]).sum(axis=1).max()
    pinhole = camera.fx, camera.fy, camera.cx, camera.cy
    return np.array([*pinhole, *camera._terms(), any(camera._terms()), widest, width, height])


def _coordinates(name: str, given: Any, count: int) -> Floats:
    values = np.asarray(given, np.float64)
    if values.shape[-1:] != (count,):
        raise ValueError(f"{name} has shape {values.shape}; it must be (..., {count})")
    return values
