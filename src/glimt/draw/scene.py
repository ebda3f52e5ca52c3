"""A reconstruction whose z is up: its points in their colours, and its cameras as pyramids."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.draw.canvas import SMOOTHING, marking, side_by_side
from glimt.draw.dots import dots, framing
from glimt.geometry.poses import Floats
from glimt.geometry.reconstruction import Reconstruction

_FIRST_COLOR, _LAST_COLOR = np.array([255, 200, 40]), np.array([255, 70, 110])  # in name order
_SLANT, _TURN = np.radians([25, 20])  # of the first view, from behind the first camera
_MOST_POINTS = 400_000
_STRAYS = 0.02  # of the points may lie beyond each edge
_PEN_ORDER = [0, 1, 2, 0, 3, 4, 0, 2, 3, 4, 1]  # the apex is 0; this draws every edge


def draw_scene(model: Reconstruction, caption: str, faces_north: bool) -> NDArray[Any]:
    """Two views without perspective: at a slant, and from above with y up."""
    right = model.T_camera_world[0, 0, :2]
    views = [
        _view(model, _SLANT, np.arctan2(right[1], right[0]) + _TURN),
        _view(model, np.pi / 2, 0),
    ]
    caption += ". At a slant, and from above" + " with north up" * faces_north
    return np.asarray(side_by_side(views, caption)[0])


def _view(model: Reconstruction, slant: float, heading: float) -> Image.Image:
    assert model.colors is not None
    right = np.array([np.cos(heading), np.sin(heading), 0])
    ahead = np.array([-right[1] * np.cos(slant), right[0] * np.cos(slant), -np.sin(slant)])
    axes = np.column_stack([right, np.cross(ahead, right), ahead])
    some = slice(None, None, len(model.points) // _MOST_POINTS + 1)
    points, centers = model.points[some] @ axes, model.centers @ axes
    bulk = np.quantile(points[:: len(points) // 5000 + 1, :2], [_STRAYS, 1 - _STRAYS], axis=0)
    zoom, pixels = framing(np.vstack([bulk, centers[:, :2]]), 0.88)
    side = 1 if len(points) > 150_000 else 2 if len(points) > 5000 else 3
    picture = dots(pixels(points), points[:, 2], model.colors[some], side)
    length = np.clip(120 / np.sqrt(len(centers)), 4, 24) / zoom
    outlines = SMOOTHING * pixels(_pyramids(model, length) @ axes)[:, _PEN_ORDER]
    colors = np.linspace(_FIRST_COLOR, _LAST_COLOR, len(centers)).astype(int).tolist()
    with marking(picture) as pen:
        for photo in np.argsort(-centers[:, 2]).tolist():
            pen.line(outlines[photo].ravel().tolist(), tuple(colors[photo]), SMOOTHING)
    return picture


def _pyramids(model: Reconstruction, length: float) -> Floats:
    """(photos, 5, 3): each camera's centre, and its picture's corners."""
    assert model.sizes is not None
    halves = [
        (w / 2 / c.fx, h / 2 / c.fy) for c, (h, w) in zip(model.cameras, model.sizes, strict=True)
    ]
    corners = np.ones((len(halves), 5, 3)) * [[0], [1], [1], [1], [1]]
    corners[:, 1:, :2] = np.minimum(halves, 1.5)[:, None] * [[-1, -1], [1, -1], [1, 1], [-1, 1]]
    turned = length * corners[model.camera_of] @ model.T_camera_world[:, :3, :3]
    return np.asarray(turned + model.centers[:, None])
