"""`histogram`."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.image.contrast.counting import MOST_BINS, counting, levels_of, require_countable
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.interchange import view_of
from glimt.runtime.kernel import Kernel, Launch, constant
from glimt.runtime.layout import PIXEL_TYPES, ChannelAxis, Layout
from glimt.runtime.operation import Operation, apply
from glimt.runtime.plan import Scratch
from glimt.runtime.signatures import like_input
from glimt.util import arguments

_COLLECT = Kernel("image/contrast/collect_bins.c", "collect_bins", gpu={"TEAM_X": 256})


@like_input
def histogram(
    image: Any,
    bins: int = 256,
    *,
    range: tuple[float, float] | None = None,
    channel_axis: ChannelAxis = "auto",
    out: Any = None,
    device: Device | str | None = None,
    stream: object = None,
) -> Any:
    """Count each channel's values in equal bins, exactly as ``numpy.histogram`` does.

    The other arguments are those of `correlate`.

    Parameters
    ----------
    bins : int
        Up to 65,536.
    range : (low, high), optional
        The outer edges; the last bin includes `high`. Values outside, and NaN, are not counted.
        By default an integer type's whole range, such as (0, 256), and (0, 1) for floats.

    Returns
    -------
    int64 array
        The image's shape without its rows and columns, then `bins`: (bins,), (C, bins) or
        (N, C, bins).

    Examples
    --------
    >>> glimt.histogram(np.array([[0, 10, 200], [70, 90, 255]], np.uint8), 4).tolist()
    [2, 2, 0, 2]
    """
    bins, arrays = arguments.integer("bins", bins, 1, MOST_BINS), None
    if range is not None:
        dtype = arguments.element_type("image", view_of(image, "image").dtype, PIXEL_TYPES)
        arrays = {"edges": _edges(dtype, bins, *_checked_range(range))}
    return apply(_histogram, (bins,), image, None, channel_axis, out, device, stream, None, arrays)


def _checked_range(given: Any) -> tuple[float, float]:
    if np.shape(given) != (2,):
        raise ValueError(f"range={given!r} must be (low, high)")
    low, high = (arguments.number("range", end, -1e38, 1e38) for end in given)
    if low >= high:
        raise ValueError(f"range={given!r} must be (low, high), with low under high")
    return low, high


@functools.lru_cache(maxsize=16)
def _edges(dtype: np.dtype[Any], bins: int, low: float, high: float) -> NDArray[np.float32]:
    """Each bin's least value of this type, and then the least that is too large for the last."""
    edges = np.linspace(low, high, bins + 1)
    if dtype.kind == "f":
        edges[-1] = np.nextafter(np.float32(high), np.float32(np.inf))
    else:
        whole = np.append(np.ceil(edges[:-1]), np.floor(high) + 1)
        edges = np.clip(whole, np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
    return edges.astype(np.float32)


def _histogram(bins: int) -> Operation:
    def result_shape(shape: tuple[int, ...], layout: Layout) -> tuple[int, ...]:
        require_countable(layout)
        channels = () if layout.channel_axis is None else (layout.channels,)
        return *shape[: len(shape) - 2 - len(channels)], *channels, bins

    return Operation(
        _launches, None, result_type=np.int64, converts=False, result_shape=result_shape, cost=0.4
    )


def _launches(source: Array, target: Array, scratch: Scratch) -> list[Launch]:
    device, dtype, bins = source.device, source.dtype, target.shape[-1]
    low, high = (0, 1) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
    edges = constant(device, _edges(dtype, bins, low, high))
    # Counting every level is quickest, wherever a team has room for them all.
    by_levels = dtype == np.uint8 or (dtype.kind != "f" and device.traits.kind == "cpu")
    launches, counts = counting(source, scratch, edges=None if by_levels else edges)
    levels = levels_of(dtype) if by_levels else 0
    collect = _COLLECT.on(device)((target.size // bins,), counts, edges, target, bins, levels, low)
    return [*launches, collect]
