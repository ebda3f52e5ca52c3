"""Frames of a batch, without the cost of general slicing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.copying import copy_into
from glimt.runtime.interchange import View


def frames_of(view: View, first: int, count: int) -> View:
    return view if count == len(view) else view[first : first + count]


def stacked(call: Call, views: Sequence[View]) -> View:
    """Frames of one shape and type as a batch; on the call's device, unless all are on the host."""
    if all(isinstance(view, np.ndarray) for view in views):
        return np.stack(views)
    arrays: list[Any] = [call.input(view) for view in views]
    batch = Array.empty(call.device, (len(arrays), *arrays[0].shape), arrays[0].dtype)
    for index, array in enumerate(arrays):
        copy_into(batch.part(index * array.nbytes, array.shape), array)
    return batch
