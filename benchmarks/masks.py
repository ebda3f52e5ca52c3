"""Labels, distances and the other operations on masks, for one 3840x2160 frame of the shelf."""

import ctypes
import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

import glimt
from benchmarks import peers
from benchmarks.images import CORNER, HEIGHT, NPP_REPLICATE, SIZE, WIDTH
from benchmarks.shelf import shelf
from benchmarks.timing import Case, Contender
from tests.image.segment.masks import checkerboard, spiral

EIGHT = np.ones((3, 3), bool)
NPP_NORM_INF, NPP_NORM_L1, NPP_SOBEL, NPP_3X3 = 0, 1, 0, 200


@dataclass(frozen=True)
class Recipe:
    """Each function takes the inputs, then an array of the result's kind that it may fill."""

    inputs: Callable[[], tuple]
    glimt: Callable[..., Any]
    opencv: Callable[..., Any]
    reference: Callable[..., Any] | None = None  # takes only the inputs; by default OpenCV's
    cupy: Callable[..., Any] | None = None
    npp: Callable[..., Any] | None = None  # gives a function to time, if NPP is there
    agree: Callable[[Any, Any], bool] = np.array_equal
    peers_agree: Callable[[Any, Any], bool] | None = None  # where they define it another way


def contenders(recipe: Recipe, devices):
    inputs = recipe.inputs()
    expected = recipe.reference(*inputs) if recipe.reference else recipe.opencv(*inputs, None)

    def check(result, agree=recipe.agree):
        assert agree(result.get() if hasattr(result, "get") else np.asarray(result), expected)

    check_peer = functools.partial(check, agree=recipe.peers_agree or recipe.agree)
    for device in devices:
        arrays = [glimt.asarray(a, device=device) for a in (*inputs, np.zeros_like(expected))]
        run = functools.partial(recipe.glimt, *arrays)
        yield Contender(f"glimt {device}", run, check, device.synchronize)
    if cupy := peers.on_gpu("cupy"):
        arrays = [cupy.asarray(array) for array in (*inputs, np.zeros_like(expected))]
        wait = cupy.cuda.runtime.deviceSynchronize
        if recipe.npp and (run := recipe.npp(cupy, *arrays)):
            yield Contender("NPP", run, check_peer, wait)
        if recipe.cupy:
            yield Contender("CuPy", functools.partial(recipe.cupy, *arrays), check_peer, wait)
    as_bytes = [a.view(np.uint8) if a.dtype == bool else a for a in (*inputs, expected.copy())]
    yield Contender("OpenCV", functools.partial(recipe.opencv, *as_bytes), check_peer)


def mask():
    return (shelf() > 100,)


def noise():
    return (np.random.default_rng(0).random((HEIGHT, WIDTH)) < 0.5,)


def one_false():
    return (np.arange(HEIGHT * WIDTH).reshape(HEIGHT, WIDTH) > 0,)


def two_photos():
    photo = np.dstack([shelf(), shelf()[::-1], shelf()[:, ::-1]])
    return photo, 255 - photo


def cupy_ndimage():
    return peers.on_gpu("cupyx.scipy.ndimage")


def same_truth(result, expected):
    return np.array_equal(result != 0, expected != 0)


def as_many_parts(result, expected):
    """Peers number them in other orders, and NPP's labelling may split a few."""
    return abs(len(np.unique(result[expected > 0])) / expected.max() - 1) < 0.02


def npp_label(cupy, source, out):
    function = peers.npp("nppif", "nppiLabelMarkersUF_8u32u_C1R")
    spare = cupy.empty((4, HEIGHT, WIDTH), np.int32)

    def run():
        function(source, WIDTH, out, 4 * WIDTH, SIZE, NPP_NORM_INF, spare)
        return out

    return function and run


def npp_canny(cupy, source, out):
    function = peers.npp("nppif", "nppiFilterCannyBorder_8u_C1R")
    spare, edges = cupy.empty((8, HEIGHT, WIDTH), np.int32), out.view(np.uint8)
    levels = ctypes.c_short(50), ctypes.c_short(150)
    options = NPP_SOBEL, NPP_3X3, *levels, NPP_NORM_L1, NPP_REPLICATE, spare

    def run():
        function(source, WIDTH, SIZE, CORNER, edges, WIDTH, SIZE, *options)
        return edges

    return function and run


def scipy_centroids(source):
    labels, count = ndimage.label(source, EIGHT)
    return np.array(ndimage.center_of_mass(source, labels, range(1, count + 1)))[:, ::-1]


def same_rows(result, expected):
    return np.allclose(np.sort(result, axis=0), np.sort(expected, axis=0), rtol=0, atol=1e-9)


def opencv_remove_small(source, out):
    _, labels, stats, _ = cv2.connectedComponentsWithStats(source.view(np.uint8))
    keep = stats[:, cv2.CC_STAT_AREA] >= 50
    keep[0] = False
    return keep.take(labels)


def opencv_fill_holes(source, out):
    padded = cv2.copyMakeBorder(source.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    cv2.floodFill(padded, None, (0, 0), 2)
    return padded[1:-1, 1:-1] != 2


def opencv_where(chosen, a, b, out):
    np.copyto(out, b)
    return cv2.copyTo(a, chosen, out)


RECIPES = {
    "Label the shelf's mask": Recipe(
        mask,
        lambda source, out: glimt.label(source, out=out).labels,
        lambda source, out: cv2.connectedComponents(source, out)[1],
        lambda source: ndimage.label(source, EIGHT)[0],
        lambda source, out: cupy_ndimage().label(source, EIGHT, out) and out,
        npp_label,
        peers_agree=as_many_parts,
    ),
    "Label it, with areas, boxes and centroids": Recipe(
        mask,
        lambda source, _: glimt.label(source).centroids,
        lambda source, _: cv2.connectedComponentsWithStats(source)[3][1:],
        scipy_centroids,
        peers_agree=same_rows,
    ),
    "Exact distance transform of the mask": Recipe(
        mask,
        lambda source, out: glimt.distance_transform(source, out=out),
        lambda source, out: cv2.distanceTransform(source, cv2.DIST_L2, cv2.DIST_MASK_PRECISE, out),
        lambda source: ndimage.distance_transform_edt(source).astype(np.float32),
        lambda source, _: cupy_ndimage().distance_transform_edt(source, float64_distances=False),
        peers_agree=functools.partial(np.allclose, atol=0.01),
    ),
    "Remove the mask's components under 50 pixels": Recipe(
        mask, lambda source, out: glimt.remove_small(source, 50, out=out), opencv_remove_small
    ),
    "Fill the mask's holes": Recipe(
        mask,
        lambda source, out: glimt.fill_holes(source, out=out),
        opencv_fill_holes,
        cupy=lambda source, _: cupy_ndimage().binary_fill_holes(source),
    ),
    "Canny's edges of the shelf": Recipe(
        lambda: (shelf(),),
        lambda source, out: glimt.canny(source, 50, 150, out=out),
        lambda source, out: cv2.Canny(source, 50, 150, out),
        lambda source: cv2.Canny(source, 50, 150) > 0,
        npp=npp_canny,
        peers_agree=lambda result, expected: np.mean((result > 0) != expected) < 0.05,
    ),
    "Compare the shelf with a number": Recipe(
        lambda: (shelf(),),
        lambda source, _: source > 100,
        lambda source, _: cv2.compare(source, 100, cv2.CMP_GT),
        lambda source: source > 100,
        lambda source, _: source > 100,
        peers_agree=same_truth,
    ),
    "Choose between two RGB images by the mask": Recipe(
        lambda: (*mask(), *two_photos()),
        lambda chosen, a, b, out: glimt.where(chosen, a, b, out=out),
        opencv_where,
        lambda chosen, a, b: np.where(chosen[..., None], a, b),
        lambda chosen, a, b, _: peers.on_gpu("cupy").where(chosen[..., None], a, b),
    ),
    "Blend two RGB images": Recipe(
        two_photos,
        lambda a, b, out: glimt.blend(a, b, 0.25, out=out),
        lambda a, b, out: cv2.addWeighted(a, 0.75, b, 0.25, 0, out),
    ),
}
# The masks that are hardest for each method.
LABEL = replace(RECIPES["Label the shelf's mask"], npp=None)
DISTANCE = RECIPES["Exact distance transform of the mask"]
RECIPES |= {
    "Label noise": replace(LABEL, inputs=noise),
    "Label a spiral": replace(LABEL, inputs=lambda: (spiral(HEIGHT, WIDTH),)),
    "Label a checkerboard": replace(LABEL, inputs=lambda: (checkerboard(HEIGHT, WIDTH),)),
    "Exact distance transform to one corner": replace(DISTANCE, inputs=one_false),
}
CASES = [
    Case(name, "us", functools.partial(contenders, recipe), needs_data=True)
    for name, recipe in RECIPES.items()
]
