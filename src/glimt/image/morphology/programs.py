"""Turning a flat footprint into a program for flat.c.

A footprint is cut into pieces that fit a tile. A piece is exactly a union of runs down its
columns. The tile is grown to hold the minima of ever longer runs, and each run is then taken with
one or two reads. Windows may overlap, since taking a pixel twice does not change a minimum.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LOAD, GROW, TAKE, KEEP, LAST = range(5)  # as in flat.c
_MOST_DOWN = 6  # reads in one step of growing
_MOST_ACROSS = 4  # 4 bytes make later steps' reads aligned
_RUNS_WORTH_GROWING = 3

Offset = tuple[int, int]  # rows, pixels


class Step(NamedTuple):
    kind: int
    offsets: list[Offset]


class Piece(NamedTuple):
    top: int  # of its first pixel, from the result's
    left: int
    height: int
    width: int
    steps: list[Step]


def rectangle_piece(top: int, left: int, height: int, width: int) -> Piece:
    steps = [Step(GROW, [(y, 0) for y in reads]) for reads in growth(1, height, _MOST_DOWN)]
    steps += [Step(GROW, [(0, x) for x in reads]) for reads in growth(1, width, _MOST_ACROSS)]
    last = steps.pop().offsets if steps else [(0, 0)]
    return Piece(top, left, height, width, [*steps, Step(TAKE, last)])


def pieces_of(mask: NDArray[np.bool_], anchor: Offset, most: Offset) -> list[Piece]:
    """Pieces of at most `most` rows and columns."""
    pieces = []
    for top in range(0, mask.shape[0], most[0]):
        for left in range(0, mask.shape[1], most[1]):
            part = mask[top : top + most[0], left : left + most[1]]
            if part.any():
                part, (down, across) = trimmed(part)
                corner = top + down - anchor[0], left + across - anchor[1]
                pieces.append(_piece(part, *corner))
    return pieces


def trimmed(mask: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], Offset]:
    """Without its empty margins, and where that starts."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], (
        int(rows[0]),
        int(columns[0]),
    )


def growth(length: int, wanted: int, most_reads: int) -> list[list[int]]:
    """For each step from windows of `length` to windows of `wanted`, where it reads."""
    steps = []
    while length < wanted:
        longer = min(length * most_reads, wanted)
        steps.append(_covering(longer, length))
        length = longer
    return steps


def _covering(run: int, length: int) -> list[int]:
    return [min(k * length, run - length) for k in range(math.ceil(run / length))]


def _piece(mask: NDArray[np.bool_], top: int, left: int) -> Piece:
    height, width = mask.shape
    if mask.all():
        return rectangle_piece(top, left, height, width)
    edges = np.diff(mask.T.astype(np.int8), prepend=0, append=0)
    runs = defaultdict(list)
    for (x, start), (_, stop) in zip(
        *(np.argwhere(edges == e).tolist() for e in (1, -1)), strict=True
    ):
        runs[stop - start].append((start, x))

    steps: list[Step] = []
    length = 1
    for run, starts in sorted(runs.items()):
        if run > 2 * length or len(starts) >= _RUNS_WORTH_GROWING:
            steps += [
                Step(GROW, [(y, 0) for y in reads]) for reads in growth(length, run, _MOST_DOWN)
            ]
            length = run
        if not steps or steps[-1].kind != TAKE:
            steps.append(Step(TAKE, []))
        steps[-1].offsets.extend(
            (y + down, x) for y, x in starts for down in _covering(run, length)
        )
    return Piece(top, left, height, width, steps)


def encoded(
    pieces: list[Piece], pixel: int, pitch: int, pack: int, tile_h: int
) -> NDArray[np.int32]:
    """`pixel`, `pitch` and `pack` are sizes in bytes."""
    program: list[int] = []
    for piece in pieces:
        # Loads start at a whole word. Reads across, unaligned in any case, make up for it.
        lead = piece.left * pixel % 4
        first_across = next((s for s in piece.steps if s.kind == GROW and s.offsets[-1][1]), None)
        rows = tile_h + piece.height - 1
        program += [LOAD, piece.top, piece.left * pixel - lead, rows]
        for step in piece.steps:
            shifted = step is first_across or (first_across is None and step.kind == TAKE)
            offsets = [y * pitch + x * pixel + lead * shifted for y, x in step.offsets]
            rows -= step.offsets[-1][0] if step.kind == GROW else 0
            kind = LAST if step.kind == TAKE and not accumulates(pieces) else step.kind
            program += [
                kind,
                (rows if kind == GROW else tile_h) * pitch // pack,
                len(offsets),
                *offsets,
            ]
    if accumulates(pieces):
        packs = tile_h * pitch // pack
        program += [KEEP, packs, 0, LAST, packs, 1, 0]
    return np.array(program, np.int32)


def accumulates(pieces: list[Piece]) -> bool:
    return len(pieces) > 1 or sum(step.kind == TAKE for step in pieces[0].steps) > 1
