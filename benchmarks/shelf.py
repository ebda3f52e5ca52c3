"""A real 3840x2160 picture, for operations whose speed depends on what the image shows."""

import functools

import numpy as np

import glimt
from benchmarks.features import data_folder
from benchmarks.images import HEIGHT, WIDTH


@functools.cache
def shelf():
    """CudaSift's two grey views of a bookshelf, tiled. `shelf() > 100` has 12,987 components."""
    folder = data_folder() / "photos" / "cudasift"
    left, right = (glimt.read_image(folder / name) for name in ("left.pgm", "righ.pgm"))
    tiles = np.block([[left, right], [right, left]])
    return np.tile(tiles, (2, 2))[:HEIGHT, :WIDTH].copy()
