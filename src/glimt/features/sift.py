"""`glimt.SIFT`."""

import dataclasses
import functools
import os
import threading
from typing import Any

import numpy as np

from glimt.color.gray import gray_launch, gray_layout
from glimt.features.results import FeatureBlock, Features
from glimt.features.scale_space import GAINS, plan_octaves
from glimt.features.settings import Settings
from glimt.features.workspace import Workspace
from glimt.primitives import arguments
from glimt.primitives.layout import ChannelAxis, Layout
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.runtime.interchange import View, view_of

_MASK_TYPES = (np.dtype(bool), np.dtype(np.uint8))


class SIFT:
    """Lowe's scale-invariant features. With the defaults they agree with OpenCV's.

    Call the object on each frame: it keeps its buffers for as long as the size stays the same.
    Threads that share one take turns.

    Parameters
    ----------
    max_features : int, optional
        Keep only so many, the strongest.
    first_octave : {-1, 0}
        -1 doubles the image first, which finds finer and far more features for four times the work.
    layers : int
        Scales searched in each octave, from 1 to 8.
    sigma : float
        The blur of each octave's first level, from 0.5 to 4.5.
    contrast_threshold : float
        Drops weak features: `response` times `layers` must reach it.
    edge_threshold : float
        Drops features on edges: the largest ratio of the two principal curvatures.
    normalization : {"l2", "root"}
        ``"root"`` gives RootSIFT, as COLMAP uses; it usually matches better.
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
        first_octave: int = -1,
        layers: int = 3,
        sigma: float = 1.6,
        contrast_threshold: float = 0.04,
        edge_threshold: float = 10,
        normalization: str = "l2",
        device: Device | str | None = None,
    ) -> None:
        self._settings = Settings(
            max_features=max_features,
            first_octave=first_octave,
            layers=layers,
            sigma=sigma,
            contrast_threshold=contrast_threshold,
            edge_threshold=edge_threshold,
            normalization=normalization,
        )
        self._device = None if device is None else get_device(device)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._workspace: Workspace | None = None
        self._lock = threading.Lock()
        self._process = os.getpid()

    def __call__(
        self,
        image: Any,
        *,
        mask: Any = None,
        channel_axis: ChannelAxis = "auto",
        stream: object = None,
    ) -> Features:
        """Find and describe the features of one image.

        Parameters
        ----------
        image : (H, W) or (H, W, C) array
            uint8, uint16 (0 to 65535) or float (0 to 1). Colour goes through `to_gray`.
        mask : (H, W) array, optional
            Keeps the features whose nearest pixel is not 0 here. It applies before `max_features`.
        channel_axis, stream : optional
            As in `correlate`.
        """
        with Call(self._device, stream, image, mask) as call:
            view = view_of(image, "image")
            if not _is_host_float(view):
                arguments.element_type("image", view.dtype, GAINS)
            layout = gray_layout(view.shape, channel_axis)
            if layout.frames != 1:
                raise ValueError(f"image has shape {view.shape}, a batch; pass one image at a time")
            size = layout.height, layout.width
            mask_view = None if mask is None else _mask(view_of(mask, "mask"), size)
            if self._process != os.getpid():  # another thread may have held the lock at the fork
                self._start_afresh()
            with self._lock:
                workspace = self._workspace_for(call.device, *size)
                if workspace is None:
                    return FeatureBlock(call.device, 0).features(call, 0, 0)
                gray = _gray(call.input(_pixels(view)), layout)
                allowed = (
                    None if mask_view is None else call.input(mask_view).part(0, size, np.uint8)
                )
                return workspace.extract(call, gray, allowed)

    def _workspace_for(self, device: Device, height: int, width: int) -> Workspace | None:
        """None if the image is too small to have features."""
        if self._workspace is None or self._workspace.serves != (device, height, width):
            if not plan_octaves(height, width, self._settings)[0]:
                return None
            self._workspace = None  # frees its memory for the next
            self._workspace = Workspace(device, height, width, self._settings)
        return self._workspace

    def _options(self) -> dict[str, Any]:
        return {**dataclasses.asdict(self._settings), "device": self._device and str(self._device)}

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(SIFT, **self._options()), ()

    def __repr__(self) -> str:
        return f"glimt.SIFT({', '.join(f'{k}={v!r}' for k, v in self._options().items())})"


def _pixels(view: View) -> View:
    """Any float type will do on the host, since the scale space is float32 in any case."""
    return np.asarray(view, np.float32) if _is_host_float(view) else view


def _is_host_float(view: View) -> bool:
    return isinstance(view, np.ndarray) and view.dtype.kind == "f"


def _mask(view: View, size: tuple[int, int]) -> View:
    if view.shape not in (size, (*size, 1)):
        raise ValueError(f"mask has shape {view.shape}; it must have the image's, {size}")
    if isinstance(view, np.ndarray) and view.dtype not in _MASK_TYPES:
        return np.asarray(view != 0)
    arguments.element_type("mask", view.dtype, _MASK_TYPES)
    return view


def _gray(pixels: Array, layout: Layout) -> Array:
    size = layout.height, layout.width
    if layout.channels == 1:
        return pixels.part(0, size)
    gray = Array.empty(pixels.device, size, pixels.dtype)
    gray_launch(pixels, gray, layout).run()
    return gray
