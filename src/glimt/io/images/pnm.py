"""Netpbm files: PBM, PGM, PPM, PFM and PAM.

Pillow reads most of their headers, but not the samples: it would stretch those to their type's
range, which falsifies depth.
"""

import math
import re
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glimt.io.images.stored import SEVERAL_FRAMES, StoredImage, check_pixel_count

_BLANK_LINES = re.compile(rb"(?:[ \t\r]*(?:#.*)?\n)+")
_NEXT_IMAGE = re.compile(rb"\s*P[1-7fF]\s")
_COMMENT = re.compile(rb"#[^\r\n]*")
_PFM_HEADER = re.compile(rb"PF\s+(\d+)\s+(\d+)\s+(-?)[-+.\deE]+\s")
_PAM_KEYS = b"WIDTH", b"HEIGHT", b"DEPTH", b"MAXVAL"
_LONGEST_HEADER = 1 << 16  # bytes


class PamOrPfmImage(StoredImage):
    """PAM and colour PFM, the two that Pillow does not open."""

    format = "PPM"
    _dtype: np.dtype[Any]

    def __init__(self, file: BinaryIO) -> None:
        self._file, head = file, file.read(_LONGEST_HEADER)
        if pfm := _PFM_HEADER.match(head):
            width, height, self._channels, self._largest = int(pfm[1]), int(pfm[2]), 3, 1
            self._start, self._dtype = pfm.end(), np.dtype("<f4" if pfm[3] else ">f4")
        else:
            end = re.search(rb"\nENDHDR\s", head)
            fields = dict(re.findall(rb"\n(\w+)[ \t]+(\d+)", head[: end.start() if end else 0]))
            numbers = [int(fields.get(key, 0)) for key in _PAM_KEYS]
            width, height, self._channels, self._largest = numbers
            if end is None or not all(numbers) or self._largest > 65535:
                raise ValueError("its header is damaged or cut short")
            self._start, self._dtype = end.end(), np.dtype("u1" if self._largest < 256 else ">u2")
        self.size = height, width
        check_pixel_count(height * width * -(-self._channels // 4))

    def _read_exif(self) -> Image.Exif:
        return Image.Exif()

    def _decode(self) -> NDArray[Any]:
        self._file.seek(0)
        content, shape = self._file.read(), (*self.size, self._channels)
        count = math.prod(shape)
        start, self.notes = _start_of_samples(content, self._start, count * self._dtype.itemsize)
        values = np.frombuffer(content, self._dtype, count, start).reshape(shape)
        if self._dtype.kind == "f":
            return values[::-1]  # the bottom row comes first
        is_picture = self._largest == 1 or self._channels > 1
        return _as_shown(values, self._largest) if is_picture else values


def decode(content: bytes, picture: Any) -> tuple[NDArray[Any], tuple[str, ...]]:
    """The pixels, and notes for the user."""
    codec, _, start, options = picture.tile[0]
    shape, is_text = (picture.height, picture.width, len(picture.getbands())), codec == "ppm_plain"
    if picture.mode in ("1", "F"):
        return _bits_or_floats(content, picture, start, is_text)
    largest = options[1] if codec != "raw" else 65535 if picture.mode == "I" else 255
    dtype, count = np.dtype("u1" if largest < 256 else ">u2"), math.prod(shape)
    notes: tuple[str, ...] = ()
    if is_text:
        values = _numbers(content[start:], count)
    else:
        start, notes = _start_of_samples(content, start, count * dtype.itemsize)
        values = np.frombuffer(content, dtype, count, start)
    if (found := int(values.max())) > largest:
        problem = f"holds the value {found}, above its stated maximum of {largest}"
        if found > np.iinfo(dtype).max:
            raise ValueError(f"it {problem}")
        notes += (problem + "; its bytes may be swapped" * (values.dtype.itemsize == 2),)
    if picture.mode == "RGB":
        values = _as_shown(values, largest)
    return values.astype(dtype.newbyteorder("=")).reshape(shape), notes


def _as_shown(values: NDArray[Any], largest: int) -> NDArray[Any]:
    """Fewer than 8 bits are stretched to 8, for pictures that cannot be depth."""
    if largest >= 255:
        return values
    return np.asarray(np.rint(values / largest * 255).clip(max=255), np.uint8)


def _bits_or_floats(
    content: bytes, picture: Any, start: int, is_text: bool
) -> tuple[NDArray[Any], tuple[str, ...]]:
    if is_text:
        return np.asarray(picture.convert("L")), ()
    row = 4 * picture.width if picture.mode == "F" else -(-picture.width // 8)
    start, notes = _start_of_samples(content, start, row * picture.height)
    found = Image.frombytes(picture.mode, picture.size, content[start:], "raw", picture.tile[0][3])
    return np.asarray(found if picture.mode == "F" else found.convert("L")), notes


def _numbers(text: bytes, count: int) -> NDArray[np.int64]:
    text = _COMMENT.sub(b"", text).strip(b" \t\r\n\x1a")
    if stray := re.search(rb"[^\d\s]", text):
        around = text[max(0, stray.start() - 10) : stray.end() + 10].decode(errors="replace")
        raise ValueError(f"its values must be whole numbers between spaces, unlike {around!r}")
    values = np.fromstring(text, np.int64, sep=" ")
    if len(values) != count:
        raise ValueError(f"it holds {len(values):,} values, where its header asks for {count:,}")
    return values


def _start_of_samples(content: bytes, start: int, nbytes: int) -> tuple[int, tuple[str, ...]]:
    """One byte ends the header. A second would shift every pixel, and shows in the length."""
    spare = len(content) - start - nbytes
    if spare < 0:
        raise ValueError(f"it is cut short: it has {nbytes + spare:,} of its {nbytes:,} bytes")
    if _NEXT_IMAGE.match(content, start + nbytes):
        return start, (SEVERAL_FRAMES,)
    if spare and content[start - 1 : start + 1] == b"\r\n" and b"\r\n" in content[:start]:
        if spare > 1 and content[start + 1 + nbytes :] != b"\r\n":
            raise ValueError("it was written in text mode, which put CR bytes among its pixels")
        return start + 1, ()
    if _BLANK_LINES.fullmatch(content, start, start + spare) and not content[-spare:].isspace():
        return start + spare, (f"has {spare} spare byte(s), taken as the end of its header",)
    return start, ()
