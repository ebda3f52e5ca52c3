"""Splitting a batch into runs of consecutive frames that can share their launches."""

import itertools
from collections.abc import Iterator
from typing import Any

from glimt.features.sift.extractor import frames_at_once
from glimt.features.sift.pyramid import Extent
from glimt.features.sift.sources import Frames
from glimt.image.color.gray import gray_layout
from glimt.runtime.call import Call
from glimt.runtime.interchange import View, view_of
from glimt.runtime.layout import ChannelAxis
from glimt.runtime.slices import stacked


def is_list(given: Any) -> bool:
    return isinstance(given, list | tuple)


def runs_of(
    call: Call, images: Any, mask: Any, depth: Any, channel_axis: ChannelAxis, first_octave: int
) -> Iterator[tuple[Frames, Any, Any]]:
    """Frames, with their mask and depth."""
    if not is_list(images):
        view = view_of(images, "images")
        is_gray = view.ndim == 3 and channel_axis == "auto" and view.shape[2] > 4
        layout = gray_layout(view.shape, None if is_gray else channel_axis)
        if view.ndim != 3 + (layout.channel_axis is not None):
            raise ValueError(
                f"images has shape {view.shape}, which is one image; a batch is (N, H, W), "
                "(N, H, W, C) or a list"
            )
        if not (is_list(mask) or is_list(depth)):
            yield Frames(view, layout, 0), mask, depth
            return
        images = list(view)
        channel_axis = None if layout.channel_axis is None else layout.channel_axis - 1

    count = len(images)
    if mask is not None and not is_list(mask) and _is_one_mask(view_of(mask, "mask")):
        mask = [mask] * count
    columns = [_each(images, "images", count), _each(mask, "mask", count)]
    frames = zip(range(count), *columns, _each(depth, "depth", count), strict=True)
    for _, alike in itertools.groupby(frames, _kinds):
        run = list(alike)
        layout = gray_layout(run[0][1].shape, channel_axis)
        if layout.frames != 1:
            raise ValueError(f"images[{run[0][0]}] has shape {run[0][1].shape}, itself a batch")
        step = frames_at_once(call.device, Extent(1, layout.height, layout.width, first_octave, 0))
        for start in range(0, len(run), step):
            numbers, *parts = zip(*run[start : start + step], strict=True)
            masks, depths = (None if p[0] is None else stacked(call, p) for p in parts[1:])
            some = layout._replace(frames=len(numbers))
            yield Frames(stacked(call, parts[0]), some, numbers[0]), masks, depths


def _is_one_mask(view: View) -> bool:
    return view.ndim == 2 or view.shape[2:] == (1,)


def _each(given: Any, name: str, count: int) -> list[Any]:
    if given is None:
        return [None] * count
    items = given if is_list(given) else view_of(given, name)
    if not getattr(items, "ndim", 1) or len(items) != count:
        raise ValueError(f"{name} must hold one for each of the {count} images")
    return [view_of(item, f"{name}[{index}]") for index, item in enumerate(items)]


def _kinds(frame: tuple[int, View, View | None, View | None]) -> list[Any]:
    return [view if view is None else (view.shape, view.dtype) for view in frame[1:]]
