"""pycolmap: importing it, quieting it, and its table of sensors."""

import functools
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from glimt.util.extras import how_to_install


def pycolmap() -> Any:
    is_first = "pycolmap" not in sys.modules
    try:
        import pycolmap
    except ImportError:
        raise ImportError(f"a COLMAP database needs pycolmap: {how_to_install('colmap')}") from None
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


@functools.lru_cache(256)
def sensor_width(make: str, model: str) -> float | None:
    """In millimetres, from COLMAP's table of cameras.

    pycolmap only consults that for a file, so it is shown a blank one with a lens of 1 mm.
    """
    from PIL import Image
    from PIL.ExifTags import IFD, Base
    from PIL.TiffImagePlugin import IFDRational

    exif, side = Image.Exif(), 16
    exif.update({Base.Make: make[:100], Base.Model: model[:100]})
    exif.get_ifd(IFD.Exif)[Base.FocalLength] = IFDRational(1)
    with tempfile.TemporaryDirectory(prefix="glimt-") as folder, quiet():
        path = Path(folder, "blank.jpg")
        Image.new("L", (side, side)).save(path, exif=exif)
        focal = pycolmap().Bitmap.read(path, False).exif_focal_length()
    return side / focal if focal else None
