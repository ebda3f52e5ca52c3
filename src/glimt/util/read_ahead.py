"""Read-ahead: other threads make the next items while the caller works on this one."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from itertools import count
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_order(
    submit: Callable[..., Any], task: Callable[[T], R], items: Iterable[T], ahead: int
) -> Generator[R, None, None]:
    """Each item's result, by way of an executor's `submit`, with at most `ahead` more under way.

    A task's error is raised in its turn, after the results before it.
    """
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(submit(task, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def read_ahead(
    task: Callable[[T], R], items: Iterable[T], threads: int, ahead: int | None = None
) -> Generator[R, None, None]:
    """`in_order` on threads of its own, which have ended once the generator is closed."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads, thread_name_prefix="glimt-read") as pool:
        yield from in_order(pool.submit, task, items, 2 * threads if ahead is None else ahead)


def prefetched(items: Generator[T, None, None], ahead: int) -> Generator[T, None, None]:
    """The items, none of which is None, from a generator that one other thread drives."""
    made = read_ahead(lambda _: next(items, None), count(), 1, ahead)
    with closing(items), closing(made):
        while (item := next(made)) is not None:
            yield item
