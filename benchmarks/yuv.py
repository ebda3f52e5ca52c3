"""Colour conversion, per 3840x2160 frame: in a batch of 16 on a GPU, one at a time on a CPU."""

import ctypes
import functools

import cv2
import numpy as np

import glimt
from benchmarks import peers
from benchmarks.timing import Case, Contender

HEIGHT, WIDTH, BATCH = 2160, 3840, 16
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
TO_RGB = {"nv12": cv2.COLOR_YUV2RGB_NV12, "i420": cv2.COLOR_YUV2RGB_I420}


def _last_frame(result, axes):
    last = result[-1] if result.ndim > axes else result
    return last.get() if hasattr(last, "get") else np.asarray(last)


def _close_to(expected, tolerance):
    def check(result):
        found = _last_frame(result, expected.ndim)
        assert found.shape == expected.shape
        assert np.abs(found.astype(np.float32) - expected).max() <= tolerance

    return check


def _legal_frames(width):
    return np.random.default_rng(0).integers(16, 236, (BATCH, HEIGHT * 3 // 2, width), np.uint8)


def _ours(devices, convert, frames, check):
    for device in devices:
        source = glimt.asarray(frames[-1:] if device.traits.host_memory else frames, device=device)
        run = functools.partial(convert, source, out=convert(source))
        yield Contender(f"glimt {device}", run, check, device.synchronize, len(source))


def _gpu_copy(cupy, moved):
    """A copy that reads and writes as many bytes in all as one frame's conversion."""
    source = cupy.random.randint(0, 256, (BATCH, moved // 2), np.uint8)
    target = cupy.empty_like(source)

    def copy():
        target.data.copy_from_device_async(source.data, source.nbytes)
        return target

    wait = cupy.cuda.runtime.deviceSynchronize
    return Contender("GPU copy", copy, _close_to(source[-1].get(), 0), wait, BATCH)


def _npp(cupy, name, frames):
    """NPP reads NV12 with the analogue YUV matrix, so that has a reference of its own."""
    function = {"nv12": "nppiNV12ToRGB_8u_P2C3R", "i420": "nppiYCbCr420ToRGB_8u_P3C3R"}[name]
    if not (npp := peers.npp("nppicc", function)):
        return
    width, area = frames.shape[2], HEIGHT * frames.shape[2]
    source, target = cupy.asarray(frames), cupy.empty((BATCH, HEIGHT, width, 3), np.uint8)
    if name == "nv12":
        offsets, pitches = (0, area), width
        y = frames[-1, :HEIGHT].astype(np.float32)
        u, v = (
            frames[-1, HEIGHT:, i::2].repeat(2, 0).repeat(2, 1) - np.float32(128) for i in (0, 1)
        )
        expected = np.dstack([y + 1.14 * v, y - 0.394 * u - 0.581 * v, y + 2.032 * u]).clip(0, 255)
    else:
        offsets, pitches = (0, area, area * 5 // 4), (ctypes.c_int * 3)(width, *[width // 2] * 2)
        expected = cv2.cvtColor(frames[-1], TO_RGB[name])
    pointers = ctypes.c_void_p * len(offsets)
    size = peers.IntPair(width, HEIGHT)
    calls = [
        (pointers(*(a.data.ptr + offset for offset in offsets)), pitches, b, 3 * width, size)
        for a, b in zip(source, target, strict=True)
    ]

    def with_npp():
        for arguments in calls:
            npp(*arguments)
        return target

    yield Contender(
        "NPP", with_npp, _close_to(expected, 2), cupy.cuda.runtime.deviceSynchronize, BATCH
    )


def to_rgb(name, width, devices):
    frames = _legal_frames(width)
    frame, out = frames[-1], cv2.cvtColor(frames[-1], TO_RGB[name])
    check = _close_to(out.copy(), 1)
    yield from _ours(devices, functools.partial(glimt.yuv_to_rgb, format=name), frames, check)
    if cupy := peers.on_gpu("cupy"):
        yield _gpu_copy(cupy, frame.nbytes + out.nbytes)
        if width == WIDTH:
            yield from _npp(cupy, name, frames)
    yield Contender("OpenCV", lambda: cv2.cvtColor(frame, TO_RGB[name], out), check)


def to_tensor(width, devices):
    frames = _legal_frames(width)
    frame, rgb = frames[-1], cv2.cvtColor(frames[-1], TO_RGB["nv12"])
    out = np.ascontiguousarray(((rgb / 255 - MEAN) / STD).transpose(2, 0, 1), np.float32)
    check = _close_to(out.copy(), 1 / 255 / min(STD))
    convert = functools.partial(glimt.yuv_to_rgb, format="nv12", layout="chw", mean=MEAN, std=STD)
    yield from _ours(devices, convert, frames, check)
    if cupy := peers.on_gpu("cupy"):
        yield _gpu_copy(cupy, frame.nbytes + out.nbytes)

    planes = [np.empty_like(rgb[..., 0]) for _ in MEAN]

    def with_opencv():
        cv2.split(cv2.cvtColor(frame, TO_RGB["nv12"], rgb), planes)
        for plane, target, mean, std in zip(planes, out, MEAN, STD, strict=True):
            cv2.addWeighted(plane, 1 / 255 / std, plane, 0, -mean / std, target, cv2.CV_32F)
        return out

    yield Contender("OpenCV", with_opencv, check)


def from_rgb(devices):
    images = np.random.default_rng(0).integers(0, 256, (BATCH, HEIGHT, WIDTH, 3), np.uint8)
    image, out = images[-1], cv2.cvtColor(images[-1], cv2.COLOR_RGB2YUV_I420)
    check = _close_to(out.copy(), 1)
    convert = functools.partial(glimt.rgb_to_yuv, format="i420", chroma="nearest")
    yield from _ours(devices, convert, images, check)
    if cupy := peers.on_gpu("cupy"):
        yield _gpu_copy(cupy, image.nbytes + out.nbytes)
    yield Contender("OpenCV", lambda: cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420, out), check)


def to_gray(devices):
    images = np.random.default_rng(0).integers(0, 256, (BATCH, HEIGHT, WIDTH, 3), np.uint8)
    image, out = images[-1], cv2.cvtColor(images[-1], cv2.COLOR_RGB2GRAY)
    check = _close_to(out.copy(), 1)
    yield from _ours(devices, glimt.to_gray, images, check)
    if cupy := peers.on_gpu("cupy"):
        yield _gpu_copy(cupy, image.nbytes + out.nbytes)
    yield Contender("OpenCV", lambda: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY, out), check)


CASES = [
    Case("YUV: NV12 to RGB uint8", "us", functools.partial(to_rgb, "nv12", WIDTH)),
    Case("YUV: NV12 to RGB uint8, width 3838", "us", functools.partial(to_rgb, "nv12", 3838)),
    Case("YUV: I420 to RGB uint8", "us", functools.partial(to_rgb, "i420", WIDTH)),
    Case("YUV: I420 to RGB uint8, width 3838", "us", functools.partial(to_rgb, "i420", 3838)),
    Case("YUV: NV12 to normalised float32 CHW", "us", functools.partial(to_tensor, WIDTH)),
    Case("YUV: the same, width 3838", "us", functools.partial(to_tensor, 3838)),
    Case("YUV: RGB uint8 to I420", "us", from_rgb),
    Case("RGB uint8 to grey", "us", to_gray),
]
