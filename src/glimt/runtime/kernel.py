"""Kernels, their specialisations, and checked launches."""

from __future__ import annotations

import functools
import struct
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from glimt.runtime import source
from glimt.runtime.base_array import BaseArray
from glimt.runtime.device import Device
from glimt.runtime.structs import Define, Defines
from glimt.util.threads import cores, in_background

# A struct is a NumPy record of its type, or an array of one; a `Table` is bytes.
Argument = BaseArray | float | bytes | np.void | np.ndarray[Any, Any] | None

devices_with_kernels: weakref.WeakSet[Device] = weakref.WeakSet()  # this process has built one


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, multiple: int) -> int:
    return ceil_div(count, multiple) * multiple


class Kernel:
    """A KERNEL in a file of the package, with its team and tile shapes for each kind of device."""

    def __init__(
        self, path: str, name: str, *, gpu: Mapping[str, int], cpu: Mapping[str, int] | None = None
    ) -> None:
        self.path = path
        self.name = name
        self.shapes = {
            "gpu": {"TEAM_Y": 1, **gpu},
            "cpu": {"TEAM_X": 1, "TEAM_Y": 1, **(cpu or {})},
        }
        self._variants: dict[tuple[Any, ...], Variant] = {}

    def shape(self, device: Device) -> Mapping[str, int]:
        return self.shapes[device.traits.kind]

    def on(self, device: Device, header: str = "", /, **defines: Define) -> Variant:
        """The kernel for `device`, with these #defines. It compiles when it first runs.

        A `header` comes before the kernel's file, for a kernel that is generic in what it defines.
        """
        key = (device, header, *defines.items())
        variant = self._variants.get(key)
        if variant is None:
            fresh = Variant(self, device, header, {**self.shape(device), **defines})
            variant = self._variants.setdefault(key, fresh)
        return variant


class Variant:
    """One specialisation of a kernel. Calling it with tiles and arguments makes a `Launch`."""

    def __init__(self, kernel: Kernel, device: Device, header: str, defines: Defines) -> None:
        self.name = kernel.name
        self.paths = (header, kernel.path) if header else (kernel.path,)
        self.device = device
        self.defines = defines
        self.team = (self["TEAM_X"], self["TEAM_Y"])
        self.parameters = source.read_parameters(self.paths, kernel.name, defines)
        self.layout = struct.Struct("".join(p.struct_code for p in self.parameters))
        self.program: Any = None
        self.is_pointer = tuple(p.is_pointer for p in self.parameters)
        self._pointers = [(i, p.dtype) for i, p in enumerate(self.parameters) if p.is_pointer]
        self._structs = [
            (i, p.dtype)
            for i, p in enumerate(self.parameters)
            if p.dtype.names and not p.is_pointer
        ]

    def __getitem__(self, define: str) -> int:
        value = self.defines[define]
        assert isinstance(value, int)
        return value

    def text(self) -> str:
        return source.assemble(self.device.prelude, self.paths, self.defines)

    def build(self) -> None:
        # Two threads may both build; either result serves.
        if self.program is None:
            self.program = self.device.build(self)
            devices_with_kernels.add(self.device)

    def __call__(self, tiles: tuple[int, ...], *arguments: Argument) -> Launch:
        if len(arguments) != len(self.parameters):
            names = ", ".join(p.name for p in self.parameters)
            raise TypeError(f"{self.name}({names}) was given {len(arguments)} arguments")
        values: list[Any] = list(arguments)
        for index, dtype in self._pointers:
            array = arguments[index]
            if (
                isinstance(array, BaseArray)
                and array.dtype == dtype
                and array.device is self.device
            ):
                values[index] = array.buffer.address + array.offset
            elif array is None:
                values[index] = 0
            else:
                raise self._mismatch(index, array)
        for index, dtype in self._structs:
            if getattr(values[index], "dtype", None) != dtype or values[index].size != 1:
                raise self._mismatch(index, values[index])
            values[index] = values[index].tobytes()
        try:
            packed = self.layout.pack(*values)
        except (struct.error, OverflowError, TypeError):
            bad = next(i for i, p in enumerate(self.parameters) if not _fits(p, values[i]))
            raise self._mismatch(bad, arguments[bad]) from None
        return Launch(self, (*tiles, 1, 1)[:3], arguments, packed)

    def _mismatch(self, index: int, given: object) -> TypeError:
        parameter = self.parameters[index]
        wanted = f"an array of {parameter.dtype} on {self.device}"
        if not parameter.is_pointer:
            is_struct = parameter.dtype.names
            wanted = (
                f"one {parameter.c_type}" if is_struct else f"a number that fits {parameter.dtype}"
            )
        return TypeError(f"{self.name}: {parameter.name} must be {wanted}, not {given!r}")


def _fits(parameter: source.Parameter, value: object) -> bool:
    try:
        struct.pack(parameter.struct_code, value)
    except (struct.error, OverflowError, TypeError):
        return False
    return True


class Launch:
    """A kernel with its tiles and checked arguments, ready to run or to record."""

    __slots__ = ("arguments", "packed", "tiles", "variant")

    def __init__(
        self, variant: Variant, tiles: tuple[int, ...], arguments: Sequence[Any], packed: bytes
    ) -> None:
        self.variant = variant
        self.tiles = tiles
        self.arguments = arguments
        self.packed = packed  # the arguments as a C struct

    @property
    def teams(self) -> int:
        return self.tiles[0] * self.tiles[1] * self.tiles[2]

    def run(self) -> None:
        if 0 not in self.tiles:
            if self.variant.program is None:
                self.variant.build()
            self.variant.device.launch(self)


def build_all(launches: Iterable[Launch], also: Variant | None = None) -> None:
    """Compile what these launches need, side by side."""
    needed = (also, *(launch.variant for launch in launches))
    missing = {variant: None for variant in needed if variant and variant.program is None}
    if missing:
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(min(len(missing), cores()))
        try:
            list(pool.map(Variant.build, missing))
        finally:
            pool.shutdown(cancel_futures=True)


def run_all(launches: Sequence[Launch], also: Variant | None = None) -> None:
    """`build_all`, and then run them in order."""
    build_all(launches, also)
    for launch in launches:
        launch.run()


@contextmanager
def building(variants: Iterable[Variant]) -> Iterator[None]:
    """Compile these on the spare cores, while the block does what comes before them."""
    missing = [variant.build for variant in variants if variant.program is None]
    started = in_background(missing, max(cores() - 1, 1))
    try:
        yield
    finally:
        for task in started[::-1]:
            if not task.cancel():
                task.exception()  # waits; a failure shows when the kernel is built again


def record(device: Device, launches: Sequence[Launch]) -> Callable[[], None]:
    """A function that runs the launches, with the same result as running them in order."""
    launches = [launch for launch in launches if launch.teams]
    build_all(launches)
    return device.record(launches) if launches else lambda: None


def table(*parts: np.ndarray[Any, Any]) -> bytes:
    """The argument for a `Table` parameter: these values, one part after another."""
    packed = b"".join(np.asarray(part, np.float32).tobytes() for part in parts)
    assert len(packed) <= source.TABLE.itemsize
    return packed.ljust(source.TABLE.itemsize, b"\0")


def constant(device: Device, values: np.ndarray[Any, Any]) -> BaseArray:
    """A read-only table on the device. A small one is uploaded once while it stays in use."""
    upload = _constant if values.nbytes <= 1 << 16 else _constant.__wrapped__
    return upload(device, device.queue_id(), values.dtype, values.tobytes())


@functools.lru_cache(maxsize=256)
def _constant(device: Device, queue_id: int, dtype: np.dtype[Any], data: bytes) -> BaseArray:
    # One copy a queue, since sharing a buffer would make the queues wait for each other.
    return BaseArray.from_host(device, np.frombuffer(data, dtype))
