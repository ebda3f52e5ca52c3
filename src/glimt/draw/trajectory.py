"""A camera's path, from above and from behind.

Pillow draws it, since importing a plotting library takes longer than a GPU takes to track a room.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from glimt.draw.canvas import BACKGROUND, SMOOTHING, marking, side_by_side
from glimt.geometry import poses
from glimt.geometry.poses import Floats
from glimt.geometry.trajectory import Trajectory

# For each kind of world: its axes' names, and each panel's title and two axes.
_WORLDS = {
    "camera": (("x, right", "y, down", "z, ahead"), (("From above", 0, 2), ("From behind", 0, 1))),
    "level": (("x", "y", "z, up"), (("From above", 0, 1), ("From behind", 0, 2))),
    "given": (("x", "y", "z"), (("Along z", 0, 1), ("Along y", 0, 2))),
}
_PANEL = 600, 560  # width and height
_LEFT, _TOP, _RIGHT, _BOTTOM = 84, 56, 580, 490  # of the plot within it
_LEAST_SPAN = 0.01  # metres
_LINE_GAP = 60  # pixels between the grid's lines, at least
_TEXT, _GRID = (225, 225, 225), (56, 59, 66)
_BLUE, _GREY, _GREEN, _RED = (90, 170, 255), (150, 150, 150), (80, 220, 110), (255, 90, 80)


class _Series(NamedTuple):
    name: str
    points: Floats  # NaN breaks a line
    color: tuple[int, int, int]
    radius: float = 0  # of its dots; 0 for a line


def draw_trajectory(
    trajectory: Trajectory, truth: Floats | None, title: str, world: str = "camera"
) -> NDArray[Any]:
    """`truth` holds every frame's true pose, NaN where unknown. It is drawn rigidly aligned."""
    path = np.full((len(trajectory) + len(trajectory.lost), 3), np.nan)
    path[trajectory.indices] = trajectory.positions
    before_loss = path[np.setdiff1d(trajectory.lost - 1, [-1, *trajectory.lost])]
    series = [
        _Series("estimate", path, _BLUE),
        _Series("keyframes", path[trajectory.keyframes], _BLUE, 3),
        _Series("start", trajectory.positions[:1], _GREEN, 5),
        _Series("lost after", before_loss, _RED, 4),
    ]
    errors = None if truth is None else trajectory.errors(truth)
    if truth is not None and errors is not None:
        true_path = poses.apply(poses.inverse(errors.T_truth_world), truth[: len(path), :3, 3])
        series.insert(0, _Series("ground truth", true_path, _GREY))
    series = [each for each in series if np.isfinite(each.points).any()]

    names, views = _WORLDS[world]
    panels = [
        _panel(
            [each._replace(points=each.points[:, axes]) for each in series],
            heading,
            [names[axis] for axis in axes],
        )
        for heading, *axes in views
    ]
    _add_legend(panels[0], series)
    return np.asarray(side_by_side(panels, title)[0])


def _panel(series: list[_Series], heading: str, names: list[str]) -> Image.Image:
    """Both axes have one scale."""
    known = np.vstack([each.points for each in series] or [np.zeros((1, 2))])
    low, high = np.nanmin(known, axis=0), np.nanmax(known, axis=0)
    size, middle = np.array([_RIGHT - _LEFT, _BOTTOM - _TOP]), (low + high) / 2
    zoom = 0.9 * min(size / np.maximum(high - low, _LEAST_SPAN))
    scales = zoom * np.array([1, 1 if "down" in names[1] else -1])

    def pixels(points: Any) -> Floats:
        return np.asarray((points - middle) * scales + size / 2 + (_LEFT, _TOP))

    picture, font = Image.new("RGB", _PANEL, BACKGROUND), ImageFont.load_default(14)
    pen = ImageDraw.Draw(picture)
    for axis in (0, 1):
        for value, label in _ticks(middle[axis], size[axis] / zoom / 2, _LINE_GAP / zoom):
            x, y = pixels(value)
            pen.line((_LEFT, y, _RIGHT, y) if axis else (x, _TOP, x, _BOTTOM), _GRID)
            place = (_LEFT - 6, y) if axis else (x, _BOTTOM + 6)
            pen.text(place, label, _TEXT, font, anchor="rm" if axis else "mt")
    pen.rectangle((_LEFT, _TOP, _RIGHT, _BOTTOM), outline=_GREY)
    center = (_LEFT + _RIGHT) / 2
    pen.text((center, _TOP - 10), heading, _TEXT, ImageFont.load_default(17), anchor="ms")
    pen.text((center, _BOTTOM + 26), f"{names[0]} (m)", _TEXT, font, anchor="mt")
    pen.text((_LEFT, _TOP - 10), f"{names[1]} (m)", _TEXT, font, anchor="ms")
    with marking(picture) as pen:
        for each in series:
            _mark(pen, each, pixels(each.points))
    return picture


def _ticks(middle: float, reach: float, least_step: float) -> list[tuple[float, str]]:
    """Round values within reach of the middle, and their labels."""
    power = 10 ** np.floor(np.log10(least_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)
    counts = range(int(np.ceil((middle - reach) / step)), int((middle + reach) // step) + 1)
    return [(count * step, f"{count * step:.10g}") for count in counts]


def _mark(pen: ImageDraw.ImageDraw, series: _Series, xy: Floats) -> None:
    xy = xy * SMOOTHING
    is_known = np.isfinite(xy.sum(axis=1))
    if series.radius:
        for point in xy[is_known].tolist():
            pen.circle(point, series.radius * SMOOTHING, series.color)
    else:
        for ends in np.hstack([xy[:-1], xy[1:]])[is_known[:-1] & is_known[1:]].tolist():
            pen.line(ends, series.color, 3)


def _add_legend(picture: Image.Image, series: list[_Series]) -> None:
    font, x, y = ImageFont.load_default(14), 12.0, _PANEL[1] - 12
    text = ImageDraw.Draw(picture)
    with marking(picture) as pen:
        for each in series:
            _mark(pen, each, np.array([[x + 10, y]] if each.radius else [[x, y], [x + 16, y]]))
            text.text((x + 22, y), each.name, _TEXT, font, anchor="lm")
            x += 44 + font.getlength(each.name)
