"""Threads that help the calling one."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_background(tasks: Iterable[Callable[[], R]], threads: int) -> list[Future[R]]:
    """Start the tasks. The caller does any that this leaves out, or whose future it can cancel."""
    started: list[Future[R]] = []
    with suppress(RuntimeError):  # once the main thread ends, a pool takes no more work
        started += map(_pool(os.getpid(), threads).submit, tasks)
    return started


@contextmanager
def meanwhile(task: Callable[[], R]) -> Iterator[Callable[[], R]]:
    """Runs the task on another thread, beside the block. Gives a function that returns its result.

    A task that has not begun by then runs in that function, or is dropped if the block ends first.
    The block waits for one that has begun. Only that function raises the task's error.
    """
    started = in_background([task], 1)

    def is_under_way() -> bool:
        return bool(started) and not started[0].cancel()

    try:
        yield lambda: started[0].result() if is_under_way() else task()
    finally:
        if is_under_way():
            started[0].exception()  # waits


@functools.cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads, thread_name_prefix="glimt")
