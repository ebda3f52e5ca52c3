"""A launch as an OpenCL driver wants it."""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from glimt.runtime import source
from glimt.runtime.device import Dispatch, Program
from glimt.runtime.errors import DeviceError

_SIZES = struct.Struct("3N")
# PyOpenCL asks for an event with every launch, which costs NVIDIA's driver 1.5 microseconds on the
# host and as much on the GPU. So this calls the library that PyOpenCL is linked to. Windows does
# not look for names there.
_enqueue_without_event = getattr(ctypes.CDLL(cl._cl.__file__), "clEnqueueNDRangeKernel", None)


def with_offsets(variant: Program) -> str:
    """OpenCL has no pointers into a buffer, so each pointer gets an offset to add on entry."""
    text = variant.text()
    signature = source.find_signature(text, variant.name)
    pointers = [p for p in variant.parameters if p.is_pointer]
    declared = "".join(f", i64 {p.name}_offset" for p in pointers)
    applied = "".join(
        f" {p.name} = (GLOBAL {p.c_type} *)((GLOBAL u8 *){p.name} + {p.name}_offset);"
        if p.dtype.names
        else f" {p.name} += {p.name}_offset;"
        for p in pointers
    )
    body = signature.end()
    return text[: signature.end(1)] + declared + ") {" + applied + text[body:]


def lanes_of(launch: Dispatch) -> bytes:
    """The global work size."""
    (across, down, deep), (team_x, team_y) = launch.tiles, launch.variant.team
    return _SIZES.pack(across * team_x, down * team_y, deep)


class Entry:
    """A kernel object, which holds its arguments, and the queue that it runs on."""

    def __init__(self, queue: Any, program: Any, variant: Program) -> None:
        self._queue, self.program, self._kernel = queue, program, cl.Kernel(program, variant.name)
        self._handles = ctypes.c_void_p(queue.int_ptr), ctypes.c_void_p(self._kernel.int_ptr)
        self._team = _SIZES.pack(*variant.team, 1)
        numbered = list(enumerate(variant.parameters))
        self._structs = [i for i, p in numbered if p.dtype.names and not p.is_pointer]
        # A struct's offset is in bytes, since it need not be a multiple of its size.
        self._units = [
            (i, 1 if p.dtype.names else p.dtype.itemsize) for i, p in numbered if p.is_pointer
        ]
        # Structs need their type too: PyOpenCL takes 10 microseconds or more to guess at each.
        types = [None if p.is_pointer else p.dtype for p in variant.parameters]
        for index in self._structs:
            types[index] = np.dtype(np.void)  # its cache warns of two structs of one size
        self._kernel.set_scalar_arg_dtypes(types + [np.dtype(np.int64)] * len(self._units))

    def set_arguments(self, arguments: Sequence[Any]) -> None:
        values = list(arguments)
        for index, unit in self._units:
            array = values[index]
            if array is None:
                values.append(0)
            else:
                values[index] = array.buffer.owner
                values.append(array.offset // unit)
        for index in self._structs:
            values[index] = values[index].tobytes()
        self._kernel.set_args(*values)

    def enqueue(self, lanes: bytes) -> None:
        if _enqueue_without_event is not None:
            queue, kernel = self._handles
            if not _enqueue_without_event(queue, kernel, 3, None, lanes, self._team, 0, None, None):
                return
        try:  # after a failure too, for PyOpenCL's message
            sizes = map(_SIZES.unpack, (lanes, self._team))
            cl.enqueue_nd_range_kernel(self._queue, self._kernel, *sizes)
        except cl.Error as error:
            raise DeviceError(
                f"{self._queue.device.name.strip()} cannot run {self._kernel.function_name} "
                f"({error}): choose another device"
            ) from None
