"""A coloured cloud, and the cameras that saw it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from glimt.draw.canvas import BACKGROUND, side_by_side
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.spatial.cloud import Cloud

WIDTH, HEIGHT = 760, 600
_PATH_COLOR = (255, 200, 40)
# Rotations about x, then about y, from the first camera's orientation.
_SLANTED, _FROM_ABOVE = (0.3, 0.35), (np.pi / 2, 0.0)
_LARGEST_DOT = 5
_NO_POINT = np.iinfo(np.int64).max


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
    low, high = shown.min(axis=0), shown.max(axis=0)
    zoom = 0.94 * min((WIDTH, HEIGHT) / np.maximum(high - low, 1e-6))

    def pixels(places: Floats) -> Floats:
        return np.asarray((places[:, :2] - (low + high) / 2) * zoom + (WIDTH / 2, HEIGHT / 2))

    side = int(np.clip(np.ceil(1.3 * spacing * zoom), 1, _LARGEST_DOT))
    picture = dots(pixels(points), points[:, 2], cloud.colors, side)
    pen, track = ImageDraw.Draw(picture), pixels(path)
    pen.line(track.ravel().tolist(), _PATH_COLOR, 2)
    pen.circle(track[0].tolist(), 4, _PATH_COLOR)
    return picture


def dots(xy: Floats, depths: Floats, colors: NDArray[Any], side: int) -> Image.Image:
    """Each point is a square, and a pixel shows the nearest."""
    shown = nearest_dots(xy, depths, side)
    return painted(shown >= 0, colors[shown[shown >= 0]])


def nearest_dots(xy: NDArray[Any], depths: NDArray[Any], side: int) -> NDArray[np.intp]:
    """For each pixel, the nearest point whose square covers it, or -1."""
    x, y = (np.floor(axis - side / 2) for axis in xy.T)
    inside = np.flatnonzero((x >= 0) & (x <= WIDTH - side) & (y >= 0) & (y <= HEIGHT - side))
    depths = depths[inside]
    # The bits of a positive float sort as it does, so the least key holds the nearest point.
    keys = (depths - depths.min(initial=np.inf)).astype(np.float32).view(np.int32).astype(np.int64)
    corners = np.full((HEIGHT, WIDTH), _NO_POINT)
    np.minimum.at(corners.ravel(), (y * WIDTH + x)[inside].astype(np.intp), keys << 32 | inside)
    nearest = corners.copy()
    for dy, dx in np.ndindex(side, side):
        np.minimum(nearest[dy:, dx:], corners[: HEIGHT - dy, : WIDTH - dx], out=nearest[dy:, dx:])
    return np.where(nearest == _NO_POINT, -1, nearest & 0xFFFFFFFF)


def painted(mask: NDArray[np.bool_], colors: NDArray[Any]) -> Image.Image:
    """`colors` has one for each pixel of the mask."""
    pixels = np.full((*mask.shape, 3), BACKGROUND, np.uint8)
    pixels[mask] = colors
    return Image.fromarray(pixels)
