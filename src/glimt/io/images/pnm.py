"""The samples of PBM, PGM, PPM and PFM files, whose header Pillow has read.

Pillow stretches them to their type's range, which would falsify depth.
"""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_BLANK_LINES = re.compile(rb"(?:[ \t\r]*(?:#.*)?\n)+")
_NEXT_IMAGE = re.compile(rb"\s*P[1-6f]\s")
_COMMENT = re.compile(rb"#[^\r\n]*")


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
    if picture.mode == "RGB" and largest < 255:  # no depth image, so it is shown as a viewer does
        values = np.rint(values / largest * 255).clip(max=255)
    return values.astype(dtype.newbyteorder("=")).reshape(shape), notes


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
        return start, ("has several frames; only the first is read",)
    if spare and content[start - 1 : start + 1] == b"\r\n" and b"\r\n" in content[:start]:
        if spare > 1 and content[start + 1 + nbytes :] != b"\r\n":
            raise ValueError("it was written in text mode, which put CR bytes among its pixels")
        return start + 1, ()
    if _BLANK_LINES.fullmatch(content, start, start + spare) and not content[-spare:].isspace():
        return start + spare, (f"has {spare} spare byte(s), taken as the end of its header",)
    return start, ()
