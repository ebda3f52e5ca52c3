"""Where the tasks are computed. Results come in the tasks' order, so no store depends on that."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from glimt.pipelines.collection import extraction
from glimt.pipelines.collection.extraction import Decoded, PhotoFeatures, Unreadable
from glimt.pipelines.collection.options import FrontEndOptions
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.settings import PhotoSettings
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device, names_of_its_kind
from glimt.util.read_ahead import read_ahead
from glimt.util.threads import cores

R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
Extractions = Generator[PhotoFeatures | Unreadable, None, None]

_MOST_DECODERS = 24


class Block(Protocol[R_co]):
    """A task that carries all its input with it."""

    def compute(self, device: Device) -> R_co: ...


class Executor(Protocol):
    description: str
    workers: int

    def extract(
        self, folder: Path, names: Sequence[str], settings: PhotoSettings
    ) -> Extractions: ...

    def compute(self, blocks: Iterable[Block[R]], stage: str) -> Generator[R, None, None]: ...


class OneDevice:
    """The calling thread drives the device, and others decode ahead of it."""

    workers = 1

    def __init__(self, device: Device, meter: Meter) -> None:
        self._device, self._meter = device, meter
        self.description = str(device)

    def extract(self, folder: Path, names: Sequence[str], settings: PhotoSettings) -> Extractions:
        def decode(name: str) -> Decoded | Unreadable:
            with self._meter.in_background("decoding"):
                return extraction.decode(folder, name, settings)

        sift, threads = extraction.sift_for(settings, self._device), min(cores(), _MOST_DECODERS)
        with closing(read_ahead(decode, names, threads, threads + 4)) as photos:
            for decoded in self._meter.waiting("decoding", photos):
                with self._meter.stage("features"):
                    extracted = extraction.extract(decoded, sift)
                yield extracted

    def compute(self, blocks: Iterable[Block[R]], stage: str) -> Generator[R, None, None]:
        for block in blocks:
            with self._meter.stage(stage):
                result = block.compute(self._device)
            yield result


@contextmanager
def executor_for(options: FrontEndOptions, meter: Meter) -> Iterator[Executor]:
    if options.workers is None and options.scheduler is None:
        yield OneDevice(get_device(options.device), meter)
        return
    from glimt.pipelines.collection.cluster import connected

    named = None if options.device is None else str(options.device)
    devices: list[str | None] = [named]
    if options.scheduler is None:  # else the devices need not exist here
        device = get_device(named)
        if ":" not in (named or os.environ.get("GLIMT_DEVICE", "")):
            devices = [*names_of_its_kind(device)]
    with connected(options.scheduler, options.workers, devices, meter) as cluster:
        yield cluster
