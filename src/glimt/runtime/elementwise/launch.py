"""Running elementwise.c on operands that broadcast as NumPy's do."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.runtime.base_array import BaseArray
from glimt.runtime.copying import plain
from glimt.runtime.device import Device
from glimt.runtime.errors import DeviceError
from glimt.runtime.kernel import Kernel, Launch, ceil_div

Operand = BaseArray | NDArray[Any]  # on the target's device, or on the host
Shape = tuple[int, ...]

_ELEMENTWISE = Kernel(
    "runtime/elementwise/elementwise.c", "elementwise", gpu={"TEAM_X": 256}, cpu={}
)
CPU_TILE = 3 * 43 * 1024  # its three parts start in different sets of the caches
_FULL, _PER_PIXEL, _CONSTANT = range(3)
_ENCODINGS: dict[np.dtype[Any], int] = {np.dtype(t): n for n, t in enumerate("?be", start=1)}
_UNUSED = ((), np.dtype(np.uint8), True)  # the kind of an operand that is not given
_MOST_CHANNELS = 4
_SHORTEST_FRAME = 1024  # pixels; shorter ones would leave most of a team idle


@functools.cache
def stored_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type that kernels see. values.h has the rest."""
    return np.dtype(f"u{dtype.itemsize}") if dtype in _ENCODINGS else dtype


def run_elementwise(
    header: str,
    target: BaseArray,
    operands: Sequence[Operand],
    option: int = 0,
    **defines: int | np.dtype[Any],
) -> None:
    """Fill a plain `target` by the header's COMBINE, from up to three operands."""
    if target.size:
        prepare(header, target, operands, option, **defines).run(target, operands)


def prepare(
    header: str,
    target: BaseArray,
    operands: Sequence[Operand],
    option: int,
    **defines: int | np.dtype[Any],
) -> "Prepared":
    """`run_elementwise` for any device arrays of these shapes and types, none of them empty."""
    kinds = tuple([(x.shape, x.dtype, isinstance(x, np.ndarray)) for x in operands])
    job = _job(target.device, header, target.shape, target.dtype, kinds, *defines.items())
    pixels = [b""] * 3
    for number, operand in enumerate(operands):
        if job.shapes[number] is None:
            pixels[number] = np.asarray(operand).tobytes()
    return _prepared(job, option, *pixels)


class Prepared:
    """A job with elementwise.c's `Constants`. A pixel has one value, or one for each channel."""

    def __init__(self, job: "_Job", option: int, *pixels: bytes) -> None:
        constants = np.zeros((), job.kernel.parameters[-1].dtype)
        constants["option"] = option
        for name, data, dtype in zip("abc", pixels, job.types, strict=True):
            pixel = np.frombuffer(data, constants[name].dtype.newbyteorder(dtype.byteorder))
            constants[name][: None if pixel.size == 1 else pixel.size] = pixel
        self._kernel, self._tiles = job.kernel, job.tiles
        self._arrays = [(n, shape) for n, shape in enumerate(job.shapes) if shape is not None]
        self._arguments: list[Any] = [None] * 4 + [*job.sizes, constants]
        self._values: list[Any] = [0] * 4 + [*job.sizes, constants.tobytes()]

    def run(self, target: BaseArray, operands: Sequence[Operand]) -> None:
        """The job has fixed the types, so the launch needs no checks."""
        kernel, arguments, values = self._kernel, self._arguments.copy(), self._values.copy()
        for number, shape in self._arrays:
            arguments[number] = array = _spread(target.device, operands[number], shape)
            values[number] = array.buffer.address + array.offset
        arguments[3], values[3] = target, target.buffer.address + target.offset
        Launch(kernel, self._tiles, arguments, kernel.layout.pack(*values)).run()


_prepared = functools.lru_cache(maxsize=256)(Prepared)


def _spread(device: Device, operand: Operand, shape: Shape) -> BaseArray:
    """The operand on the device, plain, and repeated to fill `shape`."""
    if isinstance(operand, np.ndarray):
        values = np.asarray(operand, operand.dtype.newbyteorder("="), order="C")
        operand = BaseArray.from_host(device, values)
    if operand.shape == shape or operand.size == math.prod(shape):
        return plain(operand)
    steps = [step * (n > 1) for n, step in zip(operand.shape, operand.strides, strict=True)]
    strides = (0,) * (len(shape) - operand.ndim) + tuple(steps)
    return plain(BaseArray(device, operand.buffer, shape, operand.dtype, operand.offset, strides))


class _Job:
    """Sees the target as frames of pixels, so that the usual broadcasts need no copy.

    Those are a mask for all channels, one colour for all pixels, and one image for all frames.
    `shapes` has what each operand must be spread to, or None for a constant.
    """

    def __init__(
        self,
        device: Device,
        header: str,
        shape: Shape,
        dtype: np.dtype[Any],
        kinds: tuple[tuple[Shape, np.dtype[Any], bool], ...],
        *given: tuple[str, int | np.dtype[Any]],
    ) -> None:
        shape, kinds = shape or (1,), (*kinds, _UNUSED, _UNUSED)[:3]
        shapes = [(1,) * (len(shape) - len(own)) + own for own, _, _ in kinds]
        partial = [own for own in shapes if 1 < math.prod(own) < math.prod(shape)]
        has_channels = shape[-1] <= _MOST_CHANNELS and any(
            own[-1] < shape[-1] or math.prod(own) == shape[-1] for own in partial
        )
        channels = shape[-1] if has_channels else 1
        shared = [own for own in partial if own[0] < shape[0] and math.prod(own) > channels]
        has_frames = shared and math.prod(shape[1:]) >= _SHORTEST_FRAME * channels
        frames = shape[0] if has_frames else 1
        self.types = [element for _, element, _ in kinds]
        pixels = math.prod(shape) // frames // channels

        defines = {"CHANNELS": channels, "OUT": stored_type(dtype), **dict(given)}
        defines["OUT_ENCODING"] = _ENCODINGS.get(dtype, 0)
        self.shapes: list[Shape | None] = []
        self.sizes = [pixels]  # and each operand's step
        for name, own, (_, element, on_host) in zip("ABC", shapes, kinds, strict=True):
            element, needed = element.newbyteorder("="), list(shape)
            if on_host and math.prod(own[:-1]) == 1 and own[-1] in (1, channels):
                form = _CONSTANT
            elif own[-1] < channels:
                form, needed[-1] = _PER_PIXEL, 1
            else:
                form = _FULL
            if own[0] < frames:
                needed[0] = 1
            self.shapes.append(None if form == _CONSTANT else tuple(needed))
            self.sizes.append(math.prod(needed[1:]) if needed[0] == frames > 1 else 0)
            defines |= {name: stored_type(element), f"{name}_FORM": form}
            defines[f"{name}_ENCODING"] = _ENCODINGS.get(element, 0)

        types = [value for value in defines.values() if isinstance(value, np.dtype)]
        if np.dtype(np.float64) in types and not device.traits.float64:
            raise DeviceError(f"{device} has no float64: use float32, or another device")
        is_gpu = device.traits.kind == "gpu"
        group = 16 // max(element.itemsize for element in types) if is_gpu else 1
        groups = _ELEMENTWISE.shape(device)["TEAM_X"] * (1 if channels > 1 else 2)
        tile = group * groups if is_gpu else CPU_TILE
        self.kernel = _ELEMENTWISE.on(device, header, GROUP=group, TILE=tile, **defines)
        self.tiles = ceil_div(pixels, tile), frames, 1


_job = functools.lru_cache(maxsize=256)(_Job)
