"""Kernel text: includes, defines and signatures."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glimt.runtime.structs import NUMBER_TYPES, Define, Defines, dtype_in

PACKAGE_FOLDER = Path(__file__).parent.parent

TABLE = np.dtype((np.void, 132 * 4))  # the prelude's Table

C_TYPES = {dtype: name for name, dtype in NUMBER_TYPES.items()}
_STRUCT_CODES = {"int": "i", "u32": "I", "i64": "q", "u64": "Q", "float": "f", "double": "d"}

_INCLUDE = re.compile(r'#include "(.+)"')
_PARAMETER = re.compile(r"(GLOBAL (const |UNORDERED )?)?(\w+) (\*(?:restrict )?)?(\w+)")


@dataclass(frozen=True)
class Parameter:
    name: str
    c_type: str
    dtype: np.dtype[Any]
    is_pointer: bool
    access: str  # of a pointer: "const", "UNORDERED" or ""

    @property
    def struct_code(self) -> str:
        if self.is_pointer:
            return "Q"
        if self.dtype.kind == "V":
            # In `struct`, a count of 0 only aligns; the record's bytes follow.
            return f"0{'q' if self.dtype.alignment == 8 else 'i'}{self.dtype.itemsize}s"
        return _STRUCT_CODES[C_TYPES[self.dtype]]


def assemble(prelude: str, paths: Sequence[str], defines: Defines) -> str:
    """One self-contained text. Only integers and type names can enter it from outside."""
    lines = [f"#define {name} {_spelled(value)}" for name, value in defines.items()]
    seen: set[str] = set()
    for part in (prelude, "runtime/prelude.h", *paths):
        lines += _expand(part, seen)
    return "\n".join(lines) + "\n"


def _spelled(value: Define) -> str:
    if isinstance(value, tuple):
        return ", ".join(str(int(number)) for number in value)
    return C_TYPES[value] if isinstance(value, np.dtype) else str(int(value))


def find_signature(text: str, name: str) -> re.Match[str]:
    """Group 1 is the parameter list, and the match ends at the body's opening brace."""
    found = re.search(rf"^KERNEL\({name}\)\(([^)]*)\)\s*\{{", text, re.MULTILINE)
    if found is None:
        raise ValueError(f"no KERNEL({name}) in the source")
    return found


def read_parameters(paths: tuple[str, ...], name: str, defines: Defines) -> tuple[Parameter, ...]:
    """Of the kernel in the last of the files."""
    parameters = []
    for declaration in find_signature(_read(paths[-1]), name)[1].split(","):
        parts = _PARAMETER.fullmatch(" ".join(declaration.split()))
        if parts is None or bool(parts[1]) != bool(parts[4]):
            raise ValueError(
                f"{paths[-1]}: cannot read the parameter {declaration.strip()!r} of {name}"
            )
        dtype = TABLE if parts[3] == "Table" else dtype_in(_whole(paths), parts[3], defines)
        access = (parts[2] or "").strip()
        parameters.append(Parameter(parts[5], parts[3], dtype, bool(parts[4]), access))
    return tuple(parameters)


@functools.cache
def struct_type(path: str, name: str, **defines: int | np.dtype[Any]) -> np.dtype[Any]:
    """The NumPy type of a struct in this header. Kernels take arrays of it, and single values."""
    return dtype_in(_whole((path,)), name, defines)


@functools.cache
def _whole(paths: tuple[str, ...]) -> str:
    seen: set[str] = set()
    return "\n".join(line for path in paths for line in _expand(path, seen))


@functools.cache
def _read(path: str) -> str:
    return (PACKAGE_FOLDER / path).read_text(encoding="utf-8")


def _expand(path: str, seen: set[str]) -> list[str]:
    if path in seen:
        return []
    seen.add(path)
    lines = []
    for text, included in _sections(path):
        lines += [text, *(_expand(included, seen) if included else ())]
    return lines


@functools.cache
def _sections(path: str) -> list[tuple[str, str | None]]:
    """The file cut at its includes: each part's lines, and the file that is included after them."""
    label, sections = Path(path).name, list[tuple[str, str | None]]()
    lines = [f'#line 1 "{label}"']
    for number, line in enumerate(_read(path).splitlines(), start=1):
        if included := _INCLUDE.fullmatch(line):
            sections.append(("\n".join(lines), included[1]))
            lines = [f'#line {number + 1} "{label}"']
        else:
            lines.append(line)
    return [*sections, ("\n".join(lines), None)]
