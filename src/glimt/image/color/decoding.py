"""YUV to RGB: the kernel's table and its launch."""

import functools
import struct
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from glimt.image.color import standards
from glimt.image.color.formats import Format
from glimt.image.color.frames import Geometry, Shape
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, Variant, ceil_div, table
from glimt.util import arguments

# A lane makes RUN vectors of pixels. Wide pixels take shorter runs, to fit the team's memory.
_NARROW_PIXELS = Kernel(
    "image/color/yuv_to_rgb.c",
    "yuv_to_rgb",
    gpu={"TEAM_X": 32, "TEAM_Y": 2, "RUN": 8, "TILE_W": 256, "TILE_H": 4},
    cpu={"RUN": 2, "TILE_W": 4096, "TILE_H": 16},
)
_WIDE_PIXELS = Kernel(
    "image/color/yuv_to_rgb.c",
    "yuv_to_rgb",
    gpu={"TEAM_X": 128, "RUN": 4, "TILE_W": 512, "TILE_H": 2},
    cpu={"RUN": 2, "TILE_W": 4096, "TILE_H": 16},
)
_WIDE_FROM = 12  # bytes

Order = Literal["rgb", "bgr", "rgba", "bgra"]
ORDERS = get_args(Order)
TensorLayout = Literal["hwc", "chw"]
LAYOUTS = get_args(TensorLayout)
Upsampling = Literal["nearest", "bilinear"]
CHROMA_FILTERS = get_args(Upsampling)
OUTPUT_TYPES = tuple(np.dtype(t) for t in (np.uint8, np.uint16, np.float16, np.float32))
_ADDRESSES = struct.Struct("4Q")
_ROUNDER = 1.5 * 2**23  # as in samples.h

PerChannel = tuple[float, ...] | None


class Picture(NamedTuple):
    """The format of the pixels that a frame is to become."""

    order: str  # one of ORDERS, or "y" for grey
    planar: bool
    dtype: np.dtype[Any]
    mean: PerChannel
    std: PerChannel

    def shape(self, height: int, width: int) -> Shape:
        if self.order == "y":
            return height, width
        return (len(self.order), height, width) if self.planar else (height, width, len(self.order))


class Decoder(NamedTuple):
    format: Format
    picture: Picture
    kernel: Variant
    table: bytes


class Job:
    """A decoder's launch on frames of one geometry, with all but the addresses worked out."""

    def __init__(self, decoder: Decoder, geometry: Geometry) -> None:
        format, picture, kernel, coefficients = decoder
        batch, height, width, planes = geometry
        self.shape = batch + picture.shape(height, width)
        self.dtype = picture.dtype
        planes = (*planes, planes[-1], planes[-1])[:3]  # of the luma and the two chroma samples
        self._sources, offsets, pitches, strides = zip(*planes, strict=True)
        skips = (0, 1, 1) if format.luma_first else (1, 0, 0)
        starts = (at + skip * format.is_packed for at, skip in zip(offsets, skips, strict=True))
        tiles = ceil_div(width, kernel["TILE_W"]), ceil_div(height, kernel["TILE_H"]), *batch
        numbers = *starts, *strides, *pitches, width, height, coefficients
        self._template = kernel(tiles, None, None, None, None, *numbers)

    def run(self, arrays: Sequence[Array], target: Array) -> None:
        """The arrays are those of the geometry, and `target` is plain and apart from them."""
        template, (y, a, b) = self._template, self._sources
        pointers = arrays[y], arrays[a], arrays[b], target
        addresses = _ADDRESSES.pack(*[array.buffer.address + array.offset for array in pointers])
        packed = addresses + template.packed[_ADDRESSES.size :]
        Launch(template.variant, template.tiles, (*pointers, *template.arguments[4:]), packed).run()


job_for = functools.lru_cache(maxsize=256)(Job)


def picture_for(order: str, layout: str, dtype: Any, mean: Any, std: Any) -> Picture:
    """Checks the user's options. `dtype` may be None."""
    planar = bool(arguments.choice("layout", layout, LAYOUTS))
    normalised = mean is not None or std is not None
    if dtype is None:
        dtype = np.float32 if normalised else np.uint8
    dtype = arguments.element_type("dtype", dtype, OUTPUT_TYPES)
    if not normalised:
        return Picture(order, planar, dtype, None, None)
    if dtype.kind != "f":
        raise ValueError(f"mean= and std= need dtype float32 or float16, not {dtype}")
    colors = min(len(order), 3)
    return Picture(order, planar, dtype, _each("mean", mean, colors), _each("std", std, colors))


def _each(name: str, given: Any, colors: int) -> PerChannel:
    if given is None:
        return None
    values = np.asarray(given).ravel()
    if values.dtype.kind not in "iuf" or len(values) not in (1, colors):
        raise ValueError(
            f"{name}={given!r} must be one number, or one for each of {colors} colours"
        )
    return tuple(map(float, values)) * (colors // len(values))


@functools.lru_cache(maxsize=256)
def decoder_for(
    device: Device,
    format: Format,
    picture: Picture,
    matrix: str | None,
    range: str,
    chroma: str,
    siting: str,
) -> Decoder:
    bilinear = chroma == "bilinear"
    channels = len(picture.order)
    has_chroma = (channels > 1 or matrix is None) and format.chroma_step > 0
    is_wide = channels * picture.dtype.itemsize >= _WIDE_FROM
    in_integers = matrix is not None and format.dtype == picture.dtype == np.uint8
    kernel = (_WIDE_PIXELS if is_wide else _NARROW_PIXELS).on(
        device,
        IN=format.dtype,
        OUT=np.dtype(f"u{picture.dtype.itemsize}"),
        IN_INTEGERS=in_integers,
        FLOAT16=picture.dtype == np.float16,
        CHANNELS=channels,
        PLANAR=picture.planar,
        LUMA_STEP=format.luma_step,
        CHROMA_STEP=format.chroma_step * has_chroma,
        HALF_X=format.half_x and has_chroma,
        HALF_Y=format.half_y and has_chroma,
        BILINEAR=bilinear and format.half_x and has_chroma,
    )
    _, zeros, spans = standards.coding(format, matrix, range)
    gains = np.zeros((3, 4))  # for each stored sample and each channel, on the scale 0..1
    gains[:, :3] = (standards.inverse(format, matrix) / spans).T / 2**format.shift
    if channels == 1 and matrix is None:
        gains[:, 0] = np.array([0.587, 0.114, 0.299]) / spans
    if picture.order.startswith("bgr"):
        gains[:, :3] = gains[:, 2::-1].copy()
    quarters = np.array([(0, 2) if on else (1, 1) for on in standards.SITINGS[siting]])
    if in_integers:
        return Decoder(format, picture, kernel, _integer_table(gains, zeros[0], quarters))
    # Luma's gains are rounded up, so that white saturates to exactly 1.
    rounded = gains.astype(np.float32)
    rounded[0] = np.where(
        rounded[0] < gains[0], np.nextafter(rounded[0], np.float32(1)), rounded[0]
    )
    floats = table(rounded, _scale_and_bias(picture), zeros[:2] * 2**format.shift, quarters / 4)
    return Decoder(format, picture, kernel, floats)


def _integer_table(gains: NDArray[Any], black: float, quarters: NDArray[Any]) -> bytes:
    """For in_integers.h."""
    levels = 32 * 255 * gains
    bias = 16 - black * levels[0, 0]
    unused = np.zeros(5)
    parts = 512 * levels[0], *256 * levels[1:], unused[:4], [bias], unused, quarters.ravel()
    return table(np.rint(np.concatenate(parts)).astype(np.int32).view(np.float32))


def _scale_and_bias(picture: Picture) -> NDArray[Any]:
    if picture.dtype.kind == "u":
        highest = np.iinfo(picture.dtype).max
        return np.array([[highest] * 4, [_ROUNDER] * 3 + [_ROUNDER + highest]])
    mean = np.resize([arguments.number("mean", v, -1e12, 1e12) for v in picture.mean or (0,)], 3)
    std = np.resize([arguments.number("std", v, 1e-12, 1e12) for v in picture.std or (1,)], 3)
    return np.array([[*1 / std, 0], [*(0 - mean) / std, 1]])
