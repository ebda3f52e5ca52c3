"""What a cloud file's columns mean: by their labels, or by read_cloud's `columns=`."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

Choice = Sequence[str] | Sequence[int] | None  # read_cloud's columns=
Names = list[str | None]  # each column's standard name; None for one that is not read

POSITION, COLOR, NORMAL = ("x", "y", "z"), ("red", "green", "blue"), ("nx", "ny", "nz")
HARMONIC = "f_dc_0", "f_dc_1", "f_dc_2"
# Of two columns for one name, the one with the earlier spelling is read.
_SPELLINGS = {
    "x": "x posx positionx pointx xcoord xcoordinate points0 easting east",
    "y": "y posy positiony pointy ycoord ycoordinate points1 northing north",
    "z": "z posz positionz pointz zcoord zcoordinate points2 elevation elev height altitude alt",
    "red": "red r diffusered rf",
    "green": "green g diffusegreen gf",
    "blue": "blue b diffuseblue bf",
    "nx": "nx normalx normals0",
    "ny": "ny normaly normals1",
    "nz": "nz normalz normals2",
    **{name: name.replace("_", "") for name in HARMONIC},
}
_NAMES = {
    spelling: (name, rank)
    for name, line in _SPELLINGS.items()
    for rank, spelling in enumerate(line.split())
}
UNIT = re.compile(r"\s{0,9}[(\[][^)\]]{0,99}[)\]]|_(?:m|mm|cm|ft)\b")
HINT = "say what they are with columns= or --columns, such as 'id x y z'"


def known_names(labels: Sequence[str]) -> Names:
    """Each label's standard name, whatever its case, punctuation and unit."""
    found = [_NAMES.get(re.sub(r"[\W_]", "", UNIT.sub("", label.lower()))) for label in labels]
    names: Names = [None] * len(labels)
    for best in sorted(set(filter(None, found))):
        if best[0] not in names:
            if best[0] in POSITION and found.count(best) > 1:
                twice = [label for label, each in zip(labels, found, strict=True) if each == best]
                raise ValueError(f"the columns {twice} mean the same: rename all but one")
            names[found.index(best)] = best[0]
    return names


def checked_choice(columns: Any) -> Choice:
    if columns is None:
        return None
    if isinstance(columns, str):
        columns = re.split(r"\s*,\s*" if "," in columns else r"\s+", columns.strip())
    given = list(columns) if isinstance(columns, Iterable) else []
    if len(given) < 2 or not any(
        all(isinstance(c, kind) for c in given) for kind in (str, Integral)
    ):
        raise ValueError(
            f"columns={columns!r} must name the file's columns in order, such as 'id x y z', or "
            "give the labels or the positions of x, y and z"
        )
    return given


def chosen_names(choice: Sequence[Any], labels: Sequence[str] | None, width: int) -> Names:
    """What columns= says of a table of this width, with or without labels of its own."""
    own = [label.casefold() for label in labels or ()]
    words = [str(each).casefold() for each in choice]
    if set(words) <= set(own) and isinstance(choice[0], str):
        places = [own.index(word) for word in words]
    elif all(word.isdecimal() and int(word) < width for word in words):
        places = list(map(int, words))
    else:
        names = known_names(words)
        if {"x", "y"} <= set(names) and (len(names) == width or (len(names) < width and not own)):
            return names + [None] * (width - len(names))
        places = []
    meanings: Sequence[str | None] = known_names(words) if len(places) > 3 else []
    if "x" not in meanings:
        meanings = [*POSITION, *COLOR][: len(places)] if len(places) in (2, 3, 6) else []
    if not meanings or len(set(places)) < len(places):
        has = f"the columns {list(labels)}" if labels else f"{width} columns"
        raise ValueError(
            f"it has {has}, which columns={list(choice)} does not fit: name them all, with x and y "
            "among them, or give the labels or the positions (from 0) of x, y and z"
        )
    by_place = dict(zip(places, meanings, strict=True))
    return [by_place.get(place) for place in range(width)]
