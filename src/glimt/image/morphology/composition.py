"""Grey-scale morphology (Serra 1982): each operation as a chain of erosions and dilations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glimt.image.morphology.choice import mask_launches, rectangle_launches
from glimt.image.morphology.footprints import Footprint, checked_footprint
from glimt.image.morphology.heights import heights_launches
from glimt.primitives.pixels.border import MIRROR, MODES, NEAREST, REFLECT, Border, checked_border
from glimt.primitives.pixels.keys import IGNORE, keys_for
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, Launch, ceil_div
from glimt.runtime.layout import PIXEL_TYPES
from glimt.runtime.operation import Operation, Values
from glimt.runtime.plan import Scratch
from glimt.util import arguments

_DIFFERENCE = Kernel(
    "image/morphology/difference.c",
    "saturated_difference",
    gpu={"TEAM_X": 256, "TILE": 2048},
    cpu={"TILE": 65536},
)
_TYPES = (*PIXEL_TYPES, np.dtype(bool))
MOST_ITERATIONS = 4096

# One chain, or two whose results are subtracted. An empty chain is the image itself.
_ERODE, _DILATE = False, True
_CHAINS: dict[str, list[list[bool]]] = {
    "erode": [[_ERODE]],
    "dilate": [[_DILATE]],
    "opening": [[_ERODE, _DILATE]],
    "closing": [[_DILATE, _ERODE]],
    "morphological_gradient": [[_DILATE], [_ERODE]],
    "top_hat": [[], [_ERODE, _DILATE]],
    "black_hat": [[_DILATE, _ERODE], []],
}


def describe(
    name: str,
    given: Any,
    anchor: Any,
    heights: Values | None,
    iterations: int,
    mode: str,
    cval: float,
) -> Operation:
    footprint = checked_footprint(given, anchor, heights)
    iterations = arguments.integer("iterations", iterations, 1, MOST_ITERATIONS)
    arguments.choice("mode", mode, ("ignore", *MODES))
    if mode == "ignore" and cval != 0:
        raise ValueError(f"cval={cval!r} needs mode='constant', not {mode!r}")
    border = Border(IGNORE) if mode == "ignore" else checked_border(mode, cval)
    if _adds_nothing(border, footprint):
        border = Border(IGNORE)  # which the quickest kernels take
    # Iterating a rectangle equals one larger rectangle, unless each round mirrors the last result.
    border_depends_on_result = border.mode in (REFLECT, MIRROR)
    if footprint.mask is None and not border_depends_on_result:
        footprint, iterations = footprint.repeated(iterations), 1
    chains = [[dilates for dilates in chain for _ in range(iterations)] for chain in _CHAINS[name]]
    reach = border.reach((footprint.shape[0] - 1) * max(map(len, chains)) + 1)
    return Operation(
        _Composition(footprint, border, chains).launches,
        reach,
        _TYPES,
        converts=False,
        cost=_cost(footprint) * sum(map(len, chains)) + 0.15 * (len(chains) - 1),
        cost_is_per_byte=footprint.heights is None,
    )


def _adds_nothing(border: Border, footprint: Footprint) -> bool:
    """Whether the border only repeats pixels that a window holds anyway."""
    if footprint.mask is not None:
        return False
    is_centred = footprint.anchor == footprint.mirrored().anchor
    return border.mode == NEAREST or (is_centred and border.mode in (REFLECT, MIRROR))


def _cost(footprint: Footprint) -> float:
    """One CPU core's nanoseconds for an erosion, as measured on 1080p frames."""
    if footprint.mask is None:
        return 0.12 if max(footprint.shape) <= 5 else 0.25
    if footprint.heights is not None:
        return 0.5 + 0.1 * int(footprint.mask.sum())
    runs = np.diff(footprint.mask, axis=0, prepend=False) & footprint.mask
    return 0.05 + 0.03 * int(runs.sum())


@dataclass(frozen=True)
class _Composition:
    footprint: Footprint
    border: Border
    chains: list[list[bool]]

    def launches(self, source: Array, target: Array, scratch: Scratch) -> list[Launch]:
        if len(self.chains) == 1:
            return self._chain(self.chains[0], source, target, scratch)
        terms = [scratch(source.shape, source.dtype) if chain else source for chain in self.chains]
        launches = [
            launch
            for chain, term in zip(self.chains, terms, strict=True)
            for launch in self._chain(chain, source, term, scratch)
        ]
        dtype = np.dtype(np.uint8) if source.dtype.kind == "b" else source.dtype
        kernel = _DIFFERENCE.on(source.device, OUT=dtype, IS_BOOL=source.dtype.kind == "b")
        arrays = (array.part(0, (), dtype) for array in (*terms, target))
        return [*launches, kernel((ceil_div(source.size, kernel["TILE"]),), *arrays, source.size)]

    def _chain(
        self, chain: Sequence[bool], source: Array, target: Array, scratch: Scratch
    ) -> list[Launch]:
        """Results alternate between the target and one spare, so equal steps share launches."""
        spare = scratch(source.shape, source.dtype) if len(chain) > 1 else target
        planned: dict[tuple[bool, Array, Array], list[Launch]] = {}
        launches = []
        for number, dilates in enumerate(chain):
            step = dilates, source, target if (len(chain) - number) % 2 else spare
            if step not in planned:
                planned[step] = self._step(*step, scratch)
            launches += planned[step]
            source = step[2]
        return launches

    def _step(self, dilates: bool, source: Array, target: Array, scratch: Scratch) -> list[Launch]:
        footprint = self.footprint.mirrored() if dilates else self.footprint
        mask, anchor, arrays = footprint.mask, footprint.anchor, (source, target, scratch)
        keys = keys_for(source.dtype, self.border, dilates)
        if mask is None:
            return rectangle_launches(footprint.shape, anchor, keys, *arrays)
        if footprint.heights is None:
            return mask_launches(mask, anchor, keys, *arrays)
        return heights_launches(mask, footprint.heights, anchor, self.border, dilates, *arrays)
