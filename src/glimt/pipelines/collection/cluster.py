"""Running the tasks on Dask's workers. Dask reruns those of a worker that dies."""

import functools
import logging
import os
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import glimt
from glimt.features.sift.api import SIFT
from glimt.pipelines.collection import tasks
from glimt.pipelines.collection.flow import Meter
from glimt.pipelines.collection.runners import Block, Photos
from glimt.pipelines.collection.settings import PhotoSettings
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.runtime.errors import DeviceError
from glimt.util.read_ahead import in_order
from glimt.util.threads import cores

try:
    import dask
    import distributed
except ImportError:
    raise ImportError("workers and schedulers need Dask: pip install 'glimt[dask]'") from None

_PATIENCE_SECONDS = 60
_LOOPBACK = "127.0.0.1"
# A terminal sends it to the workers too, and each would print a traceback. They are stopped anyway.
_LEAVE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
_device_turn = threading.Lock()  # a worker's threads decode together, but share one device


@contextmanager
def connected(
    scheduler: Any, workers: int | None, devices: Sequence[str | None], meter: Meter
) -> Iterator["Cluster"]:
    """`scheduler` is an address or a client; with none, so many workers are started here."""
    with ExitStack() as stack:
        # Features travel with their tasks, so that the scheduler can rerun any of them.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"})
        )
        if scheduler is None:
            scheduler = stack.enter_context(local_cluster(workers or 1))
        if not isinstance(scheduler, distributed.Client):
            # Dask would log a page of tracebacks for a failure that is raised here as well.
            stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
            scheduler = stack.enter_context(_client_of(scheduler))
        try:
            yield Cluster(scheduler, workers or 1, devices, meter)
        except distributed.KilledWorker:
            raise DeviceError(
                "one task killed several workers in turn, perhaps for want of memory: see their "
                "logs, and run again to go on"
            ) from None
        except (CancelledError, OSError) as error:
            is_cut_off = isinstance(error, CancelledError | distributed.comm.CommClosedError)
            if scheduler.status == "running" and not is_cut_off:
                raise
            raise OSError("the Dask scheduler was lost: run again to go on") from None


def _client_of(scheduler: Any) -> Any:
    try:
        if isinstance(scheduler, str):
            distributed.comm.resolve_address(scheduler)  # a client hangs on a malformed one
        return distributed.Client(scheduler, set_as_default=False)
    except ValueError:
        raise ValueError(f"scheduler={scheduler!r} must be such as tcp://HOST:8786") from None
    except OSError:
        raise OSError(f"no Dask scheduler answers at {scheduler}") from None


@contextmanager
def local_cluster(workers: int) -> Iterator[Any]:
    """Processes that share this machine's cores, and listen on its loopback alone."""
    share = max(cores() // workers, 1)
    with (
        tempfile.TemporaryDirectory(prefix="glimt-", ignore_cleanup_errors=True) as scratch,
        # Dask would also have malloc return every freed block, which slows the `cpu` device.
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=max(share, 2),
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            memory_limit=None,
            local_directory=scratch,
            preload=[_LEAVE_CTRL_C],
            silence_logs=logging.CRITICAL,
            env={"GLIMT_THREADS": os.environ.get("GLIMT_THREADS") or str(share)},
        ) as cluster,
    ):
        yield cluster


class Cluster:
    def __init__(
        self, client: Any, fewest: int, devices: Sequence[str | None], meter: Meter
    ) -> None:
        self._client, self._devices, self._meter = client, tuple(devices), meter
        _wait_for_workers(client, fewest)
        for address, version in client.run(_version).items():
            if version != glimt.__version__:
                raise ValueError(
                    f"the worker at {address} has glimt {version}; it needs {glimt.__version__}"
                )
        in_use = client.run(_device_name, self._devices).values()
        self.workers = len(in_use)
        plural = "s" * (self.workers > 1)
        self.description = f"{self.workers} worker{plural} ({', '.join(sorted(set(in_use)))})"

    def extract(self, folder: Path, names: Sequence[str], settings: PhotoSettings) -> Photos:
        task = functools.partial(_extract, folder.absolute(), settings)
        threads = sum(self._client.nthreads().values())
        return self._results(task, names, 2 * threads + 2, "features")

    def run(self, blocks: Iterable[Block], stage: str) -> Generator[Any, None, None]:
        return self._results(_run, blocks, 2 * len(self._client.nthreads()) + 1, stage)

    def _results(
        self, task: Callable[..., Any], items: Iterable[Any], ahead: int, stage: str
    ) -> Generator[Any, None, None]:
        def submit(task: Callable[..., Any], item: Any) -> _Awaited:
            with self._meter.stage(stage):
                future = self._client.submit(task, _Sealed(item), self._devices, pure=False)
            return _Awaited(future, self._meter, stage)

        return in_order(submit, task, items, ahead)


def _wait_for_workers(client: Any, fewest: int) -> None:
    try:
        client.wait_for_workers(fewest, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        raise OSError(
            f"no Dask worker joined within {_PATIENCE_SECONDS} s: start some, and run again"
        ) from None


class _Sealed:
    """Dask looks into tuples and strings for tasks and keys, but leaves other objects alone."""

    def __init__(self, content: Any) -> None:
        self.content = content


class _Awaited:
    def __init__(self, future: Any, meter: Meter, stage: str) -> None:
        self._future, self._meter, self._stage = future, meter, stage
        self.cancel = future.release

    def result(self) -> Any:
        with self._meter.stage(self._stage):
            while True:  # Dask would wait for ever, and say nothing, once all workers have gone
                try:
                    return self._future.result(_PATIENCE_SECONDS).content
                except TimeoutError:
                    if self._future.status == "error":  # the task's own
                        raise
                    _wait_for_workers(self._future.client, 1)


def _version() -> str:
    return glimt.__version__


def _device_name(devices: Sequence[str | None], dask_worker: Any) -> str:
    return str(_device_of(dask_worker, devices))


def _device_of(worker: Any, devices: Sequence[str | None]) -> Device:
    """A local cluster numbers its workers, and one that is restarted keeps its number."""
    return get_device(devices[worker.name % len(devices) if isinstance(worker.name, int) else 0])


@functools.lru_cache(1)
def _sift(settings: PhotoSettings, device: Device) -> SIFT:
    return tasks.sift_for(settings, device)


def _extract(
    folder: Path, settings: PhotoSettings, name: _Sealed, devices: Sequence[str | None]
) -> _Sealed:
    worker = distributed.get_worker()
    decoded = tasks.decode(folder, name.content, settings)
    if isinstance(decoded, tasks.Unreadable) and not os.path.lexists(folder / name.content):
        raise OSError(
            f"the worker at {worker.address} cannot see {folder / name.content}: "
            "every machine needs the photos at the same path"
        )
    with _device_turn:
        return _Sealed(tasks.extract(decoded, _sift(settings, _device_of(worker, devices))))


def _run(block: _Sealed, devices: Sequence[str | None]) -> _Sealed:
    with _device_turn:
        _sift.cache_clear()  # frees its memory
        return _Sealed(block.content.run(_device_of(distributed.get_worker(), devices)))
