"""Resampling, per 3840x2160 frame: in a batch of 16 on a GPU, one at a time on a CPU."""

import ctypes
import functools

import cv2
import numpy as np
from PIL import Image

import glimt
from benchmarks import peers
from benchmarks.images import BATCH, HEIGHT, SIZE, WIDTH, random_frames
from benchmarks.timing import Case, Contender

MATRIX = np.array([[0.95, 0.08, 40], [-0.05, 1.02, 60], [1e-5, 2e-5, 1]])
CAMERA = glimt.Camera(3000, 3000, 1919.5, 1079.5, distortion=(-0.1, 0.02, 0, 0))
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
NPP_LINEAR, NPP_AREA = 2, 8


class Rectangle(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int) for name in ("x", "y", "width", "height"))


WHOLE = Rectangle(0, 0, WIDTH, HEIGHT)


def close_to(expected, tolerance, where=...):
    """Checks the last frame of a result."""

    def check(result):
        last = result[-1] if result.ndim == 4 else result
        last = last.get() if hasattr(last, "get") else last.cpu() if hasattr(last, "cpu") else last
        assert last.shape == expected.shape
        assert np.abs(np.asarray(last, np.float32) - expected)[where].max() <= tolerance

    return check


def by_pillow(image, size):
    planes = (Image.fromarray(np.float32(image[..., c])) for c in range(3))
    return np.dstack([plane.resize(size[::-1], Image.BILINEAR) for plane in planes])


def ours(devices, operation, frames, check):
    for device in devices:
        source = glimt.asarray(frames[-1:] if device.traits.host_memory else frames, device=device)
        run = functools.partial(operation, source, out=operation(source))
        yield Contender(f"glimt {device}", run, check, device.synchronize, len(source))


def with_npp(function, frames, size, arguments, check):
    """`arguments` gives NPP's, from one frame and its result."""
    if npp := peers.npp("nppig", function):
        cupy = peers.on_gpu("cupy")
        source, target = cupy.asarray(frames), cupy.zeros((BATCH, *size, 3), np.uint8)
        calls = list(map(arguments, source, target))

        def run():
            for call in calls:
                npp(*call)
            return target

        yield Contender("NPP", run, check, cupy.cuda.runtime.deviceSynchronize, BATCH)


def resizing(size, devices):
    """OpenCV and NPP have no antialiased linear filter. Their area filter reads half the taps."""
    frames = random_frames(np.uint8, 3)
    expected, sides = by_pillow(frames[-1], size), size[::-1]
    yield from ours(
        devices, functools.partial(glimt.resize, size=size), frames, close_to(expected, 1)
    )

    out = cv2.resize(frames[-1], sides, interpolation=cv2.INTER_AREA)
    is_area = close_to(cv2.resize(np.float32(frames[-1]), sides, interpolation=cv2.INTER_AREA), 1)
    result = 3 * size[1], peers.IntPair(*sides), Rectangle(0, 0, *sides), NPP_AREA
    yield from with_npp(
        "nppiResize_8u_C3R",
        frames,
        size,
        lambda a, b: (a, 3 * WIDTH, SIZE, WHOLE, b, *result),
        is_area,
    )
    if torch := peers.on_gpu("torch"):
        batch = torch.from_numpy(frames).cuda().permute(0, 3, 1, 2)

        def with_torch():
            resized = torch.nn.functional.interpolate(
                batch.float(), size, mode="bilinear", antialias=True
            )
            return resized.round().byte().permute(0, 2, 3, 1)

        yield Contender("PyTorch", with_torch, close_to(expected, 1), torch.cuda.synchronize, BATCH)
    run = functools.partial(cv2.resize, frames[-1], sides, out, interpolation=cv2.INTER_AREA)
    yield Contender("OpenCV", run, is_area)


def letterboxing(devices):
    frames = np.random.default_rng(0).integers(16, 236, (BATCH, HEIGHT * 3 // 2, WIDTH), np.uint8)
    rgb = cv2.cvtColor(frames[-1], cv2.COLOR_YUV2RGB_NV12)

    def check_for(picture):
        padded = np.pad(picture, ((140, 140), (0, 0), (0, 0)), constant_values=114)
        return close_to(((padded / 255 - MEAN) / STD).transpose(2, 0, 1), 1 / 255 / STD.min())

    options = {"format": "nv12", "fit": "pad", "cval": 114, "dtype": np.float16}
    operation = functools.partial(
        glimt.preprocess, size=(640, 640), mean=tuple(MEAN), std=tuple(STD), **options
    )
    yield from ours(devices, operation, frames, check_for(by_pillow(rgb, (360, 640))))

    def with_opencv():
        cv2.cvtColor(frames[-1], cv2.COLOR_YUV2RGB_NV12, rgb)
        small = cv2.resize(rgb, (640, 360), interpolation=cv2.INTER_AREA)
        padded = cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
        planes = [
            cv2.addWeighted(plane, 1 / 255 / std, plane, 0, -mean / std, dtype=cv2.CV_32F)
            for plane, mean, std in zip(cv2.split(padded), MEAN, STD, strict=True)
        ]
        return np.stack(planes, dtype=np.float16)

    means = rgb.reshape(360, 6, 640, 6, 3).mean(axis=(1, 3))
    yield Contender("OpenCV", with_opencv, check_for(means))


def sampled(frame, x, y):
    """Checks against linear interpolation: everywhere, and where the border plays no part."""
    from scipy import ndimage

    planes = (
        ndimage.map_coordinates(frame[..., c], [y, x], np.float32, 1, "grid-constant")
        for c in range(3)
    )
    expected = np.dstack(list(planes))
    is_inside = (x > 1) & (x < WIDTH - 2) & (y > 1) & (y < HEIGHT - 2)
    # Some versions of OpenCV round points to 1/32 pixel, which in noise is up to 8 levels.
    return close_to(expected, 1), close_to(expected, 9, is_inside)


def warping(devices):
    frames = random_frames(np.uint8, 3)
    columns, rows = np.arange(WIDTH), np.arange(HEIGHT)[:, None]
    x, y, w = (a * columns + b * rows + c for a, b, c in np.linalg.inv(MATRIX))
    exactly, roughly = sampled(frames[-1], x / w, y / w)
    yield from ours(devices, functools.partial(glimt.warp, matrix=MATRIX), frames, exactly)
    matrix, pitch = (ctypes.c_double * 9)(*MATRIX.ravel()), 3 * WIDTH
    yield from with_npp(
        "nppiWarpPerspective_8u_C3R",
        frames,
        (HEIGHT, WIDTH),
        lambda a, b: (a, SIZE, pitch, WHOLE, b, pitch, WHOLE, matrix, NPP_LINEAR),
        roughly,
    )
    run = functools.partial(
        cv2.warpPerspective, frames[-1], MATRIX, (WIDTH, HEIGHT), frames[-1].copy()
    )
    yield Contender("OpenCV", run, roughly)


def undistorting(devices):
    """The peers' maps are made beforehand, and not timed."""
    frames, lens = random_frames(np.uint8, 3), (CAMERA.matrix, np.array(CAMERA.distortion))
    maps = cv2.initUndistortRectifyMap(*lens, None, CAMERA.matrix, (WIDTH, HEIGHT), cv2.CV_32FC1)
    exactly, roughly = sampled(frames[-1], *maps)
    yield from ours(devices, functools.partial(glimt.undistort, camera=CAMERA), frames, exactly)
    if cupy := peers.on_gpu("cupy"):
        (x, y), pitch = map(cupy.asarray, maps), 3 * WIDTH
        tables = x, 4 * WIDTH, y, 4 * WIDTH
        yield from with_npp(
            "nppiRemap_8u_C3R",
            frames,
            (HEIGHT, WIDTH),
            lambda a, b: (a, SIZE, pitch, WHOLE, *tables, b, pitch, SIZE, NPP_LINEAR),
            roughly,
        )
    packed = cv2.convertMaps(*maps, cv2.CV_16SC2)  # its quickest form
    run = functools.partial(cv2.remap, frames[-1], *packed, cv2.INTER_LINEAR, frames[-1].copy())
    yield Contender("OpenCV", run, roughly)


CASES = [
    Case("Resample: RGB uint8 to 1920x1080", "us", functools.partial(resizing, (1080, 1920))),
    Case("Resample: RGB uint8 to 1138x640", "us", functools.partial(resizing, (640, 1138))),
    Case("Resample: NV12 to a 640x640 letterbox, float16 CHW", "us", letterboxing),
    Case("Resample: perspective warp, RGB uint8", "us", warping),
    Case("Resample: undistort, RGB uint8", "us", undistorting),
]
