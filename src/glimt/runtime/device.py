"""What every back end provides, and what it may ask of the arrays and kernels it is given."""

from __future__ import annotations

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.errors import DeviceError
from glimt.runtime.source import Parameter
from glimt.util.public import public

DLPACK_CPU, DLPACK_CUDA, DLPACK_OPENCL, DLPACK_CUDA_MANAGED = 1, 2, 4, 13
NO_SCOPE = nullcontext()


class _Forks:
    """How many forks lie between this process and its first ancestor: quicker than `os.getpid`."""

    count = 0


if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: setattr(_Forks, "count", _Forks.count + 1))


@dataclass(frozen=True)
class Traits:
    """What operations may ask about a device."""

    kind: Literal["cpu", "gpu"]  # picks a kernel's team and tile shapes
    processors: int  # cores or multiprocessors
    team_memory: int = 48 * 1024  # bytes of SHARED arrays that a kernel may declare, on a GPU
    vector: int = 1  # the prelude's VECTOR
    dot_width: int = 4  # uint8 values that the prelude's dot_words takes from one word
    dot_bias: int = 0  # what dot_words needs subtracted from its second operand's values
    integer_mma: bool = False  # has uint8 tensor cores
    host_memory: bool = False  # kernels read NumPy's memory in place
    float64: bool = True  # kernels may use `double`
    flushes_denormals: bool = False
    exact_division: bool = True  # float32 division and square root round correctly
    emulates_fma: bool = False  # exactly, but slowly
    largest_allocation: int = sys.maxsize  # bytes; on OpenCL often a quarter of the memory


class Buffer:
    """One allocation. `address` is 0 where the back end has no pointers."""

    __slots__ = ("__weakref__", "address", "borrowed", "foreign", "owner", "stream")

    def __init__(
        self, owner: Any, address: int, stream: Any = None, borrowed: bool = False
    ) -> None:
        self.owner = owner
        self.address = address
        self.stream = stream  # the CUDA stream that used it last
        self.foreign = borrowed  # another library's memory
        self.borrowed = borrowed  # CuPy's pool does not order its freeing after that stream's work


class Region(Protocol):
    """A view of a buffer: a `BaseArray`."""

    buffer: Buffer
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def nbytes(self) -> int: ...


class Program(Protocol):
    """A kernel with all its #defines: a `kernel.Variant`."""

    name: str
    team: tuple[int, int]
    parameters: tuple[Parameter, ...]
    is_pointer: tuple[bool, ...]  # for each parameter
    program: Any  # what `Device.build` returned

    def text(self) -> str: ...


class Dispatch(Protocol):
    """A program with its tiles and arguments: a `kernel.Launch`."""

    tiles: tuple[int, ...]
    arguments: Sequence[Any]  # a pointer's is a `Region` or None
    packed: bytes

    @property
    def variant(self) -> Program: ...
    @property
    def teams(self) -> int: ...


@public
class Device(ABC):
    """A processor that runs glimt's kernels. `glimt.devices()` lists them.

    Attributes
    ----------
    name : str
        ``"cuda:0"``, ``"opencl:0"`` or ``"cpu"``; also what ``str(device)`` gives.
    description : str
        The maker's name for it.
    """

    prelude: str  # the header that adapts the kernel dialect to this back end's compiler
    dlpack_device: tuple[int, int]

    def __init__(self, name: str, description: str, traits: Traits) -> None:
        self.name = name
        self.description = description
        self.traits = traits
        self._forks = _Forks.count

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<glimt.Device {self.name}: {self.description}>"

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all the work queued on this device."""

    @abstractmethod
    def allocate(self, nbytes: int) -> Buffer: ...

    @abstractmethod
    def upload(self, target: Region, source: NDArray[Any], wait: bool = True) -> None:
        """Copy between contiguous arrays.

        Unless it waits, leave `source` unchanged until a `marker`. If it is pinned, keep it too.
        """

    @abstractmethod
    def download(self, target: NDArray[Any], source: Region, wait: bool = True) -> None:
        """Copy between contiguous arrays, after the work that makes `source`."""

    def start_download(self, target: NDArray[Any], source: Region) -> Callable[[], None]:
        """`download` to pinned memory. The result waits for it, but not for later work."""
        self.download(target, source, wait=False)
        return self.marker()

    @abstractmethod
    def build(self, variant: Program) -> Any:
        """Compile and load a kernel. `launch` finds the result in `variant.program`."""

    @abstractmethod
    def launch(self, launch: Dispatch) -> None: ...

    def record(self, launches: Sequence[Dispatch]) -> Callable[[], None]:
        """A function that repeats the launches as cheaply as the back end can."""

        def replay() -> None:
            for launch in launches:
                self.launch(launch)

        return replay

    def scope(self, stream: object = None) -> AbstractContextManager[Any]:
        """Enter this around all use of the device."""
        if stream is not None:
            raise ValueError(f"stream={stream!r} needs a CUDA device, but this call runs on {self}")
        return NO_SCOPE

    def queue_id(self) -> int:
        """Tells apart the queues that work may be put on."""
        return 0

    def side_queue(self) -> AbstractContextManager[Any]:
        """A reusable scope whose work may overlap other queues', if the back end has several."""
        return NO_SCOPE

    def marker(self) -> Callable[[], None]:
        """A function that waits for what is on the current queue now."""
        return self.synchronize

    def is_pinned(self, values: NDArray[Any]) -> bool:
        return False

    def pinned_bytes(self, nbytes: int) -> NDArray[np.uint8]:
        return np.empty(nbytes, np.uint8)

    def export(self, array: Region) -> AbstractContextManager[Any]:
        """A view of `array` in the back end's own library, to hand on through DLPack."""
        raise BufferError(f"arrays on {self} cannot be shared through DLPack: use .numpy()")

    def hand_back(self, array: Region) -> None:
        """Order the work so far before its owner's next use of another library's array."""
        self.synchronize()

    def refuse_after_fork(self) -> None:
        if _Forks.count != self._forks:
            raise forked_error(self.name)


def forked_error(name: str) -> DeviceError:
    return DeviceError(
        f"{name} cannot be used in a process forked after its driver started: start workers with "
        "multiprocessing.get_context('spawn'), or use device='cpu'"
    )


@dataclass(frozen=True)
class Candidate:
    """A device that a driver lists. Opening it shows whether it works."""

    name: str
    description: str
    is_gpu: bool
    open: Callable[[], Device]
