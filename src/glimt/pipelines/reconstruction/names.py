"""The names of the photos' undistorted copies."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from glimt.io.images.photos import ColorPhoto

IMAGES, MASKS = "images", "masks"

_LOSSY_FORMATS = ("JPEG", "HEIF", "WEBP", "AVIF")
_LONGEST_STEM = 100


def plain_stems(names: Iterable[str]) -> dict[str, str]:
    """For each name, a flat ASCII one with no suffix, dot or space, distinct in any letter case.

    Loaders drop folders, cut a name at its first dot, and take X_mask for the mask of X.
    """
    given = {name: name.removesuffix(PurePosixPath(name).suffix) for name in names}
    wanted = {}
    for name, stem in given.items():
        letters = (c for c in unicodedata.normalize("NFKD", stem) if not unicodedata.combining(c))
        plain = re.sub(r"[^A-Za-z0-9_-]+", "_", "".join(letters))[-_LONGEST_STEM:]
        plain = plain if plain == stem else plain.strip("_") or "photo"
        wanted[name] = re.sub(r"(?i)_(mask)$", r"-\1", plain)
    stems: dict[str, str] = {}
    reserved, taken, counts = (
        {stem.lower() for stem in wanted.values()},
        set[str](),
        dict[str, int](),
    )
    for name in sorted(given, key=lambda name: wanted[name] != given[name]):  # plain ones stay
        stem = base = wanted[name]
        while stem.lower() in (taken if stem == base else reserved):
            counts[base.lower()] = counts.get(base.lower(), 1) + 1
            stem = f"{base}-{counts[base.lower()]}"
        stems[name] = stem
        taken.add(stem.lower())
        reserved.add(stem.lower())
    return {name: stems[name] for name in given}


def copy_name(stem: str, photo: ColorPhoto) -> str:
    is_lossy = photo.format in _LOSSY_FORMATS and photo.pixels.shape[2] == 3
    return f"{stem}.jpg" if is_lossy else f"{stem}.png"


def mask_name(name: str) -> str:
    return f"{PurePosixPath(name).stem}.png"
