"""`Features`, and the block of device memory that they are made in."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, ceil_div

_REPACK = Kernel(
    "features/repack.c", "repack_features", gpu={"TEAM_X": 256, "TILE": 512}, cpu={"TILE": 1 << 20}
)
# In the order that repack.c expects: the name, the type, the shape for one feature, and its bytes.
_FIELDS: tuple[tuple[str, np.dtype[Any], tuple[int, ...], int], ...] = (
    ("descriptors", np.dtype(np.uint8), (128,), 128),
    ("xy", np.dtype(np.float32), (2,), 8),
    *((name, np.dtype(np.float32), (), 4) for name in ("scale", "angle", "response")),
    *((name, np.dtype(np.int32), (), 4) for name in ("octave", "layer")),
)
_WORDS = sum(field[3] for field in _FIELDS) // 4


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Features:
    """Keypoints and their descriptors, strongest first.

    The arrays are NumPy's for host input and `glimt.Array` for device input. ``len`` counts the
    features, and a slice, an index array or a boolean array selects some.

    Attributes
    ----------
    xy : (N, 2) float32
        Positions, with the first pixel's centre at (0, 0).
    scale : (N,) float32
        The Gaussian's sigma, in the image's pixels.
    angle : (N,) float32
        Radians in [0, 2 pi), from +x towards +y.
        A point with several directions appears once for each.
    response : (N,) float32
        The size of the difference of Gaussians, for intensities from 0 to 1.
    octave, layer : (N,) int32
        Where in the scale space each was found; the doubled octave is -1.
    descriptors : (N, 128) uint8
    found : int
        How many there were before `max_features` applied.
    """

    xy: Any
    scale: Any
    angle: Any
    response: Any
    octave: Any
    layer: Any
    descriptors: Any
    found: int

    def __len__(self) -> int:
        return len(self.xy)

    def __repr__(self) -> str:
        return f"<glimt.Features: {len(self)} of {self.found} found>"

    def __getitem__(self, selection: Any) -> Features:
        if not isinstance(selection, slice) and len(np.shape(selection)) != 1:
            raise TypeError(
                f"features[{selection!r}] needs a slice or a 1-D array; try features.xy"
            )
        chosen = {name: getattr(self, name)[selection] for name, *_ in _FIELDS}
        return dataclasses.replace(self, **chosen)

    def numpy(self) -> Features:
        """The same features in NumPy arrays."""
        copies: dict[str, Any] = {name: np.asarray(getattr(self, name)) for name, *_ in _FIELDS}
        return dataclasses.replace(self, **copies)

    def to_opencv(self) -> tuple[tuple[Any, ...], Any]:
        """``(keypoints, descriptors)`` as ``cv2.SIFT.detectAndCompute`` gives them.

        Descriptors are float32. Positions stay glimt's, without the 0.25 px bias of OpenCV's own.
        """
        try:
            import cv2
        except ImportError:
            raise ImportError("to_opencv needs OpenCV: pip install opencv-python") from None

        host = self.numpy()
        packed_octave = host.octave & 255 | host.layer << 8
        columns = *host.xy.T, 2 * host.scale, np.degrees(host.angle), host.response, packed_octave
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return tuple(cv2.KeyPoint(*row) for row in rows), host.descriptors.astype(np.float32)


class FeatureBlock:
    """One allocation with room for `capacity` features, field after field."""

    descriptors: Array
    xy: Array
    scale: Array
    angle: Array
    response: Array
    octave: Array
    layer: Array

    def __init__(self, device: Device, capacity: int) -> None:
        self.capacity = capacity
        self._words = Array.empty(device, (_WORDS * capacity,), np.uint32)
        vars(self).update(_fields_of(self._words, capacity))

    def features(self, call: Call, count: int, found: int) -> Features:
        """A copy of the first `count`, which later frames leave alone."""
        words = Array.empty(call.device, (_WORDS * count,), np.uint32)
        kernel = _REPACK.on(call.device)
        tiles = ceil_div(count, kernel["TILE"]), _WORDS
        kernel(tiles, self._words, words, count, self.capacity).run()
        return Features(**_fields_of(call.result(words), count), found=found)


def _fields_of(words: Any, count: int) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    offset = 0
    for name, dtype, shape, nbytes in _FIELDS:
        if isinstance(words, Array):
            fields[name] = Array(words.device, words.buffer, (count, *shape), dtype, offset)
        else:
            fields[name] = np.ndarray((count, *shape), dtype, words, offset)
        offset += count * nbytes
    return fields
