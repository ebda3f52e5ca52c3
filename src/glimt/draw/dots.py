"""Point splatting: each point is a square dot, and a depth buffer keeps the nearest."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.draw.canvas import BACKGROUND
from glimt.geometry.poses import Floats

WIDTH, HEIGHT = 760, 600
_NO_POINT = np.iinfo(np.int64).max


def framing(shown: Floats, share: float) -> tuple[float, Callable[[Floats], Floats]]:
    """The zoom at which these (N, 2) fill that share of the picture, and the map to its pixels."""
    low, high = shown.min(axis=0), shown.max(axis=0)
    zoom = share * min((WIDTH, HEIGHT) / np.maximum(high - low, 1e-9))
    middle, centre = (low + high) / 2, (WIDTH / 2, HEIGHT / 2)
    return zoom, lambda places: np.asarray((places[..., :2] - middle) * zoom + centre)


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
