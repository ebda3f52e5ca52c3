"""From a frame's two images to its view: clean depth, features, cells, samples and a signature.

The images are copied to fixed places, so the launches are recorded once, and nothing here waits
for the device.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from glimt.features.sift.api import SIFT
from glimt.features.sift.detection import COUNTERS, FEATURES
from glimt.features.sift.pyramid import GAINS
from glimt.features.sift.resident import ResidentSIFT
from glimt.pipelines.tracking.places.signatures import signing
from glimt.pipelines.tracking.sensor.rig import Rig, Size
from glimt.pipelines.tracking.settings import Settings
from glimt.pipelines.tracking.views.store import Views
from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into
from glimt.runtime.interchange import View, plain_host
from glimt.runtime.kernel import Kernel, Launch, ceil_div, record

_PER_PIXEL = {"gpu": {"TEAM_X": 64, "TEAM_Y": 4, "TILE_W": 64}, "cpu": {"TILE_W": 4096}}
_CLEAN = Kernel("pipelines/tracking/views/clean_depth.c", "clean_depth", **_PER_PIXEL)
_REGISTER = Kernel("pipelines/tracking/views/register_depth.c", "register_depth", **_PER_PIXEL)
_FEATURES = Kernel(
    "pipelines/tracking/views/keep_features.c",
    "keep_features",
    gpu={"TEAM_X": 128, "TILE": 16},
    cpu={"TILE": 16384},
)
_SURFACE = Kernel(
    "pipelines/tracking/views/keep_surface.c",
    "keep_surface",
    gpu={"TEAM_X": 64, "TILE": 64},
    cpu={"TILE": 512},
)
_CONTRAST = 0.015  # low, for bare walls and blur; max_features bounds the work in rich views
_PIXELS_PER_EXTREMUM = 40  # of the finest octave; at that contrast, few frames have more extrema
_MOST_PIXELS_TO_DOUBLE = 1 << 20  # a larger image has the detail of a doubled 640x480 one as it is
# Depth that changes by more than this share within 3 x 3 pixels is an edge. With large pixels a
# slanted wall does so too, so the limit also allows for a slope of 6.
_EDGE, _STEEPEST_SLOPE = 0.04, 6
Kind = tuple[tuple[int, ...], np.dtype[Any]]


def kind_of(image: View) -> Kind:
    return image.shape, image.dtype.newbyteorder("=")


def _put(target: Array, image: View) -> None:
    if isinstance(image, Array) and image.device is target.device:
        copy_into(target, image)
    else:
        target.device.upload(target, plain_host(image), wait=False)


class Intake:
    """For images of one shape and type. It makes the view in `row`, and its count in `count`."""

    def __init__(
        self, views: Views, settings: Settings, kinds: tuple[Kind, Kind], row: Array, count: Array
    ) -> None:
        device, self.kinds = views.device, kinds
        self._views, self._settings, self._row, self._count = views, settings, row, count
        self.color, self.depth = (Array.empty(device, *kind) for kind in kinds)
        self.metres = Array.empty(device, kinds[1][0][:2], np.float32)
        pixels = math.prod(kinds[0][0][:2])
        doubles = pixels <= _MOST_PIXELS_TO_DOUBLE
        sift = SIFT(
            first_octave=-1 if doubles else 0,
            max_features=settings.max_features,
            contrast_threshold=_CONTRAST,
            normalization="root",
        )
        self._sift = ResidentSIFT(sift, self.color, pixels * 4**doubles // _PIXELS_PER_EXTREMUM)
        self._status = device.pinned_bytes(4 * COUNTERS).view(np.int32)
        self._searching: Callable[[], None] | None = None
        self._signing: Callable[[], None] | None = None
        self._finishing: dict[Any, Callable[[], None]] = {}  # by the rig's alignment

    def take(self, color: View, depth: View) -> None:
        """The queue must be waited for before the caller has the images back."""
        _put(self.color, color)
        self.start()
        _put(self.depth, depth)

    def start(self) -> None:
        """The work that needs only the colour, so that the depth can be copied meanwhile."""
        if self._searching is None:
            self._searching = record(self._views.device, self._sift.searching())
        self._searching()

    def finish(self, rig: Rig) -> None:
        if rig.alignment not in self._finishing:
            # Keep that of the given rig, to which `reset` returns.
            self._finishing = {key: run for key, run in self._finishing.items() if key is None}
            self._finishing[rig.alignment] = record(self._views.device, self._launches(rig))
        self._finishing[rig.alignment]()

    def sign(self) -> None:
        """Makes the signature. The links do not need it, so it may come after them."""
        if self._signing is None:
            views, row = self._views, self._row
            descriptors, signature = views.part(row, "descriptors"), views.part(row, "signature")
            self._signing = record(views.device, signing(descriptors, self._count, signature))
        self._signing()

    def ask_for_count(self) -> None:
        self._views.device.download(self._status, self._sift.status, wait=False)

    def features(self) -> int | None:
        """Their number, once that download has been waited for. None: do the frame again."""
        count = self._sift.count(self._status.tolist())
        if count is None:
            self._searching, self._finishing = None, {}
        return count

    def cleaning(self, rig: Rig) -> Launch:
        return cleaning(self.depth, self.metres, self._settings, rig)

    def _launches(self, rig: Rig) -> list[Launch]:
        views, row, registered = self._views, self._row, self.metres
        launches = [
            self.cleaning(rig),
            keeping_surface(views, row, self.color, self.metres, rig),
        ]
        if not rig.is_registered:
            registered = Array.empty(views.device, _registered_size(rig), np.float32)
            launches.append(registering(self.metres, registered, rig))
        if self._sift.workspace is not None:
            block, found = self._sift.workspace.block, self._sift.status.part(4 * FEATURES, (1,))
            xy, scale, depth = (block.keypoints[name] for name in ("xy", "scale", "depth"))
            features = block.descriptors, xy, scale, depth, found
            launches += self._sift.describing(registered)
            launches.append(keeping_features(views, row, self._count, features, rig))
        return launches


def keeping_surface(views: Views, row: Array, color: Array, metres: Array, rig: Rig) -> Launch:
    cells, samples = views.part(row, "cells"), views.part(row, "samples")
    kernel, channels = _SURFACE.on(views.device, PIXEL=color.dtype), math.prod(color.shape[2:])
    tiles = (ceil_div(len(cells) + samples.size // 2, kernel["TILE"]),)
    options = channels, GAINS[color.dtype], *views.grid, views.stride, views.noise
    return kernel(tiles, color, metres, cells, samples, *options, rig.record())


def keeping_features(
    views: Views, row: Array, count: Array, features: tuple[Array, ...], rig: Rig
) -> Launch:
    """`features` are SIFT's descriptors, xy, scale and depth, and how many it found."""
    kernel, room = _FEATURES.on(views.device), len(features[0])
    given, kept = (
        a.part(0, (len(a), 32), np.uint32) for a in (features[0], views.part(row, "descriptors"))
    )
    arrays = given, *features[1:], kept, views.part(row, "features"), count
    return kernel((ceil_div(room, kernel["TILE"]),), *arrays, room, rig.record())


def cleaning(raw: Array, metres: Array, settings: Settings, rig: Rig) -> Launch:
    """It fills `metres`, with 0 for no reading."""
    kernel, (height, width) = _CLEAN.on(raw.device, DEPTH=raw.dtype), metres.shape
    tiles = ceil_div(width, kernel["TILE_W"]), ceil_div(height, kernel["TEAM_Y"])
    steepest = max(_EDGE, 2 * _STEEPEST_SLOPE / rig.depth_camera.fx)
    limits = settings.depth_scale or 1, *settings.depth_range, steepest
    return kernel(tiles, raw, metres, width, height, *limits)


def registering(metres: Array, registered: Array, rig: Rig) -> Launch:
    """It fills `registered`, of any size, with the depth of the colour camera's view."""
    kernel, (height, width) = _REGISTER.on(metres.device), registered.shape
    tiles = ceil_div(width, kernel["TILE_W"]), ceil_div(height, kernel["TEAM_Y"])
    return kernel(tiles, metres, registered, width, height, rig.record())


def _registered_size(rig: Rig) -> Size:
    """The colour image's shape, with no finer pixels than either camera needs."""
    scale = min(1, rig.depth_camera.fx / rig.color_camera.fx)
    return max(round(scale * rig.size[0]), 1), max(round(scale * rig.size[1]), 1)
