"""Cases beside the main ones, to show steps in cost: other sizes, types, channels and widths."""

import functools

import cv2
import numpy as np

import glimt
from benchmarks.images import HEIGHT, WIDTH, close_to
from benchmarks.timing import Case, Contender

BATCH = 8  # on a GPU
EDGE = {"borderType": cv2.BORDER_REPLICATE}


def gaussian(sigma):
    taps = (2 * int(4 * sigma + 0.5) + 1,) * 2
    return (
        f"Gaussian, sigma {sigma}",
        functools.partial(glimt.gaussian_blur, sigma=sigma),
        lambda frame, out=None: cv2.GaussianBlur(frame, taps, sigma, out, **EDGE),
    )


def box(side):
    return (
        f"box {side}x{side}",
        functools.partial(glimt.box_blur, size=side),
        lambda frame, out=None: cv2.blur(frame, (side, side), out, **EDGE),
    )


def weights(side):
    values = np.random.default_rng(0).dirichlet(np.ones(side * side)).reshape(side, side)
    return (
        f"{side}x{side} weights",
        functools.partial(glimt.correlate, weights=values),
        lambda frame, out=None: cv2.filter2D(frame, -1, values, out, **EDGE),
    )


def erosion(name, footprint):
    mask = np.ones(footprint, np.uint8) if isinstance(footprint, tuple) else np.uint8(footprint)
    return (
        f"erode {name}",
        functools.partial(glimt.erode, footprint=footprint),
        lambda frame, out=None: cv2.erode(frame, mask, out),
    )


@functools.lru_cache(maxsize=2)
def frame_of(dtype, channels, width):
    slope = np.add.outer(np.arange(HEIGHT), np.arange(width))[..., None] // 24  # for erosion
    noise = np.random.default_rng(0).integers(0, 256, (HEIGHT, width, channels), np.uint8)
    return np.maximum(noise, slope.astype(np.uint8)).astype(dtype)


def contenders(ours, reference, kind, devices):
    frame = frame_of(*kind)
    exact = reference(frame.astype(np.float32)).reshape(frame.shape)
    expected = np.asarray(np.rint(exact) if kind[0] != "float32" else exact, kind[0])
    check = close_to(expected, 1)
    for device in devices:
        count = 1 if device.traits.host_memory else BATCH
        one = glimt.asarray(frame[None], device=device)
        source, target = one[[0] * count], one[[0] * count]
        run = functools.partial(ours, source, out=target)
        yield Contender(f"glimt {device}", run, check, device.synchronize, count)
    if any(device.traits.host_memory for device in devices):
        # Its integer filters round more loosely.
        yield Contender(
            "OpenCV", functools.partial(reference, frame, frame.copy()), close_to(expected, 3)
        )


def cases(operations, dtype, channels=1, width=WIDTH):
    kind = f"{'RGB ' * (channels == 3)}{dtype}{f', width {width}' * (width != WIDTH)}"
    for name, ours, reference in operations:
        run = functools.partial(contenders, ours, reference, (dtype, channels, width))
        yield Case(f"Beside: {name}, {kind}", "us", run)


USUAL = gaussian(1.5), weights(5), erosion("3x5", (5, 3)), erosion("31x31", (31, 31))
CASES = [
    *cases(USUAL, "uint8"),
    *cases([erosion(f"disk of radius {r}", glimt.disk(r)) for r in (3, 15, 40)], "uint8"),
    *cases(USUAL, "uint8", width=3839),
    *cases([*USUAL, gaussian(5), gaussian(6)], "uint8", channels=3),
    *cases(USUAL, "uint16"),
    *cases([*USUAL, *map(gaussian, (4, 8, 9, 16, 32))], "float32"),
    *cases([*map(box, (33, 35, 301)), *map(weights, (11, 13, 31))], "float32"),
    *cases(USUAL[:2], "float32", width=3839),
]
