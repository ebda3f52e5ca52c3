"""What a job tells whoever watches it."""

import warnings
from collections.abc import Iterable
from typing import TypeVar

from glimt.util.stopwatch import Device, Stopwatch

T = TypeVar("T")


class Monitor:
    """This one shows no progress; the commands' one draws a bar."""

    def __init__(self, device: Device | None = None, *, timed: bool = False) -> None:
        self.stopwatch = Stopwatch(device)
        self.timed = timed  # whether finer timings are worth extra work

    def progress(
        self, items: Iterable[T], description: str, total: int | None = None
    ) -> Iterable[T]:
        return items

    def skipped(self, reason: str) -> None:
        """One input of several cannot be used, and the job goes on without it."""
        warnings.warn(f"skipped {reason}", stacklevel=2)
