"""NumPy's types for the C types of kernels, so that a struct is defined once, in its header."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

Define = int | tuple[int, ...] | np.dtype[Any]  # a tuple fills an array's initializer
Defines = Mapping[str, Define]

NUMBER_TYPES: dict[str, np.dtype[Any]] = {
    "u8": np.dtype(np.uint8),
    "i16": np.dtype(np.int16),
    "u16": np.dtype(np.uint16),
    "int": np.dtype(np.int32),
    "u32": np.dtype(np.uint32),
    "i64": np.dtype(np.int64),
    "u64": np.dtype(np.uint64),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
}

# One object for each type, since every launch compares types, and equal copies compare slowly.
_STRUCTS: dict[np.dtype[Any], np.dtype[Any]] = {}
_FIELD = re.compile(r"(\w+)((?:\[\w+\])*)")


def dtype_in(text: str, name: str, defines: Defines) -> np.dtype[Any]:
    """The type that `name` has in this source text: a number, or a `typedef struct`.

    A field is a number, an earlier struct, or an array of either. Types and lengths may be macros:
    `defines` gives their values, or else their first #define in the text does.
    """
    meaning = _meaning(text, name, defines)
    if isinstance(meaning, np.dtype):
        return meaning
    found = re.search(rf"typedef struct \{{([^{{}}]*)\}} {meaning};", re.sub(r"//.*", "", text))
    if found is None:
        raise ValueError(f"{name} is neither a number nor a struct of the kernel's source")
    fields = []
    for declaration in found[1].split(";")[:-1]:
        type_name, names = declaration.split(None, 1)
        for field in names.split(","):
            parts = _FIELD.fullmatch(field.strip())
            if parts is None:
                raise ValueError(f"cannot read the field {field.strip()!r} of {name}")
            lengths = (_meaning(text, word, defines) for word in re.findall(r"\w+", parts[2]))
            fields.append((parts[1], dtype_in(text, type_name, defines), tuple(lengths)))
    dtype = np.dtype(fields, align=True)
    return _STRUCTS.setdefault(dtype, dtype)


def _meaning(text: str, word: str, defines: Defines) -> Define | str:
    if word in defines:
        return defines[word]
    if word in NUMBER_TYPES:
        return NUMBER_TYPES[word]
    if word.isdecimal():
        return int(word)
    macro = re.search(rf"^#define {word} (\w+) *(//.*)?$", text, re.MULTILINE)
    return _meaning(text, macro[1], defines) if macro else word
