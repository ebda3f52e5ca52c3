"""Lens models on the host, as camera.h has them: Brown-Conrady's, and Kannala and Brandt's fisheye.

Each maps directions in the camera's frame to distorted coordinates: pixels, for a focal length of 1
and a principal point at 0.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.polynomial import Polynomial

from glimt.geometry.poses import Floats, lengths

_UNDISTORTING_STEPS = 12  # Newton's, as in camera.h
_LARGEST_RESIDUAL = 1e-4
_NO_FOLD = 1e30


class Lens(ABC):
    # Beyond this the distorted radius shrinks again, so the model has no inverse. It is the squared
    # tangent of the angle from the axis, or for a fisheye the squared angle.
    widest: float

    def __init__(self, over: tuple[float, ...], under: tuple[float, ...], most: float) -> None:
        """The radial factor is a ratio of two polynomials in the squared radius."""
        self._over, self._under = Polynomial((1, *over)), Polynomial((1, *under))
        self._slope_over = self._over.deriv() * self._under - self._over * self._under.deriv()
        growth = self._over * self._under + Polynomial((0, 2)) * self._slope_over
        roots = np.concatenate([growth.trim(1e-300).roots(), self._under.trim(1e-300).roots()])
        self.widest = min([most, *roots.real[(roots.imag == 0) & (roots.real > 0)].tolist()])

    def _radial(self, squared: Floats) -> tuple[Floats, Floats]:
        """The factor, and its slope by the squared radius."""
        under = self._under(squared)
        return self._over(squared) / under, self._slope_over(squared) / under**2

    @abstractmethod
    def project(self, points: Floats) -> Floats: ...

    @abstractmethod
    def rays(self, seen: Floats) -> Floats:
        """Directions of any length; NaN where the model has none."""


class Pinhole(Lens):
    def __init__(self, distortion: tuple[float, ...]) -> None:
        k1, k2, p1, p2, k3, k4, k5, k6 = (*distortion, *[0.0] * 8)[:8]
        super().__init__((k1, k2, k3), (k4, k5, k6), _NO_FOLD)
        self.radial, self.tangential = (k1, k2, k3, k4, k5, k6), (p1, p2)
        self._distorts = bool(distortion)

    def project(self, points: Floats) -> Floats:
        plane = points[..., :2] / np.where(points[..., 2:] > 0, points[..., 2:], np.nan)
        return self._distorted(plane)[0] if self._distorts else np.asarray(plane)

    def rays(self, seen: Floats) -> Floats:
        plane = seen
        if self._distorts:
            plane = seen * np.minimum(1, 0.9 * math.sqrt(self.widest) / lengths(seen))[..., None]
            for _ in range(_UNDISTORTING_STEPS):
                at, (xx, xy, yy) = self._distorted(plane)
                dx, dy = np.moveaxis(at - seen, -1, 0)
                step = np.stack([yy * dx - xy * dy, xx * dy - xy * dx], axis=-1)
                plane = plane - step / (xx * yy - xy * xy)[..., None]
            exists = (abs(dx) + abs(dy) < _LARGEST_RESIDUAL) & (
                np.vecdot(plane, plane) <= self.widest
            )
            plane = np.where(exists[..., None], plane, np.nan)
        return np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1)

    def _distorted(self, plane: Floats) -> tuple[Floats, tuple[Floats, Floats, Floats]]:
        """The points, and the three entries of their symmetric Jacobians."""
        x, y, (p1, p2) = plane[..., 0], plane[..., 1], self.tangential
        squared = x * x + y * y
        factor, slope = self._radial(squared)
        common = factor + 2 * (p1 * y + p2 * x)
        xx, yy = common + x * (2 * slope * x + 4 * p2), common + y * (2 * slope * y + 4 * p1)
        at = np.stack([x * common + p2 * squared, y * common + p1 * squared], axis=-1)
        return at, (xx, 2 * (slope * x * y + p1 * x + p2 * y), yy)


class Fisheye(Lens):
    def __init__(self, distortion: tuple[float, ...]) -> None:
        super().__init__(distortion, (), math.pi**2)
        self.radial, self.tangential = (*distortion, *[0.0] * 6)[:6], (0.0, 0.0)

    def project(self, points: Floats) -> Floats:
        radius, z = lengths(points[..., :2]), points[..., 2]
        angle = np.arctan2(radius, z)
        gain = angle * self._radial(angle**2)[0] / np.where(radius > 0, radius, 1)
        is_seen = (angle**2 <= self.widest) & ((radius > 0) | (z > 0))
        return np.asarray(points[..., :2] * np.where(is_seen, gain, np.nan)[..., None])

    def rays(self, seen: Floats) -> Floats:
        radius = lengths(seen)
        angle = np.minimum(radius, 0.9 * math.sqrt(self.widest))
        for _ in range(_UNDISTORTING_STEPS):
            factor, slope = self._radial(angle**2)
            residual = angle * factor - radius
            angle = angle - residual / (factor + 2 * slope * angle**2)
        exists = (abs(residual) < _LARGEST_RESIDUAL) & (angle >= 0) & (angle**2 <= self.widest)
        angle = np.where(exists, angle, np.nan)
        gain = np.sin(angle) / np.where(radius > 0, radius, 1)
        return np.concatenate([seen * gain[..., None], np.cos(angle)[..., None]], axis=-1)
