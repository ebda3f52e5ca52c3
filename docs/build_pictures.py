"""Draws the pictures of the tutorials, from the results of their own examples."""

import contextlib
import re
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from glimt.draw.canvas import side_by_side

DOCS = Path(__file__).resolve().parent


def results() -> dict:
    names: dict = {}
    page = "".join((DOCS / name).read_text("utf-8") for name in ("network.md", "panorama.md"))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
            if not block.startswith("# needs"):
                exec(block, names)
    return names


def picture(pixels: np.ndarray, box: np.ndarray | None = None) -> Image.Image:
    if len(pixels) == 3:
        pixels = 255 * np.moveaxis(np.float32(pixels), 0, -1)
    image = Image.fromarray(np.uint8(pixels.round()))
    if box is not None:
        ImageDraw.Draw(image).rectangle(box.ravel().tolist(), outline="yellow", width=2)
    return image


def main() -> None:
    found = results()
    boxed = picture(found["tensor"], found["box"]), picture(found["frame"], found["corners"])
    sheets = {
        "letterbox": ("The tensor, the frame and the close-up", *boxed, picture(found["close_up"])),
        "panorama": (
            "Two photos and their panorama",
            *(picture(found[name]) for name in ("left", "right", "panorama")),
        ),
        "stabilized": (
            "The mean of 12 frames, before and after",
            *(picture(found[name].mean(axis=0)) for name in ("clip", "steady")),
        ),
    }
    for name, (caption, *pictures) in sheets.items():
        side_by_side(pictures, caption)[0].save(DOCS / "images" / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    main()
