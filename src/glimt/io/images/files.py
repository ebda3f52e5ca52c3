"""Reading and writing image files."""

from __future__ import annotations

import io
import os
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from glimt.io.images.encoding import encode
from glimt.runtime.interchange import plain_host, view_of
from glimt.util import arguments
from glimt.util.files import PathLike, replacing

if TYPE_CHECKING:
    from glimt.io.images.stored import StoredImage

HEIF_SUFFIXES = (".heic", ".heif", ".hif")
_WRITTEN = ("PNG", "JPEG", "TIFF", "WEBP", "AVIF", "BMP", "PPM", "TGA", "GIF", "JPEG2000", "PDF")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def read_image(path: PathLike | bytes | BinaryIO) -> NDArray[Any]:
    """Read a picture as a viewer shows it, at its own depth.

    EXIF rotation is applied, and palette and CMYK files become RGB. A file of several frames gives
    its first. The limit is Pillow's, 179 megapixels; ``PIL.Image.MAX_IMAGE_PIXELS`` raises it.

    Parameters
    ----------
    path : str, path, bytes or binary file
        A file's name, its content, or a file that is read from where it stands and left open.

    Returns
    -------
    numpy.ndarray
        (H, W) for grey, else (H, W, C): grey and alpha, RGB or RGBA. uint8 or uint16; a TIFF
        gives its own type.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is not an image, or is damaged or cut short.
    """
    from glimt.io.images.stored import upright

    with ExitStack() as stack:
        file, name = _opened(path, stack)
        try:
            image = open_image(file)
            pixels = upright(image.pixels(), image.orientation)
        except (ValueError, ImportError) as error:
            kind = ValueError if isinstance(error, ValueError) else ImportError
            if str(error).startswith("it is not"):
                raise kind(name + str(error).removeprefix("it")) from None
            raise kind(f"cannot read the image {name}: {error}") from None
    for note in image.notes:
        warnings.warn(f"{name} {note}", stacklevel=2)
    return pixels


def open_image(file: BinaryIO) -> StoredImage:
    """Reads the header of a seekable file, and refuses one past the limit before its pixels."""
    from glimt.io.images.stored import as_value_errors

    with as_value_errors():
        file.seek(0)
        start = file.read(64)
        file.seek(0)
        if start.startswith(_TIFF_SIGNATURES):
            from glimt.io.images.tiff import TiffImage

            return TiffImage(file)
        if is_heif(start):
            from glimt.io.images.heif import HeifImage

            return HeifImage(file)
        if start[:2] in (b"PF", b"P7") and start[2:3].isspace():
            from glimt.io.images.pnm import PamOrPfmImage

            return PamOrPfmImage(file)
        from glimt.io.images.pillow import PillowImage

        return PillowImage(file)


def is_heif(start: bytes) -> bool:
    """By a file's first bytes. AVIF has the same container, but is Pillow's."""
    return start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS and b"avif" not in start


def _opened(source: Any, stack: ExitStack) -> tuple[BinaryIO, str]:
    """A seekable file that starts with the image, and what messages call it."""
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source), "<bytes>"
    if isinstance(source, str | os.PathLike):
        source = stack.enter_context(open(source, "rb"))  # noqa: SIM115
    elif not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise TypeError(
            f"path is a {type(source).__name__}; it must be a file's name, its bytes, "
            "or a file opened in binary mode"
        )
    name = getattr(source, "name", None)
    name = name if isinstance(name, str) and name else "<file>"
    if (
        isinstance(source, io.BufferedReader | io.BytesIO)
        and source.seekable()
        and not source.tell()
    ):
        return source, name
    return io.BytesIO(source.read()), name


def write_image(path: PathLike, image: Any, *, quality: int = 95) -> None:
    """Write a picture, whole or not at all, in the format that the suffix names.

    Parameters
    ----------
    path : str or path
    image : (H, W) or (H, W, C) array
        With up to four channels: uint8; uint16 (PNG, TIFF, PNM, JPEG 2000); float32 (TIFF, PFM);
        any other real type (TIFF); or bool, as black and white. Values are never rescaled; a format
        that cannot hold them is refused.
    quality : int
        From 1 to 100, for JPEG, WebP and AVIF.
    """
    quality = arguments.integer("quality", quality, 1, 100)
    file_format = image_format(path)
    pixels = _storable(image, file_format)
    if pixels.dtype == np.float32 and Path(path).suffix.lower() == ".pfm":
        file_format = "PFM"  # Pillow has one name for all of Netpbm
    try:
        content = encode(pixels, file_format, quality)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    with replacing(path) as file:
        file.write(content)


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
    usual = {suffix for suffix, name in formats.items() if name in _WRITTEN and name != "PDF"}
    return usual | set(HEIF_SUFFIXES)


def image_files(folder: Path) -> list[Path]:
    """Other files, hidden files and subfolders are passed over."""
    suffixes = image_suffixes()
    files = (path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    return [path for path in files if path.suffix.lower() in suffixes]


def _storable(image: Any, file_format: str) -> NDArray[Any]:
    pixels = plain_host(view_of(image, "image"))
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    if not pixels.size or not (pixels.ndim == 2 or pixels.shape[2:] in ((2,), (3,), (4,))):
        raise ValueError(f"image has shape {pixels.shape}; it must be (H, W) or (H, W, 1 to 4)")
    if pixels.dtype == bool:
        return np.where(pixels, 255, 0).astype(np.uint8)
    if pixels.dtype not in (np.uint8, np.uint16, np.float32) and file_format != "TIFF":
        raise TypeError(
            f"image is {pixels.dtype}, which only TIFF holds: scale and convert it to uint8 "
            "or uint16 first"
        )
    return pixels
