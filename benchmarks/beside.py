"""Filters and erosion over sizes, types, channels and widths, to show the steps in their cost.

    python -m benchmarks.beside [WORD ...] [--device cuda] [--peers]

Each line is one step. Its added work explains the larger of two ratios: that of the bytes moved,
and that of the arithmetic. A step that costs over 1.3 times as much is flagged. Times are for as
many pixels as a 3840x2160 frame has, so that frames of any size compare.
"""

import argparse
import functools
import itertools
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np

import glimt
from benchmarks.images import HEIGHT, WIDTH
from benchmarks.timing import Case, Contender
from glimt.runtime.discovery import get_device
from glimt.util.threads import cores

BATCH = 8  # times a frame's pixels, in one call on a GPU
EDGE = {"borderType": cv2.BORDER_REPLICATE}
STEEPEST = 1.3
CHECKED, REACH = 128, 160  # the side of the corner that is checked, and the most that it reads past


@dataclass(frozen=True)
class Filter:
    name: str
    arithmetic: float  # for each value; only ratios within a family mean anything
    ours: Callable[..., Any] = field(compare=False)
    opencv: Callable[..., Any] = field(compare=False)
    opencv_types: tuple[str, ...] = ("uint8", "uint16", "float32")  # the last gives the reference


class Frames(NamedTuple):
    dtype: str
    channels: int = 1
    height: int = HEIGHT
    width: int = WIDTH

    def __str__(self):
        size = f", {self.width}x{self.height}" * (self[2:] != (HEIGHT, WIDTH))
        return f"{self.dtype}{f' x {self.channels}' * (self.channels > 1)}{size}"


class Point(NamedTuple):
    filter: Filter
    frames: Frames

    def __str__(self):
        return f"{self.filter.name}, {self.frames}"


def gaussian(sigma):
    taps = 2 * int(4 * sigma + 0.5) + 1
    return Filter(
        f"Gaussian, sigma {sigma}",
        2 * taps,
        functools.partial(glimt.gaussian_blur, sigma=sigma),
        lambda frame, out=None: cv2.GaussianBlur(frame, (taps, taps), sigma, out, **EDGE),
    )


def box(side):
    return Filter(
        f"box {side}x{side}",
        1,  # running sums cost the same for any size
        functools.partial(glimt.box_blur, size=side),
        lambda frame, out=None: cv2.blur(frame, (side, side), out, **EDGE),
    )


def weights(side):
    values = np.random.default_rng(0).dirichlet(np.ones(side * side)).reshape(side, side)
    return Filter(
        f"{side}x{side} weights",
        side * side,
        functools.partial(glimt.correlate, weights=values),
        lambda frame, out=None: cv2.filter2D(frame, -1, values, out, **EDGE),
    )


def erosion(name, footprint):
    """Each doubling of a run takes a minimum. So does each row, unless all rows are alike."""
    mask = np.ones(footprint, np.uint8) if isinstance(footprint, tuple) else np.uint8(footprint)
    height, width = mask.shape
    return Filter(
        f"erode {name}",
        math.ceil(math.log2(width)) + (math.ceil(math.log2(height)) if mask.all() else height - 1),
        functools.partial(glimt.erode, footprint=footprint),
        lambda frame, out=None: cv2.erode(frame, mask, out),
    )


def square(side):
    return erosion(f"{side}x{side}", (side, side))


def disk(radius):
    return erosion(f"disk of radius {radius}", glimt.disk(radius))


def median(side):
    return Filter(
        f"median {side}x{side}",
        side * side,
        functools.partial(glimt.median_blur, size=side),
        lambda frame, out=None: cv2.medianBlur(frame, side, out),
        ("uint8", "uint16", "float32") if side <= 5 else ("uint8",),
    )


def bilateral(radius):
    return Filter(
        f"bilateral, radius {radius}",
        int(glimt.disk(radius).sum()),
        functools.partial(
            glimt.bilateral_blur, sigma_space=3, sigma_value=25, radius=radius, window="disk"
        ),
        lambda frame, out=None: cv2.bilateralFilter(frame, 2 * radius + 1, 25, 3, out, **EDGE),
        ("uint8", "float32"),
    )


def along_sizes(family, sizes, frames):
    return itertools.pairwise(Point(family(size), frames) for size in sizes)


def along_frames(each):
    """From grey uint8 frames to other types, more channels, an odd width and small frames."""
    grey = Frames("uint8")
    paths = (
        [grey, Frames("uint16"), Frames("float32"), Frames("float32", width=WIDTH - 1)],
        [grey, Frames("uint8", 3), Frames("uint8", 4)],
        [grey, Frames("uint8", width=WIDTH - 1)],
        [grey, *(Frames("uint8", 1, *size) for size in ((480, 640), (192, 192), (192, 191)))],
        [Frames("uint8", 1, side, side) for side in (192, 64, 32)],
    )
    for path in paths:
        yield from itertools.pairwise(Point(each, frames) for frames in path)


GREY, RGB, FLOATS = Frames("uint8"), Frames("uint8", 3), Frames("float32")
CROSS = erosion("3x3 cross", glimt.disk(1))
STEPS = [
    *along_sizes(gaussian, (1.5, 3, 4, 6, 8, 9, 12, 16, 32), FLOATS),
    *along_sizes(gaussian, (1.5, 3, 5, 6, 9), RGB),
    *along_sizes(box, (3, 9, 17, 25, 33, 35, 65, 129, 301), FLOATS),
    *along_sizes(box, (3, 9, 17, 25, 33, 35, 65), RGB),
    *along_sizes(weights, (3, 5, 7, 9, 11, 13, 15, 17, 31), FLOATS),
    *along_sizes(weights, (3, 5, 7, 11, 13), RGB),
    *along_sizes(square, (3, 5, 7, 9, 15, 31, 33, 65, 101), GREY),
    *along_sizes(disk, (1, 2, 3, 4, 7, 15, 32, 33, 40), GREY),
    (Point(square(3), GREY), Point(CROSS, GREY)),
    *along_frames(gaussian(1.5)),
    *along_frames(weights(5)),
    *along_frames(box(35)),
    *along_frames(square(3)),
    *along_frames(CROSS),
    *along_frames(square(31)),
    *along_sizes(median, (3, 5, 7, 9, 11, 15, 21, 31, 101), GREY),
    *along_sizes(median, (3, 5, 7, 9, 11, 15, 31), FLOATS),
    *along_sizes(bilateral, (1, 2, 4, 7, 8, 12), GREY),
    *along_frames(median(3)),
    *along_frames(median(11)),
    # OpenCV, the reference, takes no 4 channels.
    *(step for step in along_frames(bilateral(2)) if step[1].frames.channels < 4),
]


def points_of(steps):
    """Those on the same frames come together, so that the frames are made once."""
    points = dict.fromkeys(itertools.chain.from_iterable(steps))
    return sorted(points, key=lambda point: point.frames)


def explained(before, after):
    """How many times as long `after` may take for the work that it adds."""
    channels = after.frames.channels / before.frames.channels
    itemsize = np.dtype(after.frames.dtype).itemsize / np.dtype(before.frames.dtype).itemsize
    return channels * max(itemsize, after.filter.arithmetic / before.filter.arithmetic)


@functools.lru_cache(maxsize=1)
def on_host(frames):
    """About as many pixels as one large frame has."""
    dtype, channels, height, width = frames
    shape = HEIGHT * WIDTH // (height * width), height, width, channels
    noise = np.frombuffer(np.random.default_rng(0).bytes(math.prod(shape)), np.uint8)
    # Noise erodes to all zeros, which any result would match. A slope keeps the check sharp.
    down, across = (np.linspace(0, 120, side).astype(np.uint8) for side in (height, width))
    levels = np.maximum(noise.reshape(shape), np.add.outer(down, across)[..., None]).astype(dtype)
    if dtype == "float32":  # a median would skip the low bits of whole numbers
        levels += np.random.default_rng(1).random(shape, np.float32) * np.float32(0.99)
    return levels


@functools.lru_cache(maxsize=2)
def on_device(frames, device):
    """A source and a target."""
    once = glimt.asarray(on_host(frames), device=device)
    repeated = np.tile(np.arange(len(once)), 1 if device.traits.host_memory else BATCH)
    return once[repeated], once[repeated]


def checker(point, tolerance):
    """Checks the last frame's last corner against OpenCV's result, in float32 if it can."""
    corner = on_host(point.frames)[-1, -CHECKED - REACH :, -CHECKED - REACH :]
    corner = corner.astype(point.filter.opencv_types[-1])
    expected = point.filter.opencv(corner).reshape(corner.shape)[-CHECKED:, -CHECKED:]

    def check(result):
        found = result[-1, -CHECKED:, -CHECKED:]
        found = found.numpy() if isinstance(found, glimt.Array) else found
        found = found.astype(np.uint8) if corner.dtype == np.uint8 else found  # keeps the order
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, err_msg=str(point))

    return check


def contenders(point, devices):
    frames = on_host(point.frames)
    share = frames[..., 0].size / (HEIGHT * WIDTH)
    check = checker(point, 0.01 if point.frames.dtype == "float32" else 0.51)
    for device in devices:
        source, target = on_device(point.frames, device)
        run = functools.partial(point.filter.ours, source, out=target)
        count = share * len(source) / len(frames)
        yield Contender(f"glimt {device}", run, check, device.synchronize, count)
    has_peer = point.frames.dtype in point.filter.opencv_types
    if has_peer and any(device.traits.host_memory for device in devices):
        results = np.empty_like(frames)

        def with_opencv():
            for frame, out in zip(frames, results, strict=True):
                point.filter.opencv(frame, out)
            return results

        # Its integer filters round more loosely.
        yield Contender("OpenCV", with_opencv, checker(point, 3), items=share)


CASES = [
    Case(f"Beside: {point}", "us", functools.partial(contenders, point))
    for point in points_of(STEPS)
]


def compile_ahead(points, device):
    """Side by side, on images large enough to take the same kernels as the frames will."""

    def run(point):
        dtype, channels, height, width = point.frames
        rows = min(height, 128)
        shape = math.ceil(128 * WIDTH / (rows * width)), rows, width, channels
        point.filter.ours(np.zeros(shape, dtype), device=device)

    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(run, points))


def microseconds(contender, calls):
    """The best of a few times. Calls that follow one another hide a GPU's launches."""
    contender.check(contender.run())
    best = math.inf
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(calls):
            contender.run()
        contender.wait()
        best = min(best, time.perf_counter() - start)
    return 1e6 * best / calls / contender.items


def report(steps, device, peers):
    points, times = points_of(steps), {}
    compile_ahead(points, device)
    for point in points:
        found = itertools.islice(contenders(point, [device]), 2 if peers else 1)
        times[point] = [microseconds(each, 1 if device.traits.host_memory else 4) for each in found]

    print(f"\n| {device}: from | to | us | us | cost | explained | OpenCV, us | |")
    print("|---|---|--:|--:|--:|--:|--:|---|")
    steep = 0
    for before, after in steps:
        (old, *_), (new, *opencv) = times[before], times[after]
        cost, allowed = new / old, explained(before, after)
        is_steep = cost > STEEPEST * allowed
        steep += is_steep
        flags = ["STEEP"] * is_steep + ["SLOWER" for other in opencv if other < new]
        changed = after.filter.name if before.frames == after.frames else after.frames
        cells = before, changed, f"{old:,.1f}", f"{new:,.1f}", f"{cost:.2f}", f"{allowed:.2f}"
        print("", *cells, "".join(f"{t:,.1f}" for t in opencv), " ".join(flags), "", sep="|")
    print(f"\n{steep} of {len(steps)} steps cost over {STEEPEST} times what their work explains.")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.beside", description=__doc__)
    parser.add_argument("words", nargs="*", help="run the steps whose names hold one of these")
    parser.add_argument("--device", action="append", help="default: the best one; may be repeated")
    parser.add_argument("--peers", action="store_true", help="time OpenCV too, beside `cpu`")
    options = parser.parse_args()
    words = [word.lower() for word in options.words or [""]]
    steps = [step for step in STEPS if any(word in str(step[1]).lower() for word in words)]
    for name in options.device or [None]:
        report(steps, get_device(name), options.peers)


if __name__ == "__main__":
    main()
