"""Launches worked out once, then run on any arrays of the planned shapes."""

from __future__ import annotations

import struct
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glimt.runtime.arena import Arena
from glimt.runtime.array import Array
from glimt.runtime.device import Buffer, Device
from glimt.runtime.kernel import Launch

Scratch = Callable[[tuple[int, ...], DTypeLike], Array]  # gives a temporary array
Planner = Callable[[Array, Array, Scratch], list[Launch]]

_ADDRESS = struct.Struct("Q")
_MOST_KEPT_BYTES = 1 << 28


class Plan:
    """The planner gets stand-ins for the source, the target and its temporaries."""

    def __init__(
        self,
        device: Device,
        planner: Planner,
        shape: tuple[int, ...],
        source_type: np.dtype[Any],
        target_type: np.dtype[Any],
    ) -> None:
        self._device = device
        scratch = Arena(device)
        self._stand_ins = [Buffer(None, 0), Buffer(None, 0), scratch.buffer]
        source = Array(device, self._stand_ins[0], shape, source_type)
        target = Array(device, self._stand_ins[1], shape, target_type)
        launches = planner(source, target, scratch) if source.size else []
        self._scratch_bytes = scratch.nbytes
        self._steps = [(launch, self._open_slots(launch)) for launch in launches]

    def run(self, source: Array, target: Array) -> None:
        """Both are plain, and do not overlap."""
        device, nbytes = self._device, self._scratch_bytes
        real = source, target, kept_memory(device, "scratch", nbytes) if nbytes else target
        for launch, slots in self._steps:
            arguments, packed = list(launch.arguments), bytearray(launch.packed)
            for index, position, role, offset, dtype in slots:
                array = real[role]
                if offset or array.dtype is not dtype:
                    array = array.part(offset, (), dtype)
                arguments[index] = array
                _ADDRESS.pack_into(packed, position, array.buffer.address + array.offset)
            Launch(launch.variant, launch.tiles, arguments, bytes(packed)).run()

    def _open_slots(self, launch: Launch) -> list[tuple[int, int, int, int, np.dtype[Any]]]:
        codes = [parameter.struct_code for parameter in launch.variant.parameters]
        return [
            (
                index,
                struct.calcsize("".join(codes[:index]) + "0Q"),
                self._stand_ins.index(array.buffer),
                array.offset,
                array.dtype,
            )
            for index, array in enumerate(launch.arguments)
            if isinstance(array, Array) and array.buffer in self._stand_ins
        ]


class _Kept(threading.local):
    def __init__(self) -> None:
        self.arrays: dict[tuple[Device, int, str], Array] = {}


_kept = _Kept()


def kept_memory(device: Device, purpose: str, nbytes: int) -> Array:
    """Bytes that this thread's next call on the same queue will use again, unless they are many."""
    key = device, device.queue_id(), purpose
    array = _kept.arrays.get(key)
    if array is None or array.shape[0] < nbytes:
        array = Array.empty(device, (nbytes,), np.uint8)
        if nbytes <= _MOST_KEPT_BYTES:
            if len(_kept.arrays) > 32:  # streams come and go
                _kept.arrays.clear()
            _kept.arrays[key] = array
    return array
