"""Real worker processes, all started here and on loopback."""

import os
import socket

import pytest

import glimt
from glimt import build_colmap_database
from glimt.pipelines.collection import retrieval
from glimt.runtime import discovery
from glimt.runtime.device import Candidate
from tests.pipelines.collection.databases import contents

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

from glimt.pipelines.collection import cluster  # noqa: E402


def test_local_workers_listen_on_loopback_and_give_the_same_database(
    walk, database, tmp_path, monkeypatch
):
    monkeypatch.setattr(retrieval, "_SMALLEST_BATCH", 4)
    this, addresses, started = psutil.Process(), set(), set()
    others = set(this.children())

    def watch(task, done, total):
        if (task, done) == ("Finding features", 1):
            started.update(set(this.children()) - others)
            for process in (this, *started):
                addresses.update(c.laddr.ip for c in process.net_connections("inet"))

    options = {"pairs": "sequential+similar", "overlap": 1, "candidates": 4}
    report = build_colmap_database(walk, database, workers=2, progress=watch, **options)
    assert report.device.startswith("2 workers")
    assert addresses == {"127.0.0.1"}
    running = [p for p in started if p.is_running() and "resource_tracker" not in p.cmdline()[-1]]
    assert (len(started) >= 2, running) == (True, [])
    build_colmap_database(walk, tmp_path / "alone.db", **options)
    assert contents(database) == contents(tmp_path / "alone.db")


@pytest.fixture(scope="module")
def client():
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),  # to a worker that has died
        cluster.local_cluster(2) as local,
        distributed.Client(local) as client,
    ):
        yield client


def test_workers_may_die_midway(client, walk, finished, database):
    waiting, killed = {"Finding features", "Matching pairs"}, []

    def kill(task, done, total):
        if task in waiting and done:
            waiting.remove(task)
            client.wait_for_workers(2, timeout=100)
            holdings = client.has_what()
            address = max(holdings, key=lambda worker: len(holdings[worker]))
            killed.append(client.run(os.getpid, workers=[address])[address])
            psutil.Process(killed[-1]).kill()

    build_colmap_database(walk, database, scheduler=client.scheduler.address, progress=kill)
    assert len(set(killed)) == 2
    assert contents(database) == contents(finished)


def test_a_bad_photo_is_counted_but_one_that_workers_cannot_see_is_an_error(
    client, photos, database
):
    (photos / "bad.jpg").write_text("no photo")

    def hide(task, done, total):
        if (task, done) == ("Finding features", 0):
            photos.rename(photos.with_name("hidden"))

    with pytest.raises(OSError, match="every machine needs the photos at the same path"):
        build_colmap_database(photos, database, scheduler=client, progress=hide)
    photos.with_name("hidden").rename(photos)
    with pytest.warns(UserWarning, match="cannot read bad.jpg"):
        assert build_colmap_database(photos, database, scheduler=client).photos == 10
    assert client.status == "running"


def test_a_photo_that_is_removed_meanwhile_is_left_out(client, photos, database):
    def remove(task, done, total):
        if (task, done) == ("Finding features", 0):
            (photos / "0001.jpg").unlink()

    with pytest.warns(UserWarning, match="cannot read 0001.jpg"):
        report = build_colmap_database(photos, database, scheduler=client, progress=remove)
    assert (report.photos, list(report.unreadable)) == (9, ["0001.jpg"])


def test_workers_need_the_same_glimt(client, walk, database, monkeypatch):
    monkeypatch.setattr(glimt, "__version__", "0.0.0")
    with pytest.raises(ValueError, match=r"has glimt .*; it needs 0\.0\.0"):
        build_colmap_database(walk, database, scheduler=client)


@pytest.mark.parametrize(
    ("lost", "message"), [("workers", "no Dask worker joined"), ("scheduler", "scheduler was lost")]
)
def test_a_run_ends_with_its_cluster(walk, database, monkeypatch, lost, message):
    monkeypatch.setattr(cluster, "_PATIENCE_SECONDS", 0.3)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        distributed.LocalCluster(
            n_workers=1,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as local,
    ):

        def leave(task, done, total):
            if (task, done) == ("Matching pairs", 0):
                local.sync((local.scheduler if lost == "scheduler" else local.workers[0]).close)

        with pytest.raises(OSError, match=message):
            build_colmap_database(walk, database, scheduler=local, progress=leave)
    assert len(contents(database)["images"]) == 10


def test_gpus_are_dealt_out(monkeypatch):
    names = ["opencl:0", "opencl:1", "opencl:2"]
    listed = [Candidate(name, "", name != "opencl:1", object) for name in names]
    monkeypatch.setitem(discovery._listed, "opencl", listed)
    monkeypatch.setattr(cluster, "get_device", str)
    gpus = discovery.names_of_its_kind(listed[0])
    workers = [type("Worker", (), {"name": number}) for number in range(3)]
    assert [cluster._device_of(w, gpus) for w in workers] == ["opencl:0", "opencl:2", "opencl:0"]
    assert discovery.names_of_its_kind(listed[1]) == ["opencl:1"]


def test_an_address_with_no_scheduler(walk, database):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*silent.getsockname())
        with pytest.raises(OSError, match=f"no Dask scheduler answers at {address}"):
            build_colmap_database(walk, database, scheduler=address)
        with pytest.raises(ValueError, match="must be such as"):
            build_colmap_database(walk, database, scheduler=f"tpc://{address}")
        with pytest.raises(ValueError, match="not both"):
            build_colmap_database(walk, database, scheduler=address, workers=2)
    assert list(database.parent.iterdir()) == []
