"""Timing the stages of a job."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

T = TypeVar("T")


class Device(Protocol):
    def synchronize(self) -> None: ...


class Stopwatch:
    """Seconds spent in each stage. Given a device, a stage ends when that has finished its work."""

    def __init__(self, device: Device | None = None) -> None:
        self._device = device
        self.seconds: dict[str, float] = {}
        self._lap_start = self._now()

    def _now(self) -> float:
        if self._device is not None:
            self._device.synchronize()
        return time.perf_counter()

    def restart(self) -> None:
        """The next lap begins now."""
        self._lap_start = self._now()

    def lap(self, name: str) -> None:
        """Count the time since the last lap, or since the start, in a stage."""
        start, self._lap_start = self._lap_start, self._now()
        self.add(name, self._lap_start - start)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.add(name, self._now() - start)

    def waiting(self, stage: str, results: Iterator[T]) -> Iterator[T]:
        """The results, with the time spent waiting for each counted in a stage."""
        while True:
            with self.stage(stage):
                result = next(results, None)
            if result is None:
                return
            yield result

    def per_item(self, count: int) -> dict[str, float]:
        return {stage: seconds / count for stage, seconds in self.seconds.items()}

    def add(self, name: str, seconds: float) -> None:
        self.seconds[name] = self.seconds.get(name, 0) + seconds
