"""`glimt neighbors`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from glimt.cli.options import DeviceOption, JsonOption, TimingsOption
from glimt.cli.output import note, print_timings, say
from glimt.pipelines.spacing import measure_spacing
from glimt.runtime.discovery import get_device
from glimt.util import arguments
from glimt.util.stopwatch import Stopwatch


def neighbors(
    cloud: Annotated[
        Path, typer.Argument(help="A PLY, PCD, LAS, NPY, KITTI or text file.", show_default=False)
    ],
    k: Annotated[int, typer.Option("--k", "-k", help="Neighbours a point, besides itself.")] = 8,
    radius: Annotated[
        float | None, typer.Option(help="Only neighbours at most this far away.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write each point's neighbours to this .npz or .csv file.")
    ] = None,
    normals: Annotated[
        Path | None, typer.Option(help="Write the cloud with its normals to this file.")
    ] = None,
    normal_k: Annotated[int, typer.Option(help="Points that each normal is fitted to.")] = 30,
    columns: Annotated[
        str | None,
        typer.Option(help="What the file's columns are, such as 'id x y z', if it leaves doubt."),
    ] = None,
    as_json: JsonOption = False,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Measure how far apart a cloud's points lie, and write their neighbours or normals."""
    arguments.integer("--k", k, 1)
    arguments.integer("--normal-k", normal_k, 3)
    if radius is not None:
        arguments.positive("--radius", radius)
    chosen = get_device(device)
    stopwatch = Stopwatch(chosen)
    report = measure_spacing(
        cloud,
        device=chosen,
        stopwatch=stopwatch,
        columns=columns,
        k=k,
        radius=radius,
        out=out,
        normals=normals,
        normal_k=normal_k,
    )
    if as_json:
        say(json.dumps(report | ({"timings": stopwatch.seconds} if timings else {})))
    else:
        _print(report, radius)
    for path in filter(None, (out, normals)):
        note(f"Wrote {path}")
    if timings:
        print_timings(stopwatch.seconds)


def _print(report: dict[str, Any], radius: float | None) -> None:
    extent = " x ".join(f"{length:.4g}" for length in report["extent"])
    say(f"{report['points']:,} points, {extent} across, on {report['device']}")
    if report["duplicates"]:
        say(f"{report['duplicates']:,} of them repeat an earlier point")
    rows = {
        "distance to neighbour 1": report["nearest"],
        "  without duplicates": report["nearest_distinct"],
        f"distance to neighbour {report['k']}": report["kth_nearest"],
    }
    if radius is not None:
        rows[f"neighbours within {radius:g}"] = report["within_radius"]
    say(" " * 25 + "".join(f"{name:>11}" for name in report["nearest"]))
    for label, row in rows.items():
        if row is not None:
            say(f"{label:<25}" + "".join(f"{value:>11.4g}" for value in row.values()))
