"""The table of YUV formats."""

from typing import Any, Literal, NamedTuple

import numpy as np


class Format(NamedTuple):
    name: str  # FFmpeg's, where it has one
    planes: int  # 3: Y, U, V. 2: Y, then U and V interleaved. 1: all interleaved, or grey
    half_x: bool  # chroma has half the columns, rounded up
    half_y: bool
    bits: int = 8
    shift: int = 0  # unused low bits in each 16-bit word
    v_first: bool = False
    luma_first: bool = True  # where all are interleaved

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.bits == 8 else np.uint16)

    @property
    def is_packed(self) -> bool:
        return self.planes == 1 and self.half_x

    @property
    def luma_step(self) -> int:
        """Samples from one pixel's luma to the next's."""
        return 2 if self.is_packed else 1

    @property
    def chroma_step(self) -> int:
        """Samples from one U to the next; 0 for grey."""
        return 4 if self.is_packed else (0, 2, 1)[self.planes - 1]

    def plane_shapes(self, height: int, width: int) -> list[tuple[int, int]]:
        """The rows of each plane, and the samples in a row, without padding."""
        rows, columns = height + self.half_y >> self.half_y, width + self.half_x >> self.half_x
        chroma = (rows, columns * self.chroma_step)
        return [chroma] if self.is_packed else [(height, width), *[chroma] * (self.planes - 1)]

    def samples(self, height: int, width: int) -> int:
        return sum(rows * length for rows, length in self.plane_shapes(height, width))


_HALVED = {"420": (True, True), "422": (True, False), "444": (False, False)}
_DEEP = (10, 12, 16)
FormatName = Literal["i420", "yv12", "nv12", "nv21", "p010", "i422", "i444", "yuyv", "uyvy"] | str
FORMATS = {
    entry.name: entry
    for entry in (
        *(Format(f"yuv{kind}p", 3, *halved) for kind, halved in _HALVED.items()),
        *(
            Format(f"yuv{kind}p{bits}le", 3, *halved, bits)
            for kind, halved in _HALVED.items()
            for bits in _DEEP
        ),
        Format("yv12", 3, True, True, v_first=True),
        Format("nv12", 2, True, True),
        Format("nv21", 2, True, True, v_first=True),
        Format("nv16", 2, True, False),
        Format("nv24", 2, False, False),
        *(Format(f"p0{bits}le", 2, True, True, bits, 16 - bits) for bits in _DEEP),
        Format("p210le", 2, True, False, 10, 6),
        Format("yuyv422", 1, True, False),
        Format("yvyu422", 1, True, False, v_first=True),
        Format("uyvy422", 1, True, False, luma_first=False),
        Format("gray", 1, False, False),
        *(Format(f"gray{bits}le", 1, False, False, bits) for bits in _DEEP),
    )
}
_OTHER_NAMES = {
    **dict.fromkeys(("i420", "yu12", "iyuv"), "yuv420p"),
    **dict.fromkeys(("yuyv", "yuy2"), "yuyv422"),
    "i422": "yuv422p",
    "i444": "yuv444p",
    "i010": "yuv420p10le",
    "i210": "yuv422p10le",
    "i410": "yuv444p10le",
    "yvyu": "yvyu422",
    "uyvy": "uyvy422",
}


def _find(name: str) -> Format | None:
    key = _OTHER_NAMES.get(name.lower(), name.lower())
    return FORMATS.get(key) or FORMATS.get(key + "le")


def is_format(name: str) -> bool:
    return _find(name) is not None


def format_named(name: object) -> Format:
    if not isinstance(name, str):
        raise TypeError(f"format={name!r} must be a name, such as 'nv12' or 'i420'")
    if found := _find(name):
        return found
    if (limited := name.lower().replace("yuvj", "yuv")) in FORMATS:
        raise ValueError(f"format={name!r} also names a range: use {limited!r} and range='full'")
    raise ValueError(
        f"format={name!r} must be i420, yv12, nv12, nv21, p010, i422, i444, yuyv, uyvy, or one of "
        f"FFmpeg's {', '.join(known for known in FORMATS if known != 'yv12')}"
    )
