"""Two images side by side, with their matches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.draw.canvas import SMOOTHING, displayable, marking, side_by_side
from glimt.geometry.projective import homogeneous

_LONGEST_SIDE = 1200
_MOST_LINES = 80  # more would hide the photos
_GOOD, _BAD, _OUTLINE = (60, 235, 130), (255, 70, 70), (255, 210, 40)


def draw_matches(
    images: list[NDArray[Any]],
    points: list[NDArray[Any]],
    good: NDArray[np.bool_],
    caption: str,
    homography: NDArray[np.float64] | None = None,
) -> NDArray[np.uint8]:
    """Good matches are green, and some are joined; the others are red.

    A homography shows as the first image's outline on the second.
    """
    pictures = [displayable(image) for image in images]
    zooms = []
    for picture in pictures:
        size = picture.size
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        zooms.append(np.divide(picture.size, size))
    if homography is not None and (outline := _outline(homography, images[0].shape)) is not None:
        corners = ((outline + 0.5) * zooms[1]).clip(-1e5, 1e5)
        _mark(pictures[1], lines=[(corners, _OUTLINE, 4)])

    canvas, lefts = side_by_side(pictures, caption)
    placed = zip(points, zooms, lefts, strict=True)
    ends = np.stack([(xy + 0.5) * zoom + (left, 0) for xy, zoom, left in placed], axis=1)
    joined = ends[good][:: max(1, -(-int(good.sum()) // _MOST_LINES))]
    lines = [(pair, (*_GOOD, 190), 2) for pair in joined]
    dots = [
        (xy, color)
        for some, color in ((~good, _BAD), (good, _GOOD))
        for xy in ends[some].reshape(-1, 2)
    ]
    _mark(canvas, lines, dots)
    return np.asarray(canvas)


def _outline(homography: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[Any] | None:
    """None if the horizon crosses the image."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * (shape[1], shape[0]) - 0.5
    mapped = homogeneous(corners) @ homography.T
    return mapped[:, :2] / mapped[:, 2:] if (mapped[:, 2] * mapped[0, 2] > 0).all() else None


def _mark(picture: Image.Image, lines: list[Any], dots: list[Any] | None = None) -> None:
    with marking(picture) as pen:
        for corners, color, width in lines:
            pen.line((corners * SMOOTHING).ravel().tolist(), color, width)
        for centre, color in dots or ():
            pen.circle((centre * SMOOTHING).tolist(), 2 * SMOOTHING, color)
