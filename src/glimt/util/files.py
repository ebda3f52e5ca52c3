"""Atomic writes: a file, or a set of files, is replaced whole or not at all."""

import errno
import io
import os
import shutil
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

_unfinished: set[Path] = set()
# In seconds. On Windows an open file cannot move, and a virus scanner opens each new one.
_WAITS_FOR_OPEN_FILES = (0.02, 0.1, 0.4, 1.5) if sys.platform == "win32" else ()


def path_or_none(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)


def check_folder_for(path: Path) -> None:
    """Refuse, before any work, an output whose folder is missing or cannot be written."""
    folder = path if path.is_dir() else Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", os.fspath(path))
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "its folder cannot be written", os.fspath(path))


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output file that cannot be written or would replace an input."""
    check_folder_for(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder", os.fspath(path))
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is also an input: choose another name for the output")


def file_digest(path: Path) -> str:
    import hashlib  # it loads OpenSSL, which most commands do not need

    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def replace_file(written: Path, target: Path) -> None:
    """Moves a file over another, and names that one if it may not."""
    _once_closed(lambda: written.replace(target), target)


def rename(source: Path, target: Path) -> None:
    """Moves a file or a folder to a free name, and names the source if it may not."""
    _once_closed(lambda: source.rename(target), source)


def _once_closed(move: Callable[[], object], blamed: Path) -> None:
    for wait in (*_WAITS_FOR_OPEN_FILES, None):
        try:
            move()
            return
        except PermissionError as error:
            if wait is None:
                in_use = "it is read-only, or another program has it open"
                reason = in_use if _WAITS_FOR_OPEN_FILES else error.strerror
                raise PermissionError(error.errno, reason, os.fspath(blamed)) from None
            time.sleep(wait)


class _CheckedFile(io.BufferedRandom):
    """Hides its descriptor: Pillow and NumPy write straight to one, and miss a full disk."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes `path`'s place if the block succeeds. Errors of writing name `path`."""
    target = Path(os.path.realpath(path))  # writes through a link, as open() would
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise ValueError(f"{os.fspath(path)} is a pipe or a device; the output must be a file")
    with temporary_in(target.parent) as partial:
        try:
            with _CheckedFile(io.FileIO(partial, "x+")) as file:
                yield file
            _prepare_to_replace(partial, target)
            replace_file(partial, target)
        except OSError as error:
            if error.errno is None or str(error.filename or partial) != str(partial):
                raise  # about another file, such as an input
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextmanager
def replacing_together(folder: Path, stale: Iterable[str] = ()) -> Iterator[Path]:
    """An empty folder, whose files all move into `folder` if the block succeeds.

    Until then `folder` keeps what it had. Files named in `stale` that were not written are removed.
    """
    with temporary_in(folder) as staging:
        with errors_naming(folder, staging):
            staging.mkdir()
            yield staging
        moves = {
            path: folder / path.relative_to(staging)
            for path in sorted(staging.rglob("*"))
            if path.is_file()
        }
        for written, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            check_output(target, ())
            _prepare_to_replace(written, target)
        outdated = {folder / name for name in stale} - set(moves.values())
        for old in (*moves.values(), *outdated):
            _check_closed(old)
        try:
            for old in outdated:
                old.unlink(missing_ok=True)
            _move(moves)
        except KeyboardInterrupt:
            _move(moves)  # half of a set is worse than a late stop
            raise


@contextmanager
def errors_naming(folder: Path, staging: Path) -> Iterator[None]:
    """An error about a file in `staging` names the place in `folder` that it was meant for."""
    try:
        yield
    except OSError as error:
        if error.filename is None or not Path(error.filename).is_relative_to(staging):
            raise
        meant = folder / Path(error.filename).relative_to(staging)
        raise OSError(error.errno, error.strerror, os.fspath(meant)) from None


@contextmanager
def locked(folder: Path, names: Sequence[str] = ()) -> Iterator[None]:
    """Refuse to start while another run writes to `folder`. The lock ends with its process.

    With `names`, only a run that gives the same names is refused, so others can share the folder.
    """
    what = "the same files in" if names else "to"
    busy = OSError(errno.EBUSY, f"another run is writing {what} this folder", os.fspath(folder))
    marker = folder / f".glimt-{zlib.crc32(ascii([*names]).encode()):08x}.lock"
    with ExitStack() as stack:
        if sys.platform == "win32":
            try:
                marker.unlink(missing_ok=True)  # a killed run's; one that is open cannot go
            except PermissionError:
                raise busy from None
            try:
                with errors_naming(folder, marker):
                    handle = os.open(marker, os.O_CREAT | os.O_EXCL)
            except FileExistsError:
                raise busy from None
            stack.callback(_remove, marker)
            stack.callback(os.close, handle)
        else:
            import fcntl

            flags = os.O_CREAT | os.O_RDWR if names else os.O_RDONLY
            with errors_naming(folder, marker):
                handle = os.open(marker if names else folder, flags, 0o666)
            stack.callback(os.close, handle)
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise busy from None
            except OSError:
                pass  # some network file systems have no locks
            if names:
                if not os.fstat(handle).st_nlink:  # its last holder removed it after it was opened
                    raise busy
                _unfinished.add(marker)
                stack.callback(_remove, marker)
        yield


def remove_unfinished() -> None:
    """For a process that must exit without unwinding."""
    for path in list(_unfinished):
        _remove(path)


@contextmanager
def temporary_in(folder: Path) -> Iterator[Path]:
    """A free name. The file or folder that gets it is removed when the block ends."""
    path = folder / f".glimt-{os.urandom(6).hex()}.part"
    _unfinished.add(path)
    try:
        yield path
    finally:
        _remove(path)


def _remove(path: Path) -> None:
    with suppress(OSError):
        if sys.platform == "win32":  # which removes nothing that is read-only
            for each in (path, *path.rglob("*")):
                each.chmod(stat.S_IWRITE)
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    _unfinished.discard(path)


def _prepare_to_replace(written: Path, target: Path) -> None:
    """An old file passes on its permissions, and goes only once the new one is on the disk."""
    if target.is_file():
        with written.open("r+b") as file:
            os.fsync(file)
        shutil.copymode(target, written)


def _check_closed(path: Path) -> None:
    """Windows will not replace an open or read-only file, which would leave half of a set."""

    def probe() -> None:
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "read-only")
        with suppress(FileExistsError):
            path.rename(path)

    if _WAITS_FOR_OPEN_FILES and path.is_file():
        _once_closed(probe, path)


def _move(moves: dict[Path, Path]) -> None:
    for written, target in moves.items():
        if written.exists():
            replace_file(written, target)
