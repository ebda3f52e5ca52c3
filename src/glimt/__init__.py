"""GPU computer vision that gives the same bytes on CUDA, OpenCL and the CPU."""

# If pycolmap is the first to load the system's zlib, half of that library's calls end up in
# pycolmap's own copy, and the next PNG that anyone writes aborts the process.
import zlib  # noqa: F401

import lazy_loader

from glimt import _old_names

__version__ = "0.1.0"

# __init__.pyi lists the public names. A module is imported when one of them is first used.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_old_names.install()


def __getattr__(name: str) -> object:
    found = globals()[name] = _load(name)
    if not isinstance(found, type):  # classes have `util.public`
        found.__module__ = __name__  # which is what a pickle of the function names
    return found
