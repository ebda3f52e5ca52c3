"""YUV in float64, from the standards' formulas. It shares nothing with the library."""

import numpy as np
from scipy import ndimage

SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
# Chroma's divisors down and across, the bits of a sample, and how the samples are stored.
FORMATS = {
    "i420": (2, 2, 8, "Y U V"),
    "yv12": (2, 2, 8, "Y V U"),
    "nv12": (2, 2, 8, "Y UV"),
    "nv21": (2, 2, 8, "Y VU"),
    "yuv420p10le": (2, 2, 10, "Y U V"),
    "yuv420p12le": (2, 2, 12, "Y U V"),
    "p010": (2, 2, 10, "Y UV"),
    "p016": (2, 2, 16, "Y UV"),
    "yuv422p": (1, 2, 8, "Y U V"),
    "yuv422p10le": (1, 2, 10, "Y U V"),
    "yuv444p": (1, 1, 8, "Y U V"),
    "yuv444p10le": (1, 1, 10, "Y U V"),
    "yuyv": (1, 2, 8, "YUYV"),
    "yvyu": (1, 2, 8, "YVYU"),
    "uyvy": (1, 2, 8, "UYVY"),
    "nv16": (1, 2, 8, "Y UV"),
    "nv24": (1, 1, 8, "Y UV"),
    "p210": (1, 2, 10, "Y UV"),
}


def random_yuv(rng, name, height, width):
    down, across, bits, _ = FORMATS[name]
    chroma = -(-height // down), -(-width // across)
    return [rng.integers(0, 2**bits, shape) for shape in ((height, width), chroma, chroma)]


def stored_planes(name, y, u, v):
    *_, bits, storage = FORMATS[name]
    planes = []
    for letters in storage.split():
        lumas = [y]
        if len(letters) == 4:
            even_width = np.pad(y, ((0, 0), (0, y.shape[1] % 2)), "edge")
            lumas = [even_width[:, 0::2], even_width[:, 1::2]]
        parts = [lumas.pop(0) if c == "Y" else {"U": u, "V": v}[c] for c in letters]
        plane = np.stack(parts, -1).reshape(len(parts[0]), -1)
        plane = plane << 16 - bits if name.startswith("p") else plane
        planes.append(plane.astype(np.uint8 if bits == 8 else np.uint16))
    return tuple(planes)


def flat(name, y, u, v):
    return np.concatenate([plane.ravel() for plane in stored_planes(name, y, u, v)])


def _levels(bits, range):
    """Black, luma's span and chroma's span."""
    if range == "full":
        return 0, 2**bits - 1, 2**bits - 1
    return 16 << bits - 8, 219 << bits - 8, 224 << bits - 8


def _on_first_pixel(siting):
    return siting == "topleft", siting != "center"


def to_rgb(name, y, u, v, matrix="bt601", range="limited", chroma="nearest", siting="left"):
    """(H, W, 3) in 0..1."""
    *divisors, bits, _ = FORMATS[name]
    places = []
    for index, n, first in zip(np.indices(y.shape), divisors, _on_first_pixel(siting), strict=True):
        places.append(
            index // n if chroma == "nearest" else (index - (not first) * (n - 1) / 2) / n
        )
    black, luma_span, chroma_span = _levels(bits, range)
    cb, cr = (
        ndimage.map_coordinates(plane - 2.0 ** (bits - 1), places, order=1, mode="nearest")
        / chroma_span
        for plane in (u, v)
    )
    kr, kb = SHARES[matrix]
    luma = (y - float(black)) / luma_span
    red, blue = luma + 2 * (1 - kr) * cr, luma + 2 * (1 - kb) * cb
    green = (luma - kr * red - kb * blue) / (1 - kr - kb)
    return np.stack([red, green, blue], -1).clip(0, 1)


def from_rgb(name, rgb, matrix="bt601", range="limited", siting="center"):
    """Y, U and V, not yet rounded, from (H, W, 3) in 0..1."""
    *divisors, bits, _ = FORMATS[name]
    black, luma_span, chroma_span = _levels(bits, range)
    kr, kb = SHARES[matrix]
    red, green, blue = np.moveaxis(rgb, -1, 0)
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    planes = [black + luma_span * luma]
    for plane in ((blue - luma) / (2 * (1 - kb)), (red - luma) / (2 * (1 - kr))):
        for axis, first in enumerate(_on_first_pixel(siting)):
            if divisors[axis] == 2:
                taps = [0.25, 0.5, 0.25] if first else [0, 0.5, 0.5]
                plane = ndimage.correlate1d(plane, taps, axis, mode="nearest")
        planes.append(2 ** (bits - 1) + chroma_span * plane[:: divisors[0], :: divisors[1]])
    return [plane.clip(0, 2**bits - 1) for plane in planes]
