"""Threads that help the calling one."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_background(tasks: Iterable[Callable[[], None]], threads: int) -> list[Future[None]]:
    """Start the tasks. The caller does any that this leaves out, or whose future it can cancel."""
    started: list[Future[None]] = []
    with suppress(RuntimeError):  # once the main thread ends, a pool takes no more work
        started += map(_pool(os.getpid(), threads).submit, tasks)
    return started


@functools.cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads, thread_name_prefix="glimt")
