"""Chord decomposition of a flat footprint (Urbach and Wilkinson 2008), as a program for flat.c.

A footprint is cut into blocks that fit a tile, and a block into chords: unbroken runs of members
down its columns. The tile is GROWn in place to hold the minima of ever longer vertical windows.
Each chord is then TAKEn with one or two reads of those. Windows may overlap, since taking a pixel
twice does not change a minimum.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LOAD, GROW, TAKE, KEEP, LAST = range(5)  # as in flat.c
_MOST_DOWN = 6  # reads in one step of growing
_MOST_ACROSS = 4  # 4 bytes make later steps' reads aligned
_CHORDS_WORTH_GROWING = 3

Offset = tuple[int, int]  # rows, pixels


class Step(NamedTuple):
    kind: int
    offsets: list[Offset]


class Block(NamedTuple):
    top: int  # of its first pixel, from the result's
    left: int
    height: int
    width: int
    steps: list[Step]


def rectangle_block(top: int, left: int, height: int, width: int) -> Block:
    steps = [Step(GROW, [(y, 0) for y in reads]) for reads in growth(1, height, _MOST_DOWN)]
    steps += [Step(GROW, [(0, x) for x in reads]) for reads in growth(1, width, _MOST_ACROSS)]
    last = steps.pop().offsets if steps else [(0, 0)]
    return Block(top, left, height, width, [*steps, Step(TAKE, last)])


def blocks_of(mask: NDArray[np.bool_], anchor: Offset, most: Offset) -> list[Block]:
    """Pieces of at most `most` rows and columns."""
    blocks = []
    for top in range(0, mask.shape[0], most[0]):
        for left in range(0, mask.shape[1], most[1]):
            part = mask[top : top + most[0], left : left + most[1]]
            if part.any():
                part, (down, across) = _trimmed(part)
                corner = top + down - anchor[0], left + across - anchor[1]
                blocks.append(_block(part, *corner))
    return blocks


def _trimmed(mask: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], Offset]:
    """Without its empty margins, and where that starts."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    top, left = int(rows[0]), int(columns[0])
    return mask[top : rows[-1] + 1, left : columns[-1] + 1], (top, left)


def growth(length: int, wanted: int, most_reads: int) -> list[list[int]]:
    """For each step from windows of `length` to windows of `wanted`, where it reads."""
    steps = []
    while length < wanted:
        longer = min(length * most_reads, wanted)
        steps.append(_covering(longer, length))
        length = longer
    return steps


def _covering(chord: int, length: int) -> list[int]:
    """The starts of the fewest windows of `length` that cover a chord."""
    return [min(k * length, chord - length) for k in range(math.ceil(chord / length))]


def _block(mask: NDArray[np.bool_], top: int, left: int) -> Block:
    height, width = mask.shape
    if mask.all():
        return rectangle_block(top, left, height, width)
    edges = np.diff(mask.T.astype(np.int8), prepend=0, append=0)
    chords = defaultdict(list)  # the starts of those of each length
    for (x, start), (_, stop) in zip(
        *(np.argwhere(edges == e).tolist() for e in (1, -1)), strict=True
    ):
        chords[stop - start].append((start, x))

    steps: list[Step] = []
    length = 1
    for chord, starts in sorted(chords.items()):
        if chord > 2 * length or len(starts) >= _CHORDS_WORTH_GROWING:
            steps += [
                Step(GROW, [(y, 0) for y in reads]) for reads in growth(length, chord, _MOST_DOWN)
            ]
            length = chord
        if not steps or steps[-1].kind != TAKE:
            steps.append(Step(TAKE, []))
        steps[-1].offsets.extend(
            (y + down, x) for y, x in starts for down in _covering(chord, length)
        )
    return Block(top, left, height, width, steps)


def encoded(
    blocks: list[Block], pixel: int, pitch: int, pack: int, tile_h: int
) -> NDArray[np.int32]:
    """`pixel`, `pitch` and `pack` are sizes in bytes."""
    program: list[int] = []
    for block in blocks:
        # A load starts at a whole word, `lead` bytes early. The first step that reads across
        # columns, which is unaligned in any case, adds those bytes to its offsets.
        lead = block.left * pixel % 4
        first_across = next((s for s in block.steps if s.kind == GROW and s.offsets[-1][1]), None)
        rows = tile_h + block.height - 1
        program += [LOAD, block.top, block.left * pixel - lead, rows]
        for step in block.steps:
            shifted = step is first_across or (first_across is None and step.kind == TAKE)
            offsets = [y * pitch + x * pixel + lead * shifted for y, x in step.offsets]
            rows -= step.offsets[-1][0] if step.kind == GROW else 0
            kind = LAST if step.kind == TAKE and not accumulates(blocks) else step.kind
            program += [
                kind,
                (rows if kind == GROW else tile_h) * pitch // pack,
                len(offsets),
                *offsets,
            ]
    if accumulates(blocks):
        packs = tile_h * pitch // pack
        program += [KEEP, packs, 0, LAST, packs, 1, 0]
    return np.array(program, np.int32)


def accumulates(blocks: list[Block]) -> bool:
    return len(blocks) > 1 or sum(step.kind == TAKE for step in blocks[0].steps) > 1
