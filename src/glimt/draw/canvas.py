"""Images as Pillow pictures to draw on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

BACKGROUND = (24, 26, 30)
TEXT = (235, 235, 235)
GAP = 12
SMOOTHING = 2  # marks are drawn this much larger, then shrunk
_CAPTION_HEIGHT = 34


def displayable(image: NDArray[Any]) -> Image.Image:
    """8-bit RGB. Floats are taken as 0..1, and integers as their type's whole range."""
    if image.dtype != np.uint8:
        white = np.iinfo(image.dtype).max if image.dtype.kind in "iu" else 1
        image = np.rint(np.nan_to_num(image / np.float32(white)).clip(0, 1) * 255).astype(np.uint8)
    picture = Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", picture.size, BACKGROUND), picture).convert(
        "RGB"
    )


@contextmanager
def marking(picture: Image.Image) -> Iterator[ImageDraw.ImageDraw]:
    """A pen that draws on the picture, antialiased. Scale its coordinates by `SMOOTHING`."""
    layer = Image.new("RGBA", (picture.width * SMOOTHING, picture.height * SMOOTHING))
    yield ImageDraw.Draw(layer)
    marks = layer.reduce(SMOOTHING)
    picture.paste(marks, mask=marks)


def side_by_side(pictures: list[Image.Image], caption: str) -> tuple[Image.Image, list[int]]:
    """The pictures in a row above a caption, and each one's left edge."""
    font = ImageFont.load_default(17)
    *lefts, end = np.cumsum([0, *(picture.width + GAP for picture in pictures)]).tolist()
    height = max(picture.height for picture in pictures)
    width = max(end - GAP, round(font.getlength(caption)) + 2 * GAP)
    canvas = Image.new("RGB", (width, height + _CAPTION_HEIGHT), BACKGROUND)
    for picture, left in zip(pictures, lefts, strict=True):
        canvas.paste(picture, (left, 0))
    ImageDraw.Draw(canvas).text((GAP, height + 7), caption, TEXT, font)
    return canvas, lefts
