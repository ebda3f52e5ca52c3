"""What every operation shares: which device, how inputs get there, how results return."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into, plain
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.runtime.foreign import is_read_only
from glimt.runtime.interchange import View, home_of, is_plain_host, plain_host, view_of, wrap_host


class Call:
    """One operation on one device. Results are NumPy arrays unless an input was on a device."""

    __slots__ = ("_inputs", "_out", "_out_view", "_scope", "device", "returns_numpy")

    def __init__(
        self, device: Device | str | None, stream: object, *inputs: object, out: object = None
    ) -> None:
        home = next(filter(None, map(home_of, inputs)), None)
        self.device = (device is None and (home or home_of(out))) or get_device(device)
        self.returns_numpy = home is None
        self._scope = self.device.scope(stream)
        self._inputs: list[Array] = []
        self._out = out
        self._out_view: View | None = None

    def __enter__(self) -> Self:
        self._scope.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._scope.__exit__(*error)

    def input(self, view: View) -> Array:
        """The data, contiguous and aligned on this call's device."""
        if isinstance(view, Array) and view.device is self.device:
            array = plain(view)
        elif self.device.traits.host_memory:
            array = wrap_host(self.device, plain_host(view))
        else:
            array = Array.from_host(self.device, plain_host(view))
        if self._out is not None:
            self._inputs.append(array)
        return array

    def out_view(self) -> View | None:
        """The caller's `out`, if there is one."""
        return None if self._out is None else self._view_of_out()

    def output(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """Where the kernels should write, once the inputs are known. End with `result`."""
        if self._out is not None:
            view = self._view_of_out()
            if view.shape != shape or view.dtype.newbyteorder("=") != dtype:
                raise ValueError(
                    f"out has shape {view.shape} and type {view.dtype}; "
                    f"it must have {shape} and {dtype}"
                )
            direct = self._in_place(view)
            if direct is not None and not any(map(direct.may_overlap, self._inputs)):
                self._out_view = direct
                return direct
        return Array.empty(self.device, shape, dtype)

    def result(self, array: Array) -> Any:
        """`array` as the caller should get it. It must not be a buffer that will be reused."""
        if self._out is None:
            return self.to_host(array) if self.returns_numpy else array
        target = self._out_view
        if isinstance(target, np.ndarray):
            if is_plain_host(target) and target.size:
                self.device.download(target, array)
            else:
                target[...] = self.to_host(array)
        elif target is not None:
            self._deliver(target, array)
        return self._out

    def to_host(self, array: Array) -> NDArray[Any]:
        if not self.device.traits.host_memory:
            return array.numpy()
        with self.device.export(array) as values:
            return np.asarray(values)

    def _view_of_out(self) -> View:
        if self._out_view is None:
            self._out_view = _writable_view(self._out)
        return self._out_view

    def _in_place(self, view: View) -> Array | None:
        if isinstance(view, Array):
            return view if view.device is self.device and view.is_plain else None
        usable = self.device.traits.host_memory and is_plain_host(view)
        return wrap_host(self.device, view) if usable else None

    def _deliver(self, target: Array, array: Array) -> None:
        with target.device.scope():
            if target.device is not array.device:
                array = Array.from_host(target.device, array.numpy())
            if target is not array:
                copy_into(target, array)
            if target.buffer.foreign:
                target.device.hand_back(target)


def takes_results_directly(out: Array, source: Array) -> bool:
    """Whether kernels that read `source` may write `out` with no `Call` around them."""
    is_own = out.device is source.device and not out.buffer.foreign
    return is_own and out.is_plain and not out.may_overlap(source)


def _writable_view(out: object) -> View:
    if not isinstance(out, np.ndarray) and home_of(out) is None:
        hint = ": in the host's memory, pass out.numpy()" * hasattr(out, "numpy")
        raise TypeError(f"out must be a NumPy or device array, not a {type(out).__name__}{hint}")
    view = view_of(out, "out")
    if isinstance(view, np.ndarray):
        is_dense, writable = view.flags.c_contiguous, view.flags.writeable
    else:
        is_dense = view.is_plain
        writable = not (view.buffer.foreign and is_read_only(view.buffer.owner[1]))
    steps = () if is_dense else zip(view.shape, view.strides, strict=True)
    if not writable or any(length > 1 and not step for length, step in steps):
        raise ValueError("out is read-only or broadcast; pass an array that can be written")
    return view
