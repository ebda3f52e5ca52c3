"""Blur an image that does not fit in memory, a tile at a time, with Dask (extra `dask`).

python examples/larger_than_memory.py in.npy out.npy 3.0
"""

import sys

import dask.array as da
import numpy as np

import glimt

TILE = 2048


class NpyFile:
    """Maps the file anew for each tile, so that finished tiles do not stay in memory."""

    def __init__(self, path):
        self.path = path
        image = np.load(path, mmap_mode="r")
        self.shape, self.dtype, self.ndim = image.shape, image.dtype, image.ndim

    def __getitem__(self, tile):
        return np.array(np.load(self.path, mmap_mode="r")[tile])

    def __setitem__(self, tile, pixels):
        np.load(self.path, mmap_mode="r+")[tile] = pixels


def blur_file(source, target, sigma, tile=TILE):
    pixels = NpyFile(source)
    image = da.from_array(pixels, chunks=(tile, tile, -1)[: pixels.ndim], name=False)
    radius = int(4 * sigma + 0.5)
    # A tile that borrows `radius` pixels from its neighbours gets the whole image's result, to the
    # byte. At the image's own edges nothing is borrowed, so glimt's border mode applies.
    blurred = da.map_overlap(
        glimt.gaussian_blur,
        image,
        depth={0: radius, 1: radius},
        boundary="none",
        meta=np.empty((0,) * image.ndim, image.dtype),
        sigma=sigma,
        radius=radius,
    )
    open(target, "xb").close()  # replaces nothing
    np.lib.format.open_memmap(target, "w+", image.dtype, image.shape)
    da.store(blurred, NpyFile(target), lock=False)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    blur_file(sys.argv[1], sys.argv[2], float(sys.argv[3]))
