"""The filters that `glimt filter --filter` names, each made from its options.

Levels that are given are the image's own. Defaults are in 8-bit levels, and scale with the type.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from glimt.image.color.gray import to_gray
from glimt.image.color.yuv import rgb_to_yuv, yuv_to_rgb
from glimt.image.contrast.clahe import MOST_TILES, clahe
from glimt.image.filters.bilateral import api as bilateral
from glimt.image.filters.linear import LARGEST_RADIUS, LONGEST_WEIGHTS, gaussian_blur
from glimt.image.filters.median.api import LARGEST_MEDIAN, median_blur
from glimt.image.segment.canny.api import canny
from glimt.image.segment.thresholds.api import METHODS, Method, adaptive_threshold, threshold
from glimt.pipelines.image_files import Transform
from glimt.primitives.pixels.border import Mode
from glimt.runtime.array import Array
from glimt.util import arguments
from glimt.util.sizes import Size


def _blur(sigma: float = 2, mode: Mode = "nearest") -> Transform:
    sigma = arguments.number("--sigma", sigma, 0, LARGEST_RADIUS / 4)
    run = functools.partial(gaussian_blur, sigma=sigma, mode=mode)
    return Transform(run, f"blur of sigma {sigma:g}")


def _median(size: Size = (3, 3), mode: Mode = "nearest") -> Transform:
    arguments.integer("--size", max(size), 1, LARGEST_MEDIAN)
    run = functools.partial(median_blur, size=size, mode=mode)
    return Transform(run, f"median of {size[0]} x {size[1]}")


def _bilateral(
    sigma: float = 2,
    sigma_value: float | None = None,
    hole: float | None = None,
    mode: Mode = "nearest",
) -> Transform:
    arguments.positive("--sigma", sigma, bilateral.LARGEST_SIGMA_SPACE)
    if sigma_value is not None:
        arguments.positive("--sigma-value", sigma_value, bilateral.LARGEST_SIGMA)

    def run(image: Array) -> Any:
        spread = _level(sigma_value, 25, image)
        return bilateral.bilateral_blur(image, sigma, spread, hole=hole, mode=mode)

    return Transform(run, f"bilateral blur of sigma {sigma:g}")


def _clahe(clip_limit: float = 2, tiles: Size = (8, 8)) -> Transform:
    arguments.number("--clip-limit", clip_limit, 0)
    arguments.integer("--tiles", max(tiles), 1, MOST_TILES)
    equalize = functools.partial(clahe, clip_limit=clip_limit, tiles=tiles)

    def run(image: Array) -> Any:
        if image.shape[2:] != (3,) or image.dtype.kind != "u":
            return equalize(image)
        # Equalizing red, green and blue apart would change the hues.
        name = "yuv444p" if image.dtype == np.uint8 else "yuv444p16"
        planes = rgb_to_yuv(image, name, range="full").part(0, (3, *image.shape[:2]))
        equalized = equalize(planes[0]), planes[1], planes[2]
        return yuv_to_rgb(equalized, name, range="full", dtype=image.dtype)

    return Transform(run, f"CLAHE of {tiles[0]} x {tiles[1]} tiles")


def _threshold(value: float | None = None) -> Transform:
    if value is None:
        return Transform(lambda image: threshold(to_gray(image), "otsu"), "Otsu's threshold")
    level = arguments.number("--value", value)
    return Transform(lambda image: threshold(to_gray(image), level), f"threshold at {level:g}")


def _adaptive_threshold(
    size: Size = (31, 31),
    offset: float | None = None,
    method: Method = "mean",
    mode: Mode = "nearest",
) -> Transform:
    arguments.integer("--size", max(size), 1, LONGEST_WEIGHTS)
    arguments.choice("--method", method, METHODS)
    arguments.number("--offset", offset or 0)
    if not (size[0] % 2 and size[1] % 2):
        raise ValueError(f"--size={size[0]}x{size[1]} must be odd for an adaptive threshold")

    def run(image: Array) -> Any:
        level = _level(offset, 10, image)
        return adaptive_threshold(to_gray(image), size, offset=level, method=method, mode=mode)

    return Transform(run, f"threshold by the {method} of {size[0]} x {size[1]}")


def _canny(low: float | None = None, high: float | None = None) -> Transform:
    """One limit implies the other, at Canny's ratio of 2."""
    if low is not None:
        arguments.number("--low", low, 0)
    if high is not None:
        arguments.number("--high", high, low or 0)

    def run(image: Array) -> Any:
        upper = _level(2 * low if high is None and low is not None else high, 200, image)
        return canny(image, upper / 2 if low is None else low, upper)

    return Transform(run, "Canny's edges")


def _level(given: float | None, default: float, image: Array) -> float:
    if given is not None:
        return given
    return default / 255 * (1 if image.dtype.kind == "f" else int(np.iinfo(image.dtype).max))


FILTERS: dict[str, Callable[..., Transform]] = {
    "blur": _blur,
    "median": _median,
    "bilateral": _bilateral,
    "clahe": _clahe,
    "threshold": _threshold,
    "adaptive-threshold": _adaptive_threshold,
    "canny": _canny,
}


def options_of(name: str) -> list[str]:
    return list(inspect.signature(FILTERS[name]).parameters)
