"""Medians, bilateral filters, thresholds and histograms, per 3840x2160 frame of the shelf.

A call takes 16 frames on a GPU, and one on a CPU.
"""

import ctypes
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

import glimt
from benchmarks import peers
from benchmarks.images import BATCH, CORNER, NPP_REPLICATE, SIZE, WIDTH
from benchmarks.shelf import shelf
from benchmarks.timing import Case, Contender

SIGMA_SPACE, SIGMA_VALUE, RADIUS = 2, 25, 4


@dataclass(frozen=True)
class Recipe:
    glimt: Callable[..., Any]
    opencv: Callable[..., Any] | None  # given a frame and room for the result
    tolerance: float = 0
    picture: Callable[[], np.ndarray] = shelf
    reference: Callable[..., Any] | None = None  # if not OpenCV
    npp: Callable[[Any], Any] | None = None  # given CuPy, a function of two frames, or None
    npp_tolerance: float = 0


def in_color():
    return np.dstack([shelf(), np.roll(shelf(), 1, 0), np.roll(shelf(), 1, 1)])


def in_16_bits():
    noise = np.random.default_rng(0).integers(0, 16, shelf().shape, np.uint16)
    return shelf().astype(np.uint16) * 16 + noise


def in_floats():
    return shelf().astype(np.float32)


def close_to(expected, tolerance):
    """Checks the last frame of a result."""

    def check(result):
        values = np.asarray(result.get() if hasattr(result, "get") else result)
        last = values.ravel()[-expected.size :].astype(np.float64)
        assert np.abs(last - expected.ravel()).max() <= tolerance

    return check


def contenders(recipe: Recipe, devices):
    frame = recipe.picture()
    expected = (recipe.reference or recipe.opencv)(frame, None)
    check = close_to(expected, recipe.tolerance)
    for device in devices:
        count = 1 if device.traits.host_memory else BATCH
        source = glimt.asarray(np.stack([np.atleast_3d(frame)] * count), device=device)
        run = functools.partial(recipe.glimt, source, out=recipe.glimt(source))
        yield Contender(f"glimt {device}", run, check, device.synchronize, count)
    cupy = peers.on_gpu("cupy")
    if cupy and recipe.npp and (npp := recipe.npp(cupy)):
        source = cupy.asarray(np.stack([frame] * BATCH))
        target = cupy.empty_like(source)
        pairs = list(zip(source, target, strict=True))

        def with_npp():
            for pair in pairs:
                npp(*pair)
            return target

        wait = cupy.cuda.runtime.deviceSynchronize
        yield Contender("NPP", with_npp, close_to(expected, recipe.npp_tolerance), wait, BATCH)
    if recipe.opencv:
        yield Contender("OpenCV", functools.partial(recipe.opencv, frame, expected.copy()), check)


def npp_median(size, cupy):
    median = peers.npp("nppif", "nppiFilterMedianBorder_8u_C1R")
    measure = peers.npp("nppif", "nppiFilterMedianBorderGetBufferSize_8u_C1R")
    if not median:
        return None
    mask, nbytes = peers.IntPair(size, size), ctypes.c_size_t()
    measure(SIZE, mask, ctypes.byref(nbytes), NPP_REPLICATE)
    own = mask, peers.IntPair(size // 2, size // 2), cupy.empty(nbytes.value + 1, np.uint8)
    return lambda a, b: median(a, WIDTH, SIZE, CORNER, b, WIDTH, SIZE, *own, NPP_REPLICATE)


def npp_bilateral(_):
    blur = peers.npp("nppif", "nppiFilterBilateralGaussBorder_8u_C1R")
    own = RADIUS, 1, ctypes.c_float(SIGMA_VALUE**2), ctypes.c_float(SIGMA_SPACE**2), NPP_REPLICATE
    return blur and (lambda a, b: blur(a, WIDTH, SIZE, CORNER, b, WIDTH, SIZE, *own))


def median(size, picture=shelf):
    return Recipe(
        functools.partial(glimt.median_blur, size=size),
        lambda a, out: cv2.medianBlur(a, size, out),
        picture=picture,
        npp=functools.partial(npp_median, size) if picture is shelf and size <= 7 else None,
    )


def square_bilateral(frame, _):
    """OpenCV's window is a disk, so it is no reference for this."""
    padded = np.pad(frame, RADIUS, "edge")
    by_difference = np.exp(-0.5 * (np.arange(256, dtype=np.float32) / SIGMA_VALUE) ** 2)
    sums, weights = np.zeros((2, *frame.shape), np.float32)
    for y, x in np.ndindex(2 * RADIUS + 1, 2 * RADIUS + 1):
        other = padded[y : y + frame.shape[0], x : x + frame.shape[1]]
        nearness = np.exp(-0.5 * ((y - RADIUS) ** 2 + (x - RADIUS) ** 2) / SIGMA_SPACE**2)
        weight = cv2.LUT(cv2.absdiff(other, frame), by_difference * float(nearness))
        weights += weight
        cv2.accumulateProduct(weight, np.float32(other), sums)
    return sums / weights


def bilateral(window):
    sigmas = {"sigma_space": SIGMA_SPACE, "sigma_value": SIGMA_VALUE}
    return functools.partial(glimt.bilateral_blur, **sigmas, radius=RADIUS, window=window)


def disk_bilateral(picture, tolerance):
    own = 2 * RADIUS + 1, SIGMA_VALUE, SIGMA_SPACE
    return Recipe(
        bilateral("disk"),
        lambda a, out: cv2.bilateralFilter(a, *own, out, cv2.BORDER_REPLICATE),
        tolerance,
        picture,
    )


def threshold(value, picture=shelf):
    level, kind = (0, cv2.THRESH_OTSU) if value == "otsu" else (value, cv2.THRESH_BINARY)
    return Recipe(
        functools.partial(glimt.threshold, value=value),
        lambda a, out: cv2.threshold(a, level, 1, kind, out)[1],
        picture=picture,
    )


def adaptive(size, method):
    kind = cv2.ADAPTIVE_THRESH_MEAN_C if method == "mean" else cv2.ADAPTIVE_THRESH_GAUSSIAN_C
    return Recipe(
        functools.partial(glimt.adaptive_threshold, size=size, offset=5, method=method),
        lambda a, out: cv2.adaptiveThreshold(a, 1, kind, cv2.THRESH_BINARY, size, 5, out),
    )


def histogram(picture):
    return Recipe(
        functools.partial(glimt.histogram, range=None if picture is shelf else (0, 256)),
        lambda a, _: cv2.calcHist([a], [0], None, [256], [0, 256]),
        picture=picture,
    )


def clahe(picture):
    return Recipe(glimt.clahe, cv2.createCLAHE(2.0, (8, 8)).apply, 1, picture)


RECIPES = {
    "Median 3x3": median(3),
    "Median 5x5": median(5),
    "Median 7x7": median(7),
    "Median 15x15": median(15),
    "Median 101x101": median(101),
    "Median 5x5, RGB": median(5, in_color),
    "Median 5x5, uint16": median(5, in_16_bits),
    "Median 5x5, float32": median(5, in_floats),
    # NPP truncates where the others round.
    "Bilateral 9x9": Recipe(
        bilateral("square"), None, 0.501, shelf, square_bilateral, npp_bilateral, 1.01
    ),
    "Bilateral, disk of 9": disk_bilateral(shelf, 1),
    "Bilateral, disk of 9, RGB": disk_bilateral(in_color, 1),
    "Bilateral, disk of 9, float32": disk_bilateral(in_floats, 0.01),
    "Threshold": threshold(100),
    "Threshold, Otsu's": threshold("otsu"),
    "Threshold, Otsu's, uint16": threshold("otsu", in_16_bits),
    "Adaptive threshold, mean of 5x5": adaptive(5, "mean"),
    "Adaptive threshold, mean of 15x15": adaptive(15, "mean"),
    "Adaptive threshold, mean of 101x101": adaptive(101, "mean"),
    "Adaptive threshold, Gaussian of 15x15": adaptive(15, "gaussian"),
    "Histogram": histogram(shelf),
    "Histogram, float32": histogram(in_floats),
    "CLAHE": clahe(shelf),
    "CLAHE, uint16": clahe(in_16_bits),
}
CASES = [
    Case(name, "us", functools.partial(contenders, recipe), needs_data=True)
    for name, recipe in RECIPES.items()
]
