"""What the device keeps of recent frames and keyframes: one row of words each, in a slot."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.geometry.camera import camera_record
from glimt.geometry.poses import Floats
from glimt.pipelines.tracking.places.signatures import SIGNATURE_WORDS, Places
from glimt.pipelines.tracking.sensor.rig import Rig
from glimt.pipelines.tracking.sensor.self_calibration import corrected_readings
from glimt.pipelines.tracking.settings import Settings
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.kernel import Kernel, ceil_div, round_up
from glimt.runtime.source import struct_type
from glimt.spatial.cloud import Cloud

_LAYOUT = struct_type("pipelines/tracking/views/view.h", "Layout")
_FEATURE_FIELDS, _CELL_FIELDS = 4, 8  # as in view.h
_CELLS = 4800
_SAMPLES = 40_000
DESCRIPTOR_BYTES = 128  # every part of a view starts at a multiple of it
_COPY = Kernel(
    "pipelines/tracking/views/copy_views.c",
    "copy_views",
    gpu={"TEAM_X": 256, "TILE": 1024},
    cpu={"TILE": 1 << 18},
)


def copy_words(copies: list[tuple[Array, Array]]) -> None:
    """Fills each (source, target)'s target from the start of its source. They are 1-D float32."""
    for index in range(0, len(copies), 2):
        two = copies[index : index + 2]
        (a, to_a), (b, to_b) = two[0], two[-1]
        kernel, counts = _COPY.on(a.device), (to_a.shape[0], to_b.shape[0])
        tiles = ceil_div(max(counts), kernel["TILE"]), len(two)
        kernel(tiles, a, to_a, counts[0], b, to_b, counts[1]).run()


class Views:
    """Serves frames of one size. Use it inside the device's scope."""

    def __init__(self, device: Device, settings: Settings, rig: Rig) -> None:
        self.device, self._camera, self._size = device, rig.depth_camera, rig.depth_size
        self.noise = settings.depth_noise
        self.capacity = round_up(settings.max_features, 16)
        pixels = math.prod(rig.depth_size)
        cell = max(math.sqrt(pixels / _CELLS), 2)
        self.grid = tuple(max(round(length / cell), 1) for length in reversed(rig.depth_size))
        self.stride = math.ceil(math.sqrt(pixels / _SAMPLES))
        self.sample_spacing = self.stride / rig.depth_camera.fx  # an angle
        sampled = tuple(ceil_div(length, self.stride) for length in rig.depth_size)
        kinds = {
            "descriptors": ((self.capacity, DESCRIPTOR_BYTES), np.uint8),
            "features": ((self.capacity, _FEATURE_FIELDS), np.float32),
            "cells": ((math.prod(self.grid), _CELL_FIELDS), np.float32),
            "signature": ((SIGNATURE_WORDS,), np.uint32),
            "samples": ((*sampled, 2), np.uint32),
        }
        self._parts, end = {}, 0
        for name, (shape, element) in kinds.items():
            self._parts[name] = end, shape, np.dtype(element)
            end += round_up(math.prod(shape) * np.dtype(element).itemsize, DESCRIPTOR_BYTES)
        self.words = end // 4
        self.linked_words = self._parts["signature"][0] // 4  # the start, which links are made from
        self.places = Places(device)
        self.rows: list[Array] = []  # by slot

    @property
    def nbytes(self) -> int:
        return len(self.rows) * 4 * (self.words + SIGNATURE_WORDS)

    def layout(self) -> NDArray[np.void]:
        """As in view.h, for rows of `linked_words`."""
        camera = camera_record(self._camera, np.float32, self._size)
        starts = (self._parts[name][0] // 4 for name in ("features", "cells"))
        fields = camera, self.linked_words, *starts, self.capacity, *self.grid, self.noise
        return np.array(fields, _LAYOUT)

    def part(self, row: Array, name: str) -> Array:
        return row.part(*self._parts[name])

    def keep(self, slot: int, row: Array) -> None:
        if slot == len(self.rows):
            self.rows.append(Array.empty(self.device, row.shape, row.dtype))
        signature = row.part(self._parts["signature"][0], (SIGNATURE_WORDS,))
        copy_words([(row, self.rows[slot]), (signature, self.places.room_for(slot))])

    def surface(self, slot: int, terms: Floats) -> Cloud:
        """A view's coloured points, in its depth camera's frame. `terms` are the sensor's."""
        words = self.part(self.rows[slot], "samples").numpy()
        depth = words[..., 0].view(np.float32)
        rows, columns = np.nonzero(depth)
        xy = np.stack([columns, rows], axis=1).astype(np.float64) * self.stride
        z = corrected_readings(depth[rows, columns], xy, self._size, terms)
        colors = words[rows, columns, 1:] >> np.array([0, 8, 16], np.uint32)
        return Cloud(self._camera.unproject(xy, z), colors.astype(np.uint8))

    def state(self, slots: list[int]) -> dict[str, NDArray[Any]]:
        """Each part of these views, on the host."""
        state = {n: np.empty((len(slots), *kind[1]), kind[2]) for n, kind in self._parts.items()}
        for name, stacked in state.items():
            for values, slot in zip(stacked, slots, strict=True):
                self.device.download(values, self.part(self.rows[slot], name))
        return state

    def restore(self, state: Mapping[str, NDArray[Any]], count: int) -> None:
        """Fills the first `count` slots."""
        for name, (_, shape, dtype) in self._parts.items():
            if (state[name].shape, state[name].dtype) != ((count, *shape), dtype):
                raise ValueError(f"its {name} have the wrong shape or type")
        row = Array.from_host(self.device, np.zeros(self.words, np.float32))
        for slot in range(count):
            for name in self._parts:
                self.device.upload(self.part(row, name), np.ascontiguousarray(state[name][slot]))
            self.keep(slot, row)
