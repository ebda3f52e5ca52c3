"""Arrays to the bytes of an image file."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

_HOLD_ALPHA = ("PNG", "TIFF", "WEBP", "AVIF", "TGA", "JPEG2000")
_HOLD_16_BITS = ("PNG", "TIFF", "PPM", "JPEG2000")


def encode(pixels: NDArray[Any], file_format: str, quality: int) -> bytes | memoryview:
    """In memory, because some encoders miss a failed write, and one retries it for ever.

    `pixels` is (H, W) or (H, W, 2 to 4). Raises ValueError if the format cannot hold them.
    """
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.dtype != np.uint8 and file_format not in (
        _HOLD_16_BITS if pixels.dtype == np.uint16 else ("TIFF", "PFM")
    ):
        suffix = ".png" if pixels.dtype == np.uint16 else ".tif"
        held = f"{pixels.dtype}" if file_format in _HOLD_16_BITS else "more than 8 bits"
        raise ValueError(f"{file_format} cannot hold {held}; use {suffix}")
    if channels in (2, 4) and file_format not in _HOLD_ALPHA:
        raise ValueError(f"{file_format} cannot hold alpha; use .png")
    try:
        return _encode(pixels, channels, file_format, quality)
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each encoder has its own
        size = "{} x {}".format(*pixels.shape)
        raise ValueError(f"{file_format} cannot hold {size}: {error}") from None


def _encode(pixels: Any, channels: int, file_format: str, quality: int) -> bytes | memoryview:
    file = io.BytesIO()
    if file_format == "TIFF":
        import tifffile

        tifffile.imwrite(
            file,
            pixels,
            photometric="rgb" if channels > 2 else "minisblack",
            planarconfig="contig" if channels > 1 else None,
            extrasamples=["unassalpha"] if channels in (2, 4) else None,
            metadata=None,
        )
    elif file_format == "PFM":
        height, width = pixels.shape[:2]
        file.write(f"P{'F' if channels > 1 else 'f'}\n{width} {height}\n-1.0\n".encode())
        file.write(pixels[::-1].astype("<f4").tobytes())
    elif pixels.dtype == np.uint8 or (channels == 1 and file_format != "JPEG2000"):
        from PIL import Image

        options = {"quality": quality} if file_format in ("JPEG", "WEBP", "AVIF") else {}
        Image.fromarray(pixels).save(file, file_format, **options)
    elif file_format == "PPM":
        file.write(b"P6\n%d %d\n65535\n" % pixels.shape[1::-1] + pixels.astype(">u2").tobytes())
    else:
        import imagecodecs

        if file_format == "PNG":
            return bytes(imagecodecs.png_encode(pixels))
        return bytes(imagecodecs.jpeg2k_encode(pixels, codecformat="jp2", reversible=True))
    return file.getbuffer()
