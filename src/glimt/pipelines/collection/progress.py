"""A job's progress, and where its time goes."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from glimt.util.stopwatch import Stopwatch

Progress = Callable[[str, int, int | None], None]


class Meter(Stopwatch):
    """Stages are the calling thread's, and add up to the job's time."""

    def __init__(self, progress: Progress | None) -> None:
        super().__init__()
        self.progress = progress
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
        if self.progress is not None:
            self.progress(*self._task)

    @contextmanager
    def in_background(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        with self._adding:
            self.background[name] += time.perf_counter() - start  # type: ignore[assignment]
