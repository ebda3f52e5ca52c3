"""`glimt.Components`, and the measuring of them."""

from __future__ import annotations

import itertools
import operator
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glimt.image.segment.labels.forest import Forest
from glimt.runtime.array import Array
from glimt.runtime.kernel import Kernel, ceil_div
from glimt.util.public import public

_SHAPES: dict[str, Any] = {"gpu": {"TEAM_X": 256, "TILE": 128}, "cpu": {"TILE": 16384}}
_CLEAR = Kernel("image/segment/labels/clear_measures.c", "clear_measures", **_SHAPES)
_CENTROIDS = Kernel("image/segment/labels/find_centroids.c", "find_centroids", **_SHAPES)
_TABLES = ("areas", "boxes", "centroids")


class Measures:
    """Every frame's count and tables, each worked out when it is first asked for.

    They come from the mask's runs and not from the labels, which the caller may have changed.
    """

    def __init__(self, forest: Forest | None, returns_numpy: bool, **known: list[Any]) -> None:
        self._forest = forest
        self._returns_numpy = returns_numpy
        self._known = known
        self._lock = threading.Lock()

    def of(self, name: str) -> list[Any]:
        with self._lock:
            if name not in self._known:
                assert self._forest is not None
                if "count" not in self._known:
                    self._known["count"] = self._forest.counts.numpy().tolist()
                if name != "count":
                    self._measure(self._forest)
                    self._forest = None
            return self._known[name]

    def _measure(self, forest: Forest) -> None:
        device = forest.bits.device
        offsets = [0, *itertools.accumulate(self._known["count"])]
        count = offsets[-1]
        with device.scope():
            tables = areas, boxes, centroids = Array.empty_together(
                device, ((count,), np.int32), ((count, 4), np.int32), ((count, 2), np.float64)
            )
            if count:
                sums, clear = centroids.part(0, (), np.uint32), _CLEAR.on(device)
                tiles = (ceil_div(count, clear["TILE"]),)
                clear(tiles, areas, boxes, sums, count).run()
                forest.add_up(np.array(offsets[:-1]), areas, boxes, sums).run()
                _CENTROIDS.on(device)(tiles, areas, sums.part(0, (), np.uint64), count).run()
        for name, array in zip(_TABLES, tables, strict=True):
            table = array.numpy() if self._returns_numpy else array
            self._known[name] = (
                [table]
                if len(offsets) == 2
                else [table[first:end] for first, end in itertools.pairwise(offsets)]
            )


@public
@dataclass(frozen=True, eq=False)
class Components:
    """The connected components that `label` found. Row ``i`` of each table is label ``i + 1``'s.

    The count and the tables are worked out when they are first read, which waits for the device.
    For a batch each is a list with an item a frame, and ``components[i]`` is frame i's own.

    Attributes
    ----------
    labels : int32 array
        Of the mask's shape: 0 where it is False, else 1 to `count`.
    count : int
    areas : (count,) int32 array
        In pixels.
    boxes : (count, 4) int32 array
        ``x0, y0, x1, y1``, so that ``labels[y0:y1, x0:x1]`` just holds the component.
    centroids : (count, 2) float64 array
        The mean ``(x, y)`` of its pixels.

    Examples
    --------
    >>> found = glimt.label(np.array([[1, 1, 0, 1], [0, 0, 0, 1]]))
    >>> found.areas.tolist(), found.boxes.tolist(), found.centroids.tolist()
    ([2, 2], [[0, 0, 2, 1], [3, 0, 4, 2]], [[0.5, 0.0], [3.0, 0.5]])
    """

    labels: Any
    _measures: Any = field(compare=False)
    _frame: int | None = field(compare=False)  # among the measures; None for a whole batch

    @property
    def count(self) -> Any:
        return self._measure("count")

    @property
    def areas(self) -> Any:
        return self._measure("areas")

    @property
    def boxes(self) -> Any:
        return self._measure("boxes")

    @property
    def centroids(self) -> Any:
        return self._measure("centroids")

    def _measure(self, name: str) -> Any:
        frames = self._measures.of(name)
        return list(frames) if self._frame is None else frames[self._frame]

    def __len__(self) -> int:
        if self._frame is not None:
            raise TypeError(
                "only the Components of a batch have a length and items; for one mask, use "
                ".labels, .count, .areas, .boxes and .centroids"
            )
        return len(self.labels)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, frame: int) -> Components:
        frames = len(self)
        if not -frames <= operator.index(frame) < frames:
            raise IndexError(f"there is no frame {frame} in a batch of {frames}")
        frame = operator.index(frame) % frames
        return Components(self.labels[frame], self._measures, frame)

    def __iter__(self) -> Iterator[Components]:
        return (self[frame] for frame in range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("labels", "count", *_TABLES)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_batch = isinstance(state["count"], list)
        known = {name: state[name] if is_batch else [state[name]] for name in ("count", *_TABLES)}
        measures = Measures(None, returns_numpy=False, **known)
        Components.__init__(self, state["labels"], measures, None if is_batch else 0)

    def __repr__(self) -> str:
        return f"glimt.Components(shape={self.labels.shape}, count={self.count})"
