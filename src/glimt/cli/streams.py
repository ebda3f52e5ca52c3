"""Standard output and error that cannot make a command lose its results."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# A closed pipe (EINVAL on Windows), or a terminal that hung up.
_READER_HAS_GONE = errno.EPIPE, errno.EINVAL, errno.EIO


def protect_standard_streams() -> None:
    """A closed pipe discards what follows, and a character that cannot be encoded is escaped."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
            setattr(sys, name, _Stream(stream, holds_results=name == "stdout"))


class _Stream:
    def __init__(self, stream: io.TextIOWrapper, holds_results: bool) -> None:
        self._stream, self._holds_results = stream, holds_results

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._discarding_after_failure():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._discarding_after_failure():
            self._stream.flush()

    @contextmanager
    def _discarding_after_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if self._holds_results and error.errno not in _READER_HAS_GONE:
                raise OSError(error.errno, error.strerror, "standard output") from None
