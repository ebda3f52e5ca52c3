"""`glimt demo`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from glimt.cli.options import DeviceOption, TimingsOption
from glimt.cli.output import duration, print_timings, say
from glimt.runtime.discovery import get_device
from glimt.util.stopwatch import Stopwatch


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the pictures.")] = Path("glimt-demo"),
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Show what glimt does, on photos that come with scikit-image. Needs no files or network."""
    from glimt.pipelines.demo import run_demo  # it imports most of glimt, and --help need not

    def report_time(stopwatch: Stopwatch) -> None:
        say(f"  Took {duration(sum(stopwatch.seconds.values()))} once warm, copies included.")
        if timings:
            print_timings(stopwatch.seconds)

    start = time.perf_counter()
    run_demo(out, get_device(device), say, report_time)
    say("", f"Done in {duration(time.perf_counter() - start)}, with any compiling and the drawing.")
