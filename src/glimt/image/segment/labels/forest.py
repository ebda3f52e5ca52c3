"""The launches that find connected components: union-find in tiles, and then between them.

A GPU unites runs, after Komura 2015 and Hennequin et al. 2018; runs.h has the layout. The CPU
unites segments of pairs of rows, which segments.h describes.
"""

from typing import Any, NamedTuple

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, Launch, Variant, ceil_div, constant, round_up
from glimt.runtime.layout import Layout
from glimt.runtime.plan import Scratch

MASK, BACKGROUND, PACKED = range(3)  # sources.h's SOURCE
SEEDED_ONES, ALL_BUT_SEEDED, LARGE_ONES = range(3)  # paint_mask.c's KEEPS
MOST_PIXELS = (1 << 31) - 1  # in a frame whose rows are rounded up to 64 pixels

_INT = np.dtype(np.int32)
_TILES = {
    "gpu": {"WORD_BITS": 32, "TILE_COLUMNS": 8, "TILE_ROWS": 32},
    "cpu": {"WORD_BITS": 64, "TILE_COLUMNS": 16, "TILE_ROWS": 64},
}
_HEADERS = {"gpu": "image/segment/labels/runs.h", "cpu": "image/segment/labels/segments.h"}
_SEGMENTS_INTS, _SPARE_LABELS = 4, 8  # as in segments.h


def _kernel(
    name: str, gpu: dict[str, int] | None = None, cpu: dict[str, int] | None = None
) -> Kernel:
    """With no shape for a GPU, it is the CPU's own."""
    path = f"image/segment/labels/{name}{'.c' if gpu else '.cpu.c'}"
    return Kernel(path, name, gpu=_TILES["gpu"] | (gpu or {}), cpu=_TILES["cpu"] | (cpu or {}))


_UNITE_IN_TILES = _kernel("unite_in_tiles", {"TEAM_X": 256})
_UNITE_TILES = _kernel("unite_tiles", {"TEAM_X": 160, "SHARES": 16})
_FLATTEN_HEADS = _kernel("flatten_heads", {"TEAM_X": 256, "BLOCK": 256, "AT_ONCE": 4})
_NUMBER_ROOTS = _kernel("number_roots", {"TEAM_X": 256, "BLOCK": 256})
_LABEL_TILES = _kernel("label_tiles")
_NUMBER_LABELS = _kernel("number_labels")
_RELABEL_SEGMENTS = _kernel("relabel_segments")
_PAINT_LABELS = {"gpu": _kernel("paint_labels", {"TEAM_X": 256}), "cpu": _kernel("paint_labels")}
_PAINT_MASK = _kernel(
    "paint_mask", {"TEAM_X": 128, "TILE": 128, "AT_ONCE": 4}, {"TILE": 4096, "AT_ONCE": 2}
)
_ADD_UP_RUNS = _kernel(
    "add_up_runs", {"TEAM_X": 256, "STRIP": 1, "SLOTS": 128}, {"STRIP": 64, "SLOTS": 512}
)
_FLOOD = _kernel("flood_background", cpu={"SOURCE": BACKGROUND})


def check_size(layout: Layout) -> None:
    height, width = layout.height, layout.width
    if height * round_up(width, 64) > MOST_PIXELS:
        raise ValueError(
            f"a frame has {height:,} x {width:,} pixels; the limit is {MOST_PIXELS:,}, with its "
            "width rounded up to a multiple of 64"
        )


class Forest(NamedTuple):
    """The components of a mask of (frames, height, width), and the launches that work on them."""

    shape: tuple[int, ...]
    bits: Array
    parents: Array  # on the CPU, the segments and their labels
    counts: Array  # of each frame's components, once they are numbered

    @staticmethod
    def layouts(device: Device, shape: tuple[int, ...]) -> list[tuple[tuple[int, ...], Any]]:
        """The shapes and types of its arrays."""
        bits = _TILES[device.traits.kind]["WORD_BITS"]
        frames, height, columns = words = *shape[:2], ceil_div(shape[2], bits)
        entries = height * columns * bits // 2
        if device.traits.kind == "cpu":
            entries += ceil_div(height, 2) * columns * _SEGMENTS_INTS + _SPARE_LABELS
        return [(words, np.dtype(f"u{bits // 8}")), ((frames, entries), _INT), ((frames,), _INT)]

    @classmethod
    def within(cls, scratch: Scratch, device: Device, shape: tuple[int, ...]) -> "Forest":
        return cls(shape, *(scratch(*layout) for layout in cls.layouts(device, shape)))

    def connect(
        self,
        source: Array,
        kind: int,
        connectivity: int,
        scratch: Scratch,
        *,
        numbered: bool = False,
        areas: Array | None = None,
    ) -> list[Launch]:
        """Find each run's component. Numbering them also clears their `areas`."""
        if self.bits.device.traits.kind == "cpu":
            return self._connect_segments(source, kind, connectivity, scratch, areas)
        (frames, height, columns), width = self.bits.shape, self.shape[2]
        bits, parents, words = self.bits, self.parents, height * columns
        inside = self._variant(_UNITE_IN_TILES, SOURCE=kind)
        between = self._variant(_UNITE_TILES)
        flatten, number = self._variant(_FLATTEN_HEADS), self._variant(_NUMBER_ROOTS)
        tiles, blocks = self._tiles(inside), (ceil_div(words, flatten["BLOCK"]), frames)
        heads, totals = scratch(bits.shape, np.uint32), scratch(blocks, np.int32)
        launches = [
            inside(tiles, source, bits, parents, heads, width, height, columns, connectivity),
            between(tiles, bits, parents, height, columns, connectivity),
            flatten(blocks, parents, heads, totals, words),
        ]
        if numbered:
            launches.append(number(blocks, parents, heads, totals, self.counts, areas, words))
        return launches

    def _connect_segments(
        self, source: Array, kind: int, connectivity: int, scratch: Scratch, areas: Array | None
    ) -> list[Launch]:
        bits, memory, (width, *size) = self.bits, self.parents, self._sizes()
        label = self._variant(_LABEL_TILES, SOURCE=kind)
        number, relabel = self._variant(_NUMBER_LABELS), self._variant(_RELABEL_SEGMENTS)
        tiles = self._tiles(label)[1:]
        forests = scratch((len(bits), self.most_runs + 1), np.int32)
        ends = scratch(tiles, relabel.parameters[2].dtype)
        return [
            label(tiles, source, bits, memory, forests, ends, width, *size, connectivity),
            number(tiles[1:], bits, memory, forests, ends, self.counts, areas, *size, connectivity),
            relabel(tiles, memory, forests, ends, *size),
        ]

    @property
    def most_runs(self) -> int:
        """In a frame."""
        return self.bits.nbytes // len(self.bits) * 8 // 2

    def paint_labels(self, target: Array) -> Launch:
        kind = target.device.traits.kind
        kernel = self._variant(_PAINT_LABELS[kind])
        tiles = self._tiles(kernel)[kind == "cpu" :]  # the CPU's tiles are of whole rows
        return kernel(tiles, self.bits, self.parents, target, *self._sizes())

    def paint_mask(self, target: Array, keeps: int, areas: Array | None = None) -> Launch:
        """Its parameter `least_area` is left for the plan to fill in."""
        kernel, (frames, height, columns) = self._variant(_PAINT_MASK, KEEPS=keeps), self.bits.shape
        tiles = ceil_div(height * columns, kernel["TILE"]), frames
        pixels = target.part(0, (), np.uint8)
        return kernel(tiles, self.bits, self.parents, areas, pixels, *self._sizes(), 0)

    def add_up(
        self,
        firsts: np.ndarray[Any, Any],
        areas: Array,
        boxes: Array | None = None,
        sums: Array | None = None,
    ) -> Launch:
        """Measure numbered components. Frame i's go from entry `firsts[i]` on."""
        kernel = self._variant(_ADD_UP_RUNS, AREAS_ONLY=boxes is None)
        starts = constant(areas.device, firsts.astype(np.int64))
        arrays = self.bits, self.parents, starts, areas, boxes, sums
        return kernel(self._tiles(kernel), *arrays, *self.bits.shape[1:])

    def _variant(self, kernel: Kernel, **defines: int) -> Variant:
        device = self.bits.device
        return kernel.on(device, _HEADERS[device.traits.kind], WORD=self.bits.dtype, **defines)

    def _tiles(self, kernel: Variant) -> tuple[int, int, int]:
        frames, height, columns = self.bits.shape
        across = ceil_div(columns, kernel["TILE_COLUMNS"])
        return across, ceil_div(height, kernel["TILE_ROWS"]), frames

    def _sizes(self) -> tuple[int, int, int]:
        return self.shape[2], self.shape[1], self.bits.shape[2]


def filling_launches(
    source: Array, target: Array, connectivity: int, scratch: Scratch
) -> list[Launch]:
    """Set all but the background that reaches the frame's edge with this connectivity."""
    device, (frames, height, width) = source.device, source.shape
    if device.traits.kind == "gpu":
        runs = Forest.within(scratch, device, source.shape)
        connecting = runs.connect(source, BACKGROUND, connectivity, scratch)
        return [*connecting, runs.paint_mask(target, ALL_BUT_SEEDED)]
    flood = _FLOOD.on(device)
    columns = ceil_div(width, flood["WORD_BITS"])
    size = (height + 2) * (columns + 1) + 1
    spare = scratch((frames, 3, size), np.uint64), scratch((frames, size), np.int32)
    pixels = target.part(0, (), np.uint8)
    return [flood((frames,), source, pixels, *spare, width, height, columns, connectivity)]
