"""The entry point: the commands, and failures as one line."""

import logging
import sys
import warnings
from typing import Annotated, Any

import typer

import glimt
from glimt.cli.colmap import colmap
from glimt.cli.common import note, one_line
from glimt.cli.convert import convert
from glimt.cli.demo import demo
from glimt.cli.devices import devices
from glimt.cli.features import features
from glimt.cli.filter import filter_images
from glimt.cli.interrupts import INTERRUPTED, leave_if_ctrl_c_goes_unheard
from glimt.cli.match import match
from glimt.cli.morph import morph
from glimt.cli.neighbors import neighbors
from glimt.cli.track import track
from glimt.runtime.backends.cache import compile_log

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
_COMMANDS = match, features, filter_images, morph, convert, neighbors, track, colmap, devices, demo
for command in _COMMANDS:
    app.command(command.__name__.split("_")[0])(command)

_EXPECTED = (glimt.DeviceError, ImportError, MemoryError, OSError, TypeError, ValueError)


@app.callback(invoke_without_command=True)
def _before_any_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """GPU computer vision that gives the same bytes on CUDA, OpenCL and the CPU."""
    if version or context.invoked_subcommand is None:
        typer.echo(f"glimt {glimt.__version__}" if version else context.get_help())
        raise typer.Exit


class _CompileNotice(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if self.level <= logging.INFO:
            self.setLevel(logging.WARNING)  # once is enough
            note("Compiling kernels for this device. They are kept, so later runs start at once.")


def main() -> None:
    leave_if_ctrl_c_goes_unheard()
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    notice = _CompileNotice()
    compile_log.addHandler(notice)
    compile_log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # what matters there is an error too
            warnings.showwarning = _show_warning
            return int(app(arguments, prog_name="glimt", standalone_mode=False) or 0)
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except _EXPECTED as error:
        note(f"glimt: {one_line(error)}")
        return 1
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export its usage errors' base
            raise
        note(f"glimt: {' '.join(error.format_message().split())} (see --help)")
        return 2
    finally:
        compile_log.removeHandler(notice)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(f"glimt: note: {message}")
