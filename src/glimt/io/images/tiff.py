"""TIFF and BigTIFF, through tifffile and imagecodecs."""

from __future__ import annotations

import io
import logging
from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from glimt.io.images.pillow import plain_pixels
from glimt.io.images.stored import (
    SEVERAL_FRAMES,
    StoredImage,
    as_stored,
    check_pixel_count,
    straight_alpha,
)

_COLOR_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_ALPHAS = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what matters is an error too


class TiffImage(StoredImage):
    format = "TIFF"

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._tiff = tifffile.TiffFile(file, name="image.tif")
        # Thumbnails, the levels of a pyramid and masks are pages too.
        pages: Any = (page for page in self._tiff.pages if not page.subfiletype & 0b101)
        page = next(pages, None)
        if page is None:
            has_preview = len(self._tiff.pages) > 0
            raise ValueError(
                "it holds only a preview, as a camera's raw file does: develop it first"
                if has_preview
                else "it is cut short, or holds no picture"
            )
        self._page: Any = page
        self.size = page.imagelength, page.imagewidth
        quads = -(-page.samplesperpixel // 4)  # many bands count as several pictures
        check_pixel_count(page.imagelength * page.imagewidth * page.imagedepth * quads)
        check_pixel_count(page.tilelength * page.tilewidth * page.tiledepth * quads)
        if page.imagedepth > 1 or next(pages, None) is not None:
            self.notes += (SEVERAL_FRAMES,)

        self._channels = list(range(page.samplesperpixel))
        colors = _COLOR_CHANNELS.get(page.photometric, 1)
        if colors > 1 and page.extrasamples:
            alphas = [i for i, kind in enumerate(page.extrasamples, colors) if kind in _ALPHAS]
            self._channels = [*range(colors), *alphas[:1]]
            if extra := page.samplesperpixel - len(self._channels):
                self.notes += (f"has {extra} more band(s) than colour and alpha, not read",)

    def _read_exif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.endian, exif.bigtiff = self._tiff.byteorder, self._tiff.is_bigtiff
        exif.load_from_fp(self._file, self._page.offset)
        return exif

    def _decode(self) -> NDArray[Any]:
        page = self._page
        length = self._file.seek(0, io.SEEK_END)
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if page.compression != COMPRESSION.NONE and max(ends) > length:
            raise ValueError("it is cut short")  # some codecs would give what they got
        bits = np.max(page.bitspersample)
        is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR
        is_plain = page.photometric in _COLOR_CHANNELS and page.compression != COMPRESSION.OJPEG
        # The JPEG decoder turns interleaved YCbCr into RGB.
        is_plain |= page.compression == COMPRESSION.JPEG and page.shaped[-1] == 3 and is_ycbcr
        is_palette = page.photometric == PHOTOMETRIC.PALETTE and bits > 1 and not page.extrasamples
        is_ink = page.photometric == PHOTOMETRIC.SEPARATED
        if not is_palette and (bits < 8 or (bits == 8 and (is_ink or not is_plain))):
            return self._decode_with_pillow()
        if page.dtype is None or page.dtype.kind not in "uif":
            raise ValueError("its samples are not real numbers of a type that NumPy has")
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes, H, W, interleaved
        pixels = samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)
        if page.photometric == PHOTOMETRIC.PALETTE:
            colors = page.colormap.T
            if bits <= 8:  # some writers store 8-bit levels in the 16-bit map, as libtiff allows
                colors = (colors >> 8 if colors.max() > 255 else colors).astype(np.uint8)
            return np.asarray(colors[pixels[..., 0]])
        if not is_plain:
            kind = getattr(page.photometric, "name", page.photometric)
            raise ValueError(f"its {bits}-bit samples are {kind}; save it as RGB or grey")
        if len(self._channels) < pixels.shape[2]:
            pixels = pixels[..., self._channels]
        white = 1 if pixels.dtype.kind == "f" else 2 ** int(bits) - 1
        if page.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            pixels[..., 0] = white - pixels[..., 0]
        if EXTRASAMPLE.ASSOCALPHA in page.extrasamples[:1]:
            pixels = straight_alpha(pixels)
        return _from_cmyk(pixels, white) if is_ink else pixels

    def _decode_with_pillow(self) -> NDArray[Any]:
        """Fax, CMYK, YCbCr and Lab, which tifffile leaves as they are."""
        self._file.seek(0)
        try:
            picture = Image.open(self._file, formats=["TIFF"])
        except UnidentifiedImageError:
            raise ValueError("its layout is a rare one; save it as RGB or grey") from None
        picture.seek(self._page.index)
        return as_stored(plain_pixels(picture), self.orientation)  # Pillow has turned it upright


def _from_cmyk(pixels: NDArray[Any], white: int) -> NDArray[Any]:
    colors = (white - pixels[..., :3]) * (1 - pixels[..., 3:4] / white)
    colors = colors if pixels.dtype.kind == "f" else np.rint(colors)
    return np.concatenate([colors.astype(pixels.dtype), pixels[..., 4:]], axis=-1)
