"""`glimt.Features`."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.features.sift.settings import DESCRIPTOR_TYPES, NORMALIZATIONS, SHIFTS
from glimt.util import arguments
from glimt.util.archive import load_archive, save_archive
from glimt.util.files import PathLike
from glimt.util.public import public

# Each one's type and its shape for one feature, in the order of keypoints.c.
KEYPOINT_FIELDS: dict[str, tuple[str, tuple[int, ...]]] = {
    "xy": ("float32", (2,)),
    **dict.fromkeys(("scale", "angle", "response"), ("float32", ())),
    **dict.fromkeys(("octave", "layer"), ("int32", ())),
    "depth": ("float32", ()),
}
_ARRAYS = (*KEYPOINT_FIELDS, "descriptors")
_SCALARS = ("normalization", "found", "origin", "skipped_octaves")
_FORMAT = "glimt.Features", 1


@public
@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Features:
    """Keypoints and their descriptors: strongest first, or as SIFT's `keep` prefers them.

    The arrays are NumPy's for host input and `glimt.Array` for device input. ``len`` counts the
    features, and a slice, an index array or a boolean array selects some.

    Attributes
    ----------
    xy : (N, 2) float32
        Positions, with the first pixel's centre where `origin` says.
    scale : (N,) float32
        The Gaussian's sigma, in the image's pixels.
    angle : (N,) float32
        Radians in [0, 2 pi), from +x towards +y.
        A point with several directions appears once for each.
    response : (N,) float32
        The size of the difference of Gaussians, for intensities from 0 to 1.
    octave, layer : (N,) int32
        Where in the scale space each was found; the doubled octave is -1.
    depth : (N,) float32, or None without a depth image
        In metres.
    descriptors : (N, 128) uint8 or float32, or None from `SIFT.detect`
    normalization : {"l2", "root"}, or None if unknown or without descriptors
        `match` refuses to compare descriptors of the two kinds.
    found : int
        How many there were before `max_features` applied.
    origin : {"center", "corner"}
        The first pixel's centre is at (0, 0), or at (0.5, 0.5).
    skipped_octaves : int
        How many of the finest octaves were left out to meet `max_size` or `memory_limit`.
    timings : dict or None
        Seconds for each stage, if they were asked for.
    """

    xy: Any
    scale: Any
    angle: Any
    response: Any
    octave: Any
    layer: Any
    depth: Any = None
    descriptors: Any = None
    normalization: str | None = dataclasses.field(default=None, compare=False)
    found: int
    origin: str = dataclasses.field(default="center", compare=False)
    skipped_octaves: int = dataclasses.field(default=0, compare=False)
    timings: dict[str, float] | None = dataclasses.field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.xy)

    def __repr__(self) -> str:
        skipped = f", finest {self.skipped_octaves} octave(s) skipped" * bool(self.skipped_octaves)
        return f"<glimt.Features: {len(self)} of {self.found} found{skipped}>"

    def __getitem__(self, selection: Any) -> Features:
        if not isinstance(selection, slice) and len(np.shape(selection)) != 1:
            raise TypeError(
                f"features[{selection!r}] needs a slice or a 1-D array; try features.xy"
            )
        return dataclasses.replace(self, **{k: v[selection] for k, v in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        return {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None}

    def numpy(self) -> Features:
        """The same features in NumPy arrays."""
        copies: dict[str, Any] = {k: np.asarray(v) for k, v in self._arrays().items()}
        return dataclasses.replace(self, **copies)

    def save(self, path: PathLike) -> None:
        """Write a ``.npz`` file with an entry for each field but `timings`, whole or not at all."""
        stored = {name: getattr(self, name) for name in (*_ARRAYS, *_SCALARS)}
        entries = {name: np.asarray(value) for name, value in stored.items() if value is not None}
        _from_entries(entries)  # never write what would not load
        save_archive(path, *_FORMAT, entries)

    @staticmethod
    def load(path: PathLike) -> Features:
        """Read what `save` wrote, into NumPy arrays. Nothing is unpickled."""
        return load_archive(path, *_FORMAT, _from_entries)

    def to_opencv(self) -> tuple[tuple[Any, ...], Any]:
        """``(keypoints, descriptors)`` as ``cv2.SIFT.detectAndCompute`` gives them.

        Descriptors are float32 on OpenCV's scale, a length of 512. Positions have the first pixel's
        centre at (0, 0), without the 0.25 px bias of OpenCV's own.
        """
        try:
            import cv2
        except ImportError:
            raise ImportError("to_opencv needs OpenCV: pip install opencv-python") from None

        host = self.numpy()
        xy, packed_octave = host.xy - SHIFTS[self.origin], host.octave & 255 | host.layer << 8
        columns = *xy.T, 2 * host.scale, np.degrees(host.angle), host.response, packed_octave
        rows = zip(*(column.tolist() for column in columns), strict=True)
        descriptors = host.descriptors
        if descriptors is not None:
            is_unit = descriptors.dtype.kind == "f"
            descriptors = descriptors.astype(np.float32) * (512 if is_unit else 1)
        return tuple(cv2.KeyPoint(*row) for row in rows), descriptors


def _from_entries(entries: dict[str, NDArray[Any]]) -> Features:
    count = len(entries["xy"])
    arrays: dict[str, Any] = {}
    for name in _ARRAYS:
        if name in entries or name not in ("depth", "descriptors"):
            element, shape = KEYPOINT_FIELDS.get(name, (None, (128,)))
            array = entries[name]
            if array.shape != (count, *shape):
                raise ValueError(f"{name} has shape {array.shape}; it must be {(count, *shape)}")
            dtype = element or arguments.element_type(name, array.dtype, DESCRIPTOR_TYPES)
            arrays[name] = array.astype(dtype, casting="same_kind", copy=False)
    origin = str(entries["origin"])
    arguments.choice("origin", origin, tuple(SHIFTS))
    normalization = None
    if "normalization" in entries:
        normalization = str(entries["normalization"])
        arguments.choice("normalization", normalization, NORMALIZATIONS)
    found, skipped = int(entries["found"]), int(entries["skipped_octaves"])
    return Features(
        **arrays, normalization=normalization, found=found, origin=origin, skipped_octaves=skipped
    )
