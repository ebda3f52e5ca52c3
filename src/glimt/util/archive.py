"""Named arrays in a `.npz` file that says what it holds, and in which version."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from glimt.util.files import PathLike, replacing

T = TypeVar("T")


def save_archive(path: PathLike, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    """Entries that are None are left out."""
    entries: dict[str, Any] = {k: np.asarray(v) for k, v in arrays.items() if v is not None}
    with replacing(path) as file:
        np.savez(file, format=kind, version=version, **entries)


def load_archive(
    path: PathLike, kind: str, version: int, build: Callable[[dict[str, NDArray[Any]]], T]
) -> T:
    """`build` raises KeyError, TypeError or ValueError if the entries are not what it needs."""
    import zipfile
    import zlib

    name = os.fspath(path)
    with open(path, "rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError(f"{name} is not a .npz file, or is cut short")
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                found = str(archive["format"]) if "format" in archive else "other arrays"
                if found != kind:
                    reason = f"holds {found[:40]}, not {kind}"
                elif (stored := int(archive["version"])) > version:
                    reason = f"is in format version {stored}, from a later glimt: upgrade it"
                else:
                    return build({key: np.asarray(archive[key]) for key in archive})
        except KeyError as error:
            reason = f"is damaged: it lacks {error}"
        except (
            *(EOFError, MemoryError, OSError, RuntimeError, TypeError, ValueError),
            *(zipfile.BadZipFile, zlib.error),
        ) as error:
            reason = f"is damaged: {error}"
    raise ValueError(f"{name} {reason}")
