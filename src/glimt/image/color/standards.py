"""The matrices, ranges and chroma positions of the video standards."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from glimt.image.color.formats import Format
from glimt.util import arguments

Matrix = Literal["bt601", "bt709", "bt2020", "smpte240m", "fcc"]
# The shares of red and blue in luma.
MATRICES = {
    "bt601": (0.299, 0.114),
    "bt709": (0.2126, 0.0722),
    "bt2020": (0.2627, 0.0593),
    "smpte240m": (0.212, 0.087),
    "fcc": (0.30, 0.11),
}
Range = Literal["limited", "full"]
RANGES = get_args(Range)
Siting = Literal["left", "center", "topleft"]
# Whether chroma lies on the first pixel of its pair, not between the two: across, then down.
SITINGS = {
    "left": (True, False),
    "center": (False, False),
    "centre": (False, False),
    "topleft": (True, True),
}


class Coding(NamedTuple):
    """``samples = zeros + spans * (matrix @ rgb)``, in the stored order, with rgb in 0..1."""

    matrix: NDArray[np.float64]
    zeros: NDArray[np.float64]
    spans: NDArray[np.float64]


def coding(format: Format, matrix: str | None, range: str) -> Coding:
    """With no matrix, the three planes are green, blue and red themselves."""
    unit, highest = 2 ** (format.bits - 8), 2**format.bits - 1
    if range == "full":
        zeros, spans = [0, 128 * unit, 128 * unit], [highest] * 3
    else:
        zeros, spans = [16 * unit, 128 * unit, 128 * unit], [219 * unit, 224 * unit, 224 * unit]
    if matrix is None:
        return Coding(np.eye(3)[[1, 2, 0]], np.full(3, float(zeros[0])), np.full(3, spans[0] * 1.0))
    red, blue = MATRICES[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    u, v = ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)
    rows = [luma, v, u] if format.v_first else [luma, u, v]
    return Coding(np.array(rows), np.array(zeros, float), np.array(spans, float))


def inverse(format: Format, matrix: str | None) -> NDArray[np.float64]:
    """The inverse of `Coding.matrix`, in closed form, so that every machine gets the same bits."""
    if matrix is None:
        return np.eye(3)[[2, 0, 1]]
    red, blue = MATRICES[matrix]
    green = 1 - red - blue
    u = [0, -blue * (2 - 2 * blue) / green, 2 - 2 * blue]
    v = [2 - 2 * red, -red * (2 - 2 * red) / green, 0]
    return np.array([[1, 1, 1], v, u] if format.v_first else [[1, 1, 1], u, v]).T


def check(matrix: object, range: object, siting: object) -> None:
    arguments.choice("matrix", matrix, list(MATRICES))
    arguments.choice("range", range, RANGES)
    arguments.choice("siting", siting, list(SITINGS))
