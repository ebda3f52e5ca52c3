"""Rigid transforms as (..., 4, 4) arrays. A twist is a rotation vector and then a translation."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# v @ _CROSS is the matrix of the cross product with v, flattened.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9)
_IDENTITY = np.eye(3)
_TO_SMALL_TWIST = np.zeros((16, 6))
_TO_SMALL_TWIST[[0, 1, 2, 4, 5, 6, 8, 9, 10], :3] = _CROSS.T / 2
_TO_SMALL_TWIST[3:12:4, 3:] = _IDENTITY


def from_parts(rotations: NDArray[Any], translations: NDArray[Any]) -> Floats:
    poses = np.zeros((*translations.shape[:-1], 4, 4))
    poses[..., :3, :3], poses[..., :3, 3], poses[..., 3, 3] = rotations, translations, 1
    return poses


def inverse(poses: NDArray[Any]) -> Floats:
    """It reads only the first three rows."""
    turned_back = poses[..., :3, :3].mT
    return from_parts(turned_back, -(turned_back @ poses[..., :3, 3:])[..., 0])


def checked_pose(name: str, given: Any) -> Floats:
    """One rigid transform, with the rounding of a text file taken out."""
    return np.array((*checked_pose_numbers(name, given), 0, 0, 0, 1)).reshape(4, 4)


def checked_pose_numbers(name: str, given: Any) -> tuple[float, ...]:
    """Its first three rows. Plain floats are quick, and round the same on every machine."""
    if given is None:
        raise TypeError(f"{name} is None, as a lost frame's pose is; it must be a (4, 4) array")
    pose = np.asarray(given, np.float64)
    if pose.shape != (4, 4):
        raise ValueError(f"{name} has shape {pose.shape}; it must be (4, 4)")
    (a, b, c, x), (d, e, f, y), (g, h, i, z), last = pose.tolist()
    # Half of R R' - I, which is symmetric. Taking it times R from R is `orthonormalized`.
    xx, xy = (a * a + b * b + c * c - 1) / 2, (a * d + b * e + c * f) / 2
    yy, yz = (d * d + e * e + f * f - 1) / 2, (d * g + e * h + f * i) / 2
    zz, xz = (g * g + h * h + i * i - 1) / 2, (a * g + b * h + c * i) / 2
    handedness = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    is_rigid = handedness > 0 and math.isfinite(x + y + z) and math.dist(last, (0, 0, 0, 1)) < 1e-6
    if not (is_rigid and math.hypot(xx, yy, zz, xy, yz, xz) < 1e-2):
        raise ValueError(
            f"{name}={pose.round(3).tolist()} must be finite and rigid: a rotation, a translation "
            "in the last column, and a last row of 0, 0, 0, 1"
        )
    return (
        a - (xx * a + xy * d + xz * g),
        b - (xx * b + xy * e + xz * h),
        c - (xx * c + xy * f + xz * i),
        x,
        d - (xy * a + yy * d + yz * g),
        e - (xy * b + yy * e + yz * h),
        f - (xy * c + yy * f + yz * i),
        y,
        g - (xz * a + yz * d + zz * g),
        h - (xz * b + yz * e + zz * h),
        i - (xz * c + yz * f + zz * i),
        z,
    )


def apply(pose: Floats, points: NDArray[Any]) -> Floats:
    return np.asarray(points @ pose[:3, :3].T + pose[:3, 3])


def cross_matrix(vectors: Floats) -> Floats:
    return (vectors @ _CROSS).reshape(*vectors.shape, 3)


def from_twist(twists: Floats) -> Floats:
    """By Rodrigues' formula. The translation is taken as it is."""
    cross, angle = cross_matrix(twists[..., :3]), lengths(twists[..., :3])[..., None, None] + 1e-30
    half = np.sin(angle / 2) / angle
    rotations = _IDENTITY + np.sin(angle) / angle * cross + 2 * half * half * cross @ cross
    return from_parts(rotations, twists[..., 3:])


def to_twist(poses: Floats) -> Floats:
    """At exactly half a turn the angle is right, but not the axis."""
    flat = poses[..., :3, :3].reshape(*poses.shape[:-2], 9)
    axes = flat @ _CROSS.T + 1e-100
    sines = lengths(axes)
    angles = np.arctan2(sines, flat[..., ::4].sum(axis=-1) - 1)
    return np.concatenate([axes * (angles / sines)[..., None], poses[..., :3, 3]], axis=-1)


def angles(poses: Floats) -> Floats:
    """Quicker than `to_twist`, but near 0 only as exact as the root of the rotations' errors."""
    twice_cosines = poses[..., 0, 0] + poses[..., 1, 1] + poses[..., 2, 2] - 1
    return np.asarray(np.arccos(np.maximum(np.minimum(twice_cosines / 2, 1), -1)))


def to_small_twist(poses: Floats) -> Floats:
    """`to_twist`, with the angle's sine in its place."""
    return poses.reshape(*poses.shape[:-2], 16) @ _TO_SMALL_TWIST


def adjoint(poses: Floats) -> Floats:
    """The (..., 6, 6) matrices that carry a small twist from a pose's source to its target."""
    matrices = np.zeros((*poses.shape[:-2], 6, 6))
    matrices[..., :3, :3] = matrices[..., 3:, 3:] = poses[..., :3, :3]
    matrices[..., 3:, :3] = cross_matrix(poses[..., :3, 3]) @ poses[..., :3, :3]
    return matrices


def orthonormalized(poses: Floats) -> Floats:
    """Re-orthonormalizes nearly orthonormal rotations, by one Newton-Schulz step."""
    rotations = poses[..., :3, :3]
    return from_parts(
        1.5 * rotations - 0.5 * rotations @ rotations.mT @ rotations, poses[..., :3, 3]
    )


def lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(vectors, vectors)))


def best_fit(source: Floats, target: Floats) -> Floats:
    """Kabsch's algorithm: the least-squares rigid motion between (N, 3) pairs. Never a mirror."""
    source_middle, target_middle = source.mean(axis=0), target.mean(axis=0)
    left, _, right = np.linalg.svd((target - target_middle).T @ (source - source_middle))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return from_parts(left @ right, target_middle - left @ right @ source_middle)
