"""`glimt devices`."""

import typer

from glimt.cli.device_notice import note_unused_gpu
from glimt.runtime.discovery import DeviceStatus, survey


def devices() -> None:
    """List the devices, best first, and say why the others are unusable."""
    statuses = sorted(survey(), key=lambda status: status.device is None)
    for status in statuses:
        typer.echo(f"{status.name:<10}{remarks(status)}")
    if statuses[0].device is None:
        raise typer.Exit(1)
    note_unused_gpu(statuses[0].device)


def remarks(status: DeviceStatus) -> str:
    if status.device is None:
        return " ".join(filter(None, [status.description, f"unusable: {status.problem}"]))
    traits = status.device.traits
    differences = [
        *["flushes denormal floats to zero"] * traits.flushes_denormals,
        *["rounds division and square roots its own way"] * (not traits.exact_division),
    ]
    caveat = f" ({' and '.join(differences)}, so results may differ)" if differences else ""
    if traits.emulates_fma:
        caveat += " (no FMA instructions, so float arithmetic is slow)"
    if not traits.float64:
        caveat += " (no float64, so the stages that need it run on cpu)"
    return status.description + caveat
