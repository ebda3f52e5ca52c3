"""Draws the pictures of the tutorials, from the results of their own examples."""

import contextlib
import re
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from glimt.draw.canvas import BACKGROUND, displayable, side_by_side

DOCS = Path(__file__).resolve().parent


def results(*pages: str) -> dict:
    names: dict = {}
    page = "".join((DOCS / name).read_text("utf-8") for name in pages)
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


def coin_sheets() -> dict:
    found = results("coins.md")
    steps = [displayable(found[name].numpy()) for name in ("photo", "rough", "mask")]
    depth, measured = found["depth"].numpy(), displayable(found["picture"].numpy())
    pen, font = ImageDraw.Draw(measured), ImageFont.load_default(24)
    for (x, y), size in zip(found["centers"], found["millimetres"], strict=True):
        pen.text((x, y + 2.5 * size + 16), f"{size:.1f}", "white", font, "mm")
    return {
        "coins-mask": (
            "The photo, its threshold, and the cleaned mask",
            *(step.resize((400, 247)) for step in steps),
        ),
        "coins-measured": (
            "The distance transform, and the cores with diameters in mm",
            *(each.resize((606, 374)) for each in (displayable(depth / depth.max()), measured)),
        ),
    }


def fusion_sheets() -> dict:
    found = results("fusion.md")
    view, light = found["view"], np.array([-0.35, -0.5, -0.79])
    points = found["rays"] * np.nan_to_num(found["depth"], posinf=np.nan)[..., None]
    raw = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    raw /= np.linalg.norm(raw, axis=2, keepdims=True)

    def lit(normals: np.ndarray, colors: np.ndarray) -> Image.Image:
        shades = colors * (0.25 + 0.75 * (normals @ light).clip(0, 1))[..., None]
        return picture(np.where(abs(normals).sum(axis=2, keepdims=True) > 0, shades, BACKGROUND))

    clay = np.array([226, 220, 208])
    pictures = lit(raw, clay), lit(view.normals, clay), lit(view.normals, view.color)
    return {"fusion": ("One frame's depth, and the rendering of 36, bare and in colour", *pictures)}


def page_sheets() -> dict:
    found = results("pages.md")
    found["ink"] = ~found["ink"]

    def small(*names: str) -> list[Image.Image]:
        pictures = (displayable(found[name].numpy()) for name in names)
        return [each.resize((each.width * 500 // each.height, 500)) for each in pictures]

    return {
        "page-photo": (
            "The photo, straightened, and without its noise",
            *small("photo", "straight", "smooth"),
        ),
        "page-ink": (
            "Otsu's threshold, the adaptive threshold, and the cleaned ink",
            *small("by_otsu", "paper", "ink"),
        ),
    }


def main() -> None:
    found = results("network.md", "panorama.md")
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

    sheets |= coin_sheets() | fusion_sheets() | page_sheets()
    for name, (caption, *pictures) in sheets.items():
        side_by_side(pictures, caption)[0].save(DOCS / "images" / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    main()
