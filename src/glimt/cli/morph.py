"""`glimt morph`."""

import functools
from typing import Annotated, Any

import typer

from glimt.cli.image_files import (
    InArgument,
    OutArgument,
    QualityOption,
    ShowOption,
    run_transform,
    sides_of,
)
from glimt.cli.options import DeviceOption, TimingsOption
from glimt.image.morphology import footprints, operations
from glimt.image.morphology.composition import MOST_ITERATIONS
from glimt.pipelines.image_files import Transform
from glimt.primitives.pixels import border
from glimt.util import arguments

_OPERATIONS = {
    "erode": operations.erode,
    "dilate": operations.dilate,
    "opening": operations.opening,
    "closing": operations.closing,
    "gradient": operations.morphological_gradient,
    "top-hat": operations.top_hat,
    "black-hat": operations.black_hat,
}
_OTHER_NAMES = {
    "erosion": "erode",
    "dilation": "dilate",
    "open": "opening",
    "close": "closing",
    "morphological-gradient": "gradient",
    "tophat": "top-hat",
    "blackhat": "black-hat",
}


def morph(
    operation: Annotated[str, typer.Argument(metavar="OPERATION", help=", ".join(_OPERATIONS))],
    source: InArgument,
    target: OutArgument,
    size: Annotated[
        str, typer.Option(help="Of the footprint: 5, or HEIGHTxWIDTH such as 5x3.")
    ] = "3",
    shape: Annotated[str, typer.Option(help="rectangle, disk, ellipse or cross.")] = "rectangle",
    iterations: Annotated[
        int, typer.Option(min=1, max=MOST_ITERATIONS, help="Repeats of each step.")
    ] = 1,
    mode: Annotated[
        str, typer.Option(help="The border: ignore, nearest, reflect, mirror, wrap or constant.")
    ] = "ignore",
    quality: QualityOption = 95,
    show: ShowOption = False,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Erode, dilate, open or close an image or a folder, or take a gradient or a hat."""
    name = operation.lower().replace("_", "-")
    name = _OTHER_NAMES.get(name, name)
    arguments.choice("OPERATION", name, list(_OPERATIONS))
    arguments.choice("--mode", mode, ("ignore", *border.MODES))
    sides = sides_of("--size", size)
    run = functools.partial(
        _OPERATIONS[name], footprint=_footprint(shape, sides), iterations=iterations, mode=mode
    )
    transform = Transform(run, f"{name} by a {sides[0]} x {sides[1]} {shape}")
    run_transform(
        source, target, transform, quality=quality, show=show, device=device, timings=timings
    )


def _footprint(shape: str, sides: tuple[int, int]) -> Any:
    arguments.choice("--shape", shape, ("rectangle", "disk", "ellipse", "cross"))
    if shape == "rectangle":
        return sides
    arguments.integer(f"--size of a {shape}", max(sides), 1, footprints.LONGEST_SIDE)
    if shape != "disk":
        return footprints.ellipse(sides) if shape == "ellipse" else footprints.cross(sides)
    if sides[0] != sides[1] or sides[0] % 2 == 0:
        raise ValueError("a disk's --size must be one odd number, its diameter; or use an ellipse")
    return footprints.disk(sides[0] // 2)
