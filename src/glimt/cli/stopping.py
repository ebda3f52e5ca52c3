"""Stopping between two frames of a recording, so that the work so far can be written."""

import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from glimt.cli.interrupts import STOP_SIGNALS
from glimt.cli.output import note, progress
from glimt.pipelines.tracking.recording.feeding import Watcher

T = TypeVar("T")


class StopBetweenFrames(Watcher, ExitStack):
    """The first Ctrl-C or request to end lets the frame finish. A second is not held back."""

    def __init__(self) -> None:
        Watcher.__init__(self)
        ExitStack.__init__(self)
        self.signal = 0
        self._is_holding = self._has_stopped = False

    def progress(
        self, items: Iterable[T], description: str, total: int | None = None
    ) -> Iterable[T]:
        return progress(items, description, total)

    def until_stopped(self, numbers: Sequence[int], description: str) -> Iterator[int]:
        """A stop ends one stage. Those after it go through what that one has made."""
        for done, number in enumerate(self.progress(numbers, description, len(numbers))):
            if done == 2 and not self._is_holding:  # the first two wait for the compiler
                self._hold_signals()
            yield number
            if self.signal and not self._has_stopped:
                self._has_stopped = True
                note("Stopping, and writing the results so far. Ctrl-C again stops at once.")
                return

    def _hold_signals(self) -> None:
        self._is_holding = True
        is_main = threading.current_thread() is threading.main_thread()
        found = {number: signal.getsignal(number) for number in STOP_SIGNALS if is_main}
        before = {n: usual for n, usual in found.items() if usual not in (None, signal.SIG_IGN)}

        def stop(number: int, frame: Any) -> None:
            if callable(usual := before[signal.Signals(number)]):
                with suppress(KeyboardInterrupt):
                    usual(number, frame)  # or interrupts.py would take it as unheard, and leave
            self.signal = number
            signal.signal(number, usual)

        for number, usual in before.items():
            signal.signal(number, stop)
            self.callback(signal.signal, number, usual)
