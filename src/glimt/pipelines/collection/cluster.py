"""Computing the tasks on Dask's workers. Dask reruns those of a worker that dies."""

import functools
import logging
import multiprocessing.resource_tracker
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import glimt
from glimt.features.sift.api import SIFT
from glimt.pipelines.collection import extraction
from glimt.pipelines.collection.executors import Block, Extractions, R
from glimt.pipelines.collection.folders import PhotoFile
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.settings import PhotoSettings
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.runtime.errors import DeviceError
from glimt.util.extras import how_to_install
from glimt.util.read_ahead import in_order
from glimt.util.threads import cores

try:
    import dask
    import distributed
except ImportError:
    raise ImportError(f"workers and schedulers need Dask: {how_to_install('dask')}") from None

_PATIENCE_SECONDS = 60
_LOOPBACK = "127.0.0.1"
# A terminal sends ^C to the workers too, and each would print a traceback. They are stopped anyway.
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
        if not isinstance(scheduler, distributed.Client):
            # Dask would log a page of tracebacks for a failure that is raised here as well.
            stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        if scheduler is None:
            scheduler = _local_client(workers or 1, stack)
        elif not isinstance(scheduler, distributed.Client):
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


def _local_client(workers: int, stack: ExitStack) -> Any:
    """A thread starts the cluster, so that Ctrl-C takes effect only once that can be closed."""

    def start() -> Any:
        if sys.platform != "win32":
            # Workers inherit this, and so hear no Ctrl-C while they import. Starting the resource
            # tracker would undo it.
            multiprocessing.resource_tracker.ensure_running()
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        return stack.enter_context(_client_of(stack.enter_context(local_cluster(workers))))

    with ThreadPoolExecutor(1, "glimt-cluster") as pool:
        return pool.submit(start).result()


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

    def extract(self, files: Sequence[PhotoFile], settings: PhotoSettings) -> Extractions:
        task = functools.partial(_extract, settings)
        threads = sum(self._client.nthreads().values())
        sent = (PhotoFile(name, path.absolute(), m and m.absolute()) for name, path, m in files)
        with closing(self._results(task, sent, 2 * threads + 2, "features")) as results:
            for file, (result, blind_worker, unseen) in zip(files, results, strict=True):
                folder = file.path.parents[file.name.count("/")]
                # Else the photo has been removed meanwhile, which makes it merely unreadable.
                if unseen and (os.path.exists(unseen) or not folder.exists()):
                    raise OSError(
                        f"the worker at {blind_worker} cannot see {unseen}: "
                        "every machine needs the photos at the same path"
                    )
                yield result

    def compute(self, blocks: Iterable[Block[R]], stage: str) -> Generator[R, None, None]:
        return self._results(_compute, blocks, 2 * len(self._client.nthreads()) + 1, stage)

    def _results(
        self, task: Callable[..., Any], items: Iterable[Any], ahead: int, stage: str
    ) -> Generator[Any, None, None]:
        def submit(task: Callable[..., Any], item: Any) -> _Awaited:
            with self._meter.stage(stage):
                future = self._client.submit(task, _Opaque(item), self._devices, pure=False)
            return _Awaited(future, self._meter, stage)

        return in_order(submit, task, items, ahead)


def _wait_for_workers(client: Any, fewest: int) -> None:
    try:
        client.wait_for_workers(fewest, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        raise OSError(
            f"no Dask worker joined within {_PATIENCE_SECONDS} s: start some, and run again"
        ) from None


class _Opaque:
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
    return extraction.sift_for(settings, device)


def _extract(settings: PhotoSettings, file: _Opaque, devices: Sequence[str | None]) -> _Opaque:
    """The result, the worker's address, and any of the photo's files that it does not see."""
    worker = distributed.get_worker()
    decoded = extraction.decode(file.content, settings)
    if isinstance(decoded, extraction.Unreadable):
        unseen = (path for path in file.content[1:] if path and not os.path.exists(path))
        return _Opaque((decoded, worker.address, next(unseen, None)))
    with _device_turn:
        sift = _sift(settings, _device_of(worker, devices))
        return _Opaque((extraction.extract(decoded, sift), worker.address, None))


def _compute(block: _Opaque, devices: Sequence[str | None]) -> _Opaque:
    with _device_turn:
        _sift.cache_clear()  # frees its memory
        return _Opaque(block.content.compute(_device_of(distributed.get_worker(), devices)))
