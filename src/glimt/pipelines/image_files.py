"""One operation, from an image file to an image file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glimt.io.images.files import read_image, write_image
from glimt.runtime.array import Array
from glimt.runtime.device import Device
from glimt.runtime.interchange import asarray
from glimt.util.stopwatch import Stopwatch


def transform_file(
    source: Path,
    target: Path,
    operation: Callable[[Array], Array],
    device: Device,
    stopwatch: Stopwatch,
    *,
    quality: int,
    warm_up: bool,
) -> list[NDArray[Any]]:
    """Returns the image before and after. Alpha is kept as it is."""
    with stopwatch.stage("reading"):
        before = read_image(source)
    has_alpha = before.shape[2:] in ((2,), (4,))
    with stopwatch.stage("upload"):
        pixels = asarray(before[..., :-1] if has_alpha else before, device=device)
    if warm_up:
        with stopwatch.stage("first run"):
            operation(pixels)
    with stopwatch.stage("kernel"):
        result = operation(pixels)
    with stopwatch.stage("download"):
        after = result.numpy()
    with stopwatch.stage("writing"):
        if has_alpha:
            after = np.dstack([after, before[..., -1]])
        write_image(target, after, quality=quality)
    return [before, after]
