"""The database's file: whose it is, making it, and the two libraries that take turns with it."""

import errno
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from glimt.io.colmap.library import pycolmap

FORMAT = 1
_APPLICATION_ID = b"glmt"  # at byte 68 of SQLite's header, so it can be read without opening
_SPARE_BYTES = 16 << 20
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA synchronous = OFF;
PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
CREATE TABLE glimt_state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE glimt_photos (
    name TEXT PRIMARY KEY, stamp TEXT NOT NULL, digest TEXT NOT NULL, camera TEXT);
CREATE INDEX glimt_photos_by_camera ON glimt_photos (camera);
CREATE TABLE glimt_candidates (image_id INTEGER PRIMARY KEY, best BLOB NOT NULL);
INSERT INTO glimt_state VALUES ('format', '{FORMAT}');
"""


def check_ownership(path: Path) -> bool:
    """Whether glimt's database is there. Raises if anything else is, and leaves it untouched."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if file.read(72)[68:] == _APPLICATION_ID:
                return True
    elif not path.exists() or path.is_file():
        return False
    raise ValueError(f"{path} exists and is not a database that glimt made: choose another name")


class DatabaseFile:
    """One process's hold on a database, which it makes if need be. Threads take turns.

    pycolmap and Python each bring a copy of SQLite, and the two cannot see each other's locks
    within a process. So one's connection is always closed before the other's is opened.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._real = Path(os.path.realpath(path))
        self._turn = threading.RLock()
        self._colmap: Any = None
        check_ownership(path)
        self._lock = self._exclude_other_runs()
        try:
            self.is_new = not check_ownership(path)
            if self.is_new:
                self._create()
        except BaseException:
            self.close()
            raise

    def _beside(self, suffix: str) -> Path:
        return self._real.with_name(f".{self._real.name}.{suffix}")

    def _exclude_other_runs(self) -> sqlite3.Connection:
        """The system lifts this lock when the process ends, however it does."""
        with self._errors_named():
            lock = sqlite3.connect(self._beside("lock"), timeout=0, check_same_thread=False)
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                lock.close()
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    raise ValueError(f"another run of glimt is writing {self.path}") from None
                raise
        return lock

    def _create(self) -> None:
        draft = self._beside("part")
        _remove(draft)
        with self._errors_named():
            with closing(sqlite3.connect(draft)) as sql:
                sql.executescript(_SCHEMA)
            pycolmap().Database.open(draft).close()
        # SQLite would replay into this file the log that a killed run left of a deleted one.
        _remove(self._real)
        draft.replace(self._real)

    @contextmanager
    def reading(self) -> Iterator[Any]:
        """pycolmap's `Database`."""
        with self._turn, self._errors_named():
            if self._colmap is None:
                self._colmap = pycolmap().Database.open(self._real)
            yield self._colmap

    @contextmanager
    def writing(self, nbytes: int) -> Iterator[Any]:
        """The same within a transaction, for about so many bytes."""
        # pycolmap aborts the process if a commit fails. The log holds a second copy at first.
        if shutil.disk_usage(self._real.parent).free < 2 * nbytes + _SPARE_BYTES:
            reason = "the disk is full; make room, and run again to go on"
            raise OSError(errno.ENOSPC, reason, os.fspath(self.path))
        with self.reading() as colmap, pycolmap().DatabaseTransaction(colmap):
            yield colmap

    @contextmanager
    def sql(self) -> Iterator[sqlite3.Connection]:
        """One transaction, for glimt's own tables and for what pycolmap cannot ask or delete."""
        with self._turn, self._errors_named():
            self.release()
            with closing(sqlite3.connect(self._real)) as sql, sql:
                sql.executescript("PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON")  # as COLMAP
                yield sql

    def release(self) -> None:
        """Leave the file complete and closed, until the next use."""
        with self._turn:
            if self._colmap is not None:
                colmap, self._colmap = self._colmap, None
                colmap.close()

    def discard(self) -> None:
        self.release()
        _remove(self._real)

    def close(self) -> None:
        try:
            self.release()
        finally:
            self._lock.close()
            self._beside("lock").unlink(missing_ok=True)

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, RuntimeError) as error:
            raise OSError(f"cannot use the database {self.path}: {error}") from None


def _remove(path: Path) -> None:
    for suffix in ("-wal", "-shm", "-journal", ""):
        path.with_name(path.name + suffix).unlink(missing_ok=True)
