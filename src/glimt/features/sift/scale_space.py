"""`glimt.ScaleSpace`."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.features.sift.pyramid import Extent
from glimt.features.sift.settings import FIRST_OCTAVES
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.kernel import Kernel, ceil_div
from glimt.util import arguments
from glimt.util.archive import load_archive, save_archive
from glimt.util.files import PathLike
from glimt.util.public import public

_VIEW = Kernel(
    "features/sift/level_views.c",
    "view_level",
    gpu={"TEAM_X": 128, "TILE": 512},
    cpu={"TILE": 8192},
)
_FORMAT = "glimt.ScaleSpace", 1


@public
@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScaleSpace:
    """The blurred images that SIFT searches, from `SIFT.scale_space`.

    A `SIFT` with the same `first_octave`, `layers` and `sigma` takes one in place of an image. The
    arrays are NumPy's for host input and `glimt.Array` for device input. Octaves are numbered as in
    `Features`, so the doubled one is -1.

    Attributes
    ----------
    gaussians : tuple of (layers + 3, h, w) float32
        Each octave's levels, finest octave first, with intensities from 0 to 255.
    size : (height, width)
        The image's.
    first_octave : int
    sigma : float
        The blur of each octave's first level, in that octave's pixels.
    skipped_octaves : int
        How many finer octaves were left out to meet `max_size` or `memory_limit`.

    Examples
    --------
    >>> space = glimt.SIFT().scale_space(np.zeros((48, 64), np.uint8))
    >>> space.octaves, space.difference(0, 2).shape, space.scale(1, 3)
    (range(-1, 3), (48, 64), 6.4)
    """

    gaussians: tuple[Any, ...]
    size: tuple[int, int]
    first_octave: int
    sigma: float
    skipped_octaves: int = 0

    def __post_init__(self) -> None:
        arguments.integer("first_octave", self.first_octave, *FIRST_OCTAVES)
        arguments.integer("skipped_octaves", self.skipped_octaves, 0)
        arguments.positive("sigma", self.sigma)
        extent = Extent.of_frame(*self.size, self.first_octave, None)
        if len(self.gaussians) > extent.octaves:
            raise ValueError(f"an image of size {self.size} has {extent.octaves} octaves at most")
        for octave, levels in zip(self.octaves, self.gaussians, strict=True):
            view = view_of(levels, "gaussians")
            shape = max(self.layers, 1) + 3, *extent.size_of(octave)
            if view.shape != shape or view.dtype != np.float32:
                raise ValueError(
                    f"octave {octave} is {view.dtype} {view.shape}; it must be float32 {shape}"
                )

    @property
    def octaves(self) -> range:
        """The octaves' numbers."""
        return range(self.first_octave, self.first_octave + len(self.gaussians))

    @property
    def layers(self) -> int:
        """Differences 1 to `layers` are searched."""
        return len(self.gaussians[0]) - 3 if self.gaussians else 0

    def scale(self, octave: int, level: int) -> float:
        """A level's sigma, in the image's pixels."""
        self._levels(octave, level, 2)
        return float(self.sigma * 2 ** (octave + level / self.layers))

    def gaussian(self, octave: int, level: int) -> Any:
        """One blurred image; `level` runs from 0 to ``layers + 2``."""
        return self._levels(octave, level, 2)[level]

    def difference(self, octave: int, level: int, *, device: Device | str | None = None) -> Any:
        """The next Gaussian less this one; `level` runs from 0 to ``layers + 1``."""
        levels = self._levels(octave, level, 1)
        return _derived(levels[level], levels[level + 1], device)[0]

    def gradient(
        self, octave: int, level: int, *, device: Device | str | None = None
    ) -> tuple[Any, Any]:
        """The length and the angle that each of a Gaussian's pixels votes with.

        They are those of ``(right - left, below - above)``; the outermost pixels have 0.
        """
        length, angle = _derived(self.gaussian(octave, level), None, device)
        return length, angle

    def _levels(self, octave: int, level: int, beyond_layers: int) -> Any:
        if not self.gaussians:
            raise ValueError(f"an image of size {self.size} is too small to have octave {octave}")
        arguments.integer("octave", octave, self.octaves[0], self.octaves[-1])
        arguments.integer("level", level, 0, self.layers + beyond_layers)
        return self.gaussians[octave - self.first_octave]

    def numpy(self) -> ScaleSpace:
        """The same in NumPy arrays."""
        return dataclasses.replace(self, gaussians=tuple(map(np.asarray, self.gaussians)))

    def save(self, path: PathLike) -> None:
        """Write a ``.npz`` file, whole or not at all. It takes about 128 bytes a pixel."""
        entries = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        levels = {f"gaussians_{i}": array for i, array in enumerate(entries.pop("gaussians"))}
        save_archive(path, *_FORMAT, {**entries, "octaves": len(levels), **levels})

    @staticmethod
    def load(path: PathLike) -> ScaleSpace:
        """Read what `save` wrote, into NumPy arrays. Nothing is unpickled."""
        return load_archive(path, *_FORMAT, _from_entries)

    def __repr__(self) -> str:
        height, width = self.size
        return (
            f"<glimt.ScaleSpace of {height} x {width}: {len(self.octaves)} octaves "
            f"from {self.first_octave}, {self.layers} layers>"
        )


def _derived(level: Any, above: Any, device: Device | str | None) -> list[Any]:
    with Call(device, None, level) as call:
        source = call.input(view_of(level, "gaussians"))
        upper = None if above is None else call.input(view_of(above, "gaussians"))
        first = Array.empty(call.device, source.shape, np.float32)
        second = Array.empty(call.device, source.shape, np.float32) if above is None else None
        kernel, (height, width) = _VIEW.on(call.device), source.shape
        tiles = ceil_div(width, kernel["TILE"]), height
        kernel(tiles, source, upper, first, second, width, height).run()
        return [call.result(array) for array in (first, second) if array is not None]


def _from_entries(entries: dict[str, NDArray[Any]]) -> ScaleSpace:
    height, width = map(int, entries["size"])
    return ScaleSpace(
        gaussians=tuple(entries[f"gaussians_{i}"] for i in range(int(entries["octaves"]))),
        size=(height, width),
        first_octave=int(entries["first_octave"]),
        sigma=float(entries["sigma"]),
        skipped_octaves=int(entries["skipped_octaves"]),
    )
