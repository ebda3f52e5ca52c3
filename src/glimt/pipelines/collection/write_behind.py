"""Write-behind: a thread stores results while the calling one keeps the device busy."""

import queue
import threading
from collections.abc import Callable
from typing import Generic, Self, TypeVar

from glimt.pipelines.collection.progress import Meter

T = TypeVar("T")

_PAUSE_SECONDS = 0.1


class Writer(Generic[T]):
    """A thread that writes whatever has gathered. It finishes that even if the job is stopped,
    and Ctrl-C, which only reaches the main thread, cannot cut a transaction short."""

    def __init__(self, write: Callable[[list[T]], None], backlog: int, meter: Meter) -> None:
        self._write, self._meter = write, meter
        self._queue: queue.Queue[T] = queue.Queue(backlog)
        self._hurry = threading.Event()
        self._is_ending = False
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._drain, name="glimt-database")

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

    def _drain(self) -> None:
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
