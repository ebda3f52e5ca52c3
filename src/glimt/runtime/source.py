"""Kernel text: includes, defines and signatures."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

PACKAGE_FOLDER = Path(__file__).parent.parent

Defines = Mapping[str, int | np.dtype[Any]]

TABLE = np.dtype((np.void, 132 * 4))  # the prelude's Table

_DTYPES: dict[str, np.dtype[Any]] = {
    "u8": np.dtype(np.uint8),
    "i16": np.dtype(np.int16),
    "u16": np.dtype(np.uint16),
    "int": np.dtype(np.int32),
    "u32": np.dtype(np.uint32),
    "i64": np.dtype(np.int64),
    "u64": np.dtype(np.uint64),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
    "Table": TABLE,
}
C_TYPES = {dtype: name for name, dtype in _DTYPES.items()}
_STRUCT_CODES = {
    "int": "i",
    "u32": "I",
    "i64": "q",
    "u64": "Q",
    "float": "f",
    "double": "d",
    "Table": f"0f{TABLE.itemsize}s",
}

_INCLUDE = re.compile(r'#include "(.+)"')
_PARAMETER = re.compile(r"(GLOBAL (const |UNORDERED )?)?(\w+) (\*(?:restrict )?)?(\w+)")


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: np.dtype[Any]
    is_pointer: bool
    access: str  # of a pointer: "const", "UNORDERED" or ""

    @property
    def struct_code(self) -> str:
        return "Q" if self.is_pointer else _STRUCT_CODES[C_TYPES[self.dtype]]


def assemble(prelude: str, path: str, defines: Defines) -> str:
    """One self-contained text. Only integers and type names can enter it from outside."""
    lines = [
        f"#define {name} {C_TYPES[value] if isinstance(value, np.dtype) else int(value)}"
        for name, value in defines.items()
    ]
    seen: set[str] = set()
    for part in (prelude, "runtime/prelude.h", path):
        lines += _expand(part, seen)
    return "\n".join(lines) + "\n"


def find_signature(text: str, name: str) -> re.Match[str]:
    """Group 1 is the parameter list, and the match ends at the body's opening brace."""
    found = re.search(rf"^KERNEL\({name}\)\(([^)]*)\)\s*\{{", text, re.MULTILINE)
    if found is None:
        raise ValueError(f"no KERNEL({name}) in the source")
    return found


def read_parameters(path: str, name: str, defines: Defines) -> tuple[Parameter, ...]:
    parameters = []
    for declaration in find_signature(_read(path), name)[1].split(","):
        parts = _PARAMETER.fullmatch(" ".join(declaration.split()))
        dtype = parts and (defines[parts[3]] if parts[3] in defines else _DTYPES.get(parts[3]))
        if parts is None or not isinstance(dtype, np.dtype) or bool(parts[1]) != bool(parts[4]):
            raise ValueError(f"{path}: cannot read the parameter {declaration.strip()!r} of {name}")
        parameters.append(Parameter(parts[5], dtype, bool(parts[4]), (parts[2] or "").strip()))
    return tuple(parameters)


@functools.cache
def _read(path: str) -> str:
    return (PACKAGE_FOLDER / path).read_text(encoding="utf-8")


def _expand(path: str, seen: set[str]) -> list[str]:
    if path in seen:
        return []
    seen.add(path)
    label = Path(path).name
    lines = [f'#line 1 "{label}"']
    for number, line in enumerate(_read(path).splitlines(), start=1):
        if included := _INCLUDE.fullmatch(line):
            lines += [*_expand(included[1], seen), f'#line {number + 1} "{label}"']
        else:
            lines.append(line)
    return lines
