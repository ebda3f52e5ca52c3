"""`glimt filter`."""

import functools
import os
import re
from collections.abc import Iterable
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

from glimt.cli.image_files import (
    InArgument,
    OutArgument,
    QualityOption,
    ShowOption,
    run_transform,
    sides_of,
)
from glimt.cli.options import DeviceOption, TimingsOption
from glimt.image.filters.linear import correlate
from glimt.io.weights import parse_weights, read_weights
from glimt.pipelines.image_files import NAMED_WEIGHTS, Transform
from glimt.pipelines.named_filters import FILTERS, options_of
from glimt.primitives.pixels import border
from glimt.util import arguments

_NAMES = (*NAMED_WEIGHTS, *FILTERS)


def filter_command(
    source: InArgument,
    target: OutArgument,
    name: Annotated[
        str | None,
        typer.Option("--filter", "-f", metavar="NAME", help=", ".join(_NAMES) + "."),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option("--weights", "-w", help="Rows such as '1 2 1; 2 4 2; 1 2 1', or a text file."),
    ] = None,
    sigma: Annotated[
        float | None, typer.Option(help="blur, bilateral: in pixels. Default: 2.")
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(help="median, adaptive-threshold: 5, or HEIGHTxWIDTH. Default: 3, and 31."),
    ] = None,
    sigma_value: Annotated[
        float | None, typer.Option(help="bilateral: in levels. Default: 25 of 255.")
    ] = None,
    hole: Annotated[
        float | None, typer.Option(help="bilateral: a value to leave alone, such as 0 in depth.")
    ] = None,
    clip_limit: Annotated[
        float | None, typer.Option(help="clahe: limits the gain; 0 for none. Default: 2.")
    ] = None,
    tiles: Annotated[
        str | None, typer.Option(help="clahe: how many, as 8 or DOWNxACROSS. Default: 8.")
    ] = None,
    value: Annotated[
        float | None, typer.Option(help="threshold: white is above it. Default: Otsu's.")
    ] = None,
    offset: Annotated[
        float | None,
        typer.Option(
            help="adaptive-threshold: black is this far under the mean. Default: 10 of 255."
        ),
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="adaptive-threshold: mean or gaussian. Default: mean.")
    ] = None,
    low: Annotated[
        float | None, typer.Option(help="canny: the weakest gradient. Default: half of --high.")
    ] = None,
    high: Annotated[
        float | None,
        typer.Option(
            help="canny: an edge exceeds it somewhere. Default: twice --low, or 200 of 255."
        ),
    ] = None,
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
        raise ValueError(f"give either --filter ({', '.join(_NAMES)}) or --weights")
    arguments.choice("--mode", mode, border.MODES)
    if name is not None:
        name = name.lower().replace("_", "-")
        arguments.choice("--filter", name, _NAMES)
    options = {
        "sigma": sigma,
        "size": None if size is None else sides_of("--size", size),
        "sigma_value": sigma_value,
        "hole": hole,
        "clip_limit": clip_limit,
        "tiles": None if tiles is None else sides_of("--tiles", tiles),
        "value": value,
        "offset": offset,
        "method": None if method is None else method.lower(),
        "low": low,
        "high": high,
        "mode": None if mode == "nearest" else mode,
    }
    given = {option: setting for option, setting in options.items() if setting is not None}
    _check_options(name, given)
    if name in FILTERS:
        if normalize and name != "blur":  # whose weights sum to 1 already
            raise ValueError(f"--filter {name} has no weights, so --normalize cannot apply")
        transform = FILTERS[name](**given)
    else:
        values = np.array(NAMED_WEIGHTS[name], np.float64) if name else _weights(str(weights))
        values = _normalized(values) if normalize else values
        description = name or "{} x {} weights that sum to {:g}".format(*values.shape, values.sum())
        transform = Transform(functools.partial(correlate, weights=values, mode=mode), description)
    run_transform(
        source, target, transform, quality=quality, show=show, device=device, timings=timings
    )


def _check_options(name: str | None, given: Iterable[str]) -> None:
    for option in given:
        if option in (options_of(name) if name in FILTERS else ["mode"]):
            continue
        if option == "mode":
            raise ValueError(f"--filter {name} has no border, so --mode cannot apply")
        users = " or ".join(other for other in FILTERS if option in options_of(other))
        raise ValueError(f"--{option.replace('_', '-')} goes with --filter {users}")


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
