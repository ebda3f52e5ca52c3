"""Keeping reading, the device and writing busy at once, in bounded memory and in a fixed order."""

import queue
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, Self, TypeVar

from glimt.util.stopwatch import Stopwatch

T = TypeVar("T")
Progress = Callable[[str, int, int | None], None]

_SWITCH_SECONDS = 2e-4
_PAUSE_SECONDS = 0.1


@contextmanager
def short_turns() -> Iterator[None]:
    """pycolmap keeps Python's lock, and each launch must win it back: by default after 5 ms."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(min(before, _SWITCH_SECONDS))
    try:
        yield
    finally:
        sys.setswitchinterval(before)


class Meter(Stopwatch):
    """A run's progress and times. Stages are the calling thread's, and add up to the run's time."""

    def __init__(self, progress: Progress | None) -> None:
        super().__init__()
        self._progress = progress
        self._task: tuple[str, int, int | None] = ("", 0, None)
        self._adding = threading.Lock()
        self.background = Counter[str]()  # seconds that other threads worked

    def start(self, task: str, total: int | None, done: int = 0) -> None:
        self._task = task, done, total
        if total != 0:
            self.advance(0)

    def advance(self, count: int) -> None:
        task, done, total = self._task
        self._task = task, done + count, total
        if self._progress is not None:
            self._progress(*self._task)

    @contextmanager
    def in_background(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        with self._adding:
            self.background[name] += time.perf_counter() - start  # type: ignore[assignment]


class Writer(Generic[T]):
    """A thread that writes whatever has gathered. It finishes that even if the run is stopped,
    and Ctrl-C, which only reaches the main thread, cannot cut a transaction short."""

    def __init__(self, write: Callable[[list[T]], None], backlog: int, meter: Meter) -> None:
        self._write, self._meter = write, meter
        self._queue: queue.Queue[T] = queue.Queue(backlog)
        self._hurry = threading.Event()
        self._is_ending = False
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="glimt-database")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def put(self, item: T) -> None:
        if self._error is not None:
            raise self._error
        with self._meter.stage("database"):
            self._queue.put(item)
        if 2 * self._queue.qsize() >= self._queue.maxsize:
            self._hurry.set()

    def __exit__(self, kind: object, *_: object) -> None:
        self._is_ending = True
        self._hurry.set()
        with self._meter.stage("database"):
            self._thread.join()
        if kind is None and self._error is not None:
            raise self._error

    def _run(self) -> None:
        while not (self._is_ending and self._queue.empty()):
            if not self._is_ending:
                self._hurry.wait(_PAUSE_SECONDS)  # a transaction has its price
                self._hurry.clear()
            items = [self._queue.get() for _ in range(self._queue.qsize())]
            if items and self._error is None:
                try:
                    with self._meter.in_background("database"):
                        self._write(items)
                except BaseException as error:
                    self._error = error
