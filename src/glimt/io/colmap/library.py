"""Importing pycolmap."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


def pycolmap() -> Any:
    is_first = "pycolmap" not in sys.modules
    try:
        import pycolmap
    except ImportError:
        raise ImportError("a COLMAP database needs pycolmap: pip install 'glimt[colmap]'") from None
    if tuple(map(int, pycolmap.__version__.split(".")[:2])) < (4, 2):
        raise ImportError(f"pycolmap {pycolmap.__version__} is too old: glimt needs 4.2 or later")
    if is_first:  # it takes over SIGTERM, to print a stack trace as if for a crash
        with suppress(TypeError, ValueError):  # not Python's handler, or not the main thread
            signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))
    return pycolmap


@contextmanager
def quiet() -> Iterator[None]:
    """Keeps COLMAP's log, which runs to many lines a photo, off the terminal."""
    log = pycolmap().logging
    level, log.minloglevel = log.minloglevel, int(log.FATAL)
    try:
        yield
    finally:
        log.minloglevel = level
