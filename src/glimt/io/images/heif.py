"""HEIF and HEIC, through libheif."""

from __future__ import annotations

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.io.images.stored import (
    ORIENTATION,
    StoredImage,
    check_pixel_count,
    straight_alpha,
    to_16_bits,
)
from glimt.util.extras import how_to_install


class HeifImage(StoredImage):
    """The container says how to turn the picture and libheif does so: its pixels are upright."""

    format = "HEIF"

    def __init__(self, file: BinaryIO) -> None:
        try:
            import pi_heif
        except ImportError:
            raise ImportError(f"reading HEIC needs libheif: {how_to_install('heic')}") from None
        images = pi_heif.open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=False)
        self._image = images[images.primary_index]
        self.size = self._image.size[::-1]
        self.xmp = self._image.info.get("xmp") or b""
        check_pixel_count(self.size[0] * self.size[1])
        if sum(image.size == self._image.size for image in images) > 1:  # tiles can be listed too
            self.notes += ("has several frames; only the primary one is read",)

    def _read_exif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.load(self._image.info["exif"] or b"")
        exif.pop(ORIENTATION, None)
        return exif

    def _decode(self) -> NDArray[Any]:
        pixels = np.array(self._image)[:, : self._image.size[0]]  # rows may be padded
        if pixels.itemsize == 2:
            pixels = to_16_bits(pixels, self._image.info["bit_depth"])
        return straight_alpha(pixels) if self._image.premultiplied_alpha else pixels
