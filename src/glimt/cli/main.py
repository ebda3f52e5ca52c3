"""The entry point: the commands, and failures as one line."""

import functools
import gc
import importlib
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

import glimt
from glimt.cli.interrupts import INTERRUPTED, handle_stop_signals, interrupted_status
from glimt.cli.output import note, one_line
from glimt.cli.streams import protect_standard_streams

# Each is the function `NAME` or `NAME_command` of the module glimt.cli.NAME.
COMMANDS = (
    "reconstruct",
    "match",
    "features",
    "resize",
    "filter",
    "morph",
    "convert",
    "neighbors",
    "scan",
    "track",
    "colmap",
    "devices",
    "demo",
)


def build_app(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    """Imports only these commands."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_before_any_command)
    for name in commands:
        module = importlib.import_module(f"glimt.cli.{name}")
        app.command(name)(getattr(module, f"{name}_command", None) or getattr(module, name))
    return app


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


class _DecoderNotice(logging.Handler):
    """Keeps which video decoders ran for the end, so that a failure stays one line."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.lines[record.getMessage()] = None


@contextmanager
def _listening(logger_name: str, handler: logging.Handler) -> Iterator[None]:
    logger = logging.getLogger(logger_name)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def main() -> None:
    protect_standard_streams()
    handle_stop_signals()
    status = run(sys.argv[1:])
    gc.freeze()  # so that the interpreter does not search all its objects for cycles as it ends
    sys.exit(interrupted_status() if status == INTERRUPTED else status)


def run(arguments: list[str]) -> int:
    decoders = _DecoderNotice()
    try:
        with (
            _listening("glimt.compile", _CompileNotice()),
            _listening("glimt.video", decoders),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", module="PIL")  # what matters there is an error too
            warnings.showwarning = _show_warning
            status = _run_command(arguments)
        for line in decoders.lines:
            note(line)
        return status
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except (ImportError, MemoryError, OSError, TypeError, ValueError, glimt.DeviceError) as error:
        note(f"glimt: {one_line(error)}")
        return 1
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export its usage errors' base
            raise
        note(f"glimt: {' '.join(error.format_message().split())} (see --help)")
        return 2


def _run_command(arguments: list[str]) -> int:
    commands = _commands_needed(arguments)
    app = functools.partial(
        build_app(commands), arguments, prog_name="glimt", standalone_mode=False
    )
    if not commands:
        return int(app() or 0)
    from glimt.cli.device_notice import DeviceNotice  # it loads NumPy

    notice = DeviceNotice()
    with notice.listening():
        status = int(app() or 0)
    if status != INTERRUPTED:
        notice.finish()
    return status


def _commands_needed(arguments: list[str]) -> Iterable[str]:
    """Help, and the suggestions for a mistyped command, need them all."""
    if arguments == ["--version"]:
        return ()
    return arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(f"glimt: note: {message}")
