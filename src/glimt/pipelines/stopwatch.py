"""Timing the stages of a job."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from glimt.runtime.device import Device

T = TypeVar("T")


class Stopwatch:
    """Seconds spent in each stage. Given a device, a stage ends when that has finished its work."""

    def __init__(self, device: Device | None = None) -> None:
        self._device = device
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self._device is not None:
            self._device.synchronize()
        self.add(name, time.perf_counter() - start)

    def waiting(self, stage: str, results: Iterator[T]) -> Iterator[T]:
        """The results, with the time spent waiting for each counted in a stage."""
        while True:
            with self.stage(stage):
                result = next(results, None)
            if result is None:
                return
            yield result

    def add(self, name: str, seconds: float) -> None:
        self.seconds[name] = self.seconds.get(name, 0) + seconds
