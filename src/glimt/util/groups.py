"""NumPy arrays whose rows fall into groups."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def ranks_in_groups(
    groups: NDArray[Any], scores: NDArray[Any], ties: tuple[NDArray[Any], ...] = ()
) -> NDArray[np.intp]:
    """For each row, how many of its group have a higher score, or the same and come earlier.

    `ties` are keys of `np.lexsort`, which say what is earlier.
    """
    order = np.lexsort((*ties, -scores, groups))
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def order_by_group(groups: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The stable order of group numbers below `count`. NumPy sorts narrow keys in linear time."""
    return np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable")


def rows_of_groups(groups: NDArray[Any], count: int) -> list[NDArray[np.intp]]:
    """The rows of each of so many groups."""
    ends = np.cumsum(np.bincount(groups, minlength=count))
    return np.split(order_by_group(groups, count), ends[:-1])


def rows_of_spans(starts: NDArray[Any], counts: NDArray[Any]) -> NDArray[np.intp]:
    """`range(start, start + count)` for each, one after another."""
    ends = np.cumsum(counts)
    return np.asarray(np.repeat(starts - (ends - counts), counts) + np.arange(counts.sum()))


def spans_of(counts: list[int]) -> NDArray[np.int32]:
    """The start and the count of each of some lists that are laid end to end."""
    return np.column_stack([np.cumsum(counts) - counts, counts]).astype(np.int32)
