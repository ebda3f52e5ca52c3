"""How a call is timed."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

SAMPLES = 15
SAMPLE_SECONDS = 0.01
WARMING_SECONDS = 0.06  # the first contender of a case is slower for this long, whichever it is
PATIENCE_SECONDS = 3


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], Any]
    check: Callable[[Any], None]  # raises unless run's result is right
    wait: Callable[[], Any] = lambda: None
    items: int = 1  # frames in one run


@dataclass(frozen=True)
class Case:
    name: str
    unit: str  # "us", "ms" or "s", unless the case measures for itself
    # For these glimt devices: calls to be timed, or names with their figures.
    contenders: Callable[[list[Any]], Iterator[Contender | tuple[str, float]]]
    needs_data: bool = False


def seconds_per_item(contender: Contender) -> float:
    """Checks the result, warms up, then takes the median wall time of synchronised calls."""
    contender.check(contender.run())

    def once() -> float:
        start = time.perf_counter()
        contender.run()
        contender.wait()
        return time.perf_counter() - start

    first = warmed = once()
    while warmed < WARMING_SECONDS:
        warmed += once()
    count = max(
        3, min(int(SAMPLES * SAMPLE_SECONDS / first) + SAMPLES, int(PATIENCE_SECONDS / first))
    )
    return statistics.median(once() for _ in range(count)) / contender.items
