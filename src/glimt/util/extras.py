"""What to tell someone who lacks an extra."""

from contextlib import suppress


def how_to_install(extra: str) -> str:
    """An extra leaves out a package that has no wheel here, so that all else installs.

    The quotes are double, since Windows's cmd knows no others.
    """
    from importlib import metadata

    from packaging.requirements import Requirement

    asked = {"extra": extra}
    with suppress(metadata.PackageNotFoundError):  # a source tree that was never installed
        for line in metadata.requires("glimt") or ():
            package = Requirement(line)
            marker = package.marker
            if marker and f'extra == "{extra}"' in str(marker) and not marker.evaluate(asked):
                return (
                    f"the extra '{extra}' has no {package.name} for this platform and Python; "
                    f'if it has a wheel by now, pip install "{package.name}{package.specifier}"'
                )
    return f'pip install "glimt[{extra}]"'
