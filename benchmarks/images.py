"""Filters, per 3840x2160 frame: in a batch of 16 on a GPU, one at a time on a CPU."""

import cv2
import numpy as np
from scipy import ndimage

import glimt
from benchmarks import peers
from benchmarks.timing import Case, Contender

HEIGHT, WIDTH, BATCH = 2160, 3840, 16
NPP_REPLICATE = 2


def close_to(expected, tolerance=2e-6):
    """Checks the last frame of a result."""

    def check(result):
        last = result[-1] if result.ndim > 2 else result
        last = last.get() if hasattr(last, "get") else last.cpu() if hasattr(last, "cpu") else last
        np.testing.assert_allclose(np.asarray(last).squeeze(), expected, rtol=0, atol=tolerance)

    return check


def gaussian(devices):
    frames = np.random.default_rng(0).random((BATCH, HEIGHT, WIDTH), np.float32)
    frame, out = frames[-1], np.empty_like(frames[-1])
    taps = cv2.getGaussianKernel(13, 2, cv2.CV_32F).ravel()
    check = close_to(ndimage.gaussian_filter(frame.astype(float), 2, radius=6, mode="nearest"))

    for device in devices:
        batch = frames[-1:] if device.traits.host_memory else frames
        source, target = (glimt.asarray(batch, device=device) for _ in range(2))
        yield Contender(
            f"glimt {device}",
            lambda s=source, t=target: glimt.gaussian_blur(
                s, 2, radius=6, channel_axis=None, out=t
            ),
            check,
            device.synchronize,
            len(batch),
        )

    if cupy := peers.on_gpu("cupy"):
        source, target = cupy.asarray(frames), cupy.empty(frames.shape, np.float32)
        on_gpu = {"wait": cupy.cuda.runtime.deviceSynchronize, "items": BATCH}

        def copy():
            target.data.copy_from_device_async(source.data, source.nbytes)
            return target

        yield Contender("GPU copy", copy, close_to(frame), **on_gpu)

        if npp := peers.npp("nppif", "nppiFilterGaussAdvancedBorder_32f_C1R"):
            size, corner, weights = (
                peers.IntPair(WIDTH, HEIGHT),
                peers.IntPair(),
                cupy.asarray(taps),
            )
            pairs = list(zip(source, target, strict=True))

            def with_npp():
                for a, b in pairs:
                    npp(a, 4 * WIDTH, size, corner, b, 4 * WIDTH, size, 13, weights, NPP_REPLICATE)
                return target

            yield Contender("NPP", with_npp, check, **on_gpu)

        blur = peers.on_gpu("cupyx.scipy.ndimage").gaussian_filter
        options = {"truncate": 3, "mode": "nearest", "output": target}
        yield Contender("CuPy", lambda: blur(source, (0, 2, 2), **options), check, **on_gpu)

        if torch := peers.on_gpu("torch"):
            torch.backends.cudnn.allow_tf32 = False  # float32, like the rest
            functional = torch.nn.functional
            tensor, row = torch.from_dlpack(source)[:, None], torch.from_numpy(taps).cuda()

            def with_torch():
                padded = functional.pad(tensor, (6,) * 4, "replicate")
                columns = functional.conv2d(padded, row.view(1, 1, 13, 1))
                return functional.conv2d(columns, row.view(1, 1, 1, 13))

            yield Contender("PyTorch", with_torch, check, **on_gpu)

    yield Contender("CPU copy", lambda: np.positive(frame, out=out), close_to(frame))
    yield Contender(
        "OpenCV",
        lambda: cv2.GaussianBlur(frame, (13, 13), 2, out, borderType=cv2.BORDER_REPLICATE),
        check,
    )
    yield Contender(
        "SciPy", lambda: ndimage.gaussian_filter(frame, 2, 0, out, "nearest", radius=6), check
    )


CASES = [Case("Gaussian, 13 taps, float32", "us", gaussian)]
