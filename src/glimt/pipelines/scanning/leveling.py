"""Setting a scan upright: a Manhattan-world fit to its normals, with the cameras as a prior.

Floors, tables and ceilings face along the vertical, and walls across it. That leaves six
directions, and the cameras choose: they are seldom rolled, and never upside down.
"""

import numpy as np

from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.spatial.mesh import Mesh

_SAMPLES = 20_000  # vertices, which marching cubes spreads evenly
_SEARCHED_SAMPLES, _DIRECTIONS = 2000, 4000  # which are 3 degrees apart
_NOISE = np.radians(7)  # of a normal
_USUAL_ROLL = np.radians(20)
_LEANING = 0.5  # the tangent of the usual pitch: people look down more than up
_ONE_PLANE = 0.05  # the most that other directions then weigh, against the plane's normal
_REWEIGHTINGS = 15
_LOWEST = 0.05  # of the area that faces up, so that a few strays make no floor
_FLOOR_THICKNESS = 0.04  # metres


def level_world(mesh: Mesh, T_world_camera: Floats, up: Floats | None = None) -> Floats:  # noqa: N803
    """``T_level_world``: z is up, and x and y follow the walls, with y the more nearly ahead.

    The origin is below the first camera, on the lowest level surface. `up` is given if known.
    """
    some = slice(None, None, len(mesh.vertices) // _SAMPLES + 1)
    places, normals = (np.asarray(part[some], np.float64) for part in (mesh.vertices, mesh.normals))
    if up is None:
        up = _fitted_up(normals, T_world_camera[:, :3, :3].mean(axis=0))
    rotation = _along_walls(up, normals, T_world_camera[0])
    origin = rotation @ T_world_camera[0, :3, 3]
    origin[2] = _floor_height(places @ up, normals @ up)
    return poses.from_parts(rotation, -origin)


def up_by_odometry(T_world_camera: Floats, odometry: Floats) -> Floats | None:  # noqa: N803
    """From the same frames' poses in a world whose y is up, NaN where unknown."""
    ups = (T_world_camera[:, :3, :3] @ odometry[:, 1, :3, None])[..., 0]
    total = np.nansum(ups, axis=0)
    return total / poses.lengths(total) if total.any() else None


def _fitted_up(normals: Floats, mean_rotation: Floats) -> Floats:
    up = _likeliest_up(normals, mean_rotation)
    for _ in range(_REWEIGHTINGS):
        # Least squares of the sine for level surfaces, and of the cosine for walls.
        level, plumb = _memberships(normals @ up)
        fitted = np.linalg.eigh((normals.T * (plumb - level)) @ normals)[1][:, 0]
        up = fitted if fitted @ up > 0 else -fitted
    spreads, directions = np.linalg.eigh((normals.T * (plumb + level)) @ normals)
    wall = directions[:, 2]
    if spreads[1] < _ONE_PLANE * spreads[2] and abs(wall @ up) < 0.5:  # which leaves the roll open
        up = wall * (wall @ mean_rotation[:, 1]) - mean_rotation[:, 1]
    return np.asarray(up / poses.lengths(up))


def _likeliest_up(normals: Floats, mean_rotation: Floats) -> Floats:
    right, down, forward = mean_rotation.T
    tried, some = _sphere(_DIRECTIONS), normals[:: len(normals) // _SEARCHED_SAMPLES + 1]
    upright = -tried @ (down + _LEANING * forward)
    is_tried = upright >= upright.max() / 4
    tried, upright = tried[is_tried], upright[is_tried]
    cosines = tried.astype(np.float32) @ some.astype(np.float32).T
    level, plumb = _memberships(cosines)
    # Scans hold more floors and tables than ceilings. With neither, the cameras alone decide.
    support = (level * np.where(cosines > 0, 1.5, 0.5) + plumb).mean(axis=1) + 0.05
    likelihood = upright**2 / (1 + (tried @ right / _USUAL_ROLL) ** 2)
    return np.asarray(tried[(support * likelihood).argmax()])


def _memberships(cosines: Floats) -> tuple[Floats, Floats]:
    """How nearly each vertex is level, and how nearly plumb, from its normal's cosine with up."""
    squares, width = cosines * cosines, float(2 * _NOISE**2)
    return np.exp((squares - 1) / width), np.exp(-squares / width)


def _sphere(count: int) -> Floats:
    """Evenly spread directions, on a Fibonacci spiral."""
    z, angles = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.column_stack([*(np.sqrt(1 - z * z) * (np.cos(angles), np.sin(angles))), z])


def _along_walls(up: Floats, normals: Floats, first: Floats) -> Floats:
    ahead = first[:3, 2] if abs(first[:3, 2] @ up) < 0.9 else -first[:3, 1]
    right = np.cross(ahead, up)
    right /= poses.lengths(right)
    axes = np.array([right, np.cross(up, right), up])
    # Four times its heading is the same for each wall of a rectangular room.
    headings = (normals @ axes[:2].T @ (1, 1j)) ** 4
    weights, mean = _memberships(normals @ up)[1], 0j
    for _ in range(_REWEIGHTINGS):
        agreement = np.exp(4 * (headings * mean.conjugate()).real)
        mean = (weights * agreement) @ headings
        mean /= abs(mean) + 1e-300
    turn = poses.from_twist(np.array([0, 0, -np.angle(mean) / 4, 0, 0, 0]))
    return np.asarray(turn[:3, :3] @ axes)


def _floor_height(heights: Floats, cosines: Floats) -> float:
    """Without a level surface, the scan's bottom."""
    level = heights[cosines > np.cos(2 * _NOISE)]
    if len(level) < 0.01 * len(heights):
        return float(heights.min())
    height = np.quantile(level, _LOWEST, method="lower")
    for _ in range(_REWEIGHTINGS):
        height = level[np.abs(level - height) <= _FLOOR_THICKNESS].mean()
    return float(height)
