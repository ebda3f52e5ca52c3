"""Where the tasks are computed. Results come in the tasks' order, so no store depends on that."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Protocol, TypeVar

from glimt.pipelines.collection import extraction
from glimt.pipelines.collection.extraction import Decoded, PhotoFeatures, Unreadable
from glimt.pipelines.collection.folders import PhotoFile, decoding_threads
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.settings import PhotoSettings
from glimt.runtime.device import Device
from glimt.util.read_ahead import read_ahead

R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
Extractions = Generator[PhotoFeatures | Unreadable, None, None]

_MOST_DECODERS = 24
_BATCH_PIXELS = {"gpu": 3_000_000, "cpu": 0}


class Block(Protocol[R_co]):
    """A task that carries all its input with it."""

    def compute(self, device: Device) -> R_co: ...


class Executor(Protocol):
    description: str
    workers: int

    def extract(self, files: Sequence[PhotoFile], settings: PhotoSettings) -> Extractions: ...

    def compute(self, blocks: Iterable[Block[R]], stage: str) -> Generator[R, None, None]: ...


class OneDevice:
    """The calling thread drives the device, and others decode ahead of it."""

    workers = 1

    def __init__(self, device: Device, meter: Meter, for_database: bool) -> None:
        self.device, self._meter, self._for_database = device, meter, for_database
        self.description = str(device)

    def extract(self, files: Sequence[PhotoFile], settings: PhotoSettings) -> Extractions:
        def decode(file: PhotoFile) -> Decoded | Unreadable:
            with self._meter.in_background("decoding"):
                return extraction.decode(file, settings, self._for_database)

        sift = extraction.sift_for(settings, self.device)
        threads = decoding_threads(files, _MOST_DECODERS)
        with closing(read_ahead(decode, files, threads, threads + 4)) as photos:
            pixels = _BATCH_PIXELS[self.device.traits.kind]
            for batch in extraction.batches_of(self._meter.waiting("decoding", photos), pixels):
                with self._meter.stage("features"):
                    extracted = extraction.extract_together(batch, sift)
                yield from extracted

    def compute(self, blocks: Iterable[Block[R]], stage: str) -> Generator[R, None, None]:
        for block in blocks:
            with self._meter.stage(stage):
                result = block.compute(self.device)
            yield result
