"""Image sequences: the folders and patterns that name several files."""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

from glimt.io.images.files import image_files
from glimt.util.name_order import name_order

_FIELD = re.compile(r"(%%|%(?:0\d{1,2})?d)")  # as in printf


class Pattern(NamedTuple):
    """A file's name with places for a number."""

    folder: Path
    parts: tuple[str, ...]  # plain text and number formats, by turns

    @classmethod
    def of(cls, path: Path) -> "Pattern":
        """%d and such as %04d are numbers. In a name that has one of those, %% is a plain %."""
        parts = [""]
        has_fields = re.search(r"%(0\d{1,2})?d", path.name)
        for index, part in enumerate(_FIELD.split(path.name) if has_fields else [path.name]):
            if index % 2 and part != "%%":
                parts += part, ""
            else:
                parts[-1] += "%" if index % 2 else part
        return cls(path.parent, tuple(parts))

    @property
    def is_numbered(self) -> bool:
        return len(self.parts) > 1

    def path(self, number: int) -> Path:
        parts = (part % number if index % 2 else part for index, part in enumerate(self.parts))
        return self.folder / "".join(parts)

    def existing(self) -> list[Path]:
        return _matching(self.folder, self.parts[::2], r"\d+")


def images_in(path: Path) -> list[Path]:
    """A folder's images or a pattern's files, in their numbers' order; else the path itself.

    A file that exists is never taken for a pattern, and * is the only wildcard.
    """
    if path.is_dir():
        found = image_files(path)
    elif path.exists():
        return [path]
    elif (pattern := Pattern.of(path)).is_numbered:
        found = pattern.existing()
    elif "*" in path.name:
        found = _matching(path.parent, tuple(path.name.split("*")), ".*")
        found = [each for each in found if not each.name.startswith(".")]
    else:
        return [path]
    if not found:
        raise ValueError(f"{path} holds no images")
    return sorted(found, key=name_order)


def note_earlier_frames(pattern: Pattern, written: int) -> None:
    """Frames that an earlier run left beside the new ones look like part of the same sequence."""
    if pattern.is_numbered and (others := len(pattern.existing()) - written) > 0:
        warnings.warn(
            f"{pattern.folder} also holds {others:,} such frame(s) that this run did not write",
            stacklevel=3,
        )


def _matching(folder: Path, texts: tuple[str, ...], between: str) -> list[Path]:
    name = re.compile(between.join(map(re.escape, texts)), re.DOTALL)
    return [path for path in folder.iterdir() if name.fullmatch(path.name)]
