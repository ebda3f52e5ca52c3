"""Projection by OpenCV, and robust costs in NumPy."""

import cv2
import numpy as np

LOSSES = {
    "squared": lambda s: s,
    "huber": lambda s: np.where(s > 1, 2 * np.sqrt(s) - 1, s),
    "cauchy": np.log1p,
}


def projected(camera, local):
    library, still = cv2.fisheye if camera.model == "fisheye" else cv2, np.zeros(3)
    terms = np.array(camera.distortion or [0.0] * 4)
    return library.projectPoints(local[:, None], still, still, camera.matrix, terms)[0][:, 0]


def residuals(model):
    """(observations, 2): the observed pixels less the projected ones."""
    pose = model.T_camera_world[model.observed_photo]
    local = np.vecdot(pose[:, :3, :3], model.points[model.observed_point, None]) + pose[:, :3, 3]
    found = model.observed_xy.copy()
    for number, camera in enumerate(model.cameras):
        if (rows := model.camera_of[model.observed_photo] == number).any():
            found[rows] -= projected(camera, local[rows])
    return found


def cost(model, loss="cauchy", scale=1.0):
    return LOSSES[loss](np.square(residuals(model) / scale).sum(axis=1)).sum() * scale**2 / 2
