"""Which kernel takes a flat footprint: flat.c takes any, and the others are quicker."""

import numpy as np
from numpy.typing import NDArray

from glimt.image.morphology import flat, rows, small
from glimt.image.morphology.nested import nested_launch
from glimt.image.morphology.programs import Offset
from glimt.image.morphology.rectangle import rectangle_launch
from glimt.primitives.pixels.keys import Keys
from glimt.primitives.pixels.tiles import LEAST_BYTES
from glimt.runtime.array import Array
from glimt.runtime.kernel import Launch
from glimt.runtime.plan import Scratch


def rectangle_launches(
    size: Offset, anchor: Offset, keys: Keys, source: Array, target: Array, scratch: Scratch
) -> list[Launch]:
    # Past twice the image's size, every border only repeats what the window already holds.
    before = [min(a, 2 * n) for a, n in zip(anchor, source.shape[1:3], strict=True)]
    after = [min(s - 1 - a, 2 * n) for s, a, n in zip(size, anchor, source.shape[1:3], strict=True)]
    size, anchor = (before[0] + 1 + after[0], before[1] + 1 + after[1]), (before[0], before[1])
    given = anchor, keys, source, target
    launch = None
    if source.device.traits.kind == "cpu":
        if rows.suits_columns(size, source):
            launch = rows.columns_launch(np.ones(size, bool), *given)
        launch = launch or rows.large_launch(size, *given)
    elif source.nbytes >= LEAST_BYTES:
        if max(size) <= small.MOST_TAPS:
            launch = small.small_launch(np.ones(size, bool), *given)
        launch = launch or rectangle_launch(size, *given)
    return [launch] if launch else flat.rectangle_launches(size, *given, scratch)


def mask_launches(
    mask: NDArray[np.bool_],
    anchor: Offset,
    keys: Keys,
    source: Array,
    target: Array,
    scratch: Scratch,
) -> list[Launch]:
    given = mask, anchor, keys, source, target
    launch = None
    if source.device.traits.kind == "cpu":
        launch = rows.columns_launch(*given)
    elif source.nbytes >= LEAST_BYTES:
        launch = small.small_launch(*given) or nested_launch(*given)
    return [launch] if launch else flat.mask_launches(*given, scratch)
