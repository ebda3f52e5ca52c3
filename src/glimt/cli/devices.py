"""`glimt devices`."""

import typer

from glimt.runtime.discovery import Finding, survey


def devices() -> None:
    """List the devices, best first, and say why the others are unusable."""
    findings = sorted(survey(), key=lambda finding: finding.device is None)
    for finding in findings:
        typer.echo(f"{finding.name:<10}{_remarks(finding)}")
    if findings[0].device is None:
        raise typer.Exit(1)


def _remarks(finding: Finding) -> str:
    if finding.device is None:
        return " ".join(filter(None, [finding.description, f"unusable: {finding.problem}"]))
    traits = finding.device.traits
    differences = [
        *["flushes denormal floats to zero"] * traits.flushes_denormals,
        *["rounds division and square roots its own way"] * (not traits.exact_division),
    ]
    caveat = f" ({' and '.join(differences)}, so results may differ)" if differences else ""
    return finding.description + caveat
