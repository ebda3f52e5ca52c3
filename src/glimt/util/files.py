"""Writing a file whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


def check_folder_for(path: Path) -> None:
    """Refuse, before any work, an output whose folder is missing or cannot be written."""
    folder = path if path.is_dir() else Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", os.fspath(path))
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "its folder cannot be written", os.fspath(path))


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes `path`'s place if the block succeeds. Errors name `path`."""
    target = Path(os.path.realpath(path))  # writes through a link, as open() would
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise ValueError(f"{os.fspath(path)} is a pipe or a device; the output must be a file")
    partial = target.with_name(f".glimt-{os.urandom(6).hex()}.part")
    try:
        with partial.open("x+b") as file:
            yield file
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if partial.is_file():
            partial.unlink()
