"""Depth-gated SIFT on the 640x480 colour frames of the two RGB-D recordings, and its memory."""

import functools
import weakref

import numpy as np

import glimt
from benchmarks.features import data_folder, frame
from benchmarks.timing import Case, Contender

BATCH = 32


@functools.cache
def frames():
    """Colour, and depth in millimetres: the kitchen's 30 frames and TUM's first two."""
    kitchen, tum = (data_folder() / "rgbd" / name for name in ("7scenes_kitchen", "tum_fr1_rpy"))
    colors = sorted(kitchen.glob("*.color.jpg")) + sorted(tum.glob("rgb/*"))[:2]
    depths = [glimt.read_image(path) for path in sorted(kitchen.glob("*.depth.png"))]
    depths += [glimt.read_image(path) // 5 for path in sorted(tum.glob("depth/*"))[:2]]
    assert len(colors) == len(depths) == BATCH
    return np.stack([glimt.read_image(path) for path in colors]), np.stack(depths)


def check_against_numpy(device):
    sift, expected = glimt.SIFT(device=device), []
    for color, depth in zip(*frames(), strict=True):
        everything = sift(color)
        x, y = np.floor(everything.xy + 0.5).astype(int).T
        expected.append(everything[(depth[y, x] >= 100) & (depth[y, x] <= 4000)])

    def check(results):
        for ours, theirs in zip(results, expected, strict=True):
            np.testing.assert_array_equal(ours.xy, theirs.xy)
            np.testing.assert_array_equal(ours.descriptors, theirs.descriptors)

    return check


def each_frame(sift, pairs):
    return [sift(color, depth=depth, depth_scale=0.001) for color, depth in pairs]


def gated(devices, batched):
    for device in devices:
        sift = glimt.SIFT(device=device)
        colors, depths = (glimt.asarray(array, device=device) for array in frames())
        if batched:
            run = functools.partial(sift.batch, colors, depth=depths, depth_scale=0.001)
        else:
            run = functools.partial(each_frame, sift, list(zip(colors, depths, strict=True)))
        check = check_against_numpy(device)
        yield Contender(f"glimt {device}", run, check, device.synchronize, BATCH)


def peak_bytes(device, work):
    """The most that `work` holds on the device at once, counting every allocation."""
    allocate, held, peak = device.allocate, [], 0

    def counting(nbytes):
        nonlocal peak
        buffer = allocate(nbytes)
        held.append((weakref.ref(buffer), nbytes))
        peak = max(peak, sum(size for alive, size in held if alive()))
        return buffer

    device.allocate = counting
    try:
        work()
    finally:
        del device.allocate
    return peak


def memory(devices, what):
    colors, depths = frames()
    method, images, gate = {
        "frame": ("__call__", colors[0], {"depth": depths[0], "depth_scale": 0.001}),
        "batch": ("batch", colors, {"depth": depths, "depth_scale": 0.001}),
        "1080p": ("__call__", frame(), {}),
    }[what]
    pixels = images.size if what == "1080p" else images.size // 3
    for device in devices:
        work = functools.partial(getattr(glimt.SIFT(device=device), method), images, **gate)
        yield f"glimt {device}", peak_bytes(device, work) / pixels


CASES = [
    Case(f"SIFT, 640x480, depth-gated{name}", "ms", functools.partial(gated, batched=batched), True)
    for name, batched in (("", False), (f", a frame in a batch of {BATCH}", True))
] + [
    Case(f"SIFT, peak memory: {name}", "bytes a pixel", functools.partial(memory, what=what), True)
    for what, name in (("frame", "640x480"), ("batch", f"a batch of {BATCH}"), ("1080p", "1080p"))
]
