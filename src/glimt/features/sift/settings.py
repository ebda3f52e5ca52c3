"""SIFT's options, checked."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from glimt.util import arguments

Normalization = Literal["l2", "root"]
NORMALIZATIONS = get_args(Normalization)
Keep = Literal["strongest", "coarse", "fine"]  # as in refine.c
KEEP = get_args(Keep)
Origin = Literal["center", "corner"]
SHIFTS = {"center": 0.0, "corner": 0.5}  # where the first pixel's centre lies, for each origin
DESCRIPTOR_TYPES = (np.dtype(np.uint8), np.dtype(np.float32))
FIRST_OCTAVES = -3, 14  # above, even the largest image has no room for an extremum
_MOST_ORIENTATIONS = 18  # strict peaks among 36 bins


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_features: int | None
    keep: str
    first_octave: int
    octaves: int | None
    layers: int
    sigma: float
    contrast_threshold: float
    edge_threshold: float
    max_orientations: int | None
    upright: bool
    normalization: str
    origin: str
    dtype: Any  # its name, once checked
    max_size: int | None
    memory_limit: float | None
    too_large: str

    def __post_init__(self) -> None:
        arguments.choice("keep", self.keep, KEEP)
        arguments.choice("normalization", self.normalization, NORMALIZATIONS)
        arguments.choice("origin", self.origin, tuple(SHIFTS))
        arguments.choice("too_large", self.too_large, ("refuse", "skip"))
        if not isinstance(self.upright, bool | np.bool_):
            raise TypeError(f"upright={self.upright!r} must be True or False")
        checked: dict[str, object] = {
            "first_octave": arguments.integer("first_octave", self.first_octave, *FIRST_OCTAVES),
            "layers": arguments.integer("layers", self.layers, 1, 8),
            # Up to here, the blur that starts the next octave fits one pass.
            "sigma": arguments.number("sigma", self.sigma, 0.5, 4.5),
            "contrast_threshold": arguments.number(
                "contrast_threshold", self.contrast_threshold, 0, 1
            ),
            "edge_threshold": arguments.number("edge_threshold", self.edge_threshold, 1, 1e9),
            "upright": bool(self.upright),
            "dtype": arguments.element_type("dtype", self.dtype, DESCRIPTOR_TYPES).name,
        }
        for name in ("max_features", "octaves", "max_orientations", "max_size"):
            if getattr(self, name) is not None:
                checked[name] = arguments.integer(name, getattr(self, name), 1)
        if self.memory_limit is not None:  # people write 2e9
            checked["memory_limit"] = int(arguments.number("memory_limit", self.memory_limit, 1))
        for name, value in checked.items():  # as Python values, whatever they came as
            object.__setattr__(self, name, value)

    def capped(self, count: int) -> int:
        """How many of `count` features `max_features` keeps."""
        return min(count, self.max_features or count)

    @property
    def most_angles(self) -> int:
        asked = 1 if self.upright else self.max_orientations
        return min(asked or _MOST_ORIENTATIONS, _MOST_ORIENTATIONS)
