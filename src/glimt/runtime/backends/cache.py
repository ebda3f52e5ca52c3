"""Compiled kernels on disk.

An entry is a folder named for the hash of all that went into the compiler. The file in it is named
for the hash of its own content, so damage shows, and it appears by a rename, so threads and
processes need no lock.
"""

import atexit
import functools
import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

compile_log = logging.getLogger("glimt.compile")


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("GLIMT_CACHE_DIR") or user_cache_path("glimt")).absolute()


def cached_binary(label: str, inputs: str, compile_binary: Callable[[], bytes]) -> Path:
    """The file that holds `compile_binary()`, which must depend on `inputs` alone."""
    key = _digest(inputs.encode())
    entry = cache_folder() / key
    if found := _intact_file(entry):
        return found
    compile_log.info("compiling %s", label)
    binary = compile_binary()
    try:
        return _store(entry, binary)
    except OSError:  # a read-only or full cache costs time, not the result
        return _store(_scratch_folder(os.getpid()) / key, binary)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _intact_file(entry: Path) -> Path | None:
    try:
        return next((p for p in entry.glob("*.bin") if _digest(p.read_bytes()) == p.stem), None)
    except OSError:
        return None


def _store(entry: Path, binary: bytes) -> Path:
    entry.mkdir(parents=True, exist_ok=True)
    path = entry / f"{_digest(binary)}.bin"
    partial = entry / f"{os.urandom(8).hex()}.part"
    try:
        partial.write_bytes(binary)
        partial.replace(path)
    except PermissionError:  # Windows cannot replace the copy that another process has just loaded
        if _intact_file(entry) != path:
            raise
    finally:
        partial.unlink(missing_ok=True)
    return path


@functools.cache
def _scratch_folder(process: int) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="glimt-"))

    @atexit.register
    def remove() -> None:
        if os.getpid() == process:  # not in a forked child
            shutil.rmtree(folder, ignore_errors=True)

    return folder
