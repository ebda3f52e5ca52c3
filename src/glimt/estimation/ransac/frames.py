"""Undoing Hartley normalization: models in the user's units, from the engine's fits.

A frame is normalize.c's `Frame`: the centres and the scales that normalized one set of matches.
"""

import numpy as np

from glimt.geometry.poses import Floats, from_parts, orthonormalized


def model_of(fits: np.ndarray) -> Floats:
    """(..., 3, 4): each fit's matrix, and beside it its translation."""
    return fits["model"].reshape(*fits.shape, 3, 4).astype(np.float64)


def normalizing(frames: np.ndarray, dimensions: int = 2) -> tuple[Floats, Floats]:
    """The homogeneous matrices that normalize the sources, and the targets."""
    scales = frames["scales"].astype(np.float64)[..., None]
    matrices = np.eye(dimensions + 1) * scales[..., None]
    matrices[..., :-1, -1] = -frames["centres"][..., :dimensions] * scales
    matrices[..., -1, -1] = 1
    return matrices[..., 0, :, :], matrices[..., 1, :, :]


def homography_of(fits: np.ndarray, of_source: Floats, of_target: Floats) -> Floats:
    """It ends in 1, unless that is 0."""
    matrices = np.linalg.inv(of_target) @ model_of(fits)[..., :3] @ of_source
    last = matrices[..., 2:, 2:]
    return np.asarray(matrices / np.where(last, last, 1))


def fundamental_of(fits: np.ndarray, of_source: Floats, of_target: Floats) -> Floats:
    """Of length 1."""
    matrices = of_target.mT @ model_of(fits)[..., :3] @ of_source
    lengths = np.linalg.norm(matrices, axis=(-2, -1), keepdims=True)
    return np.asarray(matrices / np.where(lengths, lengths, 1))


def pose_of(fits: np.ndarray) -> Floats:
    """(..., 4, 4): the model as it is, above a row of 0, 0, 0, 1."""
    models = model_of(fits)
    return from_parts(models[..., :3], models[..., 3])


def camera_pose_of(fits: np.ndarray, frames: np.ndarray) -> Floats:
    """T_camera_world, from a pose among the normalized points."""
    poses = orthonormalized(pose_of(fits))
    centres = frames["centres"][..., 0, :, None].astype(np.float64)
    poses[..., :3, 3] /= frames["scales"][..., :1]
    poses[..., :3, 3:] -= poses[..., :3, :3] @ centres
    return poses
