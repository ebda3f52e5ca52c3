"""Image files, through Pillow."""

from __future__ import annotations

import os
import struct
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.interchange import plain_host, view_of
from glimt.util import arguments
from glimt.util.files import PathLike, replacing

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

_BITS_PER_SAMPLE, _PHOTOMETRIC, _PLANAR = 258, 262, 284  # TIFF tags
_WRITTEN = ("PNG", "JPEG", "TIFF", "WEBP", "AVIF", "BMP", "PPM", "TGA", "GIF", "JPEG2000", "PDF")
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
# Pillow would narrow such pixels, or drop their alpha, to suit any other format.
_FORMATS_THAT_HOLD = {
    "I;16": ("PNG", "TIFF", "PPM"),
    "F": ("TIFF",),
    "LA": ("PNG", "TIFF", "WEBP", "AVIF", "TGA"),
    "RGBA": ("PNG", "TIFF", "WEBP", "AVIF", "TGA"),
}


def read_image(path: PathLike) -> NDArray[Any]:
    """Read a picture as a viewer shows it, at its own depth.

    EXIF rotation is applied, and palette and CMYK files become RGB. A file of several frames gives
    its first. The limit is Pillow's, 179 megapixels; ``PIL.Image.MAX_IMAGE_PIXELS`` raises it.

    Returns
    -------
    numpy.ndarray
        (H, W) for grey, else (H, W, C): grey and alpha, RGB or RGBA. uint8, or uint16 or float32
        where the file is.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is not an image, or is damaged or cut short.
    """
    from PIL import Image, UnidentifiedImageError

    with open(path, "rb") as file:
        try:
            return _decode(file)
        except UnidentifiedImageError:
            raise ValueError(f"{os.fspath(path)} is not an image that Pillow can read") from None
        except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
            raise ValueError(f"cannot read the image {os.fspath(path)}: {error}") from None


def _decode(file: BinaryIO) -> NDArray[Any]:
    from PIL import Image

    picture = Image.open(file)
    if picture.format != "MPO" and getattr(
        picture, "is_animated", False
    ):  # MPO: a camera's preview
        warnings.warn(f"{file.name} has several frames; only the first is read", stacklevel=3)
    tags = getattr(picture, "tag_v2", {})
    is_deep = max(tags.get(_BITS_PER_SAMPLE, (8,))) > 8
    is_planar = tags.get(_PLANAR) == 2 and len(picture.getbands()) > 1
    if (is_deep and is_planar) or any(map(_has_odd_depth, picture.tile)):
        raise ValueError("its layout cannot be read at full depth; save it as a 16-bit PNG")
    if _is_deep_color(picture):
        high, low = (_one_byte_of_each_sample(Image.open(file), low) for low in (False, True))
        return np.asarray(high.astype(np.uint16) << 8 | low)
    pixels = _upright_pixels(picture)
    if picture.format == "PPM" and pixels.dtype == np.int32:  # how Pillow holds a 16-bit PGM
        return pixels.astype(np.uint16)
    if pixels.dtype == np.int32 and tags.get(_BITS_PER_SAMPLE) == (16,):
        return pixels.astype(np.int16)
    if pixels.dtype.itemsize == 2 and tags.get(_PHOTOMETRIC) == 0:  # white is 0
        pixels = ~pixels
    return plain_host(pixels)


def _upright_pixels(picture: Image) -> NDArray[Any]:
    from PIL import ImageOps

    ImageOps.exif_transpose(picture, in_place=True)
    if not picture.mode.startswith(("I", "F")):
        mode = "L" if picture.mode in ("1", "L", "LA", "La") else "RGB"
        mode += "A" if picture.has_transparency_data else ""
        picture = picture if picture.mode == mode else picture.convert(mode)
    return np.array(picture)


def _raw_mode(tile: Any) -> str:
    if tile.codec_name == "ppm" and tile.args == ("RGB", 65535):
        return "RGB;16B"
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _has_odd_depth(tile: Any) -> bool:
    """A colour PPM that Pillow would narrow to 8 bits."""
    if not tile.codec_name.startswith("ppm") or not isinstance(tile.args, tuple):
        return False
    is_whole_range = tile.codec_name == "ppm" and tile.args[1] == 65535
    return bool(tile.args[0] == "RGB" and tile.args[1] > 255 and not is_whole_range)


def _is_deep_color(picture: ImageFile) -> bool:
    return any(
        _raw_mode(tile).startswith(("RGB;16", "RGBA;16", "RGBX;16")) for tile in picture.tile
    )


def _one_byte_of_each_sample(picture: ImageFile, low: bool) -> NDArray[Any]:
    """Pillow keeps the high byte of 16-bit colour. Told the other byte order, it keeps the low."""
    for index, tile in enumerate(picture.tile):
        raw = _raw_mode(tile)
        raw = raw[:-1] + _OTHER_BYTE_ORDER[raw[-1]] if low else raw
        if tile.codec_name == "ppm":
            picture.tile[index] = tile._replace(codec_name="raw", args=raw)
        else:
            args = (raw, *tile.args[1:]) if isinstance(tile.args, tuple) else raw
            picture.tile[index] = tile._replace(args=args)
    return _upright_pixels(picture)


def write_image(path: PathLike, image: Any, *, quality: int = 95) -> None:
    """Write a picture, whole or not at all, in the format that the suffix names.

    Parameters
    ----------
    path : str or path
    image : (H, W) or (H, W, C) array
        uint8 with up to four channels; grey uint16 (PNG, TIFF, PGM); grey float32 (TIFF); or bool,
        as black and white. Values are never rescaled; a format that cannot hold them is refused.
    quality : int
        From 1 to 100, for JPEG, WebP and AVIF.
    """
    from PIL import Image

    quality = arguments.integer("quality", quality, 1, 100)
    file_format = image_format(path)
    picture = Image.fromarray(_storable(image))
    if file_format not in _FORMATS_THAT_HOLD.get(picture.mode, (file_format,)):
        held = "alpha" if picture.mode.endswith("A") else "more than 8 bits"
        suffix = ".tif" if picture.mode == "F" else ".png"
        raise ValueError(f"{os.fspath(path)}: {file_format} cannot hold {held}; use {suffix}")
    options = {"quality": quality} if file_format in ("JPEG", "WEBP", "AVIF") else {}
    with replacing(path) as file:
        try:
            picture.save(file, file_format, **options)
        except (OSError, ValueError, struct.error) as error:
            if getattr(error, "errno", None):
                raise
            size = f"{picture.height} x {picture.width}"
            raise ValueError(
                f"{os.fspath(path)}: {file_format} cannot hold {size}: {error}"
            ) from None


def image_format(path: PathLike) -> str:
    """Pillow's name for the format that `path` would be written in."""
    from PIL import Image

    name = Image.registered_extensions().get(Path(path).suffix.lower())
    if name not in _WRITTEN or name not in Image.SAVE:
        raise ValueError(
            f"{os.fspath(path)}: the suffix must name an image format, as .png or .jpg do"
        )
    return str(name)


def image_suffixes() -> set[str]:
    from PIL import Image

    formats = Image.registered_extensions()
    return {suffix for suffix, name in formats.items() if name in _WRITTEN and name != "PDF"}


def image_files(folder: Path) -> list[Path]:
    """Other files, hidden files and subfolders are passed over."""
    suffixes = image_suffixes()
    files = (path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    return [path for path in files if path.suffix.lower() in suffixes]


def _storable(image: Any) -> NDArray[Any]:
    pixels = plain_host(view_of(image, "image"))
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    if not pixels.size or not (pixels.ndim == 2 or pixels.shape[2:] in ((2,), (3,), (4,))):
        raise ValueError(f"image has shape {pixels.shape}; it must be (H, W) or (H, W, 1 to 4)")
    if pixels.dtype == bool:
        return np.where(pixels, 255, 0).astype(np.uint8)
    if pixels.dtype != np.uint8 and (
        pixels.ndim == 3 or pixels.dtype not in (np.uint16, np.float32)
    ):
        raise TypeError(
            f"image is {pixels.dtype} of shape {pixels.shape}; a file takes uint8, or grey "
            "uint16 or float32: scale and convert it first"
        )
    return pixels
