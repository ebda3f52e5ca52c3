"""`glimt filter`."""

import functools
import os
import re
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from glimt.cli.common import DeviceOption, TimingsOption
from glimt.cli.image_files import (
    InArgument,
    OutArgument,
    QualityOption,
    ShowOption,
    run_transform,
)
from glimt.image.filters.linear import LARGEST_RADIUS, correlate, gaussian_blur
from glimt.io.weights import parse_weights, read_weights
from glimt.pipelines.image_files import NAMED_WEIGHTS, Transform
from glimt.primitives.pixels import border
from glimt.util import arguments


def filter_command(
    source: InArgument,
    target: OutArgument,
    name: Annotated[
        str | None,
        typer.Option("--filter", "-f", metavar="NAME", help="blur, sharpen, edges or emboss."),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option("--weights", "-w", help="Rows such as '1 2 1; 2 4 2; 1 2 1', or a text file."),
    ] = None,
    sigma: Annotated[float | None, typer.Option(help="Of the blur, in pixels. Default: 2.")] = None,
    normalize: Annotated[
        bool, typer.Option("--normalize", help="Divide the weights by their sum.")
    ] = False,
    mode: Annotated[
        str, typer.Option(help="The border: nearest, reflect, mirror, wrap or constant.")
    ] = "nearest",
    quality: QualityOption = 95,
    show: ShowOption = False,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Filter an image or a folder, by a named filter or by your own weights (as a correlation)."""
    if (name is None) == (weights is None):
        raise ValueError("give either --filter (blur, sharpen, edges or emboss) or --weights")
    arguments.choice("--mode", mode, border.MODES)
    if name is not None:
        name = name.lower()
        arguments.choice("--filter", name, ("blur", *NAMED_WEIGHTS))
    operation: Callable[..., Any]
    if name == "blur":
        sigma = arguments.number("--sigma", 2 if sigma is None else sigma, 0, LARGEST_RADIUS / 4)
        operation, name = (
            functools.partial(gaussian_blur, sigma=sigma, mode=mode),
            f"blur of sigma {sigma:g}",
        )
    elif sigma is not None:
        raise ValueError("--sigma goes with --filter blur")
    else:
        values = np.array(NAMED_WEIGHTS[name], np.float64) if name else _weights(str(weights))
        values = _normalized(values) if normalize else values
        operation = functools.partial(correlate, weights=values, mode=mode)
        name = name or "{} x {} weights that sum to {:g}".format(*values.shape, values.sum())
    run_transform(
        source,
        target,
        Transform(operation, name),
        quality=quality,
        show=show,
        device=device,
        timings=timings,
    )


def _weights(given: str) -> NDArray[np.float64]:
    looks_like_a_file = re.fullmatch(r"[^\n;,]*(\.[a-zA-Z]{2,4}|[/\\][a-zA-Z][\w-]*)", given)
    weights = (
        read_weights(given) if looks_like_a_file or os.path.isfile(given) else parse_weights(given)
    )
    arguments.finite_floats("--weights", weights)
    return weights


def _normalized(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    if abs(weights.sum()) <= 1e-9 * np.abs(weights).sum():
        raise ValueError("the weights sum to 0, so --normalize cannot apply")
    return np.asarray(weights / weights.sum())
