"""Which footprints get a kernel of their own: the first few, so that random ones stop compiling."""

import numpy as np
from numpy.typing import NDArray

from glimt.image.morphology.programs import Offset

_MOST_FOOTPRINTS = 32  # in a process
_footprints: set[tuple[bytes, int, int]] = set()


def may_compile(mask: NDArray[np.bool_], anchor: Offset) -> bool:
    footprint = mask.tobytes(), len(mask), anchor[1]
    if len(_footprints) < _MOST_FOOTPRINTS:
        _footprints.add(footprint)
    return footprint in _footprints
