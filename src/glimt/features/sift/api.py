"""`glimt.SIFT`: the scale-invariant feature transform (Lowe 2004), with OpenCV's constants."""

import dataclasses
import functools
import os
import threading
import warnings
from contextlib import AbstractContextManager
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from glimt.features.sift import own_keypoints
from glimt.features.sift.batches import is_list, runs_of
from glimt.features.sift.block import no_features
from glimt.features.sift.budget import TABLE_BYTES, budget_for
from glimt.features.sift.extractor import Extractor
from glimt.features.sift.gate import Gate
from glimt.features.sift.pyramid import Extent
from glimt.features.sift.results import Features
from glimt.features.sift.scale_space import ScaleSpace
from glimt.features.sift.settings import Keep, Normalization, Origin, Settings
from glimt.features.sift.sources import Frames, Levels, Source
from glimt.image.color.gray import gray_layout
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.runtime.errors import AllocationLimitError
from glimt.runtime.interchange import uploaded, view_of
from glimt.runtime.layout import ChannelAxis
from glimt.util import arguments
from glimt.util.public import public

DEPTH_RANGE = 0.1, 4.0


@public
class SIFT:
    """Lowe's scale-invariant features. With the defaults they agree with OpenCV's.

    Call the object on each frame, of any size: it keeps the memory of the largest. Threads that
    share one take turns.

    Parameters
    ----------
    max_features : int, optional
        Keep only so many.
    keep : {"strongest", "coarse", "fine"}
        Which come first, and so survive `max_features`: by response, or the largest or the smallest
        scale.
    first_octave : int
        From -3 upward. -1 doubles the image first, which finds finer and far more features for four
        times the work; 1 halves it.
    octaves : int, optional
        The most octaves, counted from the first. By default, all that the image has room for.
    layers : int
        Scales searched in each octave, from 1 to 8.
    sigma : float
        The blur of each octave's first level, from 0.5 to 4.5.
    contrast_threshold : float
        Drops weak features: `response` times `layers` must reach it.
    edge_threshold : float
        Drops features on edges: the largest ratio of the two principal curvatures.
    max_orientations : int, optional
        The most features at one point, strongest direction first.
    upright : bool
        Give each point the one angle 0. It matches better if the camera does not roll.
    normalization : {"l2", "root"}
        ``"root"`` gives RootSIFT, as COLMAP uses; it usually matches better.
    origin : {"center", "corner"}
        Puts the first pixel's centre at (0, 0), or at (0.5, 0.5) as COLMAP does.
    dtype : uint8 or float32
        The descriptors'. Floats have length 1; bytes are 512 times those, rounded and saturated.
    max_size : int, optional
        The longest side of the first octave, in pixels: by default twice the image's.
    memory_limit : int, optional
        The most bytes that this object may keep on the device. Inputs and results are extra.
    too_large : {"refuse", "skip"}
        Past either limit, raise a ValueError that gives the bytes needed, or leave out the finest
        octaves and count them in `Features.skipped_octaves`.
    device : Device or str, optional
        By default each image's, else ``GLIMT_DEVICE``, else the best one found.

    Examples
    --------
    >>> y, x = np.mgrid[:64, :64]
    >>> blob = np.exp(-((x - 40) ** 2 + (y - 20) ** 2) / 32)
    >>> glimt.SIFT(max_features=1)(blob).xy.round()
    array([[40., 20.]], dtype=float32)
    """

    def __init__(
        self,
        *,
        max_features: int | None = None,
        keep: Keep = "strongest",
        first_octave: int = -1,
        octaves: int | None = None,
        layers: int = 3,
        sigma: float = 1.6,
        contrast_threshold: float = 0.04,
        edge_threshold: float = 10,
        max_orientations: int | None = None,
        upright: bool = False,
        normalization: Normalization = "l2",
        origin: Origin = "center",
        dtype: DTypeLike = np.uint8,
        max_size: int | None = None,
        memory_limit: float | None = None,
        too_large: Literal["refuse", "skip"] = "refuse",
        device: Device | str | None = None,
    ) -> None:
        self._settings = Settings(
            max_features=max_features,
            keep=keep,
            first_octave=first_octave,
            octaves=octaves,
            layers=layers,
            sigma=sigma,
            contrast_threshold=contrast_threshold,
            edge_threshold=edge_threshold,
            max_orientations=max_orientations,
            upright=upright,
            normalization=normalization,
            origin=origin,
            dtype=dtype,
            max_size=max_size,
            memory_limit=memory_limit,
            too_large=too_large,
        )
        self._device = None if device is None else get_device(device)
        self._start_afresh()

    def __call__(
        self,
        image: Any,
        *,
        mask: Any = None,
        depth: Any = None,
        depth_scale: float | None = None,
        depth_range: tuple[float, float] = DEPTH_RANGE,
        timings: bool = False,
        channel_axis: ChannelAxis = "auto",
        stream: object = None,
    ) -> Features:
        """Find and describe the features of one image.

        Parameters
        ----------
        image : (H, W) or (H, W, C) array, or ScaleSpace
            uint8, uint16 (0 to 65535) or float (0 to 1). Colour goes through `to_gray`.
        mask : (H, W) array, optional
            Keeps the features whose nearest pixel is not 0 here. It applies before `max_features`.
        depth : (h, w) array, optional
            The same view as the image, at any resolution. Keeps the features whose nearest pixel
            here is within `depth_range`, before `max_features`. 0, NaN, infinity and uint16's 65535
            are no reading.
        depth_scale : float, optional
            Metres per unit of `depth`. Integer depth needs it; floats are metres by default.
        depth_range : (nearest, farthest)
            In metres, both included.
        timings : bool
            Fill in `Features.timings`. Waiting after each stage makes the call slower.
        channel_axis, stream : optional
            As in `correlate`.
        """
        gate = mask, depth, depth_scale, depth_range
        return self._features(image, gate, True, timings, channel_axis, stream)

    def detect(
        self,
        image: Any,
        *,
        mask: Any = None,
        depth: Any = None,
        depth_scale: float | None = None,
        depth_range: tuple[float, float] = DEPTH_RANGE,
        timings: bool = False,
        channel_axis: ChannelAxis = "auto",
        stream: object = None,
    ) -> Features:
        """As calling the object, but the `descriptors` are None."""
        gate = mask, depth, depth_scale, depth_range
        return self._features(image, gate, False, timings, channel_axis, stream)

    def batch(
        self,
        images: Any,
        *,
        mask: Any = None,
        depth: Any = None,
        depth_scale: float | None = None,
        depth_range: tuple[float, float] = DEPTH_RANGE,
        timings: bool = False,
        channel_axis: ChannelAxis = "auto",
        stream: object = None,
    ) -> list[Features]:
        """What calling the object on each frame gives, with small frames sharing each launch.

        Parameters
        ----------
        images : (N, H, W) or (N, H, W, C) array, or a list of images of any sizes
        mask : optional
            One (H, W) array for all frames, or an array or a list with one for each.
        depth : optional
            An array or a list with one for each frame.
        depth_scale, depth_range, timings, channel_axis, stream : optional
            As in calling the object. Frames that ran together share their time evenly.

        Examples
        --------
        >>> [len(f) for f in glimt.SIFT().batch(np.zeros((3, 48, 64), np.uint8))]
        [0, 0, 0]
        """
        inputs = (
            x for given in (images, mask, depth) for x in (given if is_list(given) else [given])
        )
        results: list[Features] = []
        with Call(self._device, stream, *inputs) as call, self._turn():
            first_octave = self._settings.first_octave
            for frames, *both in runs_of(call, images, mask, depth, channel_axis, first_octave):
                gate = Gate(frames.size, frames.count, both[0], both[1], depth_scale, depth_range)
                results += self._extract(call, frames, gate, describes=True, timed=timings)
        return results

    def describe(
        self,
        image: Any,
        keypoints: Any = None,
        *,
        rectangles: Any = None,
        channel_axis: ChannelAxis = "auto",
        stream: object = None,
    ) -> Features:
        """Describe given keypoints, row for row: none is dropped, moved or added.

        Parameters
        ----------
        image : array or ScaleSpace
            As in calling the object.
        keypoints : Features, (N, 4) or (N, 3) array
            Rows of x, y, scale and angle. Without angles, each gets its strongest direction, or 0
            if `upright`.
        rectangles : (N, 4) array
            In place of keypoints: left, top, right and bottom. The descriptor's 4 x 4 cells tile
            each, upright, as if it were stretched to a square.
        channel_axis, stream : optional
            As in `correlate`.

        Examples
        --------
        >>> ramp = np.tile(np.arange(64, dtype=np.uint8)[:, None], 64)  # brighter downwards
        >>> np.degrees(glimt.SIFT().describe(ramp, [[30, 30, 2.0]]).angle).round()
        array([90.], dtype=float32)
        """
        given = keypoints if isinstance(keypoints, Features) else None
        origin = self._settings.origin if given is None else given.origin
        normalization = self._settings.normalization
        inputs = _pixels_of(image), keypoints if given is None else given.xy, rectangles
        with Call(self._device, stream, *inputs) as call, self._turn():
            columns = own_keypoints.columns_of(keypoints, rectangles)
            source, count = self._source(image, channel_axis), len(columns["xy"])
            if given is not None and self._settings.too_large == "skip" and not source.is_blurred:
                source.skipped_octaves = given.skipped_octaves  # as many as detection skipped
            workspace = self._extractor_on(call.device).blurred(call, source)
            if workspace is None:
                if count:
                    raise ValueError(f"an image of size {source.size} is too small to describe")
                empty = no_features(call, self._settings.dtype, "depth" in columns)
                return Features(**empty, normalization=normalization, found=0, origin=origin)
            columns, descriptors = own_keypoints.described(workspace, columns, origin)
            place = np.asarray if call.returns_numpy else functools.partial(uploaded, call.device)
            fields: dict[str, Any] = {name: place(values) for name, values in columns.items()}
            return Features(
                **fields,
                descriptors=call.result(descriptors),
                normalization=normalization,
                found=count if given is None else given.found,
                origin=origin,
                skipped_octaves=workspace.pyramid.extent.first_octave - self._settings.first_octave,
            )

    def scale_space(
        self, image: Any, *, channel_axis: ChannelAxis = "auto", stream: object = None
    ) -> ScaleSpace:
        """A copy of every level: to look at, save, or give to the other methods as the image."""
        with Call(self._device, stream, _pixels_of(image)) as call, self._turn():
            source, first = self._source(image, channel_axis), self._settings.first_octave
            workspace = self._extractor_on(call.device).blurred(call, source)
            gaussians, skipped = [], 0
            if workspace is not None:
                pyramid = workspace.pyramid
                skipped = pyramid.extent.first_octave - first
                for index in range(pyramid.extent.octaves):
                    gaussians.append(call.result(pyramid.copy_of_levels(index)))
            return ScaleSpace(
                gaussians=tuple(gaussians),
                size=source.size,
                first_octave=first + skipped,
                sigma=self._settings.sigma,
                skipped_octaves=skipped,
            )

    def bytes_needed(self, size: tuple[int, int]) -> int:
        """The `memory_limit` that a (height, width) frame needs, with a usual number of extrema.

        Examples
        --------
        >>> glimt.SIFT().bytes_needed((1080, 1920)) // (1080 * 1920)
        138
        """
        height, width = (arguments.integer("size", n, 0) for n in arguments.pair("size", size))
        extent = Extent.of_frame(height, width, self._settings.first_octave, self._settings.octaves)
        return TABLE_BYTES + (extent.octaves and budget_for(extent, self._settings).nbytes)

    @property
    def nbytes(self) -> int:
        """The device memory that this object keeps now."""
        return 0 if self._extractor is None else self._extractor.nbytes

    def _features(
        self,
        image: Any,
        gating: tuple[Any, Any, Any, Any],
        describes: bool,
        timed: bool,
        channel_axis: ChannelAxis,
        stream: object,
    ) -> Features:
        with Call(self._device, stream, _pixels_of(image), *gating[:2]) as call, self._turn():
            extractor, kind, started = self._extractor_on(call.device), None, None
            if type(image) is Array and image.device is call.device and image.is_plain:
                kind = image.shape, image.dtype, channel_axis
                started = None if timed else extractor.start_like_last(image, kind)
            source = self._source(image, channel_axis)
            if kind and isinstance(source, Frames):
                extractor.remember(kind, source)
            gate = Gate(source.size, None, *gating)
            how = {"describes": describes, "timed": timed, "started": started}
            return self._extract(call, source, gate, **how)[0]

    def _extract(self, call: Call, source: Source, gate: Gate, **how: Any) -> list[Features]:
        try:
            return self._extractor_on(call.device).features(call, source, gate, **how)
        except AllocationLimitError:
            if not call.returns_numpy:
                raise
        warnings.warn(
            f"SIFT runs on cpu for an image this large, since {call.device} allocates at most "
            f"{call.device.traits.largest_allocation:,} bytes in one piece",
            stacklevel=2,
        )
        with Call("cpu", None) as instead:
            return Extractor(instead.device, self._settings).features(instead, source, gate, **how)

    def _source(self, image: Any, channel_axis: ChannelAxis) -> Source:
        if isinstance(image, ScaleSpace):
            return Levels(image, self._settings)
        view = view_of(image, "image")
        layout = gray_layout(view.shape, channel_axis)
        if layout.frames != 1:
            raise ValueError(
                f"image has shape {view.shape}, a batch; pass one image at a time, or use .batch"
            )
        return Frames(view, layout)

    def _start_afresh(self) -> None:
        self._extractor: Extractor | None = None
        self._lock = threading.Lock()
        self._process = os.getpid()

    def _turn(self) -> AbstractContextManager[Any]:
        if self._process != os.getpid():  # another thread may have held the lock at the fork
            self._start_afresh()
        return self._lock

    def _extractor_on(self, device: Device) -> Extractor:
        if self._extractor is None or self._extractor.device is not device:
            self._extractor = Extractor(device, self._settings)
        return self._extractor

    def _options(self) -> dict[str, Any]:
        return {**dataclasses.asdict(self._settings), "device": self._device and str(self._device)}

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(SIFT, **self._options()), ()

    def __repr__(self) -> str:
        usual = SIFT()._options()
        changed = (f"{k}={v!r}" for k, v in self._options().items() if v != usual[k])
        return f"glimt.SIFT({', '.join(changed)})"


def _pixels_of(image: Any) -> Any:
    """What says on which device the input lies."""
    return next(iter(image.gaussians), None) if isinstance(image, ScaleSpace) else image
