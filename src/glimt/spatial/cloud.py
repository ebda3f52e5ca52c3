"""`glimt.Cloud`."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.array import Array
from glimt.util import arguments
from glimt.util.public import public


@public
@dataclass(frozen=True, eq=False, repr=False)
class Cloud:
    """Points, with what is known of each. ``len`` counts them, and indexing picks some.

    Attributes
    ----------
    points : (N, D) array
    colors : (N, 3) uint8 RGB, or None
    normals : (N, D) array, or None
    viewpoint : tuple of D floats, or None
        Where the sensor stood, if not at the origin. `estimate_normals` faces it.

    Examples
    --------
    >>> cloud = glimt.Cloud(np.eye(3), colors=np.full((3, 3), 255, np.uint8))
    >>> cloud[cloud.points[:, 2] == 0]
    <glimt.Cloud: 2 points, with colors>
    """

    points: Any
    colors: Any = None
    normals: Any = None
    viewpoint: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        shape = _shape(self.points)
        if len(shape) != 2:
            raise ValueError(f"points has shape {shape}; it must be (N, D), a point a row")
        for name, wanted in (("colors", (shape[0], 3)), ("normals", shape)):
            values = getattr(self, name)
            if values is not None and _shape(values) != wanted:
                raise ValueError(f"{name} has shape {_shape(values)}; it must be {wanted}")
        if self.viewpoint is not None:
            if _shape(self.viewpoint) != shape[1:]:
                raise ValueError(f"viewpoint={self.viewpoint!r} must have {shape[1]} coordinates")
            vars(self)["viewpoint"] = tuple(
                arguments.number("viewpoint", v) for v in self.viewpoint
            )

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Any) -> "Cloud":
        parts = self.points, self.colors, self.normals
        points, colors, normals = (None if part is None else part[rows] for part in parts)
        return Cloud(points, colors, normals, self.viewpoint)

    def __repr__(self) -> str:
        extras = " and ".join(n for n in ("colors", "normals") if getattr(self, n) is not None)
        return f"<glimt.Cloud: {len(self)} points{', with ' + extras if extras else ''}>"


# For a function whose result is of the same kind as its points.
Points = TypeVar("Points", NDArray[Any], Array, Cloud)


def points_of(given: Any) -> Any:
    return given.points if isinstance(given, Cloud) else given


def _shape(values: Any) -> tuple[int, ...]:
    return tuple(values.shape if hasattr(values, "shape") else np.shape(values))
