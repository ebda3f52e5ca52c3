"""What one call on a 1920x1080 frame costs. Unless said, it erodes uint8 by 3 wide and 5 high."""

import functools

import cv2
import numpy as np

import glimt
from benchmarks import beside, peers
from benchmarks.images import close_to
from benchmarks.timing import Case, Contender

FRAME = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
SHAPE, BACK_TO_BACK = (5, 3), 200
check = close_to(cv2.erode(FRAME, np.ones(SHAPE, np.uint8)))


def repeatedly(call, *arguments, **options):
    for _ in range(BACK_TO_BACK):
        result = call(*arguments, **options)
    return result


def on_device(devices):
    for device in devices:
        run = functools.partial(repeatedly, glimt.erode, glimt.asarray(FRAME, device=device), SHAPE)
        yield Contender(f"glimt {device}", run, check, device.synchronize, BACK_TO_BACK)
    if cupy := peers.on_gpu("cupy"):
        erode = peers.on_gpu("cupyx.scipy.ndimage").minimum_filter
        run = functools.partial(repeatedly, erode, cupy.asarray(FRAME), SHAPE)
        yield Contender("CuPy", run, check, cupy.cuda.runtime.deviceSynchronize, BACK_TO_BACK)


def pinned(devices):
    for device in devices:
        source, out = (glimt.pinned_empty(FRAME.shape, np.uint8, device=device) for _ in range(2))
        source[:] = FRAME
        run = functools.partial(glimt.erode, source, SHAPE, out=out, device=device)
        yield Contender(f"glimt {device}", run, check)


def unnamed(filter, dtype, devices):
    """A call on NumPy arrays that names no device, beside the same call on each device."""
    ours, opencv, image = filter.ours, filter.opencv, FRAME.astype(dtype)
    agrees = close_to(opencv(image), 0 if image.dtype == np.uint8 else 0.01)
    yield Contender("glimt", functools.partial(ours, image), agrees)
    for device in devices if len(devices) > 1 else ():
        yield Contender(f"glimt {device}", functools.partial(ours, image, device=device), agrees)
    yield Contender("OpenCV", functools.partial(opencv, image), agrees)


def ordinary(devices):
    for device in devices:
        yield Contender(
            f"glimt {device}", functools.partial(glimt.erode, FRAME, SHAPE, device=device), check
        )
    if cupy := peers.on_gpu("cupy"):
        erode = peers.on_gpu("cupyx.scipy.ndimage").minimum_filter
        yield Contender("Copy", lambda: cupy.asarray(FRAME).get(), close_to(FRAME))
        yield Contender("CuPy", lambda: erode(cupy.asarray(FRAME), SHAPE).get(), check)
    yield Contender("OpenCV", functools.partial(cv2.erode, FRAME, np.ones(SHAPE, np.uint8)), check)


CASES = [
    Case("One call: `glimt.Array` in and out, back to back", "us", on_device),
    Case("One call: pinned arrays in and out", "us", pinned),
    Case("One call: NumPy arrays in and out", "us", ordinary),
    *(
        Case(
            f"No device named: {each.name}, {dtype}", "us", functools.partial(unnamed, each, dtype)
        )
        for each, dtype in (
            (beside.erosion("3 wide and 5 high", SHAPE), "uint8"),
            (beside.gaussian(1.5), "float32"),
            (beside.median(15), "uint8"),
            (beside.weights(31), "float32"),
        )
    ),
]
