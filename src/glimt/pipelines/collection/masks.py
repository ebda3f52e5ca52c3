"""Finding each photo's mask."""

import warnings
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from glimt.pipelines.collection.folders import find_photos


def find_masks(masks: Path, names: Sequence[str]) -> dict[str, Path]:
    """By the photo's name. `masks` is one file for all, or a folder laid out as the photos' is.

    The mask of a/1.jpg is a/1.jpg.png, as for COLMAP, or else a/1.png. Any image format will do.
    """
    if not masks.is_dir():
        return dict.fromkeys(names, masks)
    by_stem: dict[str, str] = {}
    for mask in sorted(find_photos(masks).names, key=lambda name: not name.endswith(".png")):
        by_stem.setdefault(_without_suffix(mask), mask)
    found = {
        name: masks / own
        for name in names
        if (own := by_stem.get(name) or by_stem.get(_without_suffix(name)))
    }
    if not found:
        raise ValueError(
            f"{masks} has no mask for any of the photos: that of {names[0]} would be "
            f"{names[0]}.png or {_without_suffix(names[0])}.png"
        )
    if bare := [name for name in names if name not in found]:
        warnings.warn(
            f"{masks} has no mask for {len(bare):,} of the photos, such as {bare[0]}: all of "
            "each is used",
            stacklevel=2,
        )
    return found


def _without_suffix(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)
