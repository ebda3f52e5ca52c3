"""A coloured cloud, and the cameras that saw it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from glimt.draw.canvas import BACKGROUND, side_by_side
from glimt.draw.dots import HEIGHT, WIDTH, dots, framing
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.spatial.cloud import Cloud

_PATH_COLOR = (255, 200, 40)
# Rotations about x, then about y, from the first camera's orientation.
_SLANTED, _FROM_ABOVE = (0.3, 0.35), (np.pi / 2, 0.0)
_LARGEST_DOT = 5


def draw_cloud(cloud: Cloud, positions: Floats, spacing: float, caption: str) -> NDArray[Any]:
    """Two views without perspective. `spacing` is the distance between neighbouring points."""
    views = [_view(cloud, positions, spacing, *turn) for turn in (_SLANTED, _FROM_ABOVE)]
    return np.asarray(side_by_side(views, caption)[0])


def _view(cloud: Cloud, positions: Floats, spacing: float, tilt: float, pan: float) -> Image.Image:
    if not len(cloud):
        return Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
    tilted, panned = poses.from_twist(np.eye(6)[:2] * [[tilt], [pan]])
    points, path = (poses.apply(tilted @ panned, p) for p in (cloud.points, positions))
    shown = np.vstack([np.quantile(points[:, :2], [0.002, 0.998], axis=0), path[:, :2]])
    zoom, pixels = framing(shown, 0.94)
    side = int(np.clip(np.ceil(1.3 * spacing * zoom), 1, _LARGEST_DOT))
    picture = dots(pixels(points), points[:, 2], cloud.colors, side)
    pen, track = ImageDraw.Draw(picture), pixels(path)
    pen.line(track.ravel().tolist(), _PATH_COLOR, 2)
    pen.circle(track[0].tolist(), 4, _PATH_COLOR)
    return picture
