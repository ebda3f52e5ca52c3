"""Where the tasks run. Results come in the tasks' order, so the database does not depend on it."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol, TypeVar

from glimt.io.colmap.database import Extracted
from glimt.pipelines.collection import tasks
from glimt.pipelines.collection.flow import Meter
from glimt.pipelines.collection.settings import PhotoSettings
from glimt.runtime.device import Device
from glimt.util.read_ahead import in_order
from glimt.util.threads import cores

T = TypeVar("T")
Block = tasks.PairBlock | tasks.RankBlock
Photos = Generator[Extracted | tasks.Unreadable, None, None]

_MOST_DECODERS = 24


class Runner(Protocol):
    description: str
    workers: int

    def extract(self, folder: Path, names: Sequence[str], settings: PhotoSettings) -> Photos: ...

    def run(self, blocks: Iterable[Block], stage: str) -> Generator[Any, None, None]: ...


class OneDevice:
    """The calling thread drives the device, and others decode ahead of it."""

    workers = 1

    def __init__(self, device: Device, meter: Meter) -> None:
        self._device, self._meter = device, meter
        self.description = str(device)

    def extract(self, folder: Path, names: Sequence[str], settings: PhotoSettings) -> Photos:
        def decode(name: str) -> tasks.Decoded | tasks.Unreadable:
            with self._meter.in_background("decoding"):
                return tasks.decode(folder, name, settings)

        sift, threads = tasks.sift_for(settings, self._device), min(cores(), _MOST_DECODERS)
        with (
            ThreadPoolExecutor(threads, "glimt-decode") as pool,
            closing(in_order(pool.submit, decode, names, threads + 4)) as photos,
        ):
            for decoded in self._meter.waiting("decoding", photos):
                with self._meter.stage("features"):
                    extracted = tasks.extract(decoded, sift)
                yield extracted

    def run(self, blocks: Iterable[Block], stage: str) -> Generator[Any, None, None]:
        for block in blocks:
            with self._meter.stage(stage):
                result = block.run(self._device)
            yield result


def loaded_ahead(
    load: Callable[[T], Block], plans: Iterable[T], meter: Meter
) -> Generator[Block, None, None]:
    """Blocks whose features a thread reads from the database while the one before is running."""

    def timed(plan: T) -> Block:
        with meter.in_background("database"):
            return load(plan)

    with (
        ThreadPoolExecutor(1, "glimt-load") as pool,
        closing(in_order(pool.submit, timed, plans, 1)) as blocks,
    ):
        yield from meter.waiting("database", blocks)
