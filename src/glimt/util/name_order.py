"""Natural sort order for file names."""

import os
import re

_NUMBER = re.compile(r"(\d+)(?:\.(\d+))?")
_DIGITS = 40


def name_order(path: str | os.PathLike[str]) -> tuple[list[str], str]:
    """A sort key that ignores case, keeps folders together, and compares numbers by their value.

    So 9 comes before 10, and the timestamp 1.25 before 1.5.
    """

    def padded(number: re.Match[str]) -> str:
        return number[1].zfill(_DIGITS) + (number[2] or "").ljust(_DIGITS, "0")

    name = os.fspath(path).replace(os.sep, "/")
    return _NUMBER.sub(padded, name.casefold()).split("/"), name
