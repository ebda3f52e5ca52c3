"""Progress through a job's tasks, one after another, with the time that each has left."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from glimt.cli.output import note

_SECONDS_A_LINE = 10


class _Estimate:
    """From the pace since the task's first step, which may have had kernels to compile."""

    def __init__(self) -> None:
        self._task, self._initial = "", 0
        self._first_step: tuple[float, int] | None = None

    def text(self, task: str, done: int, total: int | None) -> str:
        now = time.monotonic()
        if task != self._task or done < self._initial:
            self._task, self._initial, self._first_step = task, done, None
        if self._first_step is None and done > self._initial:
            self._first_step = now, done
        if total is None:
            return f"{done:,}" if done else ""
        counts = f"{done:,} of {total:,}"
        if self._first_step is None or not self._first_step[1] < done < total:
            return counts
        seconds, steps = now - self._first_step[0], done - self._first_step[1]
        if seconds < 1:  # results come in bursts
            return counts
        return f"{counts}, {timedelta(seconds=round(seconds / steps * (total - done)))} left"


@contextmanager
def tasks_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on a terminal; in a log, a line now and then."""
    from rich.console import Console

    console, estimate = Console(stderr=True), _Estimate()
    if console.is_terminal:
        from rich.progress import BarColumn, Progress

        columns = "{task.description}", BarColumn(), "{task.fields[text]}"
        with Progress(*columns, console=console, transient=True) as bar:
            row = bar.add_task("Starting", total=None, text="")

            def draw(task: str, done: int, total: int | None) -> None:
                text = estimate.text(task, done, total)
                bar.update(row, description=task, completed=done, total=total, text=text)

            yield draw
        return

    last = time.monotonic()

    def log(task: str, done: int, total: int | None) -> None:
        nonlocal last
        text = estimate.text(task, done, total)
        if time.monotonic() - last >= _SECONDS_A_LINE:
            last = time.monotonic()
            note(f"{task}: {text}" if text else task)

    yield log
