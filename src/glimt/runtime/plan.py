"""Launches worked out once, then run on any arrays of the planned shapes."""

from __future__ import annotations

import struct
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from glimt.runtime.arena import Arena
from glimt.runtime.array import Array
from glimt.runtime.base_array import BaseArray
from glimt.runtime.device import Buffer, Device
from glimt.runtime.kernel import Launch

Scratch = Callable[[tuple[int, ...], DTypeLike], Array]  # gives a temporary array
Planner = Callable[[Array, Array, Scratch], list[Launch]]
Parameters = Mapping[str, Any]  # a number, a record or an Array for each kernel parameter named

_ADDRESS = struct.Struct("Q")
_MOST_KEPT_BYTES = 1 << 28


class Plan:
    """The planner gets stand-ins for the source, the target and its temporaries.

    For a kernel parameter that `run` will be given, it passes any value of the right type.
    """

    def __init__(
        self,
        device: Device,
        planner: Planner,
        source_shape: tuple[int, ...],
        source_type: np.dtype[Any],
        target_shape: tuple[int, ...],
        target_type: np.dtype[Any],
    ) -> None:
        self._device = device
        self._arenas = [Arena(device)]
        source = stand_in(device, source_shape, source_type)
        target = stand_in(device, target_shape, target_type)
        launches = planner(source, target, self._temporary) if target.size else []
        self._stand_ins = [source.buffer, target.buffer, *(arena.buffer for arena in self._arenas)]
        self._scratch_bytes, *self._more_bytes = (arena.nbytes for arena in self._arenas)
        self._steps = [(launch, self._open_slots(launch), _places(launch)) for launch in launches]

    def _temporary(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """They share one allocation, unless that would be too large for the device."""
        used, added = self._arenas[-1].nbytes, Arena.size_of(shape, dtype)
        if used and used + added > self._device.traits.largest_allocation:
            self._arenas.append(Arena(self._device))
        return self._arenas[-1](shape, dtype)

    def run(self, source: Array, target: Array, parameters: Parameters | None = None) -> None:
        """All arrays are plain, and none overlaps `target`."""
        device, nbytes = self._device, self._scratch_bytes
        real = [source, target, kept_memory(device, "scratch", nbytes) if nbytes else target]
        for more in self._more_bytes:
            real.append(Array.empty(device, (more,), np.uint8))
        for launch, slots, places in self._steps:
            arguments, packed = list(launch.arguments), bytearray(launch.packed)
            for index, position, role, offset, dtype in slots:
                array = real[role]
                if offset or array.dtype is not dtype:
                    array = array.part(offset, (), dtype)
                arguments[index] = array
                _ADDRESS.pack_into(packed, position, array.buffer.address + array.offset)
            if parameters:
                _set_parameters(arguments, packed, places, parameters)
            Launch(launch.variant, launch.tiles, arguments, bytes(packed)).run()

    def _open_slots(self, launch: Launch) -> list[tuple[int, int, int, int, np.dtype[Any]]]:
        return [
            (index, position, self._stand_ins.index(array.buffer), array.offset, array.dtype)
            for array, (index, position, _) in zip(
                launch.arguments, _places(launch).values(), strict=True
            )
            if isinstance(array, Array) and array.buffer in self._stand_ins
        ]


def stand_in(device: Device, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """An array with no memory, to plan launches with."""
    return Array(device, Buffer(None, 0), shape, dtype)


class OpenLaunch:
    """A launch whose named arguments, arrays or numbers, are given at each run, unchecked."""

    def __init__(self, launch: Launch, *names: str) -> None:
        self._launch, places = launch, _places(launch)
        self._values = launch.variant.layout.unpack(launch.packed)
        numbers = [places[name].number for name in names]
        self._open = [(number, launch.variant.is_pointer[number]) for number in numbers]

    def run(self, *given: Any) -> None:
        variant, tiles = self._launch.variant, self._launch.tiles
        arguments, values = list(self._launch.arguments), list(self._values)
        for (number, is_array), value in zip(self._open, given, strict=True):
            arguments[number] = value
            values[number] = value.buffer.address + value.offset if is_array else value
        Launch(variant, tiles, arguments, variant.layout.pack(*values)).run()


class _Place(NamedTuple):
    """Where a kernel parameter lies among a launch's arguments, and in their packed form."""

    number: int
    position: int
    layout: struct.Struct


def _places(launch: Launch) -> dict[str, _Place]:
    places, codes = {}, ""
    for number, parameter in enumerate(launch.variant.parameters):
        layout = struct.Struct(parameter.struct_code)
        codes += parameter.struct_code
        places[parameter.name] = _Place(number, struct.calcsize(codes) - layout.size, layout)
    return places


def _set_parameters(
    arguments: list[Any], packed: bytearray, places: dict[str, _Place], parameters: Parameters
) -> None:
    for name, value in parameters.items():
        if name in places:
            number, position, layout = places[name]
            arguments[number] = value
            if isinstance(value, BaseArray):
                value = value.buffer.address + value.offset
            elif isinstance(value, np.void | np.ndarray):
                value = value.tobytes()
            layout.pack_into(packed, position, value)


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
            if len(_kept.arrays) > 32:  # or entries for streams that are gone would pile up
                _kept.arrays.clear()
            _kept.arrays[key] = array
    return array
