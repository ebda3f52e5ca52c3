"""Draws the pictures of coins.md, from the results of its own examples."""

import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from glimt.draw.canvas import displayable, side_by_side

DOCS = Path(__file__).resolve().parent


def save(name: str, caption: str, pictures: list[Image.Image], width: int) -> None:
    small = [each.resize((width, each.height * width // each.width)) for each in pictures]
    side_by_side(small, caption)[0].save(DOCS / "images" / f"{name}.jpg", quality=85)


def main() -> None:
    found: dict = {}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / "coins.md").read_text("utf-8"), re.S):
        exec(block, found)
    steps = [displayable(found[name].numpy()) for name in ("photo", "rough", "mask")]
    save("coins-mask", "The photo, its threshold, and the cleaned mask", steps, 400)

    depth, measured = found["depth"].numpy(), displayable(found["picture"].numpy())
    pen, font = ImageDraw.Draw(measured), ImageFont.load_default(24)
    for center, size in zip(found["centers"], found["millimetres"], strict=True):
        place = tuple(center + np.array([0, 2.5 * size + 16]))
        pen.text(place, f"{size:.1f}", "white", font, "mm")
    pictures = [displayable(depth / depth.max()), measured]
    save(
        "coins-measured",
        "The distance transform, and the cores with diameters in mm",
        pictures,
        606,
    )


if __name__ == "__main__":
    main()
