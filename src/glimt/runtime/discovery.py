"""Finding devices, and choosing one."""

from __future__ import annotations

import copyreg
import functools
import importlib.util
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from glimt.runtime.device import Candidate, Device, forked_error
from glimt.runtime.errors import DeviceError
from glimt.util.public import public
from glimt.util.threads import meanwhile

_BACK_ENDS = ("cuda", "opencl", "cpu")
_EXTRAS = {"cuda": "the 'cuda12' or 'cuda13' extra", "opencl": "the 'opencl' extra"}
_PACKAGES = {"cuda": "cupy", "opencl": "pyopencl"}
_NAME = re.compile(r"(cuda|opencl|cpu)(?::(\d{1,4}))?")

# Each holds a result, or the reason why there is none.
_listed: dict[str, list[Candidate] | str] = {}
_opened: dict[str, Device | str] = {}
_best: list[Device] = []
_listeners: list[Callable[[Device, bool], None]] = []
_lock = threading.RLock()


@dataclass(frozen=True)
class DeviceStatus:
    """One line of `glimt devices`: a usable device, or why one is not."""

    name: str
    description: str
    device: Device | None = None
    problem: str | None = None


def devices() -> list[Device]:
    """The usable devices, best first. Never raises.

    The order is CUDA, OpenCL GPUs, ``cpu``, then other OpenCL devices. The command
    ``glimt devices`` also says why the others are unusable.

    Examples
    --------
    >>> all(isinstance(device, glimt.Device) for device in glimt.devices())
    True
    """
    return [status.device for status in survey() if status.device is not None]


def survey() -> list[DeviceStatus]:
    statuses = []
    for candidate in _ranked_candidates():
        opened = _open(candidate)
        if isinstance(opened, str):
            statuses.append(DeviceStatus(candidate.name, candidate.description, problem=opened))
        else:
            statuses.append(DeviceStatus(candidate.name, opened.description, device=opened))
    for back_end in _BACK_ENDS:
        if isinstance(listed := _list(back_end), str):
            statuses.append(DeviceStatus(back_end, "", problem=listed))
    return statuses


@public
def get_device(device: Device | str | None = None) -> Device:
    """The device that ``device=`` would choose.

    Parameters
    ----------
    device : Device or str, optional
        A name such as ``"cuda:1"``. By default ``GLIMT_DEVICE``, else the best one found.

    Examples
    --------
    >>> glimt.get_device() in glimt.devices()
    True
    """
    if isinstance(device, Device):
        return device
    if device is None:
        name = os.environ.get("GLIMT_DEVICE", "").strip()
        chosen = named_device(name, "GLIMT_DEVICE") if name else best_device()
    elif isinstance(device, str):
        name, chosen = device, named_device(device)
    else:
        raise TypeError(f"device={device!r} must be a name such as 'cuda:0', or from devices()")
    return reported(chosen, is_by_default=not name)


def reported(chosen: Device, *, is_by_default: bool) -> Device:
    """Tells the listeners that work is about to run on this device."""
    for listener in _listeners:
        listener(chosen, is_by_default)
    return chosen


@contextmanager
def reporting_choices(listener: Callable[[Device, bool], None]) -> Iterator[None]:
    """`listener` gets each device that is chosen, and whether nobody had named it."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def with_float64(device: Device | str | None) -> Device:
    """That device, or `cpu` in place of one that has no double precision."""
    chosen = get_device(device)
    return chosen if chosen.traits.float64 else get_device("cpu")


def names_of_its_kind(device: Device) -> list[str]:
    """The GPUs of a GPU's back end, without opening them; any other device stands alone."""
    gpus = [c.name for c in candidates_of(device.name.partition(":")[0]) if c.is_gpu]
    return gpus if device.name in gpus else [device.name]


def is_installed(back_end: str) -> bool:
    return importlib.util.find_spec(_PACKAGES[back_end]) is not None


def problem_of(back_end: str) -> str | None:
    """Why the back end, or its first device, is unusable."""
    listed = _list(back_end)
    found = listed if isinstance(listed, str) else _open(listed[0])
    return found if isinstance(found, str) else None


def named_device(name: str, argument: str = "device") -> Device:
    if isinstance(known := _opened.get(name), Device):
        return known
    parts = _NAME.fullmatch(name.strip().lower())
    if parts is None:
        raise ValueError(
            f"{argument}={name!r} is not a device: use 'cuda', 'opencl' or 'cpu', "
            "or a numbered one such as 'cuda:1'"
        )
    with starting_cuda(name):
        listed = _list(parts[1])
    if isinstance(listed, str):
        raise DeviceError(f"{parts[1]} is unusable: {listed}")
    index = int(parts[2] or 0)
    if index >= len(listed):
        raise DeviceError(f"there is no {name}: use {' or '.join(c.name for c in listed)}")
    opened = _open(listed[index])
    if isinstance(opened, str):
        raise DeviceError(f"{listed[index].name} is unusable: {opened}")
    return opened


def best_device() -> Device:
    if not _best:
        usable = (d for d in map(_open, _ranked_candidates()) if isinstance(d, Device))
        with starting_cuda("cuda"):
            best = next(usable, None)
        if best is None:
            problems = "; ".join(f"{status.name}: {status.problem}" for status in survey())
            raise DeviceError(f"no device is usable ({problems})")
        _best.append(best)
    return _best[0]


@contextmanager
def starting_cuda(device: Device | str | None) -> Iterator[None]:
    """If `device=` would try CUDA, its driver starts on another thread while the block imports."""
    name = (os.environ.get("GLIMT_DEVICE", "").strip() or "cuda") if device is None else str(device)
    parts = _NAME.fullmatch(name.strip().lower())
    if not parts or parts[1] != "cuda" or "cuda" in _listed or not is_installed("cuda"):
        yield
        return
    from glimt.runtime.backends.cuda_driver import make_context

    with meanwhile(functools.partial(make_context, int(parts[2] or 0))):
        try:
            yield
        finally:
            _list("cuda")  # which imports CuPy, and tells a forked child that the driver started


def _ranked_candidates() -> Iterator[Candidate]:
    """Lazily, so that no driver starts once a better device is found."""
    yield from candidates_of("cuda")
    yield from (candidate for candidate in candidates_of("opencl") if candidate.is_gpu)
    yield from candidates_of("cpu")
    yield from (candidate for candidate in candidates_of("opencl") if not candidate.is_gpu)


def candidates_of(back_end: str) -> list[Candidate]:
    listed = _list(back_end)
    return [] if isinstance(listed, str) else listed


def _list(back_end: str) -> list[Candidate] | str:
    with _lock:
        if back_end not in _listed:
            try:
                _listed[back_end] = _lister_of(back_end)()
            except ModuleNotFoundError as error:
                remedy = _EXTRAS.get(back_end, "its dependencies")
                _listed[back_end] = f"{error.name} is not installed: install glimt with {remedy}"
            except Exception as error:  # drivers fail in every way, and devices() never raises
                _listed[back_end] = _one_line(error)
        return _listed[back_end]


def _lister_of(back_end: str) -> Callable[[], list[Candidate]]:
    """Importing a back end loads its driver, so each waits until it is needed."""
    if back_end == "cuda":
        if sys.platform == "darwin":
            raise DeviceError("there is no CUDA for macOS: the 'opencl' extra uses a Mac's GPU")
        from glimt.runtime.backends.cuda import candidates
    elif back_end == "opencl":
        from glimt.runtime.backends.opencl import candidates
    else:
        from glimt.runtime.backends.cpu import candidates
    return candidates


def _open(candidate: Candidate) -> Device | str:
    with _lock:
        if candidate.name not in _opened:
            try:
                device = _opened[candidate.name] = candidate.open()
                copyreg.pickle(type(device), _pickled_by_name)
            except Exception as error:
                _opened[candidate.name] = _one_line(error)
        return _opened[candidate.name]


def _pickled_by_name(device: Device) -> tuple[Callable[[str], Device], tuple[str]]:
    return get_device, (device.name,)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:400] or type(error).__name__


def _disown_drivers() -> None:
    """A started driver does not survive a fork."""
    global _lock
    _lock = threading.RLock()
    for back_end in _EXTRAS:
        if isinstance(listed := _listed.get(back_end), list):
            _listed[back_end] = str(forked_error("it"))
            # Releasing a driver's objects in the child can hang, so they are kept.
            _disowned.extend(_opened.pop(candidate.name, None) for candidate in listed)


_disowned: list[object] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_drivers)
