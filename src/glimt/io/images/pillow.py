"""The formats that Pillow opens. Samples that it would narrow or rescale go to other decoders."""

from __future__ import annotations

import io
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from glimt.io.images import pnm
from glimt.io.images.stored import (
    SEVERAL_FRAMES,
    StoredImage,
    as_value_errors,
    to_16_bits,
)

_HEADER_BYTES = 1 << 20


class PillowImage(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        try:
            picture: Any = Image.open(file)
        except UnidentifiedImageError:
            raise ValueError("it is not an image that glimt can read") from None
        self._file, self._picture = file, picture
        self._tile: Any = picture.tile[0] if picture.tile else None
        self.format = "JPEG" if picture.format == "MPO" else picture.format  # MPO adds previews
        self.size = picture.height, picture.width
        self.xmp = picture.info.get("xmp", b"")
        if self.format != "JPEG" and getattr(picture, "is_animated", False):
            self.notes += (SEVERAL_FRAMES,)
        if self.format == "SGI" and self._read(4)[3] == 2:
            self.notes += ("has 16 bits a sample, of which 8 are read",)

    def jpeg_luma(self, max_size: int) -> tuple[NDArray[np.uint8], int]:
        """In place of `pixels`, a JPEG's grey image, and the factor by which it is reduced.

        One whose longer side exceeds `max_size` is decoded at a half, a quarter or an eighth.
        """
        wanted = next((r for r in (1, 2, 4) if max(self.size) <= r * max_size), 8)
        pixels, reduction = self._reduced_jpeg("L", wanted)
        return pixels[..., 0], reduction

    def jpeg_colors(self, least_size: int) -> NDArray[np.uint8]:
        """In place of `pixels`, a JPEG's RGB, reduced while its longer side stays `least_size`."""
        return self._reduced_jpeg("RGBX", max(max(self.size) // least_size, 1))[0][..., :3]

    def _reduced_jpeg(self, mode: str, wanted: int) -> tuple[NDArray[np.uint8], int]:
        """`mode` is one in which Pillow can share an array's memory, with a letter a channel."""
        picture, (height, width) = self._picture, self.size
        with as_value_errors():
            # One call to the decoder, during which other threads run.
            picture.decodermaxblock = self._file.seek(0, io.SEEK_END)
            _, box = picture.draft(mode, (max(width // wanted, 1), max(height // wanted, 1)))
            # Straight into the array: np.asarray would copy twice, and hold up every other thread.
            pixels = np.zeros((*picture.size[::-1], len(mode)), np.uint8)
            target = Image.frombuffer(mode, picture.size, pixels, "raw", mode, 0, 1)
            if picture.mode in (mode, mode[:3]):  # Pillow keeps RGB as RGBX
                picture.im = target.im
            picture.load()
            if picture.im is not target.im:
                target.readonly = 0
                target.paste(picture)
        return pixels, round(width / box[2])

    def _read_exif(self) -> Image.Exif:
        # A PNG's tags may follow its pixels. Pillow decodes those to get there, and if that fails,
        # hands out what it got the next time that it is asked.
        if self.format == "PNG" and "exif" not in self._picture.info:
            content = self._read()
            if b"eXIf" in content or b"Raw profile type exif" in content:
                return Image.open(io.BytesIO(content)).getexif()
            return Image.Image.getexif(self._picture)
        exif: Image.Exif = self._picture.getexif()
        return exif

    def _decode(self) -> NDArray[Any]:
        special = {"PNG": self._png, "PPM": self._pnm, "JPEG2000": self._jp2, "AVIF": self._avif}
        pixels = special[self.format]() if self.format in special else None
        return plain_pixels(self._picture) if pixels is None else np.asarray(pixels)

    def _png(self) -> Any:
        """Pillow narrows 16-bit colour, and misses the transparent level of most depths of grey."""
        mode, stored = self._picture.mode, self._tile.args
        is_keyed = "transparency" in self._picture.info and stored not in ("L", "RGB")
        if mode == "P" or not (is_keyed or ("16" in stored and mode != "I;16")):
            return None
        import imagecodecs

        return imagecodecs.png_decode(self._read())

    def _pnm(self) -> Any:
        if self._picture.mode not in ("1", "L", "I", "F", "RGB"):
            return None
        pixels, self.notes = pnm.decode(self._read(), self._picture)
        return pixels

    def _jp2(self) -> Any:
        header = self._read(_HEADER_BYTES)
        start = header.find(b"\xff\x4f\xff\x51")  # the codestream, which opens with its SIZ segment
        if start < 0 or (header[start + 42] & 0x7F) + 1 <= 8:
            return None
        import imagecodecs

        return imagecodecs.jpeg2k_decode(self._read())

    def _avif(self) -> Any:
        header = self._read(_HEADER_BYTES)
        flags = header[header.index(b"av1C") + 6]  # 0x40 is high_bitdepth, and 0x20 twelve_bit
        if not flags & 0x40:
            return None
        import imagecodecs

        pixels = imagecodecs.avif_decode(self._read(), index=0)
        return to_16_bits(pixels, 12 if flags & 0x20 else 10) if pixels.itemsize == 2 else pixels

    def _read(self, count: int = -1) -> bytes:
        self._file.seek(0)
        return self._file.read(count)


def plain_pixels(picture: Image.Image) -> NDArray[Any]:
    """Grey or RGB, with alpha if there is any transparency."""
    if not picture.mode.startswith(("I", "F")):
        mode = "L" if picture.mode in ("1", "L", "LA", "La") else "RGB"
        mode += "A" if picture.has_transparency_data else ""
        picture = picture if picture.mode == mode else picture.convert(mode)
    return np.array(picture)
