"""The database's file: whose it is, making it, and who else may have it open."""

import errno
import gc
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from glimt.io.colmap.library import pycolmap, quiet
from glimt.util.files import replace_file

FORMAT = 1
APPLICATION_ID = b"glmt"
_SQLITE_SIGNATURE = b"SQLite format 3\0"
_SPARE_BYTES = 16 << 20
_PATIENCE_SECONDS = 5  # with another program's transaction
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA synchronous = OFF;
PRAGMA application_id = {int.from_bytes(APPLICATION_ID)};
CREATE TABLE glimt_state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE glimt_photos (
    name TEXT PRIMARY KEY, stamp TEXT NOT NULL, digest TEXT NOT NULL, camera TEXT);
CREATE INDEX glimt_photos_by_camera ON glimt_photos (camera);
CREATE TABLE glimt_candidates (image_id INTEGER PRIMARY KEY, best BLOB NOT NULL);
INSERT INTO glimt_state VALUES ('format', '{FORMAT}');
"""


class DatabaseFile:
    """One process's hold on a database, which it makes if need be. Threads take turns.

    pycolmap makes COLMAP's tables, and `sqlite3` fills them: unlike pycolmap, it lets other threads
    run meanwhile, and undoes a transaction that fails.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.real_path = Path(os.path.realpath(path))  # never a name that SQLite takes specially
        self._turn = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        pycolmap()
        if path.exists() and not path.is_file():
            self._refuse_as_foreign()
        self._lock = self._exclude_other_runs()
        try:
            self.check_not_open_elsewhere()
            self.is_new = not path.exists() or not path.stat().st_size
            if self.is_new:
                self._create()
            if application_id(self.real_path) != APPLICATION_ID:
                self._refuse_as_foreign()
        except BaseException:
            self.close()
            raise

    def _refuse_as_foreign(self) -> None:
        raise ValueError(
            f"{self.path} exists and is not a database that glimt made: choose another name"
        )

    def _beside(self, suffix: str) -> Path:
        return self.real_path.with_name(f".{self.real_path.name}.{suffix}")

    def _exclude_other_runs(self) -> sqlite3.Connection:
        """The system lifts this lock when the process ends, however it does."""
        path = self._beside("lock")
        with self._errors_named():
            lock = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                opened = path.stat()
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
                if os.path.samestat(opened, path.stat()):  # else its last holder removed it
                    return lock
            except (sqlite3.OperationalError, FileNotFoundError) as error:
                if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_BUSY) != sqlite3.SQLITE_BUSY:
                    lock.close()
                    raise
        lock.close()
        raise ValueError(f"another run of glimt is writing {self.path}")

    def check_not_open_elsewhere(self) -> None:
        """pycolmap and Python each bring a copy of SQLite. Within one process the two cannot see
        each other's locks, so either would delete the log that the other is using."""
        self.release()
        if _is_open(self.real_path):
            gc.collect()  # a connection that was merely dropped lives until then
            if _is_open(self.real_path):
                raise ValueError(f"this program has {self.path} open: close it first")

    def _create(self) -> None:
        draft = self._beside("part")
        _remove(draft)
        try:
            with self._errors_named(), closing(sqlite3.connect(draft)) as sql:
                sql.executescript(_SCHEMA)
            try:
                with quiet():
                    pycolmap().Database.open(draft).close()
            except RuntimeError:  # pycolmap does not pass SQLite's reason on
                raise OSError(f"cannot write {self.path}: its disk may be full") from None
            # SQLite would replay into this file the log that a killed run left of a deleted one.
            _remove(self.real_path)
            replace_file(draft, self.real_path)
        finally:
            _remove(draft)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._turn, self._errors_named():
            if self._connection is None:
                self._connection = sqlite3.connect(
                    self.real_path, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
                )
                # As COLMAP has them.
                self._connection.executescript("PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON")
            yield self._connection

    @contextmanager
    def writing(self, nbytes: int = 0) -> Iterator[sqlite3.Connection]:
        """One transaction, or part of the one under way, that adds about so many bytes."""
        # The log holds a second copy, until SQLite moves it into the file.
        if nbytes and shutil.disk_usage(self.real_path.parent).free < 2 * nbytes + _SPARE_BYTES:
            reason = "the disk is full; make room, and run again to go on"
            raise OSError(errno.ENOSPC, reason, os.fspath(self.path))
        with self.reading() as sql:
            if sql.in_transaction:
                yield sql
                return
            with sql:
                sql.execute("BEGIN IMMEDIATE")
                yield sql

    def release(self) -> None:
        """Leave the file complete and closed, until the next use."""
        with self._turn:
            if self._connection is not None:
                connection, self._connection = self._connection, None
                connection.close()

    def discard(self) -> None:
        self.release()
        _remove(self.real_path)

    def close(self) -> None:
        try:
            self.release()
        finally:
            if os.name == "nt":  # which removes no open file
                self._lock.close()
            with suppress(OSError):
                self._beside("lock").unlink()
            self._lock.close()

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code, reason = getattr(error, "sqlite_errorcode", 0), str(error)
            if code & 0xFF == sqlite3.SQLITE_BUSY:
                reason = "another program is writing it; close that, and run again to go on"
            elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                reason = "the disk is full or failing; make room, and run again to go on"
            raise OSError(f"cannot use the database {self.path}: {reason}") from None


def application_id(path: Path) -> bytes | None:
    """From SQLite's header, so no connection is opened. None if it is no database file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        header = file.read(72)
    return header[68:] if header.startswith(_SQLITE_SIGNATURE) else None


def _is_open(path: Path) -> bool:
    """By this process. Windows has no such list, and its locks work within a process too."""
    if not (path.exists() and os.path.isdir("/dev/fd")):
        return False
    status = path.stat()
    for descriptor in os.listdir("/dev/fd"):
        with suppress(OSError):  # the listing's own is closed by now
            if os.path.samestat(status, os.fstat(int(descriptor))):
                return True
    return False


def remove_logs(path: Path) -> None:
    for suffix in ("-wal", "-shm", "-journal"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _remove(path: Path) -> None:
    remove_logs(path)
    path.unlink(missing_ok=True)
