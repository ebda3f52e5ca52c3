"""Photos with known poses, of any number and size: a walk round the inside of a folded wall."""

import functools
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from PIL.ExifTags import IFD, Base

FOCAL_35MM = 35
_FOLD, _HEIGHT, _DISTANCE = 0.5, 3.0, 3.0  # in panel widths
_STEP = 0.4  # from one photo to the next
_FEWEST_PANELS = 40


class Walk:
    """A photo sees about three panels. From 100 photos on, the walk ends where it began."""

    def __init__(self, photos: int, size: tuple[int, int] = (480, 640), seed: int = 0) -> None:
        self.photos, self.size, self._seed = photos, size, seed
        self.focal = FOCAL_35MM / 43.27 * math.hypot(*size)
        panels = max(2 * round(photos * _STEP / 2), _FEWEST_PANELS)
        self._radius = panels / math.tau
        angles = np.arange(panels + 1) / self._radius
        radii = self._radius + _FOLD * (np.arange(panels + 1) % 2)
        self._corners = (
            np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)]) * radii[:, None]
        )
        self._texture = functools.lru_cache(8)(self._paint)

    def pose(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The rotation from the world to the camera, and the camera's centre."""
        rng = np.random.default_rng([self._seed, 0, index])
        angle = index * _STEP / self._radius
        centre = (self._radius - _DISTANCE) * np.array([math.sin(angle), 0, math.cos(angle)])
        yaw, pitch, roll = rng.uniform(-0.08, 0.08, 3)
        rotation = _turn(0, 1, roll) @ _turn(1, 2, pitch) @ _turn(0, 2, angle + yaw)
        return rotation, centre + rng.uniform(-0.2, 0.2, 3)

    def photo(self, index: int) -> Image.Image:
        height, width = self.size
        rotation, centre = self.pose(index)
        # Pillow, like COLMAP, has the first pixel's centre at (0.5, 0.5).
        lens = np.array([[self.focal, 0, width / 2], [0, self.focal, height / 2], [0, 0, 1]])
        picture = Image.new("RGB", (width, height), (120, 120, 120))
        for panel in range(int(index * _STEP) - 3, int(index * _STEP) + 4):
            panel %= len(self._corners) - 1
            left, right = self._corners[panel : panel + 2]
            down = np.array([0, _HEIGHT, 0])
            to_photo = (
                lens @ rotation @ np.column_stack([right - left, down, left - down / 2 - centre])
            )
            outline = to_photo @ [[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]]
            start, end = (int(f(outline[0] / outline[2]).clip(0, width)) for f in (np.min, np.max))
            if outline[2].min() > 0 and start < end:
                texture = self._texture(panel)
                shift = np.array([[1, 0, start], [0, 1, 0], [0, 0, 1]])
                back = np.diag([*texture.size, 1]) @ np.linalg.inv(to_photo) @ shift
                strip = texture.transform(
                    (end - start, height),
                    Image.Transform.PERSPECTIVE,
                    (back / back[2, 2]).ravel()[:8].tolist(),
                    Image.Resampling.BILINEAR,
                )
                picture.paste(strip, (start, 0), strip.getchannel(3))
        return picture

    def save(self, folder: Path, indices: Iterable[int] | None = None) -> list[Path]:
        """As a camera's JPEG files."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = {i: folder / f"{i:04}.jpg" for i in indices or range(self.photos)}
        for index, path in paths.items():
            self.photo(index).save(path, quality=95, exif=camera_tags())
        return list(paths.values())

    def _paint(self, panel: int) -> Image.Image:
        """Overlapping blots of all sizes, whose statistics resemble a natural scene's, and grain.

        The fourth channel marks the panel. Unlike alpha, Pillow does not multiply by it.
        """
        rng = np.random.default_rng([self._seed, 1, panel])
        width = round(self.focal / _DISTANCE)
        size = width, round(width * _HEIGHT)
        texture = Image.new("RGB", size, (128, 128, 128))
        draw, count = ImageDraw.Draw(texture), min(width * width // 20, 8000)
        radii = np.sort(np.minimum(0.35 * width / np.sqrt(count * rng.random(count)), width / 4))
        places, colors = rng.random((count, 2)) * size, rng.integers(0, 230, (count, 3)).tolist()
        reaches = radii[::-1, None] * rng.uniform(0.6, 2, (count, 2))
        boxes = np.hstack([places - reaches, places + reaches]).tolist()
        for box, color in zip(boxes, colors, strict=True):
            draw.ellipse(box, tuple(color))
        grain = rng.integers(0, 16, (*size[::-1], 1), np.uint8)
        whole = np.dstack([np.asarray(texture) + grain, np.full_like(grain, 255)])
        return Image.frombytes("RGBX", size, whole.tobytes())


def camera_tags(model: str = "Walk", focal_35mm: int = FOCAL_35MM) -> Image.Exif:
    exif = Image.Exif()
    exif.update({Base.Make: "glimt", Base.Model: model})
    exif.get_ifd(IFD.Exif)[Base.FocalLengthIn35mmFilm] = focal_35mm
    return exif


def _turn(first: int, second: int, angle: float) -> np.ndarray:
    matrix, cos, sin = np.eye(3), math.cos(angle), math.sin(angle)
    matrix[np.ix_([first, second], [first, second])] = [[cos, -sin], [sin, cos]]
    return matrix
