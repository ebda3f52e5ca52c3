"""Loading thread_pool.c, which shares each launch on `cpu` among threads."""

import ctypes
import os
from collections.abc import Callable

PATH = "runtime/backends/thread_pool.c"
MOST_THREADS = 512

# All are in Python's stable ABI.
_PYTHON_FUNCTIONS = (
    "PyThread_start_new_thread",
    "PyThread_allocate_lock",
    "PyThread_acquire_lock",
    "PyThread_release_lock",
    "PyEval_SaveThread",
    "PyEval_RestoreThread",
    "PyErr_CheckSignals",
)


def launcher(library: ctypes.CDLL) -> Callable[..., None]:
    """The library's `launch`. It is called with the GIL, and raises what a signal handler does."""
    addresses = [ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p) for name in _PYTHON_FUNCTIONS]
    library.use_python((ctypes.c_void_p * len(addresses))(*addresses))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=library.forget_helpers)
    return ctypes.PYFUNCTYPE(None)(("launch", library))
