"""Filters and erosion, per 3840x2160 frame: in a batch of 16 on a GPU, one at a time on a CPU."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

import glimt
from benchmarks import peers, textbook
from benchmarks.timing import Case, Contender

HEIGHT, WIDTH, BATCH = 2160, 3840, 16
NPP_REPLICATE = 2
SIZE, CORNER = peers.IntPair(WIDTH, HEIGHT), peers.IntPair()


@dataclass(frozen=True)
class Recipe:
    """One operation in each library's words. Frames are (N, H, W, C); borders are replicated."""

    dtype: type
    channels: int
    tolerance: float
    glimt: Callable[..., Any]
    opencv: Callable[..., Any]  # also the reference
    ndimage: Callable[..., Any]  # given SciPy's module or CuPy's, and a way to move arrays there
    npp: tuple[str, str, Callable[[Any], tuple]]  # the library, the function, its own arguments
    torch: Callable[..., Any] | None = None
    textbook: Callable[..., Any] | None = None
    scipy_is_quick: bool = True


def close_to(expected, tolerance=0):
    """Checks the last frame of a result."""

    def check(result):
        last = result[-1] if result.ndim == 4 else result
        last = last.get() if hasattr(last, "get") else last.cpu() if hasattr(last, "cpu") else last
        assert (
            cv2.norm(np.asarray(last).reshape(expected.shape), expected, cv2.NORM_INF) <= tolerance
        )

    return check


@functools.lru_cache(maxsize=1)
def random_frames(dtype, channels):
    rng, shape = np.random.default_rng(0), (BATCH, HEIGHT, WIDTH, channels)
    if dtype == np.float32:
        return rng.random(shape, dtype)
    frames = rng.integers(0, 256, shape, dtype)
    # Noise erodes to all zeros, which any result would match. A slope keeps the check sharp.
    frames[-1] = np.maximum(
        frames[-1], np.add.outer(np.arange(HEIGHT), np.arange(WIDTH))[..., None] // 24
    )
    return frames


def contenders(recipe: Recipe, devices):
    frames = random_frames(recipe.dtype, recipe.channels)
    frame, out = frames[-1], np.empty_like(frames[-1])
    check = close_to(recipe.opencv(frame, None), recipe.tolerance)
    for device in devices:
        batch = frames[-1:] if device.traits.host_memory else frames
        source, target = (glimt.asarray(batch, device=device) for _ in range(2))
        run = functools.partial(recipe.glimt, source, out=target)
        yield Contender(f"glimt {device}", run, check, device.synchronize, len(batch))
    if peers.on_gpu("cupy"):
        yield from gpu_peers(recipe, frames, check)
    else:
        yield Contender("Copy", lambda: np.positive(frame, out=out), close_to(frame))
        if recipe.scipy_is_quick:
            yield Contender(
                "SciPy", lambda: recipe.ndimage(ndimage, np.asarray, frames[-1:], out[None]), check
            )
    yield Contender("OpenCV", lambda: recipe.opencv(frame, out), check)


def gpu_peers(recipe: Recipe, frames, check):
    cupy = peers.on_gpu("cupy")
    source, target = cupy.asarray(frames), cupy.empty(frames.shape, frames.dtype)
    on_gpu = {"wait": cupy.cuda.runtime.deviceSynchronize, "items": BATCH}

    def copy():
        target.data.copy_from_device_async(source.data, source.nbytes)
        return target

    yield Contender("Copy", copy, close_to(frames[-1]), **on_gpu)
    if npp := peers.npp(*recipe.npp[:2]):
        pairs, pitch, own = (
            list(zip(source, target, strict=True)),
            frames.strides[1],
            recipe.npp[2](cupy),
        )

        def with_npp():
            for a, b in pairs:
                npp(a, pitch, SIZE, CORNER, b, pitch, SIZE, *own, NPP_REPLICATE)
            return target

        yield Contender("NPP", with_npp, check, **on_gpu)
    target.fill(0)
    run = functools.partial(
        recipe.ndimage, peers.on_gpu("cupyx.scipy.ndimage"), cupy.asarray, source, target
    )
    yield Contender("CuPy", run, check, **on_gpu)
    if recipe.torch and (torch := peers.on_gpu("torch")):
        torch.backends.cudnn.allow_tf32 = False  # float32, like the rest
        run = functools.partial(recipe.torch, torch, torch.from_dlpack(source)[:, None, ..., 0])
        yield Contender("PyTorch", run, check, **on_gpu)
    if recipe.textbook and (made := recipe.textbook(frames)):
        run, wait, result = made
        yield Contender("Textbook", run, lambda _: check(result()), wait, BATCH)


def torch_filter(*kernels):
    def run(torch, tensor):
        functional = torch.nn.functional
        tensor = functional.pad(tensor, (max(kernels[0].shape) // 2,) * 4, "replicate")
        for kernel in kernels:
            tensor = functional.conv2d(tensor, torch.from_numpy(kernel).cuda()[None, None])
        return tensor

    return run


def gaussian():
    taps = cv2.getGaussianKernel(13, 2, cv2.CV_32F)
    return Recipe(
        *(np.float32, 1, 2e-6),
        functools.partial(glimt.gaussian_blur, sigma=2, radius=6),
        lambda a, out: cv2.GaussianBlur(a, (13, 13), 2, out, borderType=cv2.BORDER_REPLICATE),
        lambda nd, _, a, out: nd.gaussian_filter(a, (0, 2, 2, 0), 0, out, "nearest", truncate=3),
        ("nppif", "nppiFilterGaussAdvancedBorder_32f_C1R", lambda cupy: (13, cupy.asarray(taps))),
        torch_filter(taps, taps.reshape(1, -1)),
    )


def weights_5x5(dtype, channels):
    weights = np.random.default_rng(1).random((5, 5), np.float32)
    weights /= weights.sum()  # SciPy and CuPy would wrap around past 255
    is_float = dtype == np.float32
    return Recipe(
        *(dtype, channels, 2e-6 if is_float else 1),
        functools.partial(glimt.correlate, weights=weights),
        lambda a, out: cv2.filter2D(a, -1, weights, out, borderType=cv2.BORDER_REPLICATE),
        lambda nd, move, a, out: nd.correlate(a, move(weights[None, ..., None]), out, "nearest"),
        (
            "nppif",
            "nppiFilterBorder_32f_C1R" if is_float else "nppiFilterBorder32f_8u_C3R",
            lambda cupy: (
                cupy.asarray(weights[::-1, ::-1].copy()),
                peers.IntPair(5, 5),
                peers.IntPair(2, 2),
            ),
        ),
        torch_filter(weights) if is_float else None,
        functools.partial(textbook.convolution, weights),
    )


def erosion(footprint):
    mask = (
        np.ones(footprint, np.uint8) if isinstance(footprint, tuple) else footprint.astype(np.uint8)
    )
    height, width = mask.shape

    def with_ndimage(nd, move, a, out):
        shape = (
            {"size": (1, height, width, 1)}
            if mask.all()
            else {"footprint": move(mask[None, ..., None])}
        )
        return nd.minimum_filter(a, output=out, mode="nearest", **shape)

    place = peers.IntPair(width, height), peers.IntPair(width // 2, height // 2)
    return Recipe(
        *(np.uint8, 1, 0),
        functools.partial(glimt.erode, footprint=footprint),
        lambda a, out: cv2.erode(a, mask, out),
        with_ndimage,
        ("nppim", "nppiErodeBorder_8u_C1R", lambda cupy: (cupy.asarray(mask), *place)),
        textbook=functools.partial(textbook.erosion, mask),
        scipy_is_quick=mask.all(),
    )


CASES = [
    Case(name, "us", functools.partial(contenders, recipe))
    for name, recipe in {
        "Gaussian, 13 taps, float32": gaussian(),
        "5x5 weights, float32": weights_5x5(np.float32, 1),
        "5x5 float weights, RGB uint8": weights_5x5(np.uint8, 3),
        "Erode, 3 wide and 5 high, uint8": erosion((5, 3)),
        "Erode 31x31": erosion((31, 31)),
        "Erode 101x101": erosion((101, 101)),
        "Erode, 31x31 ellipse": erosion(glimt.ellipse(31)),
    }.items()
]
