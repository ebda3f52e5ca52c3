"""Keypoints on their image, and a scale space as a sheet of thumbnails."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from glimt.draw.canvas import BACKGROUND, GAP, SMOOTHING, TEXT, displayable, marking, side_by_side
from glimt.features.sift.results import Features
from glimt.features.sift.scale_space import ScaleSpace
from glimt.features.sift.settings import SHIFTS
from glimt.runtime.device import Device

_LONGEST_SIDE = 2400
_RADIUS = 2  # scales
_OCTAVE_COLORS = (255, 210, 40), (60, 235, 130), (70, 200, 255), (255, 110, 200), (255, 90, 60)
_THUMBNAIL = 200
_LABEL_HEIGHT = 20
_DIFFERENCE_GAIN = 8  # the usual contrast threshold is only 3.4 levels
_GRADIENT_GAIN = 10


def draw_keypoints(image: NDArray[Any], features: Features, caption: str) -> NDArray[np.uint8]:
    """A circle for each feature's scale, in its octave's colour, and a spoke for its angle."""
    picture, host = displayable(image), features.numpy()
    size = picture.size
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    zoom = SMOOTHING * np.divide(picture.size, size)
    centres = (host.xy + 0.5 - SHIFTS[host.origin]) * zoom - 0.5
    radii = np.maximum(_RADIUS * host.scale * zoom[0], SMOOTHING)
    tips = centres + radii[:, None] * np.column_stack([np.cos(host.angle), np.sin(host.angle)])
    with marking(picture) as pen:
        for centre, radius, tip, octave in zip(centres, radii, tips, host.octave, strict=True):
            color = _OCTAVE_COLORS[(octave + 1) % len(_OCTAVE_COLORS)]
            pen.circle(centre.tolist(), radius, outline=color, width=SMOOTHING)
            pen.line([*centre, *tip], color, SMOOTHING)
    return np.asarray(side_by_side([picture], caption)[0])


def draw_scale_space(space: ScaleSpace, device: Device) -> NDArray[np.uint8]:
    """For each octave a row of Gaussians, one of their differences, and one of gradients."""
    height, width = space.size
    zoom = _THUMBNAIL / max(height, width, 1)
    thumbnail = max(1, round(width * zoom)), max(1, round(height * zoom))
    step_x, step_y = _THUMBNAIL + GAP // 2, thumbnail[1] + _LABEL_HEIGHT
    sheet = Image.new(
        "RGB", (step_x * (space.layers + 3), step_y * 3 * len(space.octaves) + 1), BACKGROUND
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)

    def place(picture: Image.Image, column: float, row: int, label: str) -> None:
        enlarges = picture.width < thumbnail[0]
        method = Image.Resampling.NEAREST if enlarges else Image.Resampling.BOX
        left, top = round(column * step_x), row * step_y
        sheet.paste(picture.resize(thumbnail, method), (left, top + _LABEL_HEIGHT))
        pen.text((left + 2, top + 4), label, TEXT, font)

    for index, octave in enumerate(space.octaves):
        for level in range(space.layers + 3):
            label = f"octave {octave}, level {level}: sigma {space.scale(octave, level):.3g}"
            place(_gray(space.gaussian(octave, level)), level, 3 * index, label)
        for level in range(space.layers + 2):
            difference = np.asarray(space.difference(octave, level, device=device))
            picture = _gray(128 + _DIFFERENCE_GAIN * difference)
            place(picture, level + 0.5, 3 * index + 1, f"difference {level}")
        for level in range(1, space.layers + 1):
            length, angle = map(np.asarray, space.gradient(octave, level, device=device))
            hue, value = _gray(angle * 255 / (2 * np.pi)), _gray(_GRADIENT_GAIN * length)
            colors = Image.merge("HSV", (hue, Image.new("L", hue.size, 200), value))
            place(colors.convert("RGB"), level, 3 * index + 2, f"gradient {level}")
    return np.asarray(sheet)


def _gray(values: Any) -> Image.Image:
    return Image.fromarray(np.rint(np.asarray(values)).clip(0, 255).astype(np.uint8))
