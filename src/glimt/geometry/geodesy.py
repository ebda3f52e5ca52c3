"""Latitudes and longitudes on the WGS 84 ellipsoid, as metres east and north of a place."""

import numpy as np

from glimt.geometry.poses import Floats

_EQUATORIAL_RADIUS, _FLATTENING = 6378137.0, 1 / 298.257223563
_ECCENTRICITY_SQUARED = _FLATTENING * (2 - _FLATTENING)


def middle_of(places: Floats) -> tuple[float, float]:
    """The median of (N, 2) latitudes and longitudes, in degrees. They may span the date line."""
    x, y, z = np.median(_normals(places), axis=0)
    return float(np.degrees(np.arctan2(z, np.hypot(x, y)))), float(np.degrees(np.arctan2(y, x)))


def east_north(places: Floats, origin: tuple[float, float]) -> Floats:
    """(N, 2) metres, on the plane that touches the ellipsoid at `origin`."""
    longitude, up = np.radians(origin[1]), _normals(np.array(origin))
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    offsets = _earth_centered(places) - _earth_centered(np.array(origin))
    return np.asarray(offsets @ np.column_stack([east, np.cross(up, east)]))


def _normals(places: Floats) -> Floats:
    latitude, longitude = np.radians(places).T
    across = np.cos(latitude)
    return np.stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)], -1)


def _earth_centered(places: Floats) -> Floats:
    normals = _normals(places)
    radii = _EQUATORIAL_RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * normals[..., 2:] ** 2)
    return np.asarray(radii * normals * (1, 1, 1 - _ECCENTRICITY_SQUARED))
