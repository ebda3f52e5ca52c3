"""An opened image file of any format: its size and EXIF tags at once, and its pixels on request."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

ORIENTATION = 0x0112  # the EXIF tag
SEVERAL_FRAMES = "has several frames; only the first is read"  # one of the `notes`


class StoredImage(ABC):
    """Needs its file open. A fault of the file raises ValueError with the bare reason."""

    format: str  # Pillow's name, such as "JPEG"; or "HEIF"
    size: tuple[int, int]  # (height, width), before any EXIF rotation
    xmp: bytes = b""  # a TIFF has it among its EXIF tags
    notes: tuple[str, ...] = ()  # for the user: what `pixels` leaves out

    def pixels(self) -> NDArray[Any]:
        """Before any EXIF rotation, at the file's depth: (H, W), or (H, W, C) with alpha last."""
        with as_value_errors():
            pixels = self._decode()
        pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
        return np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "A", "W", "E"])

    @cached_property
    def exif(self) -> Image.Exif:
        """Empty if the tags are damaged, since the pixels are still of use."""
        with suppress(Exception):
            return self._read_exif()
        return Image.Exif()

    @property
    def orientation(self) -> int | None:
        """EXIF's, from 1 to 8."""
        with suppress(Exception):
            if (value := self.exif[ORIENTATION]) in range(1, 9):
                return int(value)
        return None

    @abstractmethod
    def _decode(self) -> NDArray[Any]: ...

    @abstractmethod
    def _read_exif(self) -> Image.Exif: ...


@contextmanager
def as_value_errors() -> Iterator[None]:
    """A damaged file makes the decoders raise errors of all kinds."""
    try:
        yield
    except (ImportError, MemoryError, Warning):
        raise
    except Exception as error:
        raise ValueError(getattr(error, "strerror", None) or str(error) or repr(error)) from None


def check_pixel_count(count: int) -> None:
    """Pillow's limit, for the formats that other libraries decode."""
    if Image.MAX_IMAGE_PIXELS is not None and count > (limit := 2 * Image.MAX_IMAGE_PIXELS):
        raise ValueError(
            f"its {count:,} pixels exceed the limit of {limit:,}, "
            "which PIL.Image.MAX_IMAGE_PIXELS raises"
        )


def upright(pixels: NDArray[Any], orientation: int | None) -> NDArray[Any]:
    """As a viewer shows pixels stored with this EXIF orientation."""
    if orientation in (None, 1):
        return pixels
    # A pixel as one element is copied faster than its channels one by one.
    whole = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(f"V{pixels[0, 0].nbytes}")
    whole = whole.T if orientation in (5, 6, 7, 8) else whole
    whole = whole[::-1] if orientation in (3, 4, 7, 8) else whole
    whole = whole[:, ::-1] if orientation in (2, 3, 6, 7) else whole
    return whole.copy().view(pixels.dtype).reshape(whole.shape + pixels.shape[2:])


def as_stored(pixels: NDArray[Any], orientation: int | None) -> NDArray[Any]:
    """The inverse of `upright`. Orientations 6 and 8 undo each other, and the rest themselves."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation or 1, orientation))


def straight_alpha(pixels: NDArray[Any]) -> NDArray[Any]:
    """From colour that is premultiplied by the last channel."""
    opaque = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    alpha = pixels[..., -1:] / opaque
    colors = pixels[..., :-1] / np.where(alpha > 0, alpha, 1)
    if pixels.dtype.kind != "f":
        colors = np.rint(colors).clip(max=opaque)
    return np.concatenate([colors.astype(pixels.dtype), pixels[..., -1:]], axis=-1)


def to_16_bits(pixels: NDArray[Any], bits: int) -> NDArray[np.uint16]:
    """Repeating the top bits below the others takes white to white."""
    return np.asarray(pixels << (16 - bits) | pixels >> (2 * bits - 16), np.uint16)
