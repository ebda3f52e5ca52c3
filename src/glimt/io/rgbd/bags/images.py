"""The pixels of ROS's `Image` and `CompressedImage` messages."""

import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.io.images.files import read_image

_NAMED = re.compile(r"(rgba?|bgra?|mono|bayer_[rgb]{4})(8|16)")
_NUMBERED = re.compile(r"(8u|16u|16s|32s|32f|64f)c([134]?)")  # OpenCV's types, as in 16UC1
_CHANNELS = {"1": "mono", "": "mono", "3": "bgr", "4": "bgra"}
_YUV = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}
_YUV_PLANES = "nv12", "nv21"
_DEPTH = re.compile(r"mono16|(16u|16s|32s|32f|64f)c1?")
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth's: a kind, and two quantization terms
_PNG = b"\x89PNG"
_MOST_PIXELS = 1 << 27


def encoding_of(message: Any) -> str:
    """In lower case. For a compressed image it is the original's, or just "jpeg" or "png"."""
    text = message.format if hasattr(message, "format") else message.encoding
    return str(text).partition(";")[0].strip().lower()


def may_be_depth(message: Any) -> bool:
    if not hasattr(message, "format") or ";" in message.format:
        return bool(_DEPTH.fullmatch(encoding_of(message)))
    is_png = message.data[:4].tobytes() == _PNG
    is_deep_gray = is_png and message.data[24:26].tolist() == [16, 0]
    return is_deep_gray or "compresseddepth" in message.format.lower()


def pixels_of(message: Any) -> NDArray[Any]:
    """Grey, RGB or depth."""
    encoding = encoding_of(message)
    if not hasattr(message, "format"):
        return _raw(message, encoding)
    transport = message.format.partition(";")[2].lower()
    if "compresseddepth" in message.format.lower():
        return _compressed_depth(message.data.tobytes(), encoding, "rvl" in transport)
    try:
        pixels = read_image(message.data.tobytes())
    except ValueError:
        raise ValueError(f"it is damaged, or is {message.format!r} and no JPEG or PNG") from None
    if encoding.startswith("bayer") and pixels.ndim == 2:
        return _demosaicked(pixels, encoding[6:10])
    # OpenCV's encoders take BGR, so RGB that was handed to them comes back swapped.
    is_swapped = "compressed rgb" in transport and pixels.ndim == 3
    return np.ascontiguousarray(pixels[..., 2::-1]) if is_swapped else pixels


def _raw(message: Any, encoding: str) -> NDArray[Any]:
    height, width = message.height, message.width
    if encoding in _YUV or encoding in _YUV_PLANES:
        from glimt.image.color.yuv import yuv_to_rgb

        shape = (height, 2 * width) if encoding in _YUV else (height * 3 // 2, width)
        frame = _rows(message, *shape)
        return np.asarray(yuv_to_rgb(frame, _YUV.get(encoding, encoding), size=(height, width)))
    if named := _NAMED.fullmatch(encoding):
        order, code = named[1], f"u{int(named[2]) // 8}"
    elif numbered := _NUMBERED.fullmatch(encoding):
        kind = numbered[1][-1].replace("s", "i")
        order, code = _CHANNELS[numbered[2]], f"{kind}{int(numbered[1][:-1]) // 8}"
    else:
        raise ValueError(f"its encoding {message.encoding!r} is not one that glimt reads")
    stored = np.dtype(code).newbyteorder(">" if message.is_bigendian else "<")
    channels = len(order) if order.startswith(("rgb", "bgr")) else 1
    values = _rows(message, height, width * channels * stored.itemsize).view(stored)
    if channels > 1:  # alpha is padding, and often 0
        values = values.reshape(height, width, channels)[..., [order.index(c) for c in "rgb"]]
    pixels = np.array(values, code, order="C")
    return _demosaicked(pixels, order[6:]) if order.startswith("bayer") else pixels


def _rows(message: Any, count: int, length: int) -> NDArray[np.uint8]:
    """Without their padding. Some publishers leave `step` at 0, or give it in pixels."""
    step = max(message.step, length)
    if not count * length or len(message.data) < count * step:
        raise ValueError(
            f"it has {len(message.data):,} bytes, which are not {message.width}x{message.height} "
            f"pixels of {message.encoding}"
        )
    return np.ascontiguousarray(message.data[: count * step].reshape(count, step)[:, :length])


def _demosaicked(mosaic: NDArray[Any], pattern: str) -> NDArray[Any]:
    """Bilinear. `pattern` names the colours of the first two pixels of the first two rows."""
    from scipy.ndimage import correlate

    cross, square = [[0, 1, 0], [1, 4, 1], [0, 1, 0]], [[1, 2, 1], [2, 4, 2], [1, 2, 1]]
    planes = np.zeros((3, *mosaic.shape), np.int32)
    for place, color in enumerate(pattern):
        pixels = np.s_[place // 2 :: 2, place % 2 :: 2]
        planes["rgb".index(color)][pixels] = mosaic[pixels]
    weights = square, cross, square
    sums = [correlate(*each, mode="mirror") for each in zip(planes, weights, strict=True)]
    return np.asarray((np.stack(sums, axis=-1) + 2) // 4, mosaic.dtype)


def _compressed_depth(data: bytes, encoding: str, is_rvl: bool) -> NDArray[Any]:
    """Integers are stored as they are, and floats as quantized inverse depth."""
    if data.startswith(_PNG):  # some publishers leave the header out
        return read_image(data)
    if len(data) < _DEPTH_HEADER.size + 8:
        raise ValueError("it holds no image")
    _, gain, offset = _DEPTH_HEADER.unpack_from(data)
    values = (_from_rvl if is_rvl else read_image)(data[_DEPTH_HEADER.size :])
    if not encoding.startswith("32f"):
        return values
    metres = np.full(values.shape, np.nan, np.float32)
    np.divide(np.float32(gain), values - np.float32(offset), out=metres, where=values > 0)
    return metres


def _from_rvl(data: bytes) -> NDArray[np.uint16]:
    """Wilson's run lengths and variable-length differences (2017), after the width and height."""
    width, height = struct.unpack_from("<II", data)
    numbers = _nibble_numbers(data[8:])
    listed, is_difference = numbers.tolist(), np.ones(len(numbers), bool)
    runs, place, pixels = [], 0, 0
    while pixels < width * height and place + 1 < len(listed):
        holes, readings = listed[place : place + 2]  # the readings' differences follow
        is_difference[place : place + 2] = False
        runs += [holes, readings]
        place, pixels = place + 2 + readings, pixels + holes + readings
    if pixels != width * height or place > len(listed) or not 0 < pixels <= _MOST_PIXELS:
        raise ValueError("its RVL data is damaged")
    zigzag = numbers[:place][is_difference[:place]]
    depth = np.zeros(pixels, np.uint16)
    depth[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = np.cumsum(zigzag >> 1 ^ -(zigzag & 1))
    return depth.reshape(height, width)


def _nibble_numbers(data: bytes) -> NDArray[np.int64]:
    """Each nibble has three bits of a number, lowest first, and a top bit that says more follow.

    Nibbles fill little-endian words from the top.
    """
    octets = np.frombuffer(data, "<u4", len(data) // 4).astype(">u4").view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    numbers = nibbles[ends].astype(np.int64)
    for back in range(1, min(lengths.max(initial=0), 11)):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
